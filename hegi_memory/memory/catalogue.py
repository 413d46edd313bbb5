"""What the ledger says of a memory. A turn asks this, so it uses `sqlite3` and not SQLAlchemy."""

import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from hegi_memory.db import plain
from hegi_memory.home import Home
from hegi_memory.model.memory import StoreRef

_STANDING = """SELECT m.id, m.path, m.hash, m.live, m.audience, m.seq, l.approved_by, l.approved_at
    FROM memories m JOIN ledger l USING (seq) WHERE m.store = ? AND m.profile = ?"""


class Standing(NamedTuple):
    """An entry as the last approved change left it."""

    id: str
    path: str
    hash: str
    live: bool
    audience: str
    seq: int
    approved_by: str
    approved_at: float


class Approved:
    def __init__(self, db: sqlite3.Connection | None) -> None:
        self._db = db

    def standing(self, store: StoreRef, memory_id: str) -> Standing | None:
        rows = self.ask(f"{_STANDING} AND m.id = ?", store.name, store.profile, memory_id)
        return Standing._make(rows[0]) if rows else None

    def live_in(self, store: StoreRef) -> list[Standing]:
        rows = self.ask(f"{_STANDING} AND m.live ORDER BY m.seq DESC", store.name, store.profile)
        return list(map(Standing._make, rows))

    def pinned_in(self, store: StoreRef) -> list[Standing]:
        """Oldest first. There are none until the state has been migrated."""
        if not self.ask("SELECT 1 FROM sqlite_master WHERE name = 'memories_pinned'"):
            return []
        query = _STANDING.replace("memories m", "memories m INDEXED BY memories_pinned")
        rows = self.ask(f"{query} AND pinned AND m.live ORDER BY m.seq", store.name, store.profile)
        return list(map(Standing._make, rows))

    def holds_any(self, store: StoreRef) -> bool:
        return bool(self.ask("SELECT 1 FROM memories WHERE store = ? AND live LIMIT 1", store.name))

    def withdrawn(self, ids: Collection[str]) -> list[str]:
        """Those of these memories that have been replaced, removed or undone."""
        query = """SELECT id FROM memories WHERE id IN (SELECT value FROM json_each(?))
            GROUP BY id HAVING NOT max(live)"""
        return [str(name) for (name,) in self.ask(query, json.dumps([*ids]))] if ids else []

    def learnt_by(self, cron_job: str, profile: str) -> list[tuple[str, str]]:
        """The store and id of each lesson of a cron job, newest first."""
        query = f"""SELECT m.store, m.id FROM memories m
            WHERE m.live AND m.audience IN ('everyone', 'terminal')
            AND json_extract({plain.CHANGE}, '$.fields.cron_job') = ?1
            AND ?2 IN (m.profile, json_extract({plain.CHANGE}, '$.fields.profile'))
            ORDER BY +m.seq DESC"""
        return self.ask(query, cron_job, profile)

    def field(self, standing: Standing, name: str) -> str:
        """A field of the change that wrote the entry."""
        query = f"SELECT json_extract({plain.CHANGE}, ?) FROM (SELECT ? AS seq) m"
        rows = self.ask(query, f"$.{name}", standing.seq)
        return str(rows[0][0] or "") if rows else ""

    def ask(self, query: str, *values: object) -> list[Any]:
        return self._db.execute(query, values).fetchall() if self._db else []


@contextmanager
def reading(home: Home) -> Iterator[Approved]:
    with plain.reading(home) as db:
        yield Approved(db)
