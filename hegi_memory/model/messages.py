"""What was said."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["person", "agent"]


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
