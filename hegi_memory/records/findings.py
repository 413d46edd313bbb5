"""Asks the gate about a change, with what the ledger knows of the store."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, select

from hegi_memory.db.tables.ledger import ledger, memories
from hegi_memory.db.tables.proposals import report_items
from hegi_memory.errors import UnavailableError
from hegi_memory.gate.check import check
from hegi_memory.jobs.retry import describe
from hegi_memory.model import audience
from hegi_memory.model.memory import Change, Memory, StoreRef
from hegi_memory.model.proposals import Destination, Finding
from hegi_memory.records import approvals, chats
from hegi_memory.records.ledger import is_approved, standing
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import comparable

_PROBES = 2


def examine(
    rt: Runtime, change: Change, engine: str, report: str = "", acknowledged: Sequence[Memory] = ()
) -> Finding:
    """A change that adds no claim has no neighbours to check."""
    if change.op not in ("add", "replace"):
        return Finding("novel")
    model = rt.model(engine)
    with rt.db.read() as conn:
        siblings = _committed_from(conn, report)
        recent = _recent(conn, change.store)
        in_flight = {comparable(c.text) for c in approvals.in_flight(conn)}
    try:
        store = rt.store(change.store)
        known = [m for name, was in recent if (m := store.get(name)) and m.hash == was]
    except UnavailableError:
        raise
    except Exception as error:
        return Finding("low_recall", reason=describe(error))
    seen = {(memory.id, memory.hash) for memory in (*acknowledged, *change.targets)}

    def skip(memory: Memory) -> bool:
        if (memory.id, memory.hash) in seen:
            return True
        if store.shared:
            return False
        with rt.db.read() as conn:
            approved = is_approved(conn, change.store, memory)
        return not approved and comparable(memory.text) not in in_flight

    return check(store, change.text, model=model, skip=skip, siblings=siblings, known=known)


def as_seen_from(
    rt: Runtime, conn: Connection, finding: Finding, store: StoreRef, where: Destination
) -> Finding:
    """The finding without the memories, or quotes of them, that may not be shown there."""
    visible = tuple(
        memory
        for memory in finding.neighbours
        if may_show(rt, conn, audience_of(rt, conn, store, memory), where)
    )
    if visible == finding.neighbours:
        return finding
    # An answer acts on the first neighbour, so another must not take a hidden one's place.
    return replace(
        finding, neighbours=visible if visible[:1] == finding.neighbours[:1] else (), reason=""
    )


def audience_of(rt: Runtime, conn: Connection, store: StoreRef, memory: Memory) -> str:
    """What others put in a forest is for the group; a profile's files are read in every chat."""
    row = standing(conn, store, memory.id)
    if row is not None:
        return str(row.audience)
    if store.profile:
        return audience.EVERYONE
    return audience.unrecorded(memory.audience, audience.of_chat(rt.config.telegram.chat_id))


def may_show(rt: Runtime, conn: Connection, intended: str, where: Destination) -> bool:
    places = map(audience.of_chat, chats.all_ids(conn, where.chat_id) or [""])
    return any(audience.may_see(intended, place, rt.config.approvers) for place in places)


def _committed_from(conn: Connection, report: str) -> set[str]:
    shown = select(report_items.c.proposal_id).where(report_items.c.report_id == report)
    return set(conn.scalars(select(ledger.c.memory_id).where(ledger.c.proposal_id.in_(shown))))


def _recent(conn: Connection, store: StoreRef) -> list[tuple[str, str]]:
    """The newest memories, which a stale index is the likeliest to miss."""
    # Concatenating keeps SQLite on the `seq` index, instead of sorting the whole store.
    here = (memories.c.store + "" == store.name, memories.c.profile == store.profile)
    query = select(memories.c.id, memories.c.hash).where(*here, memories.c.live)
    return [
        (row.id, row.hash)
        for row in conn.execute(query.order_by(memories.c.seq.desc()).limit(_PROBES))
    ]
