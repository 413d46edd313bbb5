"""The daily full passes: check, back up, index, and prune what is finished."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection, delete, select

from hegi_memory.db import marks
from hegi_memory.db.schema import jobs, memories, requests
from hegi_memory.errors import UnavailableError
from hegi_memory.jobs import queue
from hegi_memory.jobs.queue import Priority
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Duty, Service, Workflow
from hegi_memory.jobs.worker import describe
from hegi_memory.memory import audit, backup
from hegi_memory.model.memory import StoreRef
from hegi_memory.records import problems
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import one_line

_DAY = 24 * 3600
_MARK = "maintenance"


def _schedule(rt: Runtime) -> None:
    """The first pass comes after a day. Until then each commit's own backup is enough."""
    now = rt.clock()
    with rt.db.read() as conn:
        if not marks.is_due(conn, _MARK, _DAY, now):
            return
    gap = backup.missing_from_ledger(rt)
    with rt.db.write() as conn:
        if gap:
            problems.note(rt, conn, "audit", gap)
        if marks.get(conn, _MARK) and not queue.find(conn, queue.UNFINISHED, kind="maintenance"):
            queue.enqueue(conn, "maintenance", {}, now=now)
        marks.put(conn, _MARK, now)


def _maintain(rt: Runtime, run: Run) -> None:
    """Each pass reports its own trouble, so that one which fails does not hold up the rest."""
    for name, work in (("audit", _audit), ("backup", _back_up), ("index", _tend_stores)):
        run.step(name, partial(_attempt, rt, name, work))
    run.transaction("prune", partial(_prune, rt))


def _attempt(rt: Runtime, name: str, work: Callable[[Runtime], str | None]) -> None:
    try:
        trouble = work(rt)
    except Exception as error:
        trouble = f"the daily {name} failed: {describe(error)}"
    problems.report(rt, name, trouble)


def _prune(rt: Runtime, conn: Connection) -> None:
    """Dead letters stay until a person settles them."""
    before = rt.clock() - rt.config.retention.jobs_days * _DAY
    finished = jobs.c.state.in_(("done", "discarded"))
    conn.execute(delete(jobs).where(finished, jobs.c.finished_at < before))
    # Telegram resends an update for a day at most, whatever the setting.
    conn.execute(delete(requests).where(requests.c.at < min(before, rt.clock() - 2 * _DAY)))


def _audit(rt: Runtime) -> str | None:
    faults = audit.examine(rt).faults
    return f"{one_line(faults[0], 400)} (`hegi audit` lists all {len(faults)})" if faults else None


def _back_up(rt: Runtime) -> None:
    backup.take(rt)


def _tend_stores(rt: Runtime) -> None:
    with rt.db.read() as conn:
        used = conn.execute(select(memories.c.store, memories.c.profile).distinct()).all()
    for ref in {rt.forest, *(StoreRef(*row) for row in used if row.profile)}:
        with suppress(UnavailableError):
            rt.store(ref).index(None)
            rt.store(ref).backup(None)


def _backup_on_request(rt: Runtime, run: Run) -> object:
    path = run.step("backup", lambda: rt.address(backup.take(rt)))
    problems.report(rt, "backup", None)
    return path


SERVICE = Service[Runtime](
    workflows=(
        Workflow("maintenance", _maintain),
        Workflow("backup", _backup_on_request, on_request=Priority.REPORT, attempts=2),
    ),
    duties=(Duty("maintenance", _schedule),),
)
