"""What is wrong right now, outside any job. It shows in `status`, and the approver hears of it."""

from sqlalchemy import Connection, delete, select
from sqlalchemy.dialects.sqlite import insert

from hegi_memory.db.tables.queue import problems
from hegi_memory.model.phrases import Phrase
from hegi_memory.records import notices
from hegi_memory.records.filing import safe
from hegi_memory.runtime import Runtime

_PROBLEM = Phrase("HEGI has a problem: {detail}", "HEGI에 문제가 있습니다: {detail}")
_PASSED = Phrase(
    "HEGI had stopped, and is working again. The cause was: {detail}",
    "HEGI가 멈췄다가 다시 동작합니다. 원인: {detail}",
)


def note(rt: Runtime, conn: Connection, name: str, detail: str) -> None:
    now, detail = rt.clock(), safe(detail)
    known = conn.scalar(select(problems.c.detail).where(problems.c.name == name))
    if known == detail:
        return
    row = insert(problems).values(name=name, detail=detail, since=now)
    conn.execute(row.on_conflict_do_update(index_elements=["name"], set_={"detail": detail}))
    rt.log.warning("problem", name=name, detail=detail)
    if known is None:
        notices.alert(rt, conn, _daily_key(rt, name), _PROBLEM, detail=detail)


def clear(conn: Connection, name: str) -> None:
    conn.execute(delete(problems).where(problems.c.name == name))


def report(rt: Runtime, name: str, detail: str | None) -> None:
    """Note a problem, or clear it with None, in a transaction of its own."""
    with rt.db.write() as conn:
        if detail is None:
            clear(conn, name)
        else:
            note(rt, conn, name, detail)


def tell_once(rt: Runtime, name: str, detail: str) -> None:
    """Tell of a problem that could not be recorded while it lasted, such as a full disk."""
    with rt.db.write() as conn:
        notices.alert(rt, conn, _daily_key(rt, name), _PASSED, detail=detail)


def _daily_key(rt: Runtime, name: str) -> str:
    """One that comes and goes, as a locked source does, is told once a day at most."""
    return f"problem:{name}:{rt.clock() // 86400:.0f}"


def current(conn: Connection) -> dict[str, str]:
    rows = conn.execute(select(problems).order_by(problems.c.since, problems.c.name))
    return {row.name: row.detail for row in rows}
