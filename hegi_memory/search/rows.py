"""Memories as rows of the index."""

import json
import sqlite3
from collections.abc import Iterable, Mapping

from hegi_memory.language.terms import terms
from hegi_memory.model.memory import Memory
from hegi_memory.util.text import comparable, digest

MEMORY = "id, text, hash, path, title, date, project, audience"


def wording(text: str) -> int:
    """The same number for equal texts, so that no ranking can lose an exact repeat."""
    return int(digest(comparable(text))[:15], 16)


def describe(db: sqlite3.Connection, about: Mapping[str, str]) -> None:
    known = dict(db.execute("SELECT name, value FROM about"))
    if not about.items() <= known.items():
        with db:
            db.executemany("REPLACE INTO about VALUES (?, ?)", about.items())
            if known.get("model") != about["model"]:
                db.execute("DELETE FROM vectors")


def write(db: sqlite3.Connection, source: str, stamp: str, memories: Iterable[Memory]) -> None:
    """Replace what `source` holds. Of two memories with one id, the later stays."""
    held = {memory.id: (memory, " ".join(terms(memory.text))) for memory in memories}
    before = db.execute("SELECT id, text, terms FROM entries WHERE source = ?", (source,))
    for name, text, words in before.fetchall():
        if name in held and (held[name][0].text, held[name][1]) == (text, words):
            _relabel(db, held.pop(name)[0])
        else:
            _delete(db, "id", name)
    db.execute("INSERT OR REPLACE INTO sources VALUES (?, ?)", (source, stamp))
    for memory, words in held.values():
        # Forget the other holder's stamp, so that it is read again if this one goes.
        db.execute(
            "UPDATE sources SET stamp = '' WHERE source != ?1"
            " AND source = (SELECT source FROM entries WHERE id = ?2)",
            (source, memory.id),
        )
        _delete(db, "id", memory.id)
        values = (source, memory.id, memory.text, *_labels(memory), words, wording(memory.text))
        number = db.execute(
            f"INSERT INTO entries (source, {MEMORY}, terms, wording) VALUES ({'?,' * 10}?)", values
        ).lastrowid
        db.execute("INSERT INTO words (rowid, terms) VALUES (?, ?)", (number, words))
        _count(db, words, 1)


def cue(db: sqlite3.Connection, cues: Mapping[str, str]) -> None:
    bare = (
        "SELECT number FROM entries WHERE wording = ? AND number NOT IN (SELECT number FROM cues)"
    )
    for text, words in cues.items():
        for (number,) in db.execute(bare, (wording(text),)).fetchall():
            row = number, " ".join(terms(words))
            db.execute("INSERT INTO cues VALUES (?, ?)", row)
            db.execute("INSERT INTO hints (rowid, terms) VALUES (?, ?)", row)


def _count(db: sqlite3.Connection, words: str, sign: int) -> None:
    query = "UPDATE totals SET entries = entries + ?1, terms = terms + ?1 * ?2"
    db.execute(query, (sign, words.count(" ") + 1))


def _relabel(db: sqlite3.Connection, memory: Memory) -> None:
    """The same text keeps its row, and with it an embedding that is slow to make."""
    db.execute(
        "UPDATE entries SET (hash, path, title, date, project, audience) = (?,?,?,?,?,?)"
        " WHERE id = ?",
        (*_labels(memory), memory.id),
    )


def _labels(memory: Memory) -> tuple[str, ...]:
    return memory.hash, memory.path, memory.title, memory.date, memory.project, memory.audience


def renew(db: sqlite3.Connection) -> None:
    """Derive the word lists afresh, and have every source read again."""
    if db.execute("PRAGMA quick_check").fetchone() != ("ok",):
        raise sqlite3.DatabaseError("the index is damaged")
    with db:
        db.execute("INSERT INTO words (words) VALUES ('rebuild')")
        db.execute("INSERT INTO hints (hints) VALUES ('rebuild')")
        lengths = "total(length(terms) - length(replace(terms, ' ', '')) + 1)"
        db.execute(
            f"UPDATE totals SET (entries, terms) = (SELECT count(*), {lengths} FROM entries)"
        )
        db.execute("UPDATE sources SET stamp = ''")


def compact(db: sqlite3.Connection) -> None:
    """FTS5 keeps the words of a deleted row until its lists are merged."""
    with db:
        db.execute("INSERT INTO words (words) VALUES ('optimize')")
        db.execute("INSERT INTO hints (hints) VALUES ('optimize')")
    db.execute("VACUUM")


def erase(db: sqlite3.Connection, source: str) -> None:
    _delete(db, "source", source)
    db.execute("DELETE FROM sources WHERE source = ?", (source,))


def _delete(db: sqlite3.Connection, column: str, value: str) -> None:
    found = db.execute(f"SELECT number, terms FROM entries WHERE {column} = ?", (value,))
    for number, words in found.fetchall():
        db.execute("INSERT INTO words (words, rowid, terms) VALUES ('delete',?,?)", (number, words))
        cues = "SELECT 'delete', number, terms FROM cues WHERE number = ?"
        db.execute(f"INSERT INTO hints (hints, rowid, terms) {cues}", (number,))
        for table in ("entries", "cues", "vectors"):
            db.execute(f"DELETE FROM {table} WHERE number = ?", (number,))
        _count(db, words, -1)


def holders(db: sqlite3.Connection, table: str, asked: Iterable[str]) -> dict[str, int]:
    """How many memories hold each term: in their `words`, or in the `hints` of their cues."""
    count = f"SELECT doc FROM {table}_count WHERE term = ?"
    return {term: (db.execute(count, (term,)).fetchone() or (0,))[0] for term in asked}


def holding(db: sqlite3.Connection, table: str, term: str) -> list[int]:
    """The numbers of the memories that hold a term. One JSON value is quicker than many rows."""
    query = f"SELECT json_group_array(rowid) FROM {table} WHERE {table} MATCH ?"
    numbers: list[int] = json.loads(db.execute(query, (f'"{term}"',)).fetchone()[0])
    return numbers


def memories(db: sqlite3.Connection, numbers: list[int]) -> dict[int, Memory]:
    query = f"SELECT number, {MEMORY} FROM entries WHERE number IN (SELECT value FROM json_each(?))"
    return {number: Memory(*row) for number, *row in db.execute(query, (json.dumps(numbers),))}
