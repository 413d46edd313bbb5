"""What a person asked for, and what they approved."""

from dataclasses import dataclass
from typing import Literal

from hegi_memory.model.memory import Change, Memory

Action = Literal["remember", "draft", "merge", "replace", "keep_both", "reject", "undo"]


@dataclass(frozen=True, slots=True)
class Command:
    """A parsed reply."""

    action: Action
    numbers: tuple[int, ...] = ()
    wording: str = ""
    report: str = ""
    """The report that it names, if it does."""
    everywhere: bool = False


@dataclass(frozen=True, slots=True)
class Reply:
    """A message that may be a command, with all that is needed to authenticate it."""

    text: str
    arrived_at: float
    via: Literal["telegram", "button", "terminal"] = "telegram"
    user_id: str = ""
    bot_id: str = ""
    chat_id: str = ""
    thread_id: str = ""
    message_id: str = ""
    replied_id: str = ""
    """The bot's message that it answers, or that carries the button."""
    replied_text: str = ""
    edited: bool = False
    merged: bool = False
    """Hermes joined later messages to it, and those were not read."""


@dataclass(frozen=True, slots=True)
class Shown:
    """A proposal as one message showed it."""

    hash: str
    neighbours: tuple[Memory, ...] = ()


@dataclass(frozen=True, slots=True)
class Approval:
    """An authenticated decision, with the exact changes that it allows."""

    proposal: str
    report: str
    action: Action
    approved_by: str
    approved_at: float
    request: str
    """The key of the message, button press or terminal command that gave it."""
    changes: tuple[Change, ...] = ()
    acknowledged: tuple[Memory, ...] = ()
    """The neighbours that the person saw and answered for."""
    chat_id: str = ""
    thread_id: str = ""
    message_id: str = ""
