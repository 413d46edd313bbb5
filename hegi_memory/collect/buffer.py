"""Writes messages to the buffer: one row for each real message, however many sources hold it.

These statements go straight to the driver. A first read has a million rows, and SQLAlchemy's
work on each would take longer than SQLite's.
"""

import re
import sqlite3
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator, Sequence
from operator import attrgetter, itemgetter
from string import digits
from typing import Any

from sqlalchemy import Connection

from hegi_memory.db.database import driver_of
from hegi_memory.model.sources import Said
from hegi_memory.records import meetings

# A bot that was reconnecting stamps what it overhears this late. Only Telegram's id can tell then.
_LAG_SECONDS = 300
# Longer than what two speakers would say at once by chance.
_TELLING_CHARS = 20
# How far back a poll looks for the message that an overheard edit belongs to.
_EDIT_SECONDS = 7 * 86400
_POLL_MESSAGES = 200
_MARKS = re.compile(r"@\w{3,32}\b[,:\-]*\s*|`+|^> ", re.ASCII | re.MULTILINE)
_AT = attrgetter("said.at")
_FIELD, _RECORD = "\x1f", "\x1e"

_COLUMNS = ", ".join((*Said._fields[:-1], "copies"))
_VALUES = f"({', '.join('?' * len(Said._fields))})"
_INSERT = f"INSERT INTO messages ({_COLUMNS}) VALUES {_VALUES}"
_UPDATE = f"UPDATE messages SET ({_COLUMNS}) = {_VALUES} WHERE id = ?"
_BETWEEN = (
    f"SELECT {_COLUMNS}, id, meeting_id FROM messages WHERE at BETWEEN ? AND ? ORDER BY at, id"
)
_PLATFORM_ID = Said._fields.index("platform_id")
_ITS_MEETING = "id = (SELECT meeting_id FROM messages WHERE id = ?)"
_IN_HAND = f"SELECT 1 FROM meetings WHERE {_ITS_MEETING} AND state IN ('analyzing', 'failed')"
# The meeting takes it again as it does a late message, and so is revised.
_GIVE_BACK = (
    f"UPDATE meetings SET messages = messages - 1 WHERE {_ITS_MEETING}",
    "UPDATE messages SET meeting_id = NULL WHERE id = ?",
)


class _Held:
    """A message, and the sources that hold it. `copies` may open with the id that it replaces."""

    __slots__ = ("copies", "id", "is_consumed", "said")

    def __init__(self, said: Said, copies: str = "", id: int = 0, is_consumed: bool = False):
        self.said, self.copies, self.id, self.is_consumed = said, copies, id, is_consumed

    def holders(self) -> Iterator[Said]:
        """The message as each source has it, the first one first."""
        yield self.said
        for record in self.copies.split(_RECORD)[1:]:
            source, number, platform_id, at = record.rsplit(_FIELD, 3)
            yield self.said._replace(
                source=source, source_id=number, platform_id=platform_id, at=float(at)
            )

    def in_source(self, source: str) -> Said | None:
        if source == self.said.source:
            return self.said
        if self.copies and f"{_RECORD}{source}{_FIELD}" in self.copies:
            return next(copy for copy in self.holders() if copy.source == source)
        return None

    def add(self, copy: Said) -> None:
        """Each copy may know something that the first did not."""
        self.copies += (
            f"{_RECORD}{copy.source}{_FIELD}{copy.source_id}"
            f"{_FIELD}{copy.platform_id}{_FIELD}{copy.at!r}"
        )
        first = self.said
        is_alike = copy.speaker_id == first.speaker_id and copy.role == first.role
        if (copy.quoted or not is_alike) and not self.is_consumed:
            self.said = first._replace(
                speaker_id=first.speaker_id or copy.speaker_id,
                quoted=first.quoted or copy.quoted,
                role="agent" if copy.role == "agent" else first.role,
            )

    def reword(self, edit: Said) -> bool:
        """Take the wording of an edit, unless it is known, or an earlier row being read again."""
        first = self.said
        if _words(edit.text) == _words(first.text):
            return False
        if edit.source == first.source:
            if (len(edit.source_id), edit.source_id) < (len(first.source_id), first.source_id):
                return False
            first = first._replace(source_id=edit.source_id)
        self.said = first._replace(text=edit.text)
        return True

    def row(self) -> tuple[Any, ...]:
        return (*self.said[:-1], self.copies)


def store(conn: Connection, batch: Sequence[Said], bucket: float) -> None:
    """Add those that are new. `batch` is oldest first; two copies are at most `bucket` apart."""
    db = driver_of(conn)
    is_poll = len(batch) <= _POLL_MESSAGES and not meetings.is_collecting(conn)
    known, sent = _indexed(_near(db, batch, bucket, edits=is_poll))
    new, changed, reworded = [], {}, dict[_Held, str]()
    for said in batch:
        text = said.text
        words = _words(text)
        alike = known.get(words)
        # An edit has the first wording's id or, if it started a turn, only its time.
        key = (said.source, said.chat_id, said.platform_id or (said.addressed and said.at))
        if "\n\n" in text and not alike and _is_joined_copy(said, known):
            continue
        if key[2] and (old := sent.get(key)) and _is_same_voice(said, old.said):
            held, before = old, old.said.text
            if old.is_consumed and db.execute(_IN_HAND, (old.id,)).fetchone():
                # A meeting's messages stand still while it is read, so a new row waits its turn.
                held = _Held(old.said, f"{old.id}{old.copies.lstrip(digits)}")
            if not held.reword(said):
                continue
            if held is not old:
                new.append(held)
                sent.update((name, held) for name, one in list(sent.items()) if one is old)
            reworded.setdefault(held, before)
            insort(known.setdefault(words, []), held, key=_AT)
        elif alike and (twin := _twin(said, alike, bucket)):
            held = twin
        else:
            held = _Held(said)
            insort(known.setdefault(words, []), held, key=_AT)
            new.append(held)
        if held.id:
            changed[held.id] = held
        if key[2]:
            sent[key] = held
    db.executemany(_INSERT, [held.row() for held in new])
    db.executemany(_UPDATE, [(*held.row(), held.id) for held in changed.values()])
    revised = [(h.id,) for h, before in reworded.items() if h.is_consumed and h.said.text != before]
    for statement in _GIVE_BACK:
        db.executemany(statement, revised)


