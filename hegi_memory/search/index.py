"""A searchable copy of a store's memories, which follows the files that they come from."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from hegi_memory.errors import TransientError, cause_of
from hegi_memory.model.memory import Hit, Memory
from hegi_memory.search import models, ranking
from hegi_memory.search.rows import MEMORY, compact, cue, describe, erase, renew, write
from hegi_memory.util.files import private_file
from hegi_memory.util.files import stamp as stamp_of
from hegi_memory.util.sqlite import read_only

if TYPE_CHECKING:
    from hegi_memory.search.vectors import Vectors

# Raise it when the tables or `terms` change.
VERSION = 5

_TABLES = f"""
BEGIN;
CREATE TABLE about (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE sources (source TEXT PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE entries (
    number INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT NOT NULL,
    id TEXT NOT NULL UNIQUE, text TEXT NOT NULL, hash TEXT NOT NULL, path TEXT NOT NULL,
    title TEXT NOT NULL, date TEXT NOT NULL, project TEXT NOT NULL, audience TEXT NOT NULL,
    terms TEXT NOT NULL, wording INTEGER NOT NULL
);
CREATE INDEX entries_by_source ON entries (source);
CREATE INDEX entries_by_wording ON entries (wording);
CREATE TABLE vectors (number INTEGER PRIMARY KEY, vector BLOB NOT NULL);
CREATE TABLE cues (number INTEGER PRIMARY KEY, terms TEXT NOT NULL);
CREATE TABLE totals (entries INTEGER NOT NULL, terms INTEGER NOT NULL);
INSERT INTO totals VALUES (0, 0);
CREATE VIRTUAL TABLE words USING fts5(
    terms, content=entries, content_rowid=number, tokenize="ascii tokenchars '_'", detail=none
);
CREATE VIRTUAL TABLE hints USING fts5(
    terms, content=cues, content_rowid=number, tokenize="ascii tokenchars '_'", detail=none
);
CREATE VIRTUAL TABLE words_count USING fts5vocab(words, 'row');
CREATE VIRTUAL TABLE hints_count USING fts5vocab(hints, 'row');
PRAGMA user_version = {VERSION};
COMMIT;
"""


def _in_memory() -> sqlite3.Connection:
    return sqlite3.connect(":memory:", check_same_thread=False)


def _for_writing(path: Path) -> sqlite3.Connection:
    # A rollback journal, not WAL: a reader must leave no file behind in someone else's home.
    db = sqlite3.connect(private_file(path), check_same_thread=False)
    db.execute("PRAGMA secure_delete = ON")
    if not path.stat().st_size:
        db.executescript(_TABLES)
    return _checked(db)


def _checked(db: sqlite3.Connection) -> sqlite3.Connection:
    try:
        if db.execute("PRAGMA user_version").fetchone()[0] != VERSION:
            raise sqlite3.DatabaseError("the index belongs to another release")
    except sqlite3.Error:
        db.close()
        raise
    return db


T = TypeVar("T")
Load = Callable[[str], Iterable[Memory]]

# Sources in one transaction. Readers get their turn in between.
_BATCH = 1000
# Memories to embed in one go, which takes a second or two.
_EMBEDDED = 128
# The file is at fault, rather than a lock, a full disk or a permission.
_DAMAGE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR


class Index:
    """A source is whatever holds memories, such as a file, and its stamp changes when it does.

    With no `path` nothing is written to disk. A `readonly` index reads the file if there is a
    sound one, and keeps its own changes in memory. A missing or damaged file is filled again
    from the last `sync`, so call that before reading. With `model`, a search also uses embeddings.
    `cues` gives the cues that are kept for some texts, which are indexed with them.
    """

    def __init__(
        self,
        path: Path | None = None,
        *,
        readonly: bool = False,
        about: Mapping[str, str] | None = None,
        model: str = "",
        cues: Callable[[list[str]], Mapping[str, str]] = lambda texts: {},
    ) -> None:
        self.path, self._readonly = path, readonly
        self._about, self._model, self._cues = {**(about or {}), "model": model}, model, cues
        self._vectors: Vectors | None = None
        self._lock = threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._detached = path is None
        self._audiences: tuple[object, dict[str, list[int]], dict[object, set[int]]] = None, {}, {}
        self._stamps: dict[str, object] | None = None
        self._load: Load | None = None

    def sync(self, stamps: Mapping[str, object], load: Load) -> None:
        """Hold exactly these sources. `load` gives the live memories of one that has changed."""
        with self._lock:
            self._load = None
            self._use(lambda: self._sync(stamps, load))
            self._stamps, self._load = dict(stamps), load

    def put(self, source: str, stamp: object, memories: Iterable[Memory]) -> None:
        """Replace one source's memories. Take the stamp before reading them."""
        held = list(memories)
        with self._lock:
            self._use(lambda: self._write([(source, stamp, held)], []))
            if self._stamps is not None:
                self._stamps[source] = stamp
            # An undo passes no gate, and must not fail for want of the model.
            if models.is_loaded(self._model):
                self.embed_more()

    def remove(self, source: str) -> None:
        with self._lock:
            self._use(lambda: self._write([], [source]))
            if self._stamps is not None:
                self._stamps.pop(source, None)

    def rebuild(self, stamps: Mapping[str, object], load: Load) -> None:
        """Read every source again, and leave no old text in the file. Readers can go on."""
        with self._lock:
            self.close()
            if self._readonly:
                self._discard()
            self._use(lambda: renew(self._open()))
            self.sync(stamps, load)
            self._use(lambda: compact(self._open()))

    def search(self, query: str, limit: int, hidden: frozenset[str] = frozenset()) -> list[Hit]:
        """The best matches, best first. Any text is a valid query.

        For a reader, memories that name a `hidden` audience do not crowd the others out.
        """
        self.embed_more()

        def rank() -> list[Hit]:
            db = self._open()
            is_embedded = self._model and self.about().get("model") == self._model
            # One transaction, so that every query of a search sees the same memories.
            with db:
                db.execute("BEGIN")
                vectors = self._embeddings() if is_embedded else None
                return ranking.rank(db, query, limit, vectors, self._all_but(db, hidden))

        return self._use(rank)

    def embed_more(self) -> bool:
        """Embed some of the memories that words alone can find so far. False if there were none."""

        def embed() -> bool:
            db = self._open()
            may_write = self._detached or not self._readonly
            return may_write and self._embeddings().fill(db, _EMBEDDED)

        return bool(self._model) and self._use(embed)

    def cue(self, cues: Mapping[str, str]) -> None:
        """Index these cues with the memories that have those texts, and no cues yet."""

        def add() -> None:
            with self._open() as db:
                cue(db, cues)

        self._use(add)

    def uncued(self) -> list[Memory]:
        """Newest first."""
        return self._select("WHERE number NOT IN (SELECT number FROM cues) ORDER BY number DESC")

    def about(self) -> dict[str, str]:
        """What its writer said of it. A `readonly` index with no sound file names no store."""
        return self._use(lambda: dict(self._open().execute("SELECT name, value FROM about")))

    def get(self, memory_id: str) -> Memory | None:
        return next(iter(self._select("WHERE id = ?", memory_id)), None)

    def entries(self) -> list[Memory]:
        return self._select("ORDER BY id")

    def sources(self) -> list[str]:
        query = "SELECT source FROM sources"
        return self._use(lambda: [source for (source,) in self._open().execute(query)])

    def close(self) -> None:
        with self._lock:
            if self._db:
                self._db.close()
            self._db = self._stamps = self._load = self._vectors = None

    def _all_but(self, db: sqlite3.Connection, hidden: frozenset[str]) -> set[int] | None:
        if not hidden:
            return None
        version = db, db.total_changes, db.execute("PRAGMA data_version").fetchone()
        if self._audiences[0] != version:
            query = "SELECT audience, json_group_array(number) FROM entries GROUP BY audience"
            numbers = {name: json.loads(its) for name, its in db.execute(query)}
            self._audiences = version, numbers, {}
        _, numbers, made = self._audiences
        if hidden not in made:
            made[hidden] = set().union(*(numbers[name] for name in numbers.keys() - hidden))
        return made[hidden]

    def _embeddings(self) -> "Vectors":
        if self._vectors is None:
            encoder = models.load(self._model)
            from hegi_memory.search.vectors import Vectors

            self._vectors = Vectors(encoder)
        return self._vectors

    def _select(self, clause: str, *values: str) -> list[Memory]:
        query = f"SELECT {MEMORY} FROM entries {clause}"
        return self._use(lambda: [Memory(*row) for row in self._open().execute(query, values)])

    def _use(self, work: Callable[[], T]) -> T:
        with self._lock:
            stamps, load = self._stamps, self._load
            try:
                if self._db and not self._detached and self._inode != self._inode_now():
                    self.close()
                    self._refill(stamps, load)
                try:
                    return work()
                except sqlite3.DatabaseError as error:
                    # A reader cannot roll back a dead writer's journal either.
                    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
                    if not (self._readonly or code in _DAMAGE):
                        raise
                self._discard()
                self._refill(stamps, load)
                return work()
            except sqlite3.Error as error:
                raise TransientError(
                    f"the search index {self.path} failed: {cause_of(error)}"
                ) from error

    def _discard(self) -> None:
        self.close()
        if self._readonly:
            self._detached = True
        elif self.path:
            Path(f"{self.path}-journal").unlink(missing_ok=True)
            self.path.unlink(missing_ok=True)

    def _refill(self, stamps: Mapping[str, object] | None, load: Load | None) -> None:
        if stamps is not None and load:
            self._sync(stamps, load)
            self._stamps, self._load = dict(stamps), load

    def _inode_now(self) -> int | None:
        found = stamp_of(self.path) if self.path else None
        return found[2] if found else None

    def _open(self) -> sqlite3.Connection:
        if self._db is None:
            if self._detached or self.path is None:
                self._db = _in_memory()
                self._db.executescript(_TABLES)
                describe(self._db, {"model": self._model})
            elif self._readonly:
                self._db = _checked(read_only(self.path, traceless=False))
            else:
                self._db = _for_writing(self.path)
                describe(self._db, self._about)
            self._inode = self._inode_now()
        return self._db

    def _sync(self, stamps: Mapping[str, object], load: Load) -> None:
        db = self._open()
        if stamps == self._stamps:
            return
        known, self._stamps = self._stamps, None
        if known is None:
            known = dict(db.execute("SELECT source, stamp FROM sources"))
        changed = [
            source
            for source, stamp in stamps.items()
            if (old := known.get(source)) != stamp and old != str(stamp)
        ]
        if gone := known.keys() - stamps.keys():
            self._write([], gone)
            displaced = self._open().execute("SELECT source FROM sources WHERE stamp = ''")
            changed = [*dict.fromkeys([*changed, *(s for (s,) in displaced if s in stamps)])]
        for start in range(0, len(changed), _BATCH):
            batch = changed[start : start + _BATCH]
            self._write([(source, stamps[source], list(load(source))) for source in batch], [])

    def _write(self, put: list[tuple[str, object, list[Memory]]], gone: Iterable[str]) -> None:
        db = self._open()
        if self._readonly and not self._detached:
            db.backup(copy := _in_memory())
            self._db, self._detached = copy, True
            db.close()
            describe(self._db, {"model": self._model})
        cues = self._cues([memory.text for *_, memories in put for memory in memories])
        with self._open() as db:
            for source in gone:
                erase(db, source)
            for source, stamp, memories in put:
                write(db, source, str(stamp), memories)
            cue(db, cues)
