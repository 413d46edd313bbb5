"""What one profile's sightings come to, as the planners of each kind of lesson fill it in."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from hegi_memory.hermes import threats
from hegi_memory.model.messages import Evidence
from hegi_memory.model.phrases import Language
from hegi_memory.model.proposals import OPEN_STATES, Candidate, Proposal
from hegi_memory.propose.lessons.sightings import Sighting
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import digest

T = TypeVar("T")

PREFIX = "lesson:"
"""Starts the identity of every candidate that a digest makes."""

_MOST_EVIDENCE = 12


@dataclass(frozen=True)
class Offer:
    candidate: Candidate
    sightings: Sequence[Sighting]
    """The newest comes first."""
    replaces: Sequence[Proposal] = ()
    """Open proposals that are withdrawn when it is filed."""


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
    remarks: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """What each lesson that was left out as an injection would have done."""

    def __post_init__(self) -> None:
        self._by_identity = grouped(self.past, lambda proposal: proposal.candidate.identity)

    def identity(self, *parts: str) -> str:
        return PREFIX + digest("\0".join((str(self.home), *parts)))[:32]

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
        harm = next(filter(None, map(threats.attack_in, texts)), "")
        if harm:
            self.refused.append(harm)
        return bool(harm)

    def day(self, at: float) -> str:
        return self.rt.config.local_day(at)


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


def grouped(items: Iterable[T], key: Callable[[T], str]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
