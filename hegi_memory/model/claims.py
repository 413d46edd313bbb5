"""What an engine is given, and what it gives back."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import Literal

from hegi_memory.model.minutes import ActionItem, MeetingType
from hegi_memory.model.phrases import Language
from hegi_memory.model.sources import Message

Kind = Literal[
    "background",
    "agenda",
    "discussion",
    "position",
    "activity",
    "decision",
    "agreement",
    "reversal",
    "disagreement",
    "question",
    "concept",
    "evidence",
    "direction",
    "action",
    "done",
    "cancelled",
]


@dataclass(frozen=True)
class Talk:
    messages: Sequence[Message]
    language: Language
    local_time: Callable[[float], datetime]
    professors: Collection[str] = ()
    """Their speaker ids."""
    open_items: Sequence[ActionItem] = ()
    """What earlier meetings left to do."""

    @cached_property
    def by_id(self) -> dict[int, Message]:
        return {message.id: message for message in self.messages}

    @cached_property
    def speakers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(message.speaker for message in self.messages))

    @property
    def people(self) -> list[str]:
        """Everyone whom a name can mean: the speakers, and the owners of open items."""
        return [*self.speakers, *(name for item in self.open_items for name in item.owners)]

    def is_professor(self, message: Message) -> bool:
        return message.role == "person" and message.speaker_id in self.professors

    def day(self, message: Message) -> date:
        return self.local_time(message.at).date()


@dataclass(frozen=True, slots=True)
class Cite:
    id: int
    quote: str


@dataclass(frozen=True, slots=True)
class Claim:
    kind: Kind
    text: str
    cites: tuple[Cite, ...]
    """The first is where it was said."""
    owner: str = ""
    """Several are joined by ", "."""
    deadline: str | None = None
    urgent: bool = False
    item: str = ""
    """The open action item that it changes or closes, where the engine can tell."""
    valid_until: str = ""
    """The last day on which a decision holds, as YYYY-MM-DD."""

    @property
    def ids(self) -> tuple[int, ...]:
        return tuple(sorted({cite.id for cite in self.cites}))


@dataclass(frozen=True, slots=True)
class Reading:
    """The claims that stand, in the order spoken."""

    title: str
    meeting_type: MeetingType
    claims: tuple[Claim, ...]
    dropped: dict[str, int] = field(default_factory=dict)
    model: str = ""
