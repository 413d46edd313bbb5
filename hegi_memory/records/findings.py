"""Asks the gate about a change, with what the ledger knows of the store."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, select

from hegi_memory.db.schema import ledger, memories, report_items
from hegi_memory.errors import UnavailableError
from hegi_memory.jobs.worker import describe
from hegi_memory.memory.ledger import entries, is_approved, standing
from hegi_memory.model import audience
from hegi_memory.model.memory import Change, Memory, StoreRef
from hegi_memory.model.proposals import Destination, Finding
from hegi_memory.records import approvals, audiences
from hegi_memory.records.gate import check
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import comparable

_PROBES = 2


def examine(
    rt: Runtime, change: Change, engine: str, report: str = "", acknowledged: Sequence[Memory] = ()
) -> Finding:
    """A change that adds no claim has no neighbours to check."""
    if change.op == "adopt" and len(change.targets) == 1 and change.targets[0].hash:
        # Files in one report were not written together, so they are no siblings.
        change, report = replace(change, text=change.targets[0].text), ""
    elif change.op not in ("add", "replace"):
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
        with rt.db.read() as conn:
            if _never_meet(rt, conn, change, memory):
                return True
            approved = store.shared or is_approved(conn, change.store, memory)
        return not approved and comparable(memory.text) not in in_flight

    return check(store, change.text, model=model, skip=skip, siblings=siblings, known=known)


def as_seen_from(
    rt: Runtime, conn: Connection, finding: Finding, store: StoreRef, where: Destination
) -> Finding:
    viewer = audiences.viewer_at(rt, conn, audience.of_chat(where.chat_id))
    return for_viewer(rt, conn, finding, store, viewer)


def for_viewer(
    rt: Runtime, conn: Connection, finding: Finding, store: StoreRef, viewer: audience.Viewer
) -> Finding:
    """The finding without the memories, or quotes of them, that `viewer` may not see."""
    visible = tuple(
        memory
        for memory in finding.neighbours
        if viewer.may_see(audience_of(rt, conn, store, memory))
    )
    if visible == finding.neighbours:
        return finding
    # An answer acts on the first neighbour, so another must not take a hidden one's place.
    return replace(
        finding, neighbours=visible if visible[:1] == finding.neighbours[:1] else (), reason=""
    )


def audience_of(rt: Runtime, conn: Connection, store: StoreRef, memory: Memory) -> str:
    """Where the ledger has no word: a profile's files are read in every chat of it."""
    row = standing(conn, store, memory.id)
    if row is not None:
        return str(row.audience)
    if store.profile:
        return audience.EVERYONE
    return rt.config.audience_of_external(memory)


def may_show(rt: Runtime, conn: Connection, intended: str, where: Destination) -> bool:
    return audiences.viewer_at(rt, conn, audience.of_chat(where.chat_id)).may_see(intended)


def profile_of(conn: Connection, store: StoreRef, memory: Memory) -> str:
    """The one profile that a lesson in the forest was taught to, if it was."""
    row = standing(conn, store, memory.id)
    record = entries(conn, seq=row.seq)[0].record if row else None
    return record.draft.change.fields.get("profile", "") if record else ""


def _never_meet(rt: Runtime, conn: Connection, change: Change, memory: Memory) -> bool:
    """Two people's own lessons, or two profiles', neither repeat nor contradict each other."""
    people = map(audience.person_of, (change.audience, audience_of(rt, conn, change.store, memory)))
    owners = (change.fields.get("profile", ""), profile_of(conn, change.store, memory))
    is_lesson = "origin" in change.fields and not change.store.profile
    return len(set(people) - {""}) > 1 or (is_lesson and len(set(owners) - {""}) > 1)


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