def _indexed(near: Iterator[_Held]) -> tuple[dict[str, list[_Held]], dict[object, _Held]]:
    """By their words, and by what each source knows them by."""
    known, sent = dict[str, list[_Held]](), dict[object, _Held]()
    for held in near:
        known.setdefault(_words(held.said.text), []).append(held)
        for copy in held.holders():
            sent[copy.source, copy.chat_id, copy.platform_id] = held
            sent[copy.source, copy.chat_id, copy.at] = held
    return known, sent


def withdraw(conn: Connection, batch: Sequence[Said], bucket: float) -> None:
    """Forget what a source took back, unless another holds it or a meeting has taken it."""
    db, gone = driver_of(conn), {(said.source, said.source_id) for said in batch}
    for held in list(_near(db, sorted(batch), bucket)):
        holders = list(held.holders())
        left = [copy for copy in holders if (copy.source, copy.source_id) not in gone]
        if held.is_consumed or len(left) == len(holders):
            continue
        if not left:
            db.execute("DELETE FROM messages WHERE id = ?", (held.id,))
            continue
        rest = _Held(left[0])
        for copy in left[1:]:
            rest.add(copy)
        db.execute(_UPDATE, (*rest.row(), held.id))


def _near(
    db: sqlite3.Connection, batch: Sequence[Said], bucket: float, edits: bool = False
) -> Iterator[_Held]:
    (newest,) = db.execute("SELECT max(at) FROM messages").fetchone()
    margin, spans = bucket + _LAG_SECONDS, list[list[float]]()
    for said in batch:
        if newest is None or said.at - margin > newest:
            break
        if spans and said.at - margin <= spans[-1][1]:
            spans[-1][1] = said.at + margin
        else:
            spans.append([said.at - margin, said.at + margin])
    rows = [row for span in spans for row in db.execute(_BETWEEN, span)]
    if edits and (ids := {said.platform_id for said in batch} - {""}):
        week = db.execute(_BETWEEN, (batch[0].at - _EDIT_SECONDS, batch[-1].at))
        named = (r for r in week if not ids.isdisjoint([r[_PLATFORM_ID], *r[-3].split(_FIELD)]))
        rows = sorted({*rows, *named}, key=itemgetter(0, -2))
    for *fields, copies, number, meeting in rows:
        yield _Held(Said(*fields), copies, number, meeting is not None)


def _words(text: str) -> str:
    """Each bot strips its own mention, and only an export marks code and quotations."""
    return _MARKS.sub("", text).strip() if "@" in text or "`" in text or "> " in text else text


def _twin(said: Said, alike: list[_Held], bucket: float) -> _Held | None:
    """Count `said` as a copy of a held message, if it is one, and return that.

    No source gives one message two copies, so its second "yes" is a second message. The
    earliest free one is taken: the nearest could leave a later copy with none in reach.
    """
    best = None
    if len(alike) > 1:  # a common word has thousands
        reach = bucket + _LAG_SECONDS
        start = bisect_left(alike, said.at - reach, key=_AT)
        alike = alike[start : bisect_right(alike, said.at + reach, key=_AT)]
    for held in alike:
        first = held.said
        distance = abs(said.at - first.at)
        if not _is_same_voice(said, first):
            continue
        if mine := held.in_source(said.source):
            if _is_read_again(said, mine):
                return held
        elif (said.platform_id == first.platform_id != "" and distance <= _LAG_SECONDS) or (
            best is None and distance <= bucket
        ):
            best = held
    if best:
        best.add(said)
    return best


def _is_same_voice(one: Said, other: Said) -> bool:
    if one.chat_id != other.chat_id:
        return False
    if one.role == other.role == "person" or one.source == other.source:
        if one.speaker_id and other.speaker_id:
            return one.speaker_id == other.speaker_id
        return one.speaker == other.speaker
    # No agent stores another's answers. A copy of its database does, and so does an export.
    in_export = one.platform_id or other.platform_id
    is_telling = one.role == other.role or len(one.text) > _TELLING_CHARS
    return is_telling and bool(in_export or one.at == other.at)


def _is_read_again(said: Said, mine: Said) -> bool:
    if said.platform_id and mine.platform_id:
        return said.platform_id == mine.platform_id and abs(said.at - mine.at) <= _LAG_SECONDS
    return said.at == mine.at


def _is_joined_copy(said: Said, known: dict[str, list[_Held]]) -> bool:
    """Hermes writes a run of messages back as one row, and `/retry` deletes the originals."""
    start = ""
    for paragraph in said.text.split("\n\n", 20)[:-1]:
        start += paragraph
        for held in known.get(_words(start), ()):
            mine = held.in_source(said.source)
            if mine and _is_same_voice(said, mine) and _is_read_again(said, mine):
                return True
        start += "\n\n"
    return False
