"""What belongs to one memory: its wordings, its evidence and its files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import select

from hegi_memory.db.tables.ledger import memories
from hegi_memory.errors import HegiError
from hegi_memory.hermes import profiles
from hegi_memory.model.memory import Change, Memory, StoreRef
from hegi_memory.ops.journey import timeline
from hegi_memory.ops.purge.eraser import Eraser
from hegi_memory.records import filing, ledger, proposals
from hegi_memory.records.ledger import Entry
from hegi_memory.runtime import Runtime
from hegi_memory.stores.forest import layout

# "Agreed" is evidence too, and erasing every "agreed" would erase other things.
_SHORTEST_QUOTE = 12
_SHORTEST_LINE = 24
_WRITES = ("add", "replace", "merge")
_REWORDINGS = ("edit", "upkeep", "staged", "adopt")


@dataclass
class Trace:
    store: StoreRef
    ids: set[str]
    """The memory, and those that it is a rewording of."""
    texts: set[str]
    paths: set[str] = field(default_factory=set)
    """Where they have been, as their store names a file."""
    archived: set[str] = field(default_factory=set)
    holders: list[str] = field(default_factory=list)
    """Live memories that have its words too. Each needs an approval of its own."""

    @cached_property
    def eraser(self) -> Eraser:
        return Eraser(self.texts)

    @cached_property
    def line_eraser(self) -> Eraser:
        """For messages, which show a changed document as a diff."""
        lines = (line.strip() for text in self.texts for line in text.split("\n"))
        return Eraser([*self.texts, *(line for line in lines if len(line) >= _SHORTEST_LINE)])

    def covers(self, store: str, profile: str, memory_id: str) -> bool:
        """A skill's supporting files, and its place in the archive, go with it."""
        name = memory_id.removeprefix(".archive/")
        is_ours = name in self.ids or name.partition("/")[0] in self.ids
        return is_ours and StoreRef(store, profile) == self.store


def of(rt: Runtime, proposal_id: str) -> Trace:
    """From the approved removal and the ledger, so before those are erased."""
    with rt.db.read() as conn:
        removal = proposals.require(conn, proposal_id).change
        entries = ledger.entries(conn)
        live = set(conn.scalars(select(memories.c.id).where(memories.c.live)))
        evidence = {
            entry.seq: entry.record.draft.provenance.evidence
            if entry.record
            else proposals.evidence_of(conn, entry.proposal_id)
            for entry in entries
        }
    target = removal.targets[0]
    store = StoreRef(removal.fields.get("store", removal.store.name), removal.store.profile)
    trace = Trace(store, {target.id}, {target.text})
    quotes = {quote for entry in reversed(entries) for quote in _follow(trace, entry, entries)}
    # An earlier purge may have taken its record, but not the messages that it rests on.
    quotes |= {
        item.quote
        for entry in entries
        if not entry.record and entry.op in _WRITES
        if trace.covers(entry.store.name, entry.store.profile, entry.memory_id)
        for item in evidence[entry.seq]
    }
    others = list(_live(rt))
    cited = [
        (entry.memory_id, item.quote)
        for entry in entries
        if entry.op in _WRITES and entry.memory_id in live and entry.memory_id not in trace.ids
        for item in evidence[entry.seq]
    ]
    trace.texts |= set(map(filing.safe, trace.texts))  # as reports showed it, with secrets masked
    own = Eraser(trace.texts)
    holders = [name for name, memory in others if own.holds(memory.text)]
    # A forest's file shows its evidence too.
    in_forest = {name for name, memory in others if memory.path.startswith(layout.STM)}
    holders += [name for name, text in cited if name in in_forest and own.holds(text)]
    for quote in (quote for quote in quotes if len(quote) >= _SHORTEST_QUOTE):
        eraser = Eraser([quote])
        sharing = [name for name, text in cited if eraser.holds(text)]
        holders += sharing
        if not (sharing or any(eraser.holds(memory.text) for _, memory in others)):
            trace.texts.add(quote)
    trace.holders = list(dict.fromkeys(holders))
    return trace


def _follow(trace: Trace, entry: Entry, entries: Sequence[Entry]) -> list[str]:
    """Take in one entry, newest first. Returns the words that are only about the memory."""
    if not entry.record:
        return []
    change, why = entry.record.draft.change, entry.record.draft.provenance
    place = (entry.store.name, entry.store.profile)
    is_about = trace.covers(*place, entry.memory_id)
    if is_about and change.op == "replace" and why.kind in _REWORDINGS:
        trace.ids |= {target.id for target in change.targets}
    trace.texts |= {t.text for t in change.targets if trace.covers(*place, t.id)}
    for edit in entry.record.commit.edits:
        if trace.covers(*place, edit.id):
            (trace.paths if edit.live else trace.archived).add(edit.path)
    if not is_about or change.op not in _WRITES:
        return []
    trace.texts |= {change.text, *_moved_from(change, entry, entries)}
    return [*(item.quote for item in why.evidence), "" if entry.store.profile else change.title]


def _moved_from(change: Change, entry: Entry, entries: Sequence[Entry]) -> Iterator[str]:
    """Upkeep adds a note to the copy of a stale entry, and the original has none."""
    for other in entries if "moved_from" in change.fields else ():
        if other.record and other.proposal_id == entry.proposal_id:
            yield from (t.text for t in other.record.draft.change.targets if t.text in change.text)


def _live(rt: Runtime) -> Iterator[tuple[str, Memory]]:
    places = [(rt.forest, "")]
    for profile in profiles.under(profiles.root_of(rt.home.root)):
        stores = (*timeline.MEMORY_STORES, "skills")
        places += [(StoreRef(name, str(profile.home)), profile.name) for name in stores]
    for ref, name in places:
        try:
            held = list(rt.store(ref).entries())
        except (HegiError, OSError):
            continue  # one profile's broken file must not keep the text alive everywhere else
        yield from ((timeline.qualified(rt, ref, memory.id, name), memory) for memory in held)
