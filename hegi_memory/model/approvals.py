"""What a person asked for, and what they approved."""

from dataclasses import dataclass, field
from typing import Literal

from hegi_memory.model.audience import Place
from hegi_memory.model.memory import Change, Memory
from hegi_memory.model.proposals import Destination, Verdict
from hegi_memory.util.text import digest

Action = Literal[
    "remember",
    "forget",
    "move",
    "apply",
    "draft",
    "merge",
    "replace",
    "keep_both",
    "reject",
    "undo",
]
COMMITTING: tuple[Action, ...] = ("remember", "forget", "move", "apply")
"""Each carries out, as shown, the proposals that it fits. All are recorded as `remember`."""

ANSWERS: dict[Verdict | None, tuple[Action, ...]] = {
    "duplicate": ("merge",),
    "conflict": ("replace", "keep_both"),
    "ambiguous": ("merge", "replace", "keep_both"),
}
"""What a person can answer when the gate stops a proposal."""


@dataclass(frozen=True, slots=True)
class Command:
    """A parsed reply."""

    action: Action
    numbers: tuple[int, ...] = ()
    wording: str = ""
    report: str = ""
    """The report that it names, if it does."""
    everywhere: bool = False
    shared: bool = False
    """Every chat of the profile may see it."""
    pinned: bool = False
    """It is given in every session of its audience."""
    excepted: tuple[int, ...] = ()
    then: tuple["Command", ...] = ()
    """The commands on the later lines of the same message."""
    form: Literal["", "tap", "keep", "casual"] = field(default="", compare=False)
    """How it was said, if not by its verb alone."""

    @property
    def each(self) -> tuple["Command", ...]:
        return (self, *self.then)

    @property
    def is_casual(self) -> bool:
        """Away from a report, "merge it" or "1-3" is ordinary talk."""
        return self.form in ("keep", "casual") and not self.report


@dataclass(frozen=True, slots=True)
class Reply:
    """A message that may be a command, with all that is needed to authenticate it."""

    text: str
    arrived_at: float
    via: Literal["telegram", "gateway", "button", "terminal"] = "telegram"
    user_id: str = ""
    bot_id: str = ""
    chat_id: str = ""
    thread_id: str = ""
    message_id: str = ""
    replied_id: str = ""
    """The bot's message that it answers, or that carries the button."""
    replied_text: str = ""
    sent_at: float = 0
    """By Telegram's clock. It tells two bots' copies of one message from two messages."""
    flaw: Literal["", "edited", "quoted", "followed"] = ""
    """Why it cannot approve, though an approver sent it."""
    merged: bool = False
    """Hermes joined other people's messages to it, and those were not read."""
    report: str = ""
    """The report that it is about, where neither its text nor a footer says."""
    proposal: str = ""
    """In the terminal: the one proposal that it is about."""
    held_until: float = 0
    """Till then, by the machine's clock, a follow-up may still stop it."""

    @property
    def place(self) -> Place:
        return Place.stored(self.chat_id, self.thread_id, (self.user_id,))

    @property
    def identity(self) -> str:
        """The same for every bot that hears it."""
        said = digest(f"{self.text}\0{self.replied_text}")[:16]
        return f"{self.chat_id}:{self.user_id}:{self.sent_at:.0f}:{said}"


@dataclass(frozen=True, slots=True)
class Shown:
    """A proposal as one message showed it."""

    hash: str
    verdict: Verdict | None = None
    neighbours: tuple[Memory, ...] = ()
    changes: tuple[Change, ...] = ()
    """In a stop: what was stopped, which own wording or an earlier answer may have altered."""
    acknowledged: tuple[Memory, ...] = ()
    """In a stop: the neighbours that earlier answers have dealt with."""
    replaces: bool = False
    """It was shown as old → new, so approving it replaces the first neighbour."""
    told: Literal["", "done", "delayed"] = ""
    """In a receipt, which names it and does not show it."""

    def rewords(self, proposed: Change) -> bool:
        return bool(self.changes) and self.changes[-1].text != proposed.text


@dataclass(frozen=True, slots=True)
class Approval:
    """An authenticated decision, with the exact changes that it allows."""

    proposal: str
    report: str
    number: int
    action: Action
    approved_by: str
    approved_at: float
    request: str
    """The key of the message, button press or terminal command that gave it."""
    changes: tuple[Change, ...] = ()
    acknowledged: tuple[Memory, ...] = ()
    """The neighbours that the person saw and answered for."""
    destination: Destination = field(default_factory=Destination)
    """Where its outcome is told."""
    reply_to: str = ""
    left_open: int = 0
    """The number that own wording was given for, if it turned out to be about another matter."""
