"""What was done to the embedded forest by anyone but the commit workflow."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from sqlalchemy import Connection, select

from hegi_memory.db.schema import memories
from hegi_memory.errors import TransientError
from hegi_memory.memory import catalogue, ledger
from hegi_memory.memory.catalogue import Standing
from hegi_memory.model.audience import TERMINAL, unrecorded
from hegi_memory.model.memory import Change, Memory, Operation, StoreRef
from hegi_memory.records import approvals, filing
from hegi_memory.records.gate import check
from hegi_memory.runtime import Runtime
from hegi_memory.search.opening import one_look
from hegi_memory.stores.forest import document
from hegi_memory.stores.forest.layout import Folder
from hegi_memory.stores.forest.reader import content_of
from hegi_memory.util.text import comparable

GATED_AT = "gated_at"
"""A field of a batch: the last ledger entry that its files were compared with."""
# So many files that are all alike are a series, such as a note for each day, and no dispute.
_SERIES = 3

How = Literal["added", "edited", "removed"]


@dataclass(frozen=True, slots=True)
class Difference:
    how: How
    memory: Memory
    """As it is now; once removed, as it was approved, with no hash."""
    seq: int = 0
    """The ledger entry that it departs from."""
    audience: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)
    """Those of the memory that it was or copies. They can limit it to one profile."""


def differences(rt: Runtime, store: StoreRef, present: list[Memory]) -> list[Difference]:
    """List `present` before calling, so that a commit under way is not taken for a stranger's."""
    with rt.db.read() as conn:
        known = catalogue.of(conn).all_in(store)
        under_way = approvals.in_flight(conn)
        texts = {comparable(change.text) for change in under_way}
        touched = {target.id for change in under_way for target in change.targets}
        touched |= {edit.id for c in under_way if c.reverts for edit in c.reverts.edits}
        live = {(row.id, row.hash) for row in known.values() if row.live}
        strange = [memory for memory in present if (memory.id, memory.hash) not in live]
        originals = {_words(m): known[m.id] for m in present if strange and (m.id, m.hash) in live}
        changes: dict[int, Change] = {}

        def approved(row: Standing) -> Change:
            if row.seq not in changes:
                records = [e.record for e in ledger.entries(conn, seq=row.seq) if e.record]
                changes[row.seq] = records[0].draft.change if records else Change(store, "add")
            return changes[row.seq]

        found, root = [], Folder(rt.home, rt.config).root
        for memory in (memory for memory in strange if comparable(memory.text) not in texts):
            row = known.get(memory.id)
            how: How = "edited" if row and row.live else "added"
            origin = row or originals.get(_words(memory))
            if origin := origin or known.get(document.declared_id(content_of(root, memory.path))):
                fields = {k: v for k, v in approved(origin).fields.items() if k != GATED_AT}
                was = row.seq if row else 0
                found.append(Difference(how, memory, was, origin.audience, fields))
            else:
                found.append(Difference(how, memory, 0, unrecorded(memory.audience, TERMINAL)))
        for name in sorted({name for name, _ in live} - {memory.id for memory in present}):
            row, change = known[name], approved(known[name])
            text = next((t.text for t in change.targets if t.id == name), change.text)
            gone = Memory(name, text, "", row.path)
            found.append(Difference("removed", gone, row.seq, row.audience))
    return [difference for difference in found if difference.memory.id not in touched]


def clashes(
    rt: Runtime, memory: Memory, batch: Collection[str], kept: Collection[str], engine: str
) -> bool:
    """Whether the gate would stop it for one of these ids, so that it needs its own answer."""
    found = check(
        rt.store(rt.forest),
        memory.text,
        model=rt.model(engine),
        skip=lambda other: other.id == memory.id or not (other.id in batch or other.id in kept),
    )
    if found.verdict == "low_recall":
        raise TransientError(found.reason)
    alike = sum(other.id in batch for other in found.neighbours)
    is_series = found.verdict == "ambiguous" and _SERIES <= alike == len(found.neighbours)
    return found.verdict != "novel" and not is_series


def is_overtaken(rt: Runtime, batch: Change, engine: str) -> bool:
    """Whether a memory that was approved after the batch was gated clashes with a file of it."""
    later = select(memories.c.id).where(memories.c.seq > int(batch.fields.get(GATED_AT, 0)))
    with rt.db.read() as conn:
        names = conn.scalars(later.filter_by(store=batch.store.name, live=True)).all()
    files = {target.id for target in batch.targets if target.hash}
    with one_look():
        newer = filter(None, map(rt.store(batch.store).get, names if files else ()))
        return any(clashes(rt, memory, (), files, engine) for memory in newer)


def answered(change: Change, op: Operation, closest: Memory) -> Change:
    """An adoption under `merge` or `replace`. Either way the file itself goes to the archive."""
    (file,) = change.targets
    text, title = filing.safe(file.text), filing.safe(file.title)
    change = replace(change, text=text, title=title, date=file.date, project=file.project)
    return replace(change, op=op, targets=(closest, file))


def _words(memory: Memory) -> str:
    return comparable(document.bare(memory.text))


def has_written(conn: Connection, store: str) -> bool:
    return conn.scalar(select(memories.c.id).filter_by(store=store).limit(1)) is not None
