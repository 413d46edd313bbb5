"""Asks the gate about a change, with what the ledger knows of the store."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection, select

from hegi_memory.db.schema import ledger, report_items
from hegi_memory.errors import UnavailableError, describe
from hegi_memory.memory import catalogue
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.memory import Change, Memory, StoreRef
from hegi_memory.model.proposals import Finding
from hegi_memory.records import approvals, cues
from hegi_memory.records.gate import WHOLE, check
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
        # A stale index is the likeliest to miss the newest.
        recent = catalogue.of(conn).live_in(change.store, WHOLE + 1)
        own = cues.of(conn, change.text) or cues.Cues()
        in_flight = {comparable(c.text) for c in approvals.in_flight(conn)}
    try:
        store = rt.store(change.store)
        known = [m for row in recent[:_PROBES] if (m := store.get(row.id)) and m.hash == row.hash]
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
            approved = store.shared or catalogue.of(conn).is_approved(change.store, memory)
        return not approved and comparable(memory.text) not in in_flight

    return check(
        store,
        change.text,
        model=model,
        skip=skip,
        siblings=siblings,
        known=known,
        cues=own.words,
        is_large=len(recent) > WHOLE,
    )


def as_seen_by(conn: Connection, finding: Finding, store: StoreRef, viewer: Viewer) -> Finding:
    """The finding without the memories, or quotes of them, that `viewer` may not see."""
    may_see = partial(catalogue.of(conn).may_see, viewer, store)
    visible, nearest = (tuple(filter(may_see, m)) for m in (finding.neighbours, finding.nearest))
    if visible[:1] != finding.neighbours[:1]:
        return Finding("novel")  # anyone can propose a guess, which a verdict would confirm
    reason = finding.reason if visible == finding.neighbours else ""
    return replace(finding, neighbours=visible, nearest=nearest, reason=reason)


def _never_meet(rt: Runtime, conn: Connection, change: Change, memory: Memory) -> bool:
    """Memories of two groups, people or profiles neither repeat nor contradict each other."""
    kept_for = catalogue.of(conn).audience_of(rt.conversations, change.store, memory)
    owners = (change.fields.get("profile", ""), catalogue.of(conn).owner_of(change.store, memory))
    is_lesson = "origin" in change.fields and not change.store.profile
    return not rt.conversations.meet(change.audience, kept_for) or (
        is_lesson and len(set(owners) - {""}) > 1
    )


def _committed_from(conn: Connection, report: str) -> set[str]:
    shown = select(report_items.c.proposal_id).where(report_items.c.report_id == report)
    return set(conn.scalars(select(ledger.c.memory_id).where(ledger.c.proposal_id.in_(shown))))
