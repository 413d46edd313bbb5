"""What was said, and what a source of it must do. Extensions offer theirs by `hegi_sources`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

Role = Literal["person", "agent"]


class Said(NamedTuple):
    """One message as one source holds it. A tuple, because a first read makes millions."""

    at: float
    source: str
    """Who stored it: the source's name, unless one source holds several agents' copies."""
    source_id: str
    chat_id: str
    role: Role
    speaker: str
    text: str
    speaker_id: str = ""
    thread_id: str = ""
    platform_id: str = ""
    quoted: str = ""
    """The start of the message that it replies to."""
    addressed: bool = False
    """It started a turn of the agent that stored it."""


@dataclass(frozen=True, slots=True)
class Scope:
    """Which messages are wanted."""

    chats: frozenset[str]
    since: float = 0


@dataclass(frozen=True, slots=True)
class Batch:
    messages: Sequence[Said]
    cursor: Any
    """JSON from which the next read goes on. It is saved in one transaction with the messages."""
    more: bool = False
    withdrawn: Sequence[Said] = ()
    """Messages of earlier batches that have been taken back."""


@dataclass(frozen=True, slots=True)
class Group:
    """A group chat that a source holds."""

    chat_id: str
    name: str
    messages: int


class Source(Protocol):
    """Where messages come from. Building one must not read anything."""

    @property
    def name(self) -> str:
        """Its cursor is kept under this name."""

    def read(self, cursor: Any, scope: Scope, limit: int) -> Batch:
        """About `limit` messages after `cursor` (None at first), roughly oldest first.

        Giving a message twice is harmless, and its secrets are removed later. Raise `InputError`
        with one line that names the cause: the cursor stays, and the other sources go on.
        """


def is_export(path: Path) -> bool:
    """Whether a configured path is a Telegram export, and not an agent's database."""
    return path.suffix.lower() in (".json", ".txt", ".html")


@dataclass(frozen=True, slots=True)
class Message:
    """One real message, however many agents stored it."""

    source: str
    """The name of the first source that held it."""
    source_id: str
    """Its row or message id in that source."""
    chat_id: str
    role: Role
    speaker: str
    text: str
    at: float
    speaker_id: str = ""
    thread_id: str = ""
    platform_id: str = ""
    """Telegram's id, where the source has one. In a basic group it differs from bot to bot."""
    id: int = 0
    """Its number in the buffer, which minutes cite; 0 until it is collected."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """The words that a claim rests on. They outlive the buffer."""

    source: str
    message_id: str
    quote: str
    speaker: str = ""
    at: float | None = None
