"""What the ledger says of each memory, and who may see it.

A turn asks this too, and cannot wait for SQLAlchemy to load, so the queries are plain SQL.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from hegi_memory.home import Home
from hegi_memory.model.audience import EVERYONE, TERMINAL
from hegi_memory.model.conversations import Conversations, Viewer
from hegi_memory.model.memory import Hit, Memory, StoreRef
from hegi_memory.util.sqlite import read_only
from hegi_memory.util.text import timestamp

if TYPE_CHECKING:
    from sqlalchemy import Connection

_STANDING = """SELECT m.store, m.profile, m.id, m.path, m.hash, m.live, m.audience, m.seq, m.pinned,
    m.shared, m.owner, m.cron_job, m.said_on, m.valid_until, m.successor,
    l.approved_by, l.approved_at, m.moved FROM memories m JOIN ledger l USING (seq) WHERE """
_IN_STORE = "m.store = ? AND m.profile = ?"
UNAPPROVED = "unapproved"
"""In place of a hash, where an entry was removed as someone else had left it."""


class Standing(NamedTuple):
    """An entry as the last approved change left it. `db.schema` explains the columns."""

    store: StoreRef
    id: str
    path: str
    hash: str
    live: bool
    audience: str
    seq: int
    pinned: bool
    shared: bool
    owner: str
    cron_job: str
    said_on: str
    valid_until: str
    successor: str
    approved_by: str
    approved_at: float
    moved: bool = False

    @property
    def fields(self) -> dict[str, str]:
        """Those of a change that keep where and when it is recalled, as a rewording must."""
        held = {"profile": self.owner, "cron_job": self.cron_job, "valid_until": self.valid_until}
        held |= {name: "true" for name in ("pinned", "shared") if getattr(self, name)}
        return {name: value for name, value in held.items() if value}


class Catalogue:
    def __init__(self, db: sqlite3.Connection | None) -> None:
        self._db = db

    def standing(self, store: StoreRef, memory_id: str) -> Standing | None:
        found = self._rows(f"{_IN_STORE} AND m.id = ?", store.name, store.profile, memory_id)
        return found[0] if found else None

    def named(self, memory_id: str) -> list[Standing]:
        return self._rows("m.id = ?", memory_id)

    def all_in(self, store: StoreRef) -> dict[str, Standing]:
        return {row.id: row for row in self._rows(_IN_STORE, store.name, store.profile)}

    def live_in(self, store: StoreRef, limit: int = -1) -> list[Standing]:
        """Newest first."""
        # With a limit, `+` keeps SQLite on the `seq` index, instead of sorting the whole store.
        newest = f"{'+' * (limit > 0)}{_IN_STORE} AND m.live ORDER BY m.seq DESC LIMIT ?"
        return self._rows(newest, store.name, store.profile, limit)

    def said_between(self, store: StoreRef, first: str, last: str) -> list[Standing]:
        """Newest first."""
        then = f"{_IN_STORE} AND m.live AND m.said_on BETWEEN ? AND ? ORDER BY +m.seq DESC"
        return self._rows(then, store.name, store.profile, first, last)

    def lapsed(self, today: str) -> list[Standing]:
        return self._rows("m.live AND m.valid_until != '' AND m.valid_until < ?", today)

    def pinned_in(self, store: StoreRef) -> list[Standing]:
        """Oldest first."""
        return self._rows("pinned AND m.live AND +m.store = ? ORDER BY m.seq", store.name)

    def learnt_by(self, cron_job: str, profile: str) -> list[Standing]:
        """The lessons of a cron job, newest first."""
        its = "m.cron_job = ? AND ? IN (m.profile, m.owner) AND m.live ORDER BY +m.seq DESC"
        rows = self._rows(its, cron_job, profile)
        return [row for row in rows if row.audience in (EVERYONE, TERMINAL)]

    def stores(self) -> list[StoreRef]:
        """Those that hold an approved memory."""
        rows = self.ask("SELECT DISTINCT store, profile FROM memories WHERE live")
        return [StoreRef(*row) for row in rows]

    def withdrawn(self, ids: Collection[str]) -> list[str]:
        """Those of these memories that have been replaced, removed or undone."""
        query = """SELECT id FROM memories WHERE id IN (SELECT value FROM json_each(?))
            GROUP BY id HAVING NOT max(live)"""
        return [str(name) for (name,) in self.ask(query, json.dumps([*ids]))] if ids else []

    def is_approved(self, store: StoreRef, memory: Memory) -> bool:
        """Whether the entry is what an approved change left there."""
        row = self.standing(store, memory.id)
        return bool(row and row.live and row.hash == memory.hash)

    def owner_of(self, store: StoreRef, memory: Memory) -> str:
        row = self.standing(store, memory.id)
        return row.owner if row else ""

    def audience_of(self, known: Conversations, store: StoreRef, memory: Memory) -> str:
        return _audience(known, store, memory, self.standing(store, memory.id))

    def may_see(self, viewer: Viewer, store: StoreRef, memory: Memory) -> bool:
        return _may_see(viewer, store, memory, self.standing(store, memory.id))

    def admit(
        self, viewer: Viewer, hits: Iterable[Hit], store: StoreRef, *, shared: bool = False
    ) -> Iterator["Recalled"]:
        """What a reader may be given. In a `shared` store, what others wrote is the user's own."""
        for hit in hits:
            memory, row = hit.memory, self.standing(store, hit.memory.id)
            if (row and not row.live) or not _may_see(viewer, store, memory, row):
                continue
            if row and row.hash == memory.hash:
                # Hermes's files have no place for a date.
                dated = replace(memory, date=memory.date or row.said_on)
                yield Recalled(dated, store, hit.score, row)
            elif shared:
                yield Recalled(memory, store, hit.score)

    def ask(self, query: str, *values: object) -> list[Any]:
        return self._db.execute(query, values).fetchall() if self._db else []

    def _rows(self, where: str, *values: object) -> list[Standing]:
        rows = self.ask(_STANDING + where, *values)
        return [Standing(StoreRef(store, profile), *rest) for store, profile, *rest in rows]


