"""Group messages from a Telegram Desktop JSON export, of one chat or of a whole account."""

import json
import re
import sqlite3
import unicodedata
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import ijson

from hegi_memory import limits
from hegi_memory.errors import InputError
from hegi_memory.model.sources import Batch, Group, Said, Scope
from hegi_memory.util.textfile import encoding_of, require_size

HOW = "in Telegram Desktop choose Export chat history, with the format JSON"
_BOT_NAME = re.compile(r"(?:[\W_]bot|Bot|BOT|봇)\Z")
_QUOTED_CHARS = 500
_QUOTABLE = 10_000
_LAST_SECOND = 32_503_680_000  # of the year 2999
_EDGE = "\ufdd0"  # a line must end here; no text has this character
_CHUNK = 1 << 16
# Telegram Desktop writes a control character as \xNN, and a custom emoji's file with no quotes.
_ESCAPE = re.compile(r"\\\\|\\x([0-9A-Fa-f]{2})")
_BARE_PATH = re.compile(r'("document_id": )(?![" ]|(?:\d+|null)\s*[,}]).*?(?=,?$)', re.MULTILINE)


class _Chat(NamedTuple):
    id: str
    """As bots know it."""
    name: str
    prefix: str
    places: range
    """Which of the file's messages under `prefix` are this chat's."""


@dataclass(frozen=True)
class ExportSource:
    name: str
    path: Path
    zone: tzinfo | None = None
    """Older exports give only the exporter's local time."""
    agents: frozenset[str] = frozenset()
    """An export does not say who is a bot. These names are, and any that ends in "bot"."""
    _unread: dict[tuple[int, ...], Iterator[Said]] = field(default_factory=dict, compare=False)
    """The open file, by the cursor that it stands at."""

    def groups(self) -> list[Group]:
        found = [Group(chat.id, chat.name, len(chat.places)) for chat in _groups(self.path)]
        return sorted(found, key=lambda group: -group.messages)

    def read(self, cursor: Any, scope: Scope, limit: int) -> Batch:
        """A file that has changed is read again: what is known of it is not stored twice."""
        try:
            status = self.path.stat()
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None
        stamp = [status.st_size, status.st_mtime_ns]
        if cursor == stamp:
            return Batch((), cursor)
        done = cursor[2] if cursor and cursor[:2] == stamp else 0
        rest = self._unread.pop((*stamp, done), None) or islice(self._all(scope), done, None)
        batch = list(islice(rest, limit))
        if len(batch) < limit:
            return Batch(batch, stamp)
        self._unread[*stamp, done + limit] = rest
        return Batch(batch, [*stamp, done + limit], more=True)

    def _all(self, scope: Scope) -> Iterator[Said]:
        chats = _groups(self.path)
        if not any(chat.id in scope.chats for chat in chats):
            held = ", ".join(chat.id for chat in chats) or "no group"
            raise InputError(f"{self.path}: chat {min(scope.chats)} is not in it; it holds {held}")
        for chat in (chat for chat in chats if chat.id in scope.chats):
            # A forum has a topic for each of a million messages: too many to hold in memory.
            scratch = sqlite3.connect("", check_same_thread=False)
            with _opened(self.path) as file, closing(scratch) as topics:
                topics.execute("CREATE TABLE topics (message PRIMARY KEY, topic) WITHOUT ROWID")
                items = islice(ijson.items(file, chat.prefix), chat.places.start, chat.places.stop)
                yield from self._messages(chat.id, items, topics)

    def _messages(
        self, chat_id: str, items: Iterator[Any], topics: sqlite3.Connection
    ) -> Iterator[Said]:
        texts = OrderedDict[str, str]()
        for number, message in enumerate(items, 1):
            place = f"{self.path}, message {number:,} of chat {chat_id}"
            if not isinstance(message, dict):
                raise InputError(f"{place}: it is not an object; export the chat again")
            key = _plain(message.get("id"))
            is_elsewhere = "reply_to_peer_id" in message
            parent = "" if is_elsewhere else _plain(message.get("reply_to_message_id"))
            # A topic's messages reply to its first one, or to one that does.
            topic = key if message.get("action") == "topic_created" else ""
            if parent and not topic:
                query = "SELECT topic FROM topics WHERE message = ?"
                (topic,) = topics.execute(query, (parent,)).fetchone() or ("",)
            if key and topic:
                topics.execute("REPLACE INTO topics VALUES (?, ?)", (key, topic))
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
                quoted=texts.get(parent, "") if parent else "",
            )
            texts[key] = text[:_QUOTED_CHARS]
            if len(texts) > _QUOTABLE:
                texts.popitem(last=False)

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


def _groups(path: Path) -> list[_Chat]:
    root = _outline(path)
    lists = [key for key in ("chats", "left_chats") if isinstance(root.get(key), dict)]
    if "messages" not in root and not lists:
        raise InputError(f"{path}: not a Telegram export (no `messages` or `chats`); {HOW}")
    listed = {f"{key}.list.item.": root[key].get("list") for key in lists} or {"": [root]}
    found, seen = [], Counter[str]()
    for prefix, chats in listed.items():
        for chat in chats if isinstance(chats, list) else ():
            if not isinstance(chat, dict) or type(held := chat.get("messages", ())) is not tuple:
                raise InputError(f"{path}: a chat's `messages` is not a list; export it again")
            places = range(seen[prefix], seen[prefix] + sum(held))
            seen[prefix] = places.stop
            kind, number = _plain(chat.get("type")), _plain(chat.get("id"))
            if not kind.endswith("group"):
                if chat is root:
                    kind = kind or "missing"
                    raise InputError(f"{path}: its `type` is {kind}; only groups are read")
                continue
            if not re.fullmatch(r"-?[0-9]{1,19}", number):
                raise InputError(f"{path}: a group has no numeric `id`; export it again")
            offset = 10**12 if kind.endswith("supergroup") else 0
            chat_id = number if number.startswith("-") else str(-offset - int(number))
            found.append(_Chat(chat_id, _plain(chat.get("name")), f"{prefix}messages.item", places))
    return found


