"""Reads what was said in a Hermes database, a range of rows at a time."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hegi_memory.hermes import history
from hegi_memory.hermes.conversations import YEAR_9999, Session, StateDb, open_state
from hegi_memory.hermes.speech import Speech, agent_speech, person_speech
from hegi_memory.model.sources import Batch, Group, Said, Scope

_BURST_SECONDS = 1e-3
_NEIGHBOURS = 4
# `/undo` adds no row, so this many of the latest are looked at again.
_UNDO_ROWS = 1000


def newest_row(db: StateDb) -> int:
    return history.newest(db)[0]


def said_between(
    db: StateDb,
    after: int,
    last: int,
    agent: str,
    wanted: Callable[[Session], bool],
    *,
    undone: bool = False,
) -> list[Said]:
    """The speech in rows `after` < id <= `last` of the wanted sessions, in the order stored.

    A copy that kept its original's time is among it. With `undone`, only what `/undo` took back.
    """
    rows = _rows(db, after - _NEIGHBOURS, last + _NEIGHBOURS, undone)
    sessions = history.sessions_of(db, {row[1] for row in rows})
    places = {
        key: (session, session.profile or agent, dict[str, Speech]())
        for key, session in sessions.items()
        if wanted(session)
    }
    copies = {
        row[0]
        for row in _stamped_together(rows)
        if row[1] in places and _was_archived(db, row[0], sessions[row[1]])
    }
    found = []
    for row_id, key, by_person, content, at, platform_id, observed in rows:
        if key not in places or not after < row_id <= last or row_id in copies:
            continue
        session, source, labels = places[key]
        if not by_person:
            role, text, name, user, quoted = "agent", agent_speech(content), source, "", ""
        else:
            role = "person"
            text, name, user, quoted = _person(content, session, labels)
        if text:
            values = (
                at, source, str(row_id), session.chat_id, role, name, text, user,
                session.thread_id, platform_id or "", quoted, bool(by_person and not observed),
            )  # fmt: skip
            found.append(Said._make(values))
    return found


def _person(content: Any, session: Session, labels: dict[str, Speech]) -> tuple[str, str, str, str]:
    """Most rows are a label seen before and plain text, which needs no parsing."""
    label, _, body = content.partition("\n") if type(content) is str else ("", "", "[")
    is_plain = "[" not in body and "<" not in body and "\n--- " not in body
    if is_plain and (known := labels.get(label)):
        return body.strip(), known[1], known[2], ""
    speech = person_speech(content, session) or Speech("")
    if is_plain and speech.text and label == f"[{speech.speaker}|{speech.speaker_id}]":
        labels[label] = speech
    return speech


def _rows(db: StateDb, after: int, last: int, undone: bool) -> list[Any]:
    query = (
        f"SELECT id, session_id, role = 'user', {db.content}, timestamp, "
        f"CAST({db.column('messages', 'platform_message_id')} AS TEXT), "
        f"{db.column('messages', 'observed', '0')} FROM messages "
        f"WHERE id > ? AND id <= ? AND {'NOT' if undone else ''} {db.not_undone} "
        f"AND role IN ('user', 'assistant') AND timestamp BETWEEN 0 AND {YEAR_9999} ORDER BY id"
    )
    return db.rows(query, (after, last))


def _stamped_together(rows: Sequence[Any]) -> Iterator[Any]:
    """Automatic compaction gives an agent's answers new times, microseconds apart."""
    newest, high = None, 0.0
    for row in rows:
        if row[4] > high:
            if row[4] - high < _BURST_SECONDS and newest:
                yield newest
                yield row
            newest, high = row, row[4]


def _was_archived(db: StateDb, row_id: int, session: Session) -> bool:
    query = (
        "SELECT 1 FROM messages AS copy JOIN messages USING (role, content) "
        "WHERE copy.id = ?1 AND messages.id < ?1 AND messages.session_id IN (?2, ?3) "
        f"AND (messages.session_id = ?3 OR NOT {db.column('messages', 'active', '1')}) "
        f"AND {db.not_undone}"
    )
    return bool(_one(db, query, row_id, session.id, session.parent))


@dataclass(frozen=True)
class HermesSource:
    name: str
    path: Path
    optional: bool = False
    """A home's own database does not exist until Hermes has run there."""

    @staticmethod
    def cursor_at(row: int, at: float) -> dict[str, Any]:
        """The cursor of a reader that stopped after this row, which was written at this time."""
        with closing(sqlite3.connect(":memory:")) as conn:
            (stamp,) = conn.execute("SELECT quote(?)", (float(at),)).fetchone()
        return {"row": row, "stamp": stamp, "undone": []}

    def groups(self) -> list[Group]:
        with open_state(self.path, traceless=True) as db:
            return db.groups()

    def read(self, cursor: Any, scope: Scope, limit: int) -> Batch:
        if self.optional and not self.path.exists():
            return Batch((), cursor)
        with open_state(self.path, traceless=True) as db:
            return self._read(db, cursor, scope, limit)

    def _read(self, db: StateDb, cursor: Any, scope: Scope, limit: int) -> Batch:
        def is_wanted(session: Session) -> bool:
            return session.is_group and session.chat_id in scope.chats

        end = newest_row(db)
        if cursor is None or _is_another_file(db, cursor, end):
            cursor = {"row": _last_before(db, scope.since, end), "undone": []}
        after, undone = cursor["row"], []
        query = "SELECT id FROM messages WHERE id > ? ORDER BY id LIMIT 1 OFFSET ?"
        last = _one(db, query, after, limit - 1) or end
        messages = said_between(db, after, last, self.name, is_wanted) if last > after else []
        if not cursor.get("behind"):
            undone = said_between(db, after - _UNDO_ROWS, after, self.name, is_wanted, undone=True)
        return Batch(
            messages=[s for s in messages if "\n\n" not in s.text or not _is_joined_copy(db, s)],
            cursor={
                "row": last,
                "stamp": _stamp(db, last),
                "undone": [said.source_id for said in undone],
                "behind": last < end,
            },
            more=last < end,
            withdrawn=[said for said in undone if said.source_id not in cursor["undone"]],
        )


def _is_another_file(db: StateDb, cursor: dict[str, Any], end: int) -> bool:
    """A database that was restored or made anew uses the same row ids for other rows."""
    return end < cursor["row"] or _stamp(db, cursor["row"]) not in (None, cursor["stamp"])


def _last_before(db: StateDb, since: float, end: int) -> int:
    query = "SELECT id FROM messages NOT INDEXED WHERE timestamp >= ? ORDER BY id LIMIT 1"
    return int(_one(db, query, since) or end + 1) - 1


def _is_joined_copy(db: StateDb, said: Said) -> bool:
    """Compaction writes a run of messages back as one row, with the time of the first."""
    query = (
        "SELECT 1 FROM messages AS copy JOIN sessions ON sessions.id = copy.session_id "
        "JOIN messages ON messages.session_id IN "
        f"(sessions.id, {db.column('sessions', 'parent_session_id')}) "
        "AND messages.timestamp = copy.timestamp AND messages.role = copy.role "
        f"WHERE copy.id = ?1 AND +messages.id < ?1 AND {db.not_undone} "
        "AND instr(copy.content, messages.content || char(10, 10)) = 1"
    )
    return said.role == "person" and bool(_one(db, query, int(said.source_id)))


def _stamp(db: StateDb, row: int) -> Any:
    return _one(db, "SELECT quote(timestamp) FROM messages WHERE id = ?", row)


def _one(db: StateDb, query: str, *values: object) -> Any:
    row = db.conn.execute(query, values).fetchone()
    return row and row[0]
