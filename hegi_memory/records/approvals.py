"""Approvals, and the commit job that each one gets."""

from dataclasses import replace
from typing import Literal

from sqlalchemy import Connection, Text, cast, insert, select, update

from hegi_memory.db.schema import approvals, job_steps, jobs
from hegi_memory.jobs import queue
from hegi_memory.jobs.queue import Job
from hegi_memory.memory import ledger
from hegi_memory.model import orders
from hegi_memory.model.approvals import Approval
from hegi_memory.model.memory import Change
from hegi_memory.model.proposals import Proposal
from hegi_memory.records import proposals
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec

Outcome = Literal["committed", "drafted", "stopped", "rejected"]


def record(conn: Connection, approval: Approval, outcome: Outcome | None = None) -> int:
    columns = {name: getattr(approval, name) for name in ("request", "action", "approved_by")}
    row = {**columns, "proposal_id": approval.proposal, "approved_at": approval.approved_at}
    result = conn.execute(
        insert(approvals), {**row, "body": codec.dump(approval), "outcome": outcome}
    )
    return result.lastrowid


def start(rt: Runtime, conn: Connection, approval: Approval) -> None:
    """Record an authenticated approval together with its job."""
    number = record(conn, approval)
    order = orders.Commit(number, approval.report, rt.engine)
    queue.enqueue(conn, order, rt.clock(), approval.request, key=f"commit:{number}")


def release_staged(rt: Runtime, conn: Connection, proposal: Proposal, request: str | None) -> None:
    """Once a staged write is answered, Hermes's copy must go, or it could be applied again."""
    if proposal.candidate.kind == "staged":
        queue.enqueue(conn, orders.DrainStaged(proposal.change.store.profile), rt.clock(), request)


def get(conn: Connection, number: int) -> tuple[Approval, Outcome | None]:
    row = conn.execute(select(approvals).where(approvals.c.id == number)).one()
    return codec.load(Approval, row.body), row.outcome


def close(conn: Connection, number: int, outcome: Outcome) -> bool:
    """False means that it already had an outcome."""
    still_open = update(approvals).where(approvals.c.id == number, approvals.c.outcome.is_(None))
    return bool(conn.execute(still_open.values(outcome=outcome)).rowcount)


def latest_job(conn: Connection, proposal_id: str) -> Job | None:
    newest = (
        select(approvals.c.id).filter_by(proposal_id=proposal_id).order_by(approvals.c.id.desc())
    )
    return queue.by_key(conn, f"commit:{conn.scalar(newest.limit(1))}")


def number_of(job: Job) -> int:
    """The approval of a job that `latest_job` gave. One that HEGI left is of another kind."""
    return int(job.payload["approval"])


def withdraw(conn: Connection, proposal: Proposal, reason: str = "") -> bool:
    """Take back a proposal that waits, unless an approval of it is being carried out."""
    return not is_open(conn, proposal.id) and proposals.move(conn, proposal.id, "withdraw", reason)


def is_open(conn: Connection, proposal_id: str) -> bool:
    waiting = select(approvals.c.id).filter_by(proposal_id=proposal_id, outcome=None)
    return conn.scalar(waiting) is not None


def in_flight(conn: Connection) -> list[Change]:
    """Approved changes that may be in their store already, though not yet in the ledger."""
    begun = (
        select(job_steps.c.name).where(job_steps.c.job_id == jobs.c.id).filter_by(state="intent")
    )
    query = (
        select(approvals.c.body)
        .join(jobs, jobs.c.key == "commit:" + cast(approvals.c.id, Text))
        .where(approvals.c.outcome.is_(None), begun.exists() | (jobs.c.error != ""))
    )
    return [change for body in conn.scalars(query) for change in codec.load(Approval, body).changes]


def key_of(proposal_id: str, change: Change) -> str:
    """The idempotency key: the same change of the same proposal can be made only once."""
    return f"{proposal_id}-{proposals.hash_of([change])[:16]}"


def reverts(conn: Connection, proposal_id: str) -> list[Change]:
    """The changes that take a committed proposal back, last first; none if it cannot be."""
    records = [entry.record for entry in ledger.entries(conn, proposal_id=proposal_id)]
    changes = []
    for made in reversed(records):
        if made is None or made.draft.change.op == "adopt":
            return []
        was = made.draft.change
        if was.op != "revert":
            text = was.text or "\n".join(target.text for target in was.targets)
            change = Change(was.store, "revert", text, was.title, audience=was.audience)
            pin = {name: value for name, value in was.fields.items() if name == "pin"}
            changes.append(replace(change, reverts=made.commit, fields=pin))
    return changes
