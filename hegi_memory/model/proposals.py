"""Proposals, what the gate found for them, and the reports that show them."""

from dataclasses import dataclass
from typing import Any, Literal

from hegi_memory.model.memory import Change, Memory
from hegi_memory.model.phrases import Language
from hegi_memory.model.sources import Evidence

Kind = Literal[
    "decision", "correction", "fixed_error", "skill", "staged", "upkeep", "edit", "adopt"
]
State = Literal[
    "pending", "approved", "drafted", "stopped", "committed", "rejected", "superseded", "undone"
]
Verdict = Literal["novel", "duplicate", "conflict", "ambiguous", "low_recall", "no_memory"]

OPEN_STATES: tuple[State, ...] = ("pending", "drafted", "stopped")
"""The states in which a proposal waits for a person."""

Event = Literal["approve", "draft", "stop", "commit", "undo", "reject", "withdraw", "reopen"]
TRANSITIONS: dict[Event, tuple[tuple[State, ...], State]] = {
    "approve": (OPEN_STATES, "approved"),
    "draft": (("approved",), "drafted"),
    "stop": (("approved", "stopped"), "stopped"),
    # The ledger has the last word, and a restored state may not have seen the approval.
    "commit": ((*OPEN_STATES, "approved", "superseded"), "committed"),
    "undo": (("committed",), "undone"),
    "reject": (OPEN_STATES, "rejected"),
    "withdraw": (OPEN_STATES, "superseded"),
    "reopen": ((*OPEN_STATES, "approved"), "pending"),
}
"""Everything that can happen to a proposal: the states that allow it, and where it leads."""


@dataclass(frozen=True, slots=True)
class Finding:
    """The gate's answer."""

    verdict: Verdict
    neighbours: tuple[Memory, ...] = ()
    """The memories that stop the claim, the one that decided the verdict first."""
    reason: str = ""
    """The judge's quote of the clash, or why the search failed."""
    unchecked: bool = False
    """The claim goes on, but no model looked for contradictions among what is kept."""
    nearest: tuple[Memory, ...] = ()
    """Its best match then, which is only shown."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """What a proposer offers. Filing gives it an id and a number."""

    kind: Kind
    change: Change
    evidence: tuple[Evidence, ...] = ()
    first: tuple[Change, ...] = ()
    """Changes made before it under the same approval, to make room. Copies go before removals."""
    notes: tuple[str, ...] = ()
    """Lines shown under it: why it is proposed, who will read it, warnings."""
    identity: str = ""
    """What makes two offers the same one. By default: the store, operation, targets and text."""
    gated: bool = True
    """False where the name alone decides what is new, as for a skill or an error code."""
    optional: bool = False
    """Approved only by its number: a reply to the whole report leaves it open."""
    widened: Change | None = None
    """What `remember shared` writes instead: a lesson kept for one audience, in Hermes's files."""

    @property
    def changes(self) -> tuple[Change, ...]:
        return (*self.first, self.change)


@dataclass(frozen=True, slots=True)
class Proposal:
    """A filed candidate. `report` and `number` are those of the last report that showed it."""

    id: str
    report: str
    number: int
    state: State
    hash: str
    candidate: Candidate
    created_at: float
    subject: str = ""
    finding: Finding | None = None
    stop_reason: str = ""

    @property
    def change(self) -> Change:
        return self.candidate.change

    @property
    def text(self) -> str:
        """The claim, or for a removal the claim that would go."""
        return self.change.text or "\n".join(target.text for target in self.change.targets)


@dataclass(frozen=True, slots=True)
class Destination:
    """Where a message goes. The terminal has no chat id."""

    channel: str = "terminal"
    chat_id: str = ""
    thread_id: str = ""


@dataclass(frozen=True, slots=True)
class Report:
    """Numbered proposals, shown once and never changed. A revision is a new report."""

    id: str
    kind: str
    """`meeting`, or the name of whatever else proposed."""
    title: str
    language: Language
    destination: Destination
    created_at: float
    subject: str = ""
    """What its revisions share, such as the meeting's id."""
    revision: int = 1
    intro: str = ""
    """Text above the proposals."""
    date: str = ""
    minutes: dict[str, Any] | None = None
