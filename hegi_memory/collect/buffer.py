"""Writes messages to the buffer: one row for each real message, however many sources hold it.

These statements go straight to the driver. A first read has a million rows, and SQLAlchemy's
work on each would take longer than SQLite's.
"""

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from sqlalchemy import Connection

from hegi_memory.model.sources import Said

# A bot that was reconnecting stamps what it overhears this late. Only Telegram's id can tell then.
_LAG_SECONDS = 300
_MENTION = re.compile(r"@\w{3,32}\b[,:\-]*\s*", re.ASCII)
_FIELDS = ", ".join(Said._fields[:-1])
_INSERT = f"INSERT INTO messages ({_FIELDS}, copies) VALUES ({', '.join('?' * len(Said._fields))})"
_UPDATE = (
    f"UPDATE messages SET ({_FIELDS}, copies) = ({', '.join('?' * len(Said._fields))}) WHERE id = ?"
)
_BETWEEN = f"SELECT {_FIELDS}, copies, id, meeting_id FROM messages WHERE at BETWEEN ? AND ?"


@dataclass(slots=True)
class _Held:
    said: Said
    copies: dict[str, list[Any]]
    """By each other source that holds it: its id there, its time there, and Telegram's id there."""
    id: int = 0
    is_consumed: bool = False

    def row(self) -> tuple[Any, ...]:
        return (*self.said[:-1], json.dumps(self.copies) if self.copies else None)


def store(conn: Connection, batch: Sequence[Said], bucket: float) -> None:
    """Add those that are new. `batch` is oldest first; two copies are at most `bucket` apart."""
    db = _driver(conn)
    known: dict[str, list[_Held]] = {}
    for held in _near(db, batch, max(bucket, _LAG_SECONDS)):
        known.setdefault(_words(held.said.text), []).append(held)
    new, changed = [], {}
    for said in batch:
        alike = known.setdefault(_words(said.text), [])
        twin = _twin(said, alike, bucket) if alike else None
        if twin is None:
            if not ("\n\n" in said.text and _is_joined_copy(said, known)):
                held = _Held(said, {})
                alike.append(held)
                new.append(held)
        elif said.source != twin.said.source and said.source not in twin.copies:
            twin.copies[said.source] = [said.source_id, said.at, said.platform_id]
            _complete(twin, said)
            changed[twin.id] = twin
    db.executemany(_INSERT, [held.row() for held in new])
    db.executemany(_UPDATE, [(*held.row(), held.id) for held in changed.values() if held.id])


def withdraw(conn: Connection, batch: Sequence[Said], bucket: float) -> None:
    """Forget what a source took back, unless another holds it or a meeting has taken it."""
    db, gone = _driver(conn), {(said.source, said.source_id) for said in batch}
    for held in list(_near(db, sorted(batch), max(bucket, _LAG_SECONDS))):
        first = held.said
        holders = {first.source: [first.source_id, first.at, first.platform_id], **held.copies}
        left = {source: copy for source, copy in holders.items() if (source, copy[0]) not in gone}
        if held.is_consumed or len(left) == len(holders):
            continue
        if not left:
            db.execute("DELETE FROM messages WHERE id = ?", (held.id,))
            continue
        source = next(iter(left))
        source_id, at, platform_id = left.pop(source)
        said = first._replace(source=source, source_id=source_id, at=at, platform_id=platform_id)
        db.execute(_UPDATE, (*_Held(said, left).row(), held.id))


def _near(db: sqlite3.Connection, batch: Sequence[Said], margin: float) -> Iterator[_Held]:
    (newest,) = db.execute("SELECT max(at) FROM messages").fetchone()
    spans: list[list[float]] = []
    for said in batch:
        if newest is None or said.at - margin > newest:
            break
        if spans and said.at - margin <= spans[-1][1]:
            spans[-1][1] = said.at + margin
        else:
            spans.append([said.at - margin, said.at + margin])
    for span in spans:
        for *fields, copies, number, meeting in db.execute(_BETWEEN, span):
            yield _Held(Said(*fields), json.loads(copies or "{}"), number, meeting is not None)


def _words(text: str) -> str:
    """Each bot strips its own mention."""
    return _MENTION.sub("", text).strip() if "@" in text else text


def _twin(said: Said, alike: list[_Held], bucket: float) -> _Held | None:
    """The held message of which `said` is a copy. A source's second "yes" is a second message."""
    best, least = None, bucket
    for held in reversed(alike):
        first = held.said
        if not _is_same_voice(said, first):
            continue
        if said.source == first.source or said.source in held.copies:
            if _is_read_again(said, held):
                return held
            continue
        distance = abs(said.at - first.at)
        if said.platform_id and said.platform_id == first.platform_id and distance <= _LAG_SECONDS:
            distance = -1
        if distance <= least:
            best, least = held, distance
    return best


def _is_same_voice(one: Said, other: Said) -> bool:
    if one.chat_id != other.chat_id:
        return False
    if "agent" in (one.role, other.role):
        # No agent stores another's answers. An export has them all, under other names.
        if one.source == other.source or one.at == other.at:
            return one.speaker == other.speaker or one.source != other.source
        return bool(one.platform_id) != bool(other.platform_id) and _is_long(one.text)
    if one.speaker_id and other.speaker_id:
        return one.speaker_id == other.speaker_id
    return one.speaker == other.speaker


def _is_long(text: str) -> bool:
    """Too long for two speakers to say at once by chance."""
    return len(text) > 20


def _is_read_again(said: Said, held: _Held) -> bool:
    first = held.said
    _, at, platform_id = held.copies.get(said.source) or ("", first.at, first.platform_id)
    if said.platform_id and platform_id:
        return bool(said.platform_id == platform_id)
    return bool(said.at == at)


def _is_joined_copy(said: Said, known: dict[str, list[_Held]]) -> bool:
    """Hermes writes a run of messages back as one row, with the time of the first."""
    start = ""
    for paragraph in said.text.split("\n\n", 20)[:-1]:
        start += paragraph
        for held in known.get(_words(start), ()):
            is_mine = said.source == held.said.source or said.source in held.copies
            if is_mine and _is_same_voice(said, held.said) and _is_read_again(said, held):
                return True
        start += "\n\n"
    return False


def _complete(held: _Held, copy: Said) -> None:
    """Each copy may know something that the first did not."""
    first = held.said
    if not held.is_consumed:
        held.said = first._replace(
            speaker_id=first.speaker_id or copy.speaker_id,
            quoted=first.quoted or copy.quoted,
            role="agent" if copy.role == "agent" else first.role,
        )


def _driver(conn: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, conn.connection.driver_connection)
