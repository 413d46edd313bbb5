"""The jobs that HEGI left unfinished. None of them writes a memory."""

from functools import partial

from sqlalchemy import Connection

from hegi_memory.db import marks
from hegi_memory.errors import PermanentError
from hegi_memory.jobs import queue
from hegi_memory.jobs.queue import Job
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Workflow
from hegi_memory.model.memory import StoreRef
from hegi_memory.model.orders import Order, Priority
from hegi_memory.model.proposals import OPEN_STATES
from hegi_memory.records import approvals, notices, proposals
from hegi_memory.report.pages import in_full
from hegi_memory.runtime import Runtime
from hegi_memory.takeover.tables import Row, words
from hegi_memory.util.text import one_line

_DOUBT = (
    "HEGI may or may not have committed this meeting's memory ({known}). Look in the forest. "
    "`discard` records it as kept; `retry` writes nothing, and lets the approver reply again"
)
# HEGI's errors quote its model and its providers, so they stay in its own tables.
_HEGIS_OWN = "HEGI gave this up; its error is in row {id} of its `dead_letter` table"


class _Maintain(Order, kind="legacy-maintenance", priority=Priority.REPORT):
    meeting: str


class SendTheRest(Order, kind="legacy-report", priority=Priority.REPORT):
    report: str
    parts: tuple[int, ...]


class _Doubt(Order, kind="legacy-approval", priority=Priority.REPORT):
    meeting: str
    approval: int | None


class _GivenUp(Order, kind="legacy-dead-letter", priority=Priority.REPORT):
    meeting: str


def enqueue_once(rt: Runtime, conn: Connection, order: Order, key: str) -> int | None:
    """A finished job is pruned in time, and HEGI's row for it never is, so its key is kept."""
    mark = f"legacy:queued:{key}"
    if marks.get(conn, mark):
        return None
    marks.put(conn, mark, True)
    return queue.enqueue(conn, order, rt.clock(), key=key)


def maintain(rt: Runtime, conn: Connection, key: str, meeting: str) -> None:
    enqueue_once(rt, conn, _Maintain(meeting), f"{key}:maintenance")


def doubt(
    rt: Runtime, conn: Connection, key: str, meeting: str, job: Row, approval: int | None
) -> None:
    known = [f"{name}: {job[name]}" for name in ("status", "draft_id") if job.get(name)]
    error = _DOUBT.format(known=one_line(words(known), 300) or "it recorded no job")
    _bury(rt, conn, _Doubt(meeting, approval), key, step="commit", error=error, in_doubt=True)


def dead_letter(rt: Runtime, conn: Connection, row: Row) -> bool:
    step = words(row.get("kind")) or "unknown"
    error = _HEGIS_OWN.format(id=row["id"])
    key = f"legacy:dead-letter:{row['id']}"
    return _bury(rt, conn, _GivenUp(words(row.get("meeting_id"))), key, step=step, error=error)


def _bury(rt: Runtime, conn: Connection, order: Order, key: str, **why: object) -> bool:
    number = enqueue_once(rt, conn, order, key)
    return bool(number and queue.move(conn, number, "queued", "dead", rt.clock(), **why))


def _maintain(rt: Runtime, run: Run[_Maintain]) -> None:
    """The commit is not in the ledger, so each step covers the whole forest, as HEGI's did."""
    name = "forest-cli" if rt.forest.name == "forest-cli" else "mcp"

    def perform(step: str) -> None:
        if problems := getattr(rt.store(StoreRef(name)), step)(None):
            raise PermanentError("; ".join(problems))

    for step in ("validate", "audit", "index", "backup"):
        run.step(step, partial(perform, step))


def _send_the_rest(rt: Runtime, run: Run[SendTheRest]) -> None:
    def post(conn: Connection) -> None:
        report = proposals.require_report(conn, run.order.report)
        shown = [p for p in proposals.of_report(conn, report.id) if p.state in OPEN_STATES]
        rest = in_full(rt, conn, report, shown, run.order.parts)
        about = {"report_id": report.id}
        notices.post(rt, conn, rest, "part", report.destination, report.language, None, about)

    run.transaction("post", post)


def _reopen(rt: Runtime, run: Run[_Doubt]) -> None:
    run.transaction("reopen", lambda conn: _resolve(conn, run.job, "stopped"))


def _resolve(conn: Connection, job: Job, outcome: approvals.Outcome) -> None:
    if (number := job.order(_Doubt).approval) and approvals.close(conn, number, outcome):
        proposal = approvals.get(conn, number)[0].proposal
        proposals.move(conn, proposal, "reopen" if outcome == "stopped" else "commit")


def _refuse(rt: Runtime, run: Run[_GivenUp]) -> None:
    raise PermanentError(run.job.error)


WORKFLOWS: tuple[Workflow[Runtime], ...] = (
    Workflow(_Maintain, _maintain),
    Workflow(SendTheRest, _send_the_rest),
    Workflow(_Doubt, _reopen, on_discard=lambda rt, conn, job: _resolve(conn, job, "committed")),
    Workflow(_GivenUp, _refuse, on_dead=lambda rt, conn, job: True),
)
