"""What was done to the embedded forest by anyone but the commit workflow."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, select

from hegi_memory.db.tables.ledger import memories
from hegi_memory.model.audience import unrecorded
from hegi_memory.model.memory import Memory, StoreRef
from hegi_memory.records import approvals, ledger
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import comparable

How = Literal["added", "edited", "removed"]


@dataclass(frozen=True, slots=True)
class Difference:
    how: How
    memory: Memory
    """As it is now; once removed, as it was approved, with no hash."""
    seq: int = 0
    """The ledger entry that it departs from."""
    audience: str = ""


def differences(rt: Runtime, store: StoreRef, present: list[Memory]) -> list[Difference]:
    """List `present` before calling, so that a commit under way is not taken for a stranger's."""
    with rt.db.read() as conn:
        here = select(memories).filter_by(store=store.name, profile=store.profile)
        known = {row.id: row for row in conn.execute(here)}
        under_way = approvals.in_flight(conn)
        texts = {comparable(change.text) for change in under_way}
        touched = {target.id for change in under_way for target in change.targets}
        touched |= {edit.id for c in under_way if c.reverts for edit in c.reverts.edits}
        found = []
        for memory in present:
            row = known.pop(memory.id, None)
            if row is not None and row.live and row.hash == memory.hash:
                continue
            if comparable(memory.text) not in texts:
                how: How = "edited" if row is not None and row.live else "added"
                was = (row.seq, row.audience) if row else (0, unrecorded(memory.audience, ""))
                found.append(Difference(how, memory, *was))
        for row in known.values():
            if row.live:
                gone = Memory(row.id, _approved_text(conn, row.seq, row.id), "", row.path)
                found.append(Difference("removed", gone, row.seq, row.audience))
    return [difference for difference in found if difference.memory.id not in touched]


def _approved_text(conn: Connection, seq: int, memory_id: str) -> str:
    for entry in ledger.entries(conn, seq=seq):
        if entry.record:
            change = entry.record.draft.change
            return next((t.text for t in change.targets if t.id == memory_id), change.text)
    return ""


def has_written(conn: Connection, store: str) -> bool:
    return conn.scalar(select(memories.c.id).filter_by(store=store).limit(1)) is not None
