"""The index file. It is derived data, so a file of another version is replaced, not migrated."""

import sqlite3
from pathlib import Path

from hegi_memory.util.files import private_file

# Raise it when the tables or `terms` change.
VERSION = 3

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
CREATE TABLE totals (entries INTEGER NOT NULL);
INSERT INTO totals VALUES (0);
CREATE VIRTUAL TABLE words USING fts5(
    terms, content=entries, content_rowid=number, tokenize="ascii tokenchars '_'"
);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, 'row');
PRAGMA user_version = {VERSION};
COMMIT;
"""


def in_memory(copy_of: sqlite3.Connection | None = None) -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", check_same_thread=False)
    if copy_of:
        copy_of.backup(db)
    else:
        db.executescript(_TABLES)
    return db


def for_reading(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, check_same_thread=False)
    return _checked(db)


def for_writing(path: Path) -> sqlite3.Connection:
    # A rollback journal, not WAL: a reader must leave no file behind in someone else's home.
    db = sqlite3.connect(private_file(path), check_same_thread=False)
    db.execute("PRAGMA secure_delete = ON")
    if not path.stat().st_size:
        db.executescript(_TABLES)
    return _checked(db)


def discard(path: Path) -> None:
    path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
    path.unlink(missing_ok=True)


def is_damage(error: sqlite3.Error) -> bool:
    """Whether the file is at fault, rather than a lock, a full disk or a permission."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def _checked(db: sqlite3.Connection) -> sqlite3.Connection:
    try:
        if db.execute("PRAGMA user_version").fetchone()[0] != VERSION:
            raise sqlite3.DatabaseError("the index belongs to another release")
    except sqlite3.Error:
        db.close()
        raise
    return db
