"""Every memory and learned skill, from the stores, the ledger and the curator's records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from sqlalchemy import select

from hegi_memory.db.schema import memories
from hegi_memory.errors import HegiError
from hegi_memory.hermes import settings, skills
from hegi_memory.hermes.profiles import Profile
from hegi_memory.language.secrets import redact
from hegi_memory.memory import catalogue, ledger
from hegi_memory.memory.ledger import Entry
from hegi_memory.memory.recalled import Viewer
from hegi_memory.model.audience import EVERYONE
from hegi_memory.model.memory import Memory, StoreRef
from hegi_memory.model.messages import Evidence
from hegi_memory.records import audiences, proposals
from hegi_memory.runtime import Runtime
from hegi_memory.util.files import stamp
from hegi_memory.util.text import one_line

MEMORY_STORES = ("memory", "user", "error-bank")
_NAMED = ("skills", "error-bank")


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    """What `edit` and `forget` take."""
    kind: Literal["memory", "skill"]
    store: str
    profile: str
    """Its name; empty for the forest."""
    title: str
    text: str
    """Of a skill, its description."""
    at: float | None
    dated: bool = False
    """False if `at` is only when its file last changed."""
    origin: str = "external"
    """The kind of proposal that brought it, or `agent`, or `external`."""
    stage: str = "active"
    use_count: int | None = None
    """None for a memory: Hermes counts only the uses of skills."""
    last_used_at: float | None = None
    pinned: bool = False
    audience: str = EVERYONE
    approved_by: str = ""
    evidence: tuple[Evidence, ...] = ()


@dataclass
class Timeline:
    items: list[Item] = field(default_factory=list)
    """Oldest first."""
    sources: dict[str, str] = field(default_factory=dict)
    """The whole text of each skill, by its id."""
    problems: list[str] = field(default_factory=list)


def qualified(rt: Runtime, ref: StoreRef, memory_id: str, profile: str) -> str:
    """Two profiles can have a skill of one name, so another profile's is `name@profile`."""
    is_foreign = ref.name in _NAMED and ref.profile != rt.address(rt.home.root)
    return f"{memory_id}@{profile}" if is_foreign else memory_id


def gather(
    rt: Runtime, viewer: Viewer, chosen: Sequence[Profile], *, with_forest: bool = True
) -> Timeline:
    """A store that cannot be read is a problem, and the others are still listed."""
    reader = _Reader(rt, viewer)
    chosen = [profile for profile in chosen if viewer.profile in ("", rt.address(profile.home))]
    places = [(rt.forest, "")] if with_forest else []
    places += [
        (StoreRef(s, rt.address(p.home)), p.name)
        for p in chosen
        for s in (*MEMORY_STORES, "skills")
    ]
    for ref, profile in places:
        try:
            found = reader.skills if ref.name == "skills" else reader.memories
            reader.timeline.items += list(found(ref, profile))
        except (HegiError, OSError) as error:
            reader.timeline.problems.append(redact(str(error)))
    with catalogue.reading(rt.home) as record:
        reader.timeline.items = [
            item
            for item in sorted(reader.timeline.items, key=lambda item: item.at or 0)
            if viewer.may_see(item.audience)
            and (item.profile or viewer.is_for_its_profile(rt.forest, item.id, record))
        ]
    return reader.timeline


def last_texts(entries: Sequence[Entry]) -> dict[tuple[StoreRef, str], tuple[str, int]]:
    """The latest wording that the ledger has of each entry, live or not, and where it has it."""
    texts: dict[tuple[StoreRef, str], tuple[str, int]] = {}
    for entry in entries:
        if entry.record:
            change = entry.record.draft.change
            texts |= {(entry.store, old.id): (old.text, entry.seq) for old in change.targets}
            if change.op in ("add", "replace"):
                texts[entry.store, entry.memory_id] = (change.text, entry.seq)
    return texts


