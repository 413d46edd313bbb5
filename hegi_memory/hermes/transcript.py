"""Reads what was said in a Hermes database, a range of rows at a time."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from hegi_memory.hermes.conversations import YEAR_9999, Session, StateDb
from hegi_memory.hermes.speech import Speech, agent_speech, person_speech
from hegi_memory.model.sources import Said

_BURST_SECONDS = 1e-3
_NEIGHBOURS = 4


def newest_row(db: StateDb) -> int:
    return int(db.conn.execute("SELECT coalesce(max(id), 0) FROM messages").fetchone()[0])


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
    ids = json.dumps(list({row[1] for row in rows}))
    sessions = db.sessions("id IN (SELECT value FROM json_each(?))", ids)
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
    new = tuple.__new__  # three times as fast as calling `Said`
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
            found.append(new(Said, values))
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
        "SELECT id, session_id, role = 'user', content, timestamp, "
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
        f"AND (messages.session_id = ?3 OR {db.column('messages', 'compacted', '0')})"
    )
    return bool(db.conn.execute(query, (row_id, session.id, session.parent)).fetchone())
