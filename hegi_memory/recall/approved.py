"""What the ledger says of a memory. A turn asks this, so it uses `sqlite3` and not SQLAlchemy."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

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

    def is_withdrawn(self, memory_id: str) -> bool:
        return self.ask("SELECT max(live) FROM memories WHERE id = ?", memory_id) == [(0,)]

    def field(self, standing: Standing, name: str) -> str:
        """A field of the change that wrote the entry."""
        query = "SELECT json_extract(body, ?) FROM ledger_texts WHERE seq = ?"
        rows = self.ask(query, f"$.draft.change.{name}", standing.seq)
        return str(rows[0][0] or "") if rows else ""

    def ask(self, query: str, *values: object) -> list[tuple[object, ...]]:
        return self._db.execute(query, values).fetchall() if self._db else []


@contextmanager
def reading(home: Home) -> Iterator[Approved]:
    """Nothing stays open between turns, since `restore` and `migrate` replace the file."""
    if not home.state.exists():
        yield Approved(None)
        return
    # On a closed database, a `mode=ro` connection would leave `-wal` and `-shm` behind.
    mode = "ro" if home.state.with_name(f"{home.state.name}-wal").exists() else "rw"
    with closing(sqlite3.connect(f"{home.state.as_uri()}?mode={mode}", uri=True)) as db:
        db.execute("PRAGMA query_only = ON")
        yield Approved(db)
