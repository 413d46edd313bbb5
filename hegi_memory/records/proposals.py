"""Reading proposals and reports, and moving a proposal from state to state."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, select, text, update

from hegi_memory.db.schema import deliveries, proposals, report_items, reports
from hegi_memory.model.approvals import Shown
from hegi_memory.model.memory import Change, Commit, Edit, Memory, StoreRef
from hegi_memory.model.proposals import (
    OPEN_STATES,
    TRANSITIONS,
    Candidate,
    Event,
    Finding,
    Proposal,
    Report,
    State,
)
from hegi_memory.util import codec
from hegi_memory.util.text import digest

# Stored keys and hashes rest on these lists, so a field that is added later stays out of them.
_HASHED = {
    Change: "store op text title date project audience targets reverts fields",
    StoreRef: "name profile",
    Memory: "id text hash path title date project audience",
    Commit: "key memory_id path edits",
    Edit: "id path before after live",
}


def hash_of(changes: Sequence[Change]) -> str:
    def listed(part: Any) -> dict[str, Any]:
        if isinstance(part, Mapping):
            return dict(part)
        return {name: getattr(part, name) for name in _HASHED[type(part)].split()}

    return digest(json.dumps(list(changes), default=listed, sort_keys=True))


def get(conn: Connection, proposal_id: str) -> Proposal | None:
    return next(iter(find(conn, id=proposal_id)), None)


def require(conn: Connection, proposal_id: str) -> Proposal:
    return _proposal(conn.execute(select(proposals).where(proposals.c.id == proposal_id)).one())


def find(conn: Connection, states: Collection[State] | None = None, **equal: str) -> list[Proposal]:
    """The proposals in these states whose columns have these values, oldest first."""
    query = select(proposals).filter_by(**equal)
    if states is not None:
        query = query.where(proposals.c.state.in_(states))
    order = (proposals.c.created_at, text("rowid"))
    return [_proposal(row) for row in conn.execute(query.order_by(*order))]


def of_report(conn: Connection, report_id: str) -> list[Proposal]:
    """As that report numbered them, even if a later revision numbers them otherwise."""
    rows = conn.execute(
        select(proposals, report_items.c.number.label("shown_as"))
        .join(report_items, report_items.c.proposal_id == proposals.c.id)
        .where(report_items.c.report_id == report_id)
        .order_by(report_items.c.number)
    )
    return [replace(_proposal(row), report=report_id, number=row.shown_as) for row in rows]


def as_last_shown(conn: Connection, proposal: Proposal) -> Proposal:
    """With the own wording that was last stopped, since a reply by name now covers that."""
    if proposal.state not in OPEN_STATES:
        return proposal
    stops = select(deliveries.c.shows).filter_by(report_id=proposal.report, kind="stop")
    for shows in conn.scalars(stops.order_by(deliveries.c.id.desc())).all():
        if proposal.id in shows:
            shown = codec.load(Shown, shows[proposal.id])
            return _with(proposal, shown.changes) if shown.rewords(proposal.change) else proposal
    return proposal


def move(conn: Connection, proposal_id: str, event: Event, reason: str = "") -> bool:
    """False means that its state did not allow that."""
    old, new = TRANSITIONS[event]
    changed = update(proposals).where(proposals.c.id == proposal_id, proposals.c.state.in_(old))
    return bool(conn.execute(changed.values(state=new, stop_reason=reason)).rowcount)


def hand_back(conn: Connection, proposal: Proposal) -> None:
    """A revision that is not sent leaves its proposals with the report that last showed them."""
    sent = select(deliveries.c.report_id).filter_by(kind="part").order_by(deliveries.c.id.desc())
    holders = select(report_items.c.report_id).filter_by(proposal_id=proposal.id)
    if last := conn.scalar(sent.where(deliveries.c.report_id.in_(holders))):
        conn.execute(update(proposals).filter_by(id=proposal.id).values(report_id=last))


def set_finding(conn: Connection, proposal_id: str, finding: Finding) -> None:
    changed = update(proposals).where(proposals.c.id == proposal_id)
    conn.execute(changed.values(finding=codec.dump(finding)))


def set_committed(conn: Connection, proposal: Proposal, changes: Sequence[Change]) -> None:
    """From here on a proposal reads as what was written: own wording and answers included."""
    candidate = _with(proposal, changes).candidate
    if widened := proposal.candidate.widened:
        # The card showed both, so a purge must still find the one that was not written.
        is_written = widened.store == changes[-1].store
        candidate = replace(candidate, widened=proposal.change if is_written else widened)
    changed = update(proposals).where(proposals.c.id == proposal.id)
    conn.execute(changed.values(candidate=codec.dump(candidate)))
    move(conn, proposal.id, "commit")


def get_report(conn: Connection, report_id: str) -> Report | None:
    body = conn.scalar(select(reports.c.body).where(reports.c.id == report_id))
    return None if body is None else codec.load(Report, body)


def require_report(conn: Connection, report_id: str) -> Report:
    body = conn.execute(select(reports.c.body).where(reports.c.id == report_id)).scalar_one()
    return codec.load(Report, body)


def latest_report(conn: Connection, subject: str) -> Report | None:
    query = select(reports.c.body).where(reports.c.subject == subject)
    body = conn.scalar(query.order_by(reports.c.revision.desc()).limit(1))
    return None if body is None else codec.load(Report, body)


def _with(proposal: Proposal, changes: Sequence[Change]) -> Proposal:
    candidate = replace(proposal.candidate, change=changes[-1], first=tuple(changes[:-1]))
    candidate = replace(candidate, widened=None)
    return replace(proposal, candidate=candidate)


def _proposal(row: Row[Any]) -> Proposal:
    return Proposal(
        id=row.id,
        report=row.report_id,
        number=row.number,
        state=row.state,
        hash=row.hash,
        candidate=codec.load(Candidate, row.candidate),
        created_at=row.created_at,
        subject=row.subject,
        finding=row.finding and codec.load(Finding, row.finding),
        stop_reason=row.stop_reason,
    )
