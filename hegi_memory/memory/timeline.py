"""Every memory and learned skill, from the stores, the ledger and the curator's records."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from pathlib import Path
from typing import Literal

from sqlalchemy import Connection

from hegi_memory.errors import HegiError
from hegi_memory.hermes import profiles, settings, skills
from hegi_memory.hermes.profiles import Profile
from hegi_memory.language.secrets import redact
from hegi_memory.memory import catalogue, ledger, listing
from hegi_memory.model.audience import EVERYONE
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.memory import Memory, StoreRef
from hegi_memory.model.sources import Evidence
from hegi_memory.records import audiences, proposals
from hegi_memory.runtime import Runtime
from hegi_memory.util.files import stamp
from hegi_memory.util.text import one_line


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
    approved_at: float | None = None


@dataclass
class Timeline:
    items: list[Item] = field(default_factory=list)
    """Oldest first."""
    sources: dict[str, str] = field(default_factory=dict)
    """The whole text of each skill, by its id."""
    problems: list[str] = field(default_factory=list)


def gather(
    rt: Runtime, viewer: Viewer, chosen: Sequence[Profile], *, with_forest: bool = True
) -> Timeline:
    """A store that cannot be read is a problem, and the others are still listed."""
    chosen = [profile for profile in chosen if viewer.profile in ("", rt.address(profile.home))]
    with rt.db.read() as conn:
        reader = _Reader(rt, conn, viewer)
        for ref in listing.stores(rt, chosen)[not with_forest :]:
            profile = ref.profile and profiles.at(rt.path(ref.profile)).name
            try:
                found = reader.skills if ref.name == "skills" else reader.memories
                reader.timeline.items += list(found(ref, profile))
            except (HegiError, OSError) as error:
                reader.timeline.problems.append(redact(str(error)))
    reader.timeline.items.sort(key=lambda item: item.at or 0)
    return reader.timeline


class _Reader:
    def __init__(self, rt: Runtime, conn: Connection, viewer: Viewer) -> None:
        self.rt, self.viewer, self.timeline = rt, viewer, Timeline()
        self._conn, self._known, entries = conn, catalogue.of(conn), ledger.entries(conn)
        self._entries = {entry.seq: entry for entry in entries}
        self._texts = listing.last_texts(entries)
        # An entry that was moved is listed where it went.
        for entry in entries:
            fields = entry.record.draft.change.fields if entry.record else {}
            if "moved_from" in fields:
                source = StoreRef(fields["moved_from"], fields.get("profile", ""))
                copy = self._known.standing(entry.store, entry.memory_id)
                here, there = (entry.store, entry.memory_id), (source, fields.get("was", ""))
                self._texts.pop(there if copy and copy.hash else here, None)

    def memories(self, ref: StoreRef, profile: str) -> Iterator[Item]:
        rows = self._known.all_in(ref)
        gone = {name: last for (store, name), last in self._texts.items() if store == ref}
        for memory in self.rt.store(ref).entries():
            gone.pop(memory.id, None)
            if self._known.may_see(self.viewer, ref, memory):
                item, row = self._memory(ref, profile, memory), rows.get(memory.id)
                is_approved = row and row.live and row.hash == memory.hash
                yield self._traced(item, row.seq) if row and is_approved else item
        for memory_id, (text, last) in gone.items():
            if text and self._known.may_see(self.viewer, ref, old := Memory(memory_id, text, "")):
                seq = rows[memory_id].seq if memory_id in rows else last
                yield replace(self._traced(self._memory(ref, profile, old), seq), stage="archived")

    def skills(self, ref: StoreRef, profile: str) -> Iterator[Item]:
        home, rows = self.rt.path(ref.profile), self._known.all_in(ref)
        external = settings.read_or_defaults(home).external_skill_dirs
        for skill in (*skills.installed(home, external), *skills.archived(home)):
            skill_id = listing.name_of(self.rt, ref, skill.name)
            if skill.origin != "local" or skill_id in self.timeline.sources:
                continue
            seen_by = rows[skill.name].audience if skill.name in rows else EVERYONE
            if not self.viewer.may_see(seen_by):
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
                audience=seen_by,
            )
            is_ours = skill.name in rows and not item.dated
            yield self._traced(item, rows[skill.name].seq) if is_ours else item

    def _memory(self, ref: StoreRef, profile: str, memory: Memory) -> Item:
        text, has_file = redact(memory.text), ref.profile and memory.path
        return Item(
            id=listing.name_of(self.rt, ref, memory.id),
            kind="memory",
            store=ref.name,
            profile=profile,
            title=redact(memory.title) or one_line(text, 80),
            text=text,
            at=_changed(self.rt.path(memory.path, ref.profile)) if has_file else None,
            origin="agent" if ref.name in ("memory", "user") else "external",
            audience=self._known.audience_of(self.rt.conversations, ref, memory),
        )

    def _traced(self, item: Item, seq: int) -> Item:
        """An entry that the ledger first met as it was removed keeps its own origin."""
        entry = self._entries[seq]
        item = replace(item, at=entry.at, dated=True)
        if entry.op == "remove" or entry.memory_id != item.id.partition("@")[0]:
            return item
        row = self._known.standing(entry.store, entry.memory_id)
        with suppress(ValueError):  # it has no day of its own
            said = date.fromisoformat(row.said_on if row else "")
            at = datetime.combine(said, self.rt.config.local_time(entry.at).timetz())
            item = replace(item, at=at.timestamp())
        item = replace(item, approved_by=entry.approved_by, approved_at=entry.approved_at)
        if entry.record is None:
            # A purge takes each record that quotes the purged text, but not its proposal's kind.
            proposal = proposals.get(self._conn, entry.proposal_id)
            return replace(item, origin=proposal.candidate.kind if proposal else "edit")
        change, why = entry.record.draft.change, entry.record.draft.provenance
        is_open = self.viewer.may_see(audiences.of_evidence(change))
        return replace(item, origin=why.kind, evidence=why.evidence if is_open else ())


def _changed(path: Path) -> float | None:
    seen = stamp(path)
    return seen[0] / 1e9 if seen else None