_DEEPER = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


def _outline(path: Path) -> dict[str, Any]:
    """The export, with `(count,)` in place of each list of messages. All of it is checked."""
    builder, depth, inside, count, key = ijson.ObjectBuilder(), 0, 0, 0, None
    with _opened(path) as file:
        for event, value in ijson.basic_parse(file):
            step = _DEEPER.get(event, 0)
            if not step and depth > inside > 0:
                continue
            if (depth := depth + step) > limits.JSON_DEPTH:
                raise InputError(f"{path}: nested deeper than the limit of {limits.JSON_DEPTH}")
            if not inside and key == "messages" and event == "start_array":
                inside, count = depth, 0
            elif not inside:
                key = value if event == "map_key" else None
                builder.event(event, value)
            elif depth < inside:
                builder.event("count", (count,))
                inside, key = 0, None
            else:
                count += depth == inside
    return dict(builder.value)


class _Mended:
    """The file as valid JSON in UTF-8."""

    def __init__(self, file: TextIO) -> None:
        self.file, self.has_ended = file, False

    def read(self, size: int) -> bytes:
        if not size:
            return b""
        text = self.file.read(size - 1) + self.file.readline(_CHUNK)
        while text.endswith("\\") and (more := self.file.read(_CHUNK)):
            text += more
        self.has_ended = not text
        if "\\x" in text:
            text = _ESCAPE.sub(lambda found: f"\\u00{found[1]}" if found[1] else found[0], text)
        return unicodedata.normalize("NFC", _BARE_PATH.sub(r'\1""', text)).encode()


@contextmanager
def _opened(path: Path) -> Iterator[_Mended]:
    try:
        require_size(path, limits.EXPORT_BYTES)
        with path.open("rb") as raw:
            head = raw.read(4 * _CHUNK)
        codec: str = json.detect_encoding(head)
        if codec == "utf-8":
            codec = encoding_of(head.rstrip(bytes(range(128, 256))), path)
        start = head.decode(codec, "ignore").lstrip()[:1]
        if start != "{":
            kinds = {"": "it is empty", "<": "this is an HTML export"}
            raise InputError(f"{path}: {kinds.get(start, 'not a Telegram export')}; {HOW}")
        with path.open(encoding=codec) as file:
            mended = _Mended(file)
            try:
                yield mended
            except ijson.JSONError:
                raise InputError(_fault(path, mended)) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path}: part of it is not valid text; export it again") from None
    except (ValueError, ArithmeticError):
        raise InputError(f"{path}: it holds a number too long to read") from None


def _fault(path: Path, mended: _Mended) -> str:
    """The parser names no line, and its message quotes the text. So it is fed line by line."""
    if mended.has_ended:
        return f"{path}: the file ends too early; let the export finish"
    mended.file.seek(0)
    events, line = ijson.sendable_list(), 1
    parser = ijson.basic_parse_coro(events)
    with suppress(ijson.JSONError):
        while data := mended.read(1):
            parser.send(data)
            events.clear()
            line += data.count(b"\n")
    return f"{path}, line {line}: this is not valid JSON; export it again"


def _text(message: dict[str, Any]) -> str:
    other = message.get("text_entities") or message.get("rich_message")
    text = _joined(message.get("text", other))
    return re.sub(f"\n?{_EDGE}(?:\n?{_EDGE})*\n?", "\n", text) if _EDGE in text else text


def _joined(value: Any, between: str = "") -> str:
    """Formatted text is a list of strings and of objects that hold more of it.

    What is struck out is left out. Quotations and code get the marks that typed ones have.
    """
    if isinstance(value, list):
        return between.join(filter(None, map(_joined, value)))
    if not isinstance(value, dict):
        return _plain(value)
    text, kind = _joined(value.get("text")), _plain(value.get("type"))
    if value.get("href") and value["href"] != text:
        text += f" ({_plain(value['href'])})"
    below = [_joined(value.get(key), "\n") for key in ("blocks", "items", "caption")]
    text = "\n".join(part for part in (text, *below) if part)
    if not text or kind.startswith("strike"):
        return ""
    if kind.endswith("quote"):
        return _EDGE + "\n".join(f"> {line}" for line in text.strip("\n").split("\n")) + _EDGE
    if kind in ("code", "pre"):
        mark = "```" if kind == "pre" or "\n" in text or "`" in text else "`"
        return mark + text.replace("```", "`") + mark
    return text


def _sender(message: dict[str, Any]) -> tuple[str, str]:
    """A channel or an anonymous admin has no user id."""
    sender = _plain(message.get("from_id"))
    user_id = sender.removeprefix("user")
    return _plain(message.get("from")) or sender or "someone", user_id if user_id.isdigit() else ""


def _plain(value: Any) -> str:
    return str(value) if isinstance(value, str | int | Decimal) else ""