class _Reader:
    def __init__(self, rt: Runtime, viewer: Viewer) -> None:
        self.rt, self.viewer, self.timeline = rt, viewer, Timeline()
        self._audiences: dict[tuple[StoreRef, str], str] = {}
        self._rows: dict[StoreRef, dict[str, tuple[bool, str, int]]] = {}
        with rt.db.read() as conn:
            entries = ledger.entries(conn)
            for row in conn.execute(select(memories)):
                rows = self._rows.setdefault(StoreRef(row.store, row.profile), {})
                rows[row.id] = (row.live, row.hash, row.seq)
                self._audiences[StoreRef(row.store, row.profile), row.id] = row.audience
        self._entries = {entry.seq: entry for entry in entries}
        self._texts = last_texts(entries)

    def memories(self, ref: StoreRef, profile: str) -> Iterator[Item]:
        rows = self._rows.get(ref, {})
        gone = {name: last for (store, name), last in self._texts.items() if store == ref}
        for memory in self.rt.store(ref).entries():
            is_live, kept, seq = rows.get(memory.id, (False, "", 0))
            gone.pop(memory.id, None)
            item = self._memory(ref, profile, memory)
            yield self._traced(item, seq) if is_live and kept == memory.hash else item
        for memory_id, (text, last) in gone.items():
            if text:
                seq = rows[memory_id][2] if memory_id in rows else last
                item = self._memory(ref, profile, Memory(memory_id, text, ""))
                yield replace(self._traced(item, seq), stage="archived")

    def skills(self, ref: StoreRef, profile: str) -> Iterator[Item]:
        home, rows = self.rt.path(ref.profile), self._rows.get(ref, {})
        external = settings.read_or_defaults(home).external_skill_dirs
        for skill in (*skills.installed(home, external), *skills.archived(home)):
            skill_id = qualified(self.rt, ref, skill.name, profile)
            if skill.origin != "local" or skill_id in self.timeline.sources:
                continue
            self.timeline.sources[skill_id] = skill.text
            used = skill.usage or skills.Usage()
            item = Item(
                id=skill_id,
                kind="skill",
                store=ref.name,
                profile=profile,
                title=skill.name,
                text=redact(skill.description or skill.problem),
                at=used.created_at or _changed(skill.path),
                dated=used.created_at is not None,
                origin="agent" if used.created_by == "agent" else "external",
                stage=used.state,
                use_count=used.uses,
                last_used_at=used.last_active_at,
                pinned=used.pinned,
                audience=self._audiences.get((ref, skill.name), EVERYONE),
            )
            is_ours = skill.name in rows and not item.dated
            yield self._traced(item, rows[skill.name][2]) if is_ours else item

    def _memory(self, ref: StoreRef, profile: str, memory: Memory) -> Item:
        text = redact(memory.text)
        usual = EVERYONE if ref.profile else self.rt.config.audience_of_external(memory)
        return Item(
            id=qualified(self.rt, ref, memory.id, profile),
            kind="memory",
            store=ref.name,
            profile=profile,
            title=redact(memory.title) or one_line(text, 80),
            text=text,
            at=_changed(self.rt.path(memory.path, ref.profile))
            if ref.profile and memory.path
            else None,
            origin="agent" if ref.name in ("memory", "user") else "external",
            audience=self._audiences.get((ref, memory.id), usual),
        )

    def _traced(self, item: Item, seq: int) -> Item:
        """An entry that the ledger first met as it was removed keeps its own origin."""
        entry = self._entries[seq]
        item = replace(item, at=entry.at, dated=True)
        if entry.op == "remove" or entry.memory_id != item.id.partition("@")[0]:
            return item
        # A purge takes every record that quotes the purged text, but leaves its proposal's kind.
        why = entry.record.draft.provenance if entry.record else None
        origin, evidence = (why.kind, why.evidence) if why else (self._kind_of(entry), ())
        if not (
            entry.record and self.viewer.may_see(audiences.of_evidence(entry.record.draft.change))
        ):
            evidence = ()
        return replace(item, origin=origin, evidence=evidence, approved_by=entry.approved_by)

    def _kind_of(self, entry: Entry) -> str:
        with self.rt.db.read() as conn:
            proposal = proposals.get(conn, entry.proposal_id)
        return proposal.candidate.kind if proposal else "edit"


def _changed(path: Path) -> float | None:
    seen = stamp(path)
    return seen[0] / 1e9 if seen else None
