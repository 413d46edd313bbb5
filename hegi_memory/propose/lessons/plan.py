"""What one profile's sightings come to, as the planners of each kind of lesson fill it in."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from hegi_memory.hermes import threats
from hegi_memory.language.relate import Neighbours, relate
from hegi_memory.memory import catalogue
from hegi_memory.model import audience
from hegi_memory.model.audience import EVERYONE, TERMINAL
from hegi_memory.model.lessons import Lesson
from hegi_memory.model.memory import Change, Memory, StoreRef
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import OPEN_STATES, Candidate, Proposal
from hegi_memory.model.sources import Evidence
from hegi_memory.propose.lessons.sightings import Sighting
from hegi_memory.records import audiences
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import digest

T = TypeVar("T")
K = TypeVar("K")

PREFIX = "lesson:"
"""Starts the identity of every candidate that a digest makes."""

_MOST_EVIDENCE = 12
_STEERED_TIMES = 3
_SEEN_BY = {
    EVERYONE: Phrase(
        "Every chat of this profile can recall it.", "이 프로필의 모든 대화에서 회상됩니다."
    ),
    "group": Phrase(
        "It stays with the group where it was said.", "이 말이 나온 그룹에서만 씁니다."
    ),
    "private": Phrase(
        "It stays in your private chat and the terminal.", "개인 대화와 터미널에서만 씁니다."
    ),
    TERMINAL: Phrase(
        "It stays in the terminal and the approvers' private chats.",
        "터미널과 승인자의 개인 대화에서만 씁니다.",
    ),
}


@dataclass(frozen=True)
class Offer:
    candidate: Candidate
    sightings: Sequence[Sighting]
    """The newest comes first."""
    replaces: Sequence[Proposal] = ()
    """Open proposals that are withdrawn when it is filed."""


@dataclass(eq=False)
class Point:
    """One lesson, and every time that it was seen, the newest first."""

    lesson: Lesson
    seen: list[Sighting]
    as_skill: Change | None = None
    """For steps that may not become a skill unless they are shared: that skill."""


@dataclass
class Plan:
    rt: Runtime
    home: Path
    language: Language
    past: Sequence[Proposal]
    """What earlier digests proposed for this profile."""
    since: float = 0
    offers: list[Offer] = field(default_factory=list)
    reversed: list[Proposal] = field(default_factory=list)
    """Open proposals that the operator has since contradicted."""
    remarks: dict[str, str] = field(default_factory=dict)
    """Each with its audience."""
    refused: int = 0
    """How many lessons were left out as injections."""

    def __post_init__(self) -> None:
        self._by_identity = grouped(self.past, lambda proposal: proposal.candidate.identity)

    @cached_property
    def readers(self) -> audiences.Readers:
        return audiences.readers_of(self.rt, self.home)

    def audience_for(self, lesson: Lesson) -> str:
        """Where it was said decides. Calling it private can only keep it there."""
        is_held_back = lesson.about == "private" and not self.readers.is_one_person
        is_open = self.readers.may_all_see(lesson.audience) and not is_held_back
        return EVERYONE if is_open else lesson.audience

    def audience_of(self, ref: StoreRef, entry: Memory) -> str:
        with self.rt.db.read() as conn:
            return catalogue.of(conn).audience_of(self.rt.conversations, ref, entry)

    def circle(self, seen_by: str) -> str:
        """One name for audiences of the same people: a sole approver's chat is their terminal."""
        approvers = self.rt.conversations.approvers
        return TERMINAL if (audience.person_of(seen_by),) == approvers else seen_by

    def scope(self, lesson: Lesson) -> str:
        """Lessons of different scopes neither repeat nor reverse each other."""
        return self.circle(self.audience_for(lesson))

    def alike(self, seen: Iterable[Sighting]) -> Iterable[list[Sighting]]:
        """The sightings of each lesson."""
        return grouped(seen, lambda s: (s.lesson.kind, s.lesson.key, self.scope(s.lesson))).values()

    def who_sees(self, seen_by: str) -> str:
        return _SEEN_BY[seen_by.partition(":")[0]](self.language)

    @cached_property
    def address(self) -> str:
        return self.rt.address(self.home)

    def identity(self, *parts: str) -> str:
        return PREFIX + digest("\0".join((self.address, *parts)))[:32]

    def filed_as(self, identity: str | None) -> list[Proposal]:
        return self._by_identity.get(identity or "", [])

    def waiting(self, seen: Iterable[Sighting]) -> list[Proposal]:
        """The open proposals that these sightings went into."""
        offers = dict.fromkeys(sighting.offer for sighting in seen)
        return [p for offer in offers for p in self.filed_as(offer) if p.state in OPEN_STATES]

    def is_due(self, sighting: Sighting) -> bool:
        """Whether it is new, or its proposal was approved and the store has since refused it."""
        if sighting.offer is None:
            return sighting.lesson.at >= self.since
        return any(map(is_stuck, self.filed_as(sighting.offer)))

    def unsettled(self, seen: Sequence[Sighting]) -> list[Sighting]:
        """If any is due, those that a new version of one file must hold."""
        if not any(map(self.is_due, seen)):
            return []
        return [sighting for sighting in seen if self.is_due(sighting) or self.waiting([sighting])]

    def was_declined(self, identity: str) -> bool:
        return any(p.state in ("rejected", "undone") for p in self.filed_as(identity))

    def is_attack(self, *texts: str) -> bool:
        is_found = any(map(threats.attack_in, texts))
        self.refused += is_found
        return is_found

    def day(self, at: float, said_in: str = "") -> str:
        return self.rt.conversations.of(said_in).local_time(at).date().isoformat()


