"""Lessons, staged writes and upkeep edit the same files, so they are made into one plan."""

from functools import cache

from sqlalchemy import Connection

from hegi_memory.db import marks
from hegi_memory.jobs import queue
from hegi_memory.jobs.queue import Job
from hegi_memory.model import orders
from hegi_memory.model.approvals import Approval
from hegi_memory.model.memory import Memory, StoreRef
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.proposals import OPEN_STATES, Proposal, Report
from hegi_memory.records import approvals, filing, proposals
from hegi_memory.runtime import Runtime

_TITLE = Phrase("Today's plan for memory", "오늘의 기억 정리")
_RANKS = {"staged": 1, "upkeep": 2}
"""Of two proposals about one entry, the lower goes first. All other kinds are 0."""
_MOST = 30
LAST_PLAN = "lessons.digest_at"


def is_due(rt: Runtime, conn: Connection) -> bool:
    return marks.is_due(conn, LAST_PLAN, rt.config.lessons.digest_hours * 3600, rt.clock())


def release(rt: Runtime, conn: Connection) -> None:
    """Let the reports that were held for the plan go."""
    for report in marks.get(conn, filing.HELD, []):
        queue.enqueue(conn, orders.JoinPlan(report, rt.engine), rt.clock())
    marks.put(conn, filing.HELD, [])


def spoken_for(conn: Connection, store: StoreRef, kind: str) -> list[Memory]:
    """The entries that a proposal of this kind must leave to those that go before it."""
    waiting = proposals.find(conn, (*OPEN_STATES, "approved"))
    earlier = (p for p in waiting if _rank(p) < _RANKS[kind] and not p.stop_reason)
    changes = (change for p in earlier for change in p.candidate.changes if change.store == store)
    return [target for change in changes for target in change.targets]


def join(rt: Runtime, conn: Connection, job: Job) -> None:
    """Send this job's report, together with all others for the same reader that are unsent."""
    order = job.order(orders.JoinPlan)
    report = proposals.require_report(conn, order.report)
    if homes := _give_way(conn, "staged"):
        for home in homes:  # they are planned again, in time to join
            queue.enqueue(conn, orders.DrainStaged(home), rt.clock(), job.request)
        queue.enqueue(conn, order, rt.clock(), job.request)
        return
    _give_way(conn, "upkeep")
    release(rt, conn)
    joined, listed = [report], _waiting(conn, report)
    # A command that waits gets its own report alone.
    for later in () if job.request else queue.find(conn, ["queued"], kind=job.kind, request=None):
        other = proposals.require_report(conn, later.order(orders.JoinPlan).report)
        more = _waiting(conn, other)
        if other.destination == report.destination and len(listed) + len(more) <= _MOST:
            queue.move(conn, later.id, "queued", "done", rt.clock())
            joined, listed = [*joined, other], [*listed, *more]
    if is_due(rt, conn) and any(proposal.candidate.kind == "staged" for proposal in listed):
        marks.put(conn, LAST_PLAN, rt.clock())
    if len(joined) == 1 or not listed:
        queue.enqueue(conn, orders.SendReport(report.id, order.engine), rt.clock(), job.request)
        return
    # Lessons are in the language that they were taught in.
    joined.sort(key=lambda one: _RANKS.get(one.kind, 0))
    language, intros = joined[0].language, dict.fromkeys(one.intro for one in joined if one.intro)
    title, where, intro = _TITLE(language), report.destination, "\n".join(intros)
    plan = filing.file_report(
        rt, conn, "plan", title, (), where, language, intro=intro, engine=order.engine
    )
    # They are carried out in this order, so upkeep has made room by the time a staged write comes.
    listed.sort(key=lambda proposal: (_rank(proposal) > 0, -_rank(proposal)))
    for number, proposal in enumerate(listed, 1):
        filing.list_in_report(conn, plan.id, number, proposal.id)


def offer_again(
    rt: Runtime, conn: Connection, proposal: Proposal, approval: Approval, engine: str
) -> None:
    """Its store refused it, so whatever proposed it looks at once at how things are now."""
    kind, home = proposal.candidate.kind, proposal.change.store.profile
    is_answer = proposal.change.op == "add" and approval.changes[-1].op in ("replace", "merge")
    if is_answer and kind in ("decision", "edit") and approvals.withdraw(conn, proposal):
        old = proposals.require_report(conn, proposal.report)
        again, where = [proposal.candidate], old.destination
        filing.file_report(
            rt, conn, "command", old.title, again, where, old.language, engine=engine
        )
    elif kind == "upkeep":
        queue.enqueue(conn, orders.Upkeep((home,), engine), rt.clock())
    elif kind == "staged":
        queue.enqueue(conn, orders.DrainStaged(home), rt.clock())
    elif kind in ("correction", "fixed_error", "skill"):
        queue.enqueue(conn, orders.Digest(engine), rt.clock())


def _give_way(conn: Connection, kind: str) -> set[str]:
    """Withdraw what tidies, or makes room with, an entry that is spoken for. Returns the homes."""
    homes, spoken = set(), cache(lambda store: {e.id for e in spoken_for(conn, store, kind)})
    for proposal in proposals.find(conn, OPEN_STATES, kind=kind):
        store = proposal.change.store
        # What an agent asked for has its file's name in `fields`, and is not ours to plan anew.
        ours = (c for c in proposal.candidate.changes if kind == "upkeep" or not c.fields)
        is_taken = any(target.id in spoken(store) for change in ours for target in change.targets)
        if is_taken and approvals.withdraw(conn, proposal, "another proposal goes first"):
            homes.add(store.profile)
    return homes


def _waiting(conn: Connection, report: Report) -> list[Proposal]:
    return [p for p in proposals.of_report(conn, report.id) if p.state in OPEN_STATES]


def _rank(proposal: Proposal) -> int:
    return _RANKS.get(proposal.candidate.kind, 0)
