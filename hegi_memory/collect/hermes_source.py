"""Group messages from one Hermes `state.db`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hegi_memory.hermes.conversations import Session, StateDb, open_state
from hegi_memory.hermes.speech import agent_speech, person_speech
from hegi_memory.model.sources import Batch, Group, Said, Scope

# Rows stamped closer than this were written in one go, not typed.
_BURST_SECONDS = 0.01
# How far back an `/undo` is noticed, and in how many sessions.
_UNDO_SECONDS = 86400
_WATCHED_SESSIONS = 50

_Row = tuple[int, str, str, Any, float, Any, Any]
"""Id, session, role, content, time, Telegram's id, and whether it was only overheard."""


@dataclass(frozen=True)
class HermesSource:
    name: str
    path: Path
    optional: bool = False
    """A home's own database does not exist until Hermes has run there."""

    def groups(self) -> list[Group]:
        with open_state(self.path, traceless=True) as db:
            return db.groups()

    def read(self, cursor: Any, scope: Scope, limit: int) -> Batch:
        if self.optional and not self.path.exists():
            return Batch((), cursor)
        with open_state(self.path, traceless=True) as db:
            return _Reading(db, self.name, scope, cursor).batch(limit)


class _Reading:
    def __init__(self, db: StateDb, name: str, scope: Scope, cursor: Any) -> None:
        self.db, self.name, self.scope = db, name, scope
        self.end: int = self._one("SELECT coalesce(max(id), 0) FROM messages")
        if cursor is None or self._is_another_file(cursor):
            cursor = {"row": self._start(), "sessions": {}, "undone": []}
        self.row: int = cursor["row"]
        self.undone: list[int] = cursor["undone"]
        self.watched: dict[str, list[Any]] = {k: list(v) for k, v in cursor["sessions"].items()}
        """By session: its newest stamp, and whether Hermes is writing old turns into it again."""

    def batch(self, limit: int) -> Batch:
        undone = self._undone_rows()
        withdrawn = [row for row in undone if row[0] not in self.undone]
        rows = self._next_rows(limit) if self.row < self.end else []
        last = rows[-1][0] if len(rows) == limit else self.end
        ids = json.dumps(list({row[1] for row in (*rows, *withdrawn)}))
        sessions = self.db.sessions("id IN (SELECT value FROM json_each(?))", ids)
        messages = self._said(self._originals(rows, sessions), sessions)
        latest = sorted(self.watched.items(), key=lambda item: -item[1][0])[:_WATCHED_SESSIONS]
        cursor = {
            "row": last,
            "stamp": self._stamp(last),
            "sessions": dict(latest),
            "undone": [row[0] for row in undone],
        }
        return Batch(messages, cursor, last < self.end, self._said(iter(withdrawn), sessions))

    def _is_another_file(self, cursor: dict[str, Any]) -> bool:
        """A database that was restored or made anew uses the same row ids for other rows."""
        return self.end < cursor["row"] or self._stamp(cursor["row"]) not in (None, cursor["stamp"])

    def _start(self) -> int:
        query = "SELECT id - 1 FROM messages NOT INDEXED WHERE timestamp >= ? ORDER BY id LIMIT 1"
        before = self._one(query, self.scope.since)
        return int(self.end if before is None else before)

    def _next_rows(self, limit: int) -> list[_Row]:
        chat = self.db.column("sessions", "chat_id")
        wanted = (
            "+session_id IN (SELECT id FROM sessions WHERE source = 'telegram' "
            f"AND ({chat} IN (SELECT value FROM json_each(?)) OR coalesce({chat}, '') = ''))"
        )
        where = f"id > ? AND {wanted} AND {self.db.not_undone} ORDER BY id LIMIT ?"
        return self._rows(where, self.row, json.dumps(list(self.scope.chats)), limit)

    def _undone_rows(self) -> list[_Row]:
        """`/undo` adds no row, so the latest ones are looked at again."""
        if not (self.watched and {"active", "compacted"} <= self.db.columns["messages"]):
            return []
        since = max(newest for newest, _ in self.watched.values()) - _UNDO_SECONDS
        where = (
            "session_id IN (SELECT value FROM json_each(?)) AND active = 0 AND timestamp >= ? "
            "AND compacted = 0 AND +id <= ? ORDER BY +id"
        )
        return self._rows(where, json.dumps(list(self.watched)), since, self.row)

    def _rows(self, where: str, *values: object) -> list[_Row]:
        column = self.db.column
        query = (
            "SELECT id, session_id, role, content, CAST(timestamp AS REAL), "
            f"{column('messages', 'platform_message_id')}, {column('messages', 'observed', '0')} "
            "FROM messages WHERE (role = 'user' OR role = 'assistant') AND content != '' "
            f"AND timestamp IS NOT NULL AND {where}"
        )
        return self.db.conn.execute(query, values).fetchall()

    def _originals(self, rows: Sequence[_Row], sessions: dict[str, Session]) -> Iterator[_Row]:
        """Leave out what compaction wrote again.

        A person's copy keeps the time of the original, and may run on into later messages. The
        agent's copy gets a new time, so only the copies around it give it away.
        """
        for row in rows:
            state = self.watched.get(row[1]) or self.watched.setdefault(row[1], [0.0, True])
            gap = row[4] - state[0]
            if gap > 0:
                state[0] = row[4]
            if gap > _BURST_SECONDS and not state[1]:
                yield row
                continue
            is_user = row[2] == "user"
            is_copy = self._has_twin(row, sessions[row[1]], "timestamp = ?5 AND instr(?4, content)")
            if not is_copy and (0 < gap <= _BURST_SECONDS or (state[1] and not is_user)):
                archived = self.db.column("messages", "compacted", "0")
                twin = f"({archived} OR session_id != ?2) AND content = ?4 AND ?5"
                is_copy = self._has_twin(row, sessions[row[1]], twin)
            if is_copy or is_user:
                state[1] = is_copy or person_speech(row[3], sessions[row[1]]) is None
            if not is_copy:
                yield row

    def _has_twin(self, row: _Row, session: Session, condition: str) -> bool:
        query = (
            "SELECT 1 FROM messages WHERE session_id IN (?2, ?7) AND +id < ?1 AND role = ?3 "
            f"AND {self.db.not_undone} AND content != '' AND {condition} "
            f"AND coalesce({self.db.column('messages', 'platform_message_id')} = ?6, 1) LIMIT 1"
        )
        return self._one(query, *row[:6], session.parent) is not None

    def _said(self, rows: Iterator[_Row], sessions: dict[str, Session]) -> list[Said]:
        found = []
        for number, session_id, role, content, at, platform_id, observed in rows:
            session = sessions[session_id]
            if session.chat_id not in self.scope.chats:
                continue
            agent = session.profile or self.name
            place = (at, agent, str(number), session.chat_id)
            if role == "assistant":
                if text := agent_speech(content):
                    found.append(Said(*place, "agent", agent, text, "", session.thread_id))
            elif speech := person_speech(content, session):
                who = speech.speaker or speech.speaker_id or "someone"
                about = (session.thread_id, str(platform_id or ""), speech.quoted, not observed)
                found.append(Said(*place, "person", who, speech.text, speech.speaker_id, *about))
        return found

    def _stamp(self, row: int) -> Any:
        return self._one("SELECT CAST(timestamp AS REAL) FROM messages WHERE id = ?", row)

    def _one(self, query: str, *values: object) -> Any:
        row = self.db.conn.execute(query, values).fetchone()
        return row and row[0]