def standing(plan: Plan, seen: Sequence[Sighting]) -> list[Point]:
    """The lessons that no later one reverses, the weightiest first. `seen` is newest first."""
    kept, near = list[Point](), Neighbours[Point]()
    for group in plan.alike(seen):
        point = Point(group[0].lesson, group)
        lesson = point.lesson
        if lesson.kind == "workaround":
            kept.append(point)
        elif lesson.kind != "steering" or len(group) >= _STEERED_TIMES:
            later = [p for p in near.of(lesson.text) if plan.scope(p.lesson) == plan.scope(lesson)]
            if _stands_alone(plan, point, later):
                kept.append(point)
                near.add(lesson.text, point)
    return sorted(kept, key=_rank)


def _rank(point: Point) -> tuple[int, int, float, int]:
    weight = max(sighting.lesson.weight for sighting in point.seen)
    return -weight, -len(point.seen), point.lesson.at, point.lesson.row


def _stands_alone(plan: Plan, point: Point, later: Sequence[Point]) -> bool:
    lesson = point.lesson
    for other in later:
        says_more = relate(lesson.text, other.lesson.text) == "same"
        if relate(other.lesson.text, lesson.text) == "same" or says_more:
            other.seen += point.seen
            if says_more and len(lesson.text) > len(other.lesson.text):
                other.lesson = replace(lesson, at=other.lesson.at)
            return False
    # Two sentences of one message are meant together.
    if any(
        p.lesson.at > lesson.at and relate(p.lesson.text, lesson.text) == "opposite" for p in later
    ):
        plan.reversed += plan.waiting(point.seen)
        return False
    return True


def is_stuck(proposal: Proposal) -> bool:
    """A stop by the gate has no reason, and waits for an answer instead."""
    return proposal.state == "stopped" and bool(proposal.stop_reason)


def evidence_of(seen: Sequence[Sighting]) -> tuple[Evidence, ...]:
    """One approver's private words are not shown to another."""
    reader = seen[0].lesson.audience
    lessons = [sighting.lesson for sighting in seen]
    shown = [one for one in lessons if one.audience == reader or "private:" not in one.audience]
    quotes = dict.fromkeys(item for lesson in shown for item in lesson.evidence)
    return tuple(quotes)[: max(_MOST_EVIDENCE, len(lessons[0].evidence))]


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
