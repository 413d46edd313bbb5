"""Group messages from one Hermes `state.db`."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hegi_memory.hermes.conversations import Session, StateDb, open_state
from hegi_memory.hermes.transcript import newest_row, said_between
from hegi_memory.model.sources import Batch, Group, Said, Scope

# `/undo` adds no row, so this many of the latest are looked at again.
_UNDO_ROWS = 1000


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
