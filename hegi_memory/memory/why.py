"""A memory's history, from the ledger: where it came from, who approved it, what became of it."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import Connection, select

from hegi_memory.db.schema import ledger_texts
from hegi_memory.errors import InputError
from hegi_memory.memory import catalogue, ledger, listing, reach
from hegi_memory.memory.catalogue import Standing
from hegi_memory.memory.ledger import Entry
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.memory import Memory, StoreRef
from hegi_memory.model.sources import Evidence
from hegi_memory.records import audiences, meetings, proposals
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import timestamp

Json = dict[str, Any]

_ENDS = {"replace": "superseded", "remove": "removed", "revert": "undone", "adopt": "removed"}


def explain(rt: Runtime, name: str, viewer: Viewer) -> Json:
    """A memory that `viewer` may not see is not known to exist."""
    found = listing.resolve(rt, name, viewer)
    went = reach.of(rt.home, found.store, found.memory.id, viewer) if found else {}
    with rt.db.read() as conn:
        known = catalogue.of(conn)
        if found and (row := known.standing(found.store, found.memory.id)):
            return _from_ledger(rt, conn, row, viewer) | went
        if found and found.live:
            state = "external" if rt.store(found.store).shared else "unapproved"
            seen_by = known.audience_of(rt.conversations, found.store, found.memory)
            return _outline(found.memory, found.store, state, seen_by) | went
        if not ledger.entries(conn, proposal_id=name) and (waiting := proposals.get(conn, name)):
            raise InputError(f"proposal {name} is {waiting.state}, and has made no memory")
    raise InputError(f"there is no memory {name}; `hegi recall` shows the ids")


def _outline(memory: Memory, store: StoreRef, state: str, intended: str) -> Json:
    return {
        **{name: getattr(memory, name) for name in ("id", "text", "path", "date", "project")},
        "store": store.name,
        "state": state,
        "audience": intended,
        **dict.fromkeys(("approved_by", "approved_at", "approval_message", "report", "proposal")),
        **dict.fromkeys(("meeting", "replaced_by")),
        **{name: [] for name in ("evidence", "replaced", "kept_beside", "history")},
    }


def _from_ledger(rt: Runtime, conn: Connection, row: Standing, viewer: Viewer) -> Json:
    store = row.store
    (origin,), changes = ledger.entries(conn, seq=row.seq), _changes(conn, store, row.id)
    state = _state(rt, store, row) if row.live else _end(row.id, changes[-1])
    # A purged successor has left no entry here, and is not named.
    successor = row.successor if any(e.memory_id == row.successor for e in changes) else None
    path = str(rt.path(row.path, store.profile)) if store.profile else row.path
    record, memory = origin.record, Memory(row.id, "", row.hash, path)
    if record is None:
        # A purge also takes the record of any other memory that quoted the purged one.
        kept = rt.store(store).get(row.id) if row.live else _as_last_seen(row, changes)
        if not (kept or row.live):
            return _outline(memory, store, "purged", row.audience) | _approval(origin)
        return {
            **_outline(kept or memory, store, state, row.audience),
            **_approval(origin),
            "evidence": _evidence(_proposed_with(conn, origin.proposal_id, viewer)),
            "replaced_by": successor,
        }
    change, why = record.draft.change, record.draft.provenance
    written = next((t for t in change.targets if t.id == row.id and not change.text), change)
    memory = Memory(row.id, written.text, row.hash, path, "", written.date, written.project)
    others = [
        {"id": target.id, "text": target.text}
        for target in change.targets
        if change.op != "adopt" and catalogue.of(conn).may_see(viewer, store, target)
    ]
    undone = {
        r.draft.change.reverts.key for e in changes if (r := e.record) and r.draft.change.reverts
    }
    merged = [
        entry.record
        for entry in changes
        if entry.op == "merge" and entry.key not in undone and entry.record
    ]
    sources = [
        one.draft.provenance
        for one in (record, *merged)
        if viewer.may_see(audiences.of_evidence(one.draft.change))
    ]
    return {
        **_outline(memory, store, state, row.audience),
        **_approval(origin),
        "meeting": _meeting(conn, why.subject, why.report) if why in sources else None,
        "evidence": _evidence(item for source in sources for item in source.evidence),
        "replaced" if change.op == "replace" else "kept_beside": others,
        "replaced_by": successor,
        "history": [{"op": e.op, "memory": e.memory_id, **_approval(e)} for e in changes],
    }


def _end(memory_id: str, last: Entry) -> str:
    if last.memory_id == memory_id and last.op in ("add", "replace", "merge"):
        return "superseded"  # by one that was purged, with the record of it
    return _ENDS.get(last.op, "removed")


def _as_last_seen(row: Standing, changes: list[Entry]) -> Memory | None:
    records = (entry.record for entry in reversed(changes) if entry.record)
    targets = (target for record in records for target in record.draft.change.targets)
    return next((replace(t, path=row.path) for t in targets if t.id == row.id), None)


def _proposed_with(conn: Connection, proposal_id: str, viewer: Viewer) -> Iterable[Evidence]:
    proposal = proposals.get(conn, proposal_id)
    is_open = proposal and viewer.may_see(audiences.of_evidence(proposal.change))
    return proposal.candidate.evidence if proposal and is_open else ()


def _evidence(items: Iterable[Evidence]) -> list[Json]:
    return [{**asdict(item), "at": item.at and timestamp(item.at)} for item in items]


def _changes(conn: Connection, store: StoreRef, memory_id: str) -> list[Entry]:
    """A replacement is filed under its successor, so the texts are searched too."""
    naming = select(ledger_texts.c.seq).where(
        ledger_texts.c.body.contains(memory_id, autoescape=True)
    )
    found = {entry.seq: entry for entry in ledger.entries(conn, memory_id=memory_id)}
    origin = catalogue.of(conn).standing(store, memory_id)
    for seq in {*conn.scalars(naming), origin and origin.seq} - found.keys():
        for entry in ledger.entries(conn, seq=seq):
            if not entry.record or any(e.id == memory_id for e in entry.record.commit.edits):
                found[entry.seq] = entry
    return [entry for _, entry in sorted(found.items()) if entry.store == store]


def _state(rt: Runtime, store: StoreRef, row: Standing) -> str:
    now = rt.store(store).get(row.id)
    return "missing" if now is None else "approved" if now.hash == row.hash else "edited"


def _approval(entry: Entry) -> Json:
    return {
        "approved_by": entry.approved_by,
        "approved_at": timestamp(entry.approved_at),
        "approval_message": entry.approval_message,
        "report": entry.record and entry.record.draft.provenance.report,
        "proposal": entry.proposal_id,
    }


def _meeting(conn: Connection, subject: str, report_id: str) -> Json | None:
    meeting, report = meetings.get(conn, subject), proposals.get_report(conn, report_id)
    if meeting is None:
        return None
    title = report.title if report else ""
    return {"id": meeting.id, "title": title, "started_at": timestamp(meeting.started_at)}
