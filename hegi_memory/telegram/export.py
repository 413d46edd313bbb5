"""Group messages from a Telegram Desktop JSON export, of one chat or of a whole account."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from hegi_memory import limits
from hegi_memory.errors import InputError
from hegi_memory.model.sources import Batch, Group, Said, Scope
from hegi_memory.util.textfile import read_text

_HOW = "in Telegram Desktop choose Export chat history, with the format JSON"
_BOT_NAME = re.compile(r"(?:[\W_]bot|Bot|BOT|봇)\Z")
_QUOTED_CHARS = 500
_LAST_SECOND = 32_503_680_000  # of the year 2999


@dataclass(frozen=True)
class ExportSource:
    name: str
    path: Path
    zone: tzinfo | None = None
    """Older exports give only the exporter's local time."""
    agents: frozenset[str] = frozenset()
    """An export does not say who is a bot. These names are, and any that ends in "bot"."""

    def groups(self) -> list[Group]:
        found = [
            Group(chat_id, _plain(chat.get("name")), len(chat["messages"]))
            for chat_id, chat in _groups(self.path)
        ]
        return sorted(found, key=lambda group: -group.messages)

    def read(self, cursor: Any, scope: Scope, limit: int) -> Batch:
        """A file that has changed is read whole: what is known of it is not stored twice."""
        try:
            status = self.path.stat()
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None
        stamp = [status.st_size, status.st_mtime_ns]
        if cursor == stamp:
            return Batch((), cursor)
        chats = [(chat_id, chat) for chat_id, chat in _groups(self.path) if chat_id in scope.chats]
        if not chats:
            held = ", ".join(group.chat_id for group in self.groups()) or "no group"
            raise InputError(f"{self.path}: chat {min(scope.chats)} is not in it; it holds {held}")
        return Batch([said for chat in chats for said in self._messages(*chat)], stamp)

    def _messages(self, chat_id: str, chat: dict[str, Any]) -> Iterator[Said]:
        topics: dict[str, str] = {}
        texts: dict[str, str] = {}
        for number, message in enumerate(chat["messages"], 1):
            place = f"{self.path}, message {number:,} of chat {chat_id}"
            if not isinstance(message, dict):
                raise InputError(f"{place}: it is not an object; export the chat again")
            key = _plain(message.get("id"))
            is_elsewhere = "reply_to_peer_id" in message
            parent = "" if is_elsewhere else _plain(message.get("reply_to_message_id"))
            # A topic's messages reply to its first one, or to one that does.
            topic = key if message.get("action") == "topic_created" else topics.get(parent, "")
            if key and topic:
                topics[key] = topic
            try:
                text = "" if message.get("type") == "service" else _text(message).strip()
                at = self._time(message) if text else 0
            except ValueError as error:
                raise InputError(f"{place}: {error}") from None
            if not text:
                continue
            speaker, speaker_id = _sender(message)
            is_agent = speaker.casefold() in self.agents or bool(_BOT_NAME.search(speaker))
            if "forwarded_from" in message:
                # The words are not the sender's, so they must not count as that person's decision.
                author = _plain(message["forwarded_from"]) or "someone"
                speaker, speaker_id, is_agent = f"{author} (forwarded by {speaker})", "", False
            yield Said(
                at=at,
                source=self.name,
                source_id=key or f"#{number}",
                chat_id=chat_id,
                role="agent" if is_agent else "person",
                speaker=speaker,
                text=text,
                speaker_id=speaker_id,
                thread_id=topic,
                platform_id=key or f"#{number}",
                quoted=texts.get(parent, "")[:_QUOTED_CHARS] if parent else "",
            )
            texts[key] = text

    def _time(self, message: dict[str, Any]) -> float:
        """When it was sent. An edit keeps its place in the conversation."""
        given = message.get("date_unixtime") or message.get("date")
        try:
            if message.get("date_unixtime"):
                at = float(str(given))
            else:
                local = datetime.fromisoformat(str(given))
                at = local.replace(tzinfo=local.tzinfo or self.zone).timestamp()
        except (ValueError, OverflowError, OSError):
            at = -1
        if not 0 <= at < _LAST_SECOND:
            raise ValueError(f"its date is {repr(given)[:40]}, not one like 2026-03-06T14:00:00")
        return at


def _groups(path: Path) -> list[tuple[str, dict[str, Any]]]:
    """Each group, with the id that bots know it by."""
    root = _load(path)
    lists = [root[key] for key in ("chats", "left_chats") if isinstance(root.get(key), dict)]
    if "messages" not in root and not lists:
        raise InputError(f"{path}: not a Telegram export (no `messages` or `chats`); {_HOW}")
    listed = [part.get("list") for part in lists] or [[root]]
    found = []
    for chat in (chat for chats in listed if isinstance(chats, list) for chat in chats):
        if not isinstance(chat, dict) or not isinstance(chat.get("messages", []), list):
            raise InputError(f"{path}: a chat's `messages` is not a list; export it again")
        kind, number = _plain(chat.get("type")), _plain(chat.get("id"))
        if not kind.endswith("group"):
            if chat is root:
                raise InputError(f"{path}: its `type` is {kind or 'missing'}; only groups are read")
            continue
        if not re.fullmatch(r"-?[0-9]{1,19}", number):
            raise InputError(f"{path}: a group has no numeric `id`; export it again")
        offset = 10**12 if kind.endswith("supergroup") else 0
        chat_id = number if number.startswith("-") else str(-offset - int(number))
        found.append((chat_id, {"messages": [], **chat}))
    return found


def _load(path: Path) -> dict[str, Any]:
    text = read_text(path, limits.EXPORT_BYTES)
    start = text[:1000].lstrip()[:1]
    if start != "{":
        what = {"": "it is empty", "<": "this is an HTML export"}.get(
            start, "not a Telegram export"
        )
        raise InputError(f"{path}: {what}; {_HOW}")
    try:
        return dict(json.loads(text, strict=False))
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        problem = "the file ends too early; let the export finish" if is_cut else error.msg.lower()
        raise InputError(f"{path}, line {error.lineno}, column {error.colno}: {problem}") from None
    except RecursionError:
        raise InputError(f"{path}: nested deeper than the limit of {limits.JSON_DEPTH}") from None
    except ValueError:
        raise InputError(f"{path}: it holds a number too long to read") from None


def _text(message: dict[str, Any]) -> str:
    if "text" in message:
        return _joined(message["text"])
    return _joined(message.get("text_entities") or message.get("rich_message"))


def _joined(value: Any, between: str = "", depth: int = 0) -> str:
    """Formatted text is a list of strings and of objects that hold more of it."""
    if depth > limits.JSON_DEPTH:
        raise ValueError(f"its text is nested deeper than the limit of {limits.JSON_DEPTH}")
    if isinstance(value, list):
        parts = (_joined(part, "", depth + 1) for part in value)
        return between.join(part for part in parts if part)
    if not isinstance(value, dict):
        return _plain(value)
    text = _joined(value.get("text"), "", depth + 1)
    if value.get("href") and value["href"] != text:
        text += f" ({_plain(value['href'])})"
    below = [_joined(value.get(key), "\n", depth + 1) for key in ("blocks", "items", "caption")]
    return "\n".join(part for part in (text, *below) if part)


def _sender(message: dict[str, Any]) -> tuple[str, str]:
    """A channel or an anonymous admin has no user id."""
    sender = _plain(message.get("from_id"))
    user_id = sender.removeprefix("user")
    return _plain(message.get("from")) or sender or "someone", user_id if user_id.isdigit() else ""


def _plain(value: Any) -> str:
    return str(value) if isinstance(value, str | int | float) else ""