def _audience(known: Conversations, store: StoreRef, memory: Memory, row: Standing | None) -> str:
    """Where the ledger has no word: a profile's files are read in every chat of it."""
    if row:
        return row.audience
    return EVERYONE if store.profile else known.audience_of_external(memory)


def _may_see(viewer: Viewer, store: StoreRef, memory: Memory, row: Standing | None) -> bool:
    """What is or was in one profile's `MEMORY.md` is for all its chats, and for no other's."""
    seen_by = _audience(viewer.conversations, store, memory, row)
    owner = store.profile or (row.owner if row and seen_by == EVERYONE else "")
    return viewer.may_see(seen_by) and (not owner or viewer.profile in ("", owner))


def of(conn: "Connection") -> Catalogue:
    """Inside the caller's transaction."""
    return Catalogue(cast(sqlite3.Connection, conn.connection.driver_connection))


@contextmanager
def reading(home: Home) -> Iterator[Catalogue]:
    """For a turn. Nothing stays open, since `restore` and `migrate` replace the file."""
    if not home.state.exists():
        yield Catalogue(None)
        return
    with closing(read_only(home.state, timeout=1)) as db:
        yield Catalogue(db)


@dataclass(frozen=True, slots=True)
class Recalled:
    """An external forest's own entry has no approver, nor has one that was only moved there."""

    memory: Memory
    store: StoreRef
    score: float
    standing: Standing | None = None
    caveat: str = ""
    """Why it cannot be taken as it stands: one word, a colon and the reason."""

    @property
    def approved_by(self) -> str | None:
        return self.standing.approved_by if self.standing and not self.standing.moved else None

    @property
    def status(self) -> str:
        usual = "approved" if self.approved_by else "moved" if self.standing else "external"
        return self.caveat.partition(":")[0] or usual

    @property
    def date(self) -> str:
        """The day it was said, or failing that the day it was approved."""
        return self.memory.date or (self._approved() or "")[:10]

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.memory.id,
            "text": self.memory.text,
            "path": self.memory.path,
            "score": round(self.score, 4),
            "approved_by": self.approved_by,
            "approved_at": self._approved(),
            "date": self.date,
            "project": self.memory.project,
            "store": self.store.name,
            "external": self.standing is None,
            "status": self.status,
            "caveat": self.caveat,
        }

    def _approved(self) -> str | None:
        return timestamp(self.standing.approved_at) if self.standing and self.approved_by else None
