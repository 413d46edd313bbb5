"""What is wrong right now, outside any job. It shows in `status`, and the approver hears of it."""

import json
import re
from contextlib import suppress

from sqlalchemy import Connection, bindparam, delete, func, select, update
from sqlalchemy.dialects.sqlite import insert

from hegi_memory.db import marks
from hegi_memory.db.schema import deliveries, jobs, problems, proposals
from hegi_memory.jobs.outages import MODEL, Outage
from hegi_memory.jobs.queue import Job
from hegi_memory.model import orders
from hegi_memory.model.phrases import Phrase
from hegi_memory.records import notices
from hegi_memory.records.filing import safe
from hegi_memory.runtime import Runtime
from hegi_memory.util.codec import mapping
from hegi_memory.util.files import write_atomic

_PROBLEM = Phrase("HEGI has a problem: {detail}", "HEGI에 문제가 있습니다: {detail}")
_PASSED = Phrase(
    "HEGI had stopped, and is working again. The cause was: {detail}",
    "HEGI가 멈췄다가 다시 동작합니다. 원인: {detail}",
)
_MODEL_DOWN = Phrase(
    "HEGI cannot use its model. Minutes and lessons wait, and go on by themselves when it is "
    "back.\nSince {since}: {error}",
    "HEGI가 모델을 쓸 수 없습니다. 회의록과 교훈은 기다렸다가 모델이 돌아오면 저절로 "
    "이어집니다.\n{since}부터: {error}",
)
_CHAT_BACK = Phrase(
    "HEGI could not send anything from {since} until now, so some messages are late.",
    "HEGI가 {since}부터 메시지를 보내지 못했습니다. 그래서 일부 메시지가 늦었습니다.",
)
_WORTH_TELLING = 120
_CLEAR = delete(problems).where(problems.c.name == bindparam("name"))


def note(rt: Runtime, conn: Connection, name: str, detail: str) -> None:
    detail = safe(detail)
    known = conn.scalar(select(problems.c.detail).where(problems.c.name == name))
    if known == detail:
        return
    _put(conn, name, detail, rt.clock())
    rt.log.warning("problem", name=name, detail=detail)
    if known is None:
        notices.alert(rt, conn, _daily_key(rt, name), _PROBLEM, detail=detail)


def _put(conn: Connection, name: str, detail: str, now: float) -> None:
    row = insert(problems).values(name=name, detail=detail, since=now)
    conn.execute(row.on_conflict_do_update(index_elements=["name"], set_={"detail": detail}))


def clear(conn: Connection, name: str) -> None:
    conn.execute(_CLEAR, {"name": name})


def report(rt: Runtime, name: str, detail: str | None) -> None:
    """Note a problem, or clear it with None, in a transaction of its own."""
    with rt.db.write() as conn:
        if detail is None:
            clear(conn, name)
        else:
            note(rt, conn, name, detail)


def follow_outage(rt: Runtime, service: str, outage: Outage | None) -> None:
    """`status` shows it while it lasts. The approver hears once: of a chat's, when it is over."""
    if outage and outage.is_blip:
        return
    name, now = f"outage:{service}", rt.clock()
    with rt.db.write() as conn:
        since = conn.scalar(select(problems.c.since).filter_by(name=name))
        if outage:
            _put(conn, name, f"{service} is down, and what needs it waits: {outage.error}", now)
        elif since is not None:
            clear(conn, name)
            # Or what comes next would overtake them.
            conn.execute(update(jobs).filter_by(state="waiting").values(run_after=0))
        is_time = bool(outage) == (service == MODEL)
        if is_time and since is not None and now - since >= _WORTH_TELLING:
            began = f"{rt.config.local_time(since):%m-%d %H:%M}"
            said = _MODEL_DOWN if outage else _CHAT_BACK
            key, error = f"{name}:{since:.0f}", outage and outage.error
            notices.alert(rt, conn, key, said, since=began, error=error)


def follow_engine(rt: Runtime) -> None:
    """Jobs that their model has failed move to the engine that was chosen in its place."""
    if rt.engine != "rules" or rt.config.analysis.engine == "rules":  # never by default
        failed = jobs.c.state.in_(("queued", "waiting", "dead")) & (jobs.c.error != "")
        asks = jobs.c.payload["engine"].as_string().in_(("hermes", "endpoint"))
        moved = func.json_set(jobs.c.payload, "$.engine", rt.engine)
        with rt.db.write() as conn:
            conn.execute(update(jobs).where(failed, asks).values(payload=moved))
            if rt.engine == "rules":
                clear(conn, f"outage:{MODEL}")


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


_GAVE_UP = Phrase(
    "HEGI gave up on a {kind} job at its step {step}: {error}\n"
    "Once that is mended, run: hegi dead-letters retry {job}",
    "HEGI의 {kind} 작업이 {step} 단계에서 멈췄습니다: {error}\n"
    "고친 뒤 실행하세요: hegi dead-letters retry {job}",
)


def tell(rt: Runtime, conn: Connection, job: Job) -> None:
    values = {"kind": job.kind, "step": job.step, "error": job.error, "job": job.id}
    notices.alert(rt, conn, f"dead:{job.id}:{job.request}", _GAVE_UP, **values)


def advice(job: Job) -> str:
    if job.kind == "legacy-dead-letter":
        return "It cannot be retried: `discard` it. What HEGI left unreported was queued anew."
    if job.in_doubt and job.kind != orders.Commit.kind:
        return "See whether it was done. If it was, `discard`; if not, `retry`."
    if job.in_doubt:
        return (
            "Look in the store for this change. `retry` asks the store again, and writes only if "
            "the store says that the change is absent. If it cannot say, `discard`; then answer "
            "the proposal again only if you found the change missing."
        )
    return "Mend the cause, then `retry`: it resumes at this step. `discard` gives the job up."


_DONE = "old errors cut"
_ALERT = Phrase(
    "HEGI had a problem. See: hegi status", "HEGI에 문제가 있었습니다. 확인하세요: hegi status"
)


def cut(rt: Runtime) -> None:
    with rt.db.read() as conn:
        if marks.get(conn, _DONE):
            return
    for path in rt.home.data.glob(f"{rt.home.log.name}*"):
        with suppress(OSError):  # as when it is written
            write_atomic(path, "".join(map(_log_line, path.read_bytes().splitlines())))
    with rt.db.write() as conn:
        ours = ~jobs.c.kind.startswith("legacy-") | jobs.c.error.regexp_match(
            r"last_error|\(from HEGI\)"
        )
        for column, *which in (
            (jobs.c.error, ours),
            (problems.c.detail,),
            (proposals.c.stop_reason,),
        ):
            for text in conn.scalars(select(column).where(*which).distinct()).all():
                row = update(column.table).where(column == text)
                conn.execute(row.values({column: _cause(text)}))
        unread = (deliveries.c.state != "sent") | (deliveries.c.channel == "terminal")
        for language in ("en", "ko"):
            alerts = update(deliveries).filter_by(kind="alert", language=language).where(unread)
            conn.execute(alerts.values(text=_ALERT(language)))
        marks.put(conn, _DONE, True)


def _cause(error: str) -> str:
    """Its own words came first. Of HEGI's errors, none were its own."""
    return "HEGI gave this up" if error.endswith("(from HEGI)") else re.split(r": | \(|“", error)[0]


def _log_line(line: bytes) -> str:
    event = mapping(line)
    event.pop("exception", None)
    event |= {name: _cause(str(event[name])) for name in ("error", "detail") if name in event}
    return json.dumps(event) + "\n"
