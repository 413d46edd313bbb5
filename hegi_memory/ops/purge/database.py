"""Erases a text from the rows of a SQLite file, and from its free pages."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from hegi_memory.errors import TransientError
from hegi_memory.model.proposals import OPEN_STATES
from hegi_memory.ops.purge.eraser import Eraser
from hegi_memory.ops.purge.trace import Trace

# Hashed into the chain, or mere ids and hashes.
_UNTOUCHED = ("ledger", "ledger_texts", "memories", "alembic_version")


def erase_file(path: Path, trace: Trace) -> int:
    """For a copy that nothing else has open."""
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("PRAGMA secure_delete = ON")
        db.execute("BEGIN IMMEDIATE")
        count = erase_rows(db, trace)
        db.execute("COMMIT")
        compact(db)
    return count


def erase_rows(db: sqlite3.Connection, trace: Trace) -> int:
    """Every table is searched, so that one added later is too. Returns the rows changed."""
    tables = dict(db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall())
    virtual = [name for name, sql in tables.items() if sql.upper().startswith("CREATE VIRTUAL")]
    count = _ledger(db, trace) if "ledger_texts" in tables else 0
    for table in tables:
        if table in _UNTOUCHED or table.startswith(("sqlite_", *(f"{name}_" for name in virtual))):
            continue
        changed = _table(db, table, trace.line_eraser if table == "deliveries" else trace.eraser)
        count += len(changed)
        if "ledger_texts" in tables:
            _withdraw(db, table, changed)
        if changed and table in virtual:  # a full-text index keeps old words until it is merged
            db.execute(f"INSERT INTO {_name(table)} ({_name(table)}) VALUES ('optimize')")
    return count


def compact(db: sqlite3.Connection) -> None:
    db.execute("VACUUM")
    (is_busy, *_) = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_busy:
        raise TransientError(
            "another process is reading state.db, so its old pages are still there"
        )


def is_about(trace: Trace, entry: dict[str, str], body: str) -> bool:
    """Whether a ledger entry's text must go. It is hashed, so it goes whole or not at all."""
    is_own = trace.covers(entry["store"], entry["profile"], entry["memory_id"])
    return is_own or trace.eraser.holds(body)


def _ledger(db: sqlite3.Connection, trace: Trace) -> int:
    query = "SELECT seq, store, profile, memory_id, body FROM ledger JOIN ledger_texts USING (seq)"
    doomed = [
        (seq,)
        for seq, store, profile, memory_id, body in db.execute(query).fetchall()
        if is_about(trace, {"store": store, "profile": profile, "memory_id": memory_id}, body)
    ]
    db.executemany("DELETE FROM ledger_texts WHERE seq = ?", doomed)
    known = db.execute("SELECT store, profile, id FROM memories").fetchall()
    db.executemany(
        "UPDATE memories SET live = 0, hash = '' WHERE store = ? AND profile = ? AND id = ?",
        [place for place in known if trace.covers(*place)],
    )
    return len(doomed)


def _withdraw(db: sqlite3.Connection, table: str, changed: list[tuple[object, ...]]) -> None:
    """What was waiting to be approved or written must not go on with a hole in it."""
    states = ", ".join(f"'{state}'" for state in (*OPEN_STATES, "approved"))
    statements = {
        "proposals": "UPDATE proposals SET state = 'superseded', stop_reason = 'purged' "
        f"WHERE rowid = ? AND state IN ({states}) AND instr(candidate, '[purged]')",
        "approvals": "UPDATE approvals SET outcome = 'stopped' WHERE rowid = ? AND outcome IS NULL",
        "lessons": "DELETE FROM lessons WHERE rowid = ?",
    }
    if table in statements:
        db.executemany(statements[table], changed)


def _table(db: sqlite3.Connection, table: str, eraser: Eraser) -> list[tuple[object, ...]]:
    columns = db.execute(f"PRAGMA table_info({_name(table)})").fetchall()
    key = ["rowid"]
    try:
        db.execute(f"SELECT rowid FROM {_name(table)} LIMIT 0")
    except sqlite3.OperationalError:
        key = [_name(column[1]) for column in columns if column[5]]
    where = " AND ".join(f"{part} = ?" for part in key)
    changed = set()
    for column in (column[1] for column in columns):
        for *place, value in list(_candidates(db, table, column, key, eraser)):
            if (erased := eraser.erase(value, column)) != value:
                update = f"UPDATE {_name(table)} SET {_name(column)} = ? WHERE {where}"
                db.execute(update, (erased, *place))
                changed.add(tuple(place))
    return list(changed)


def _candidates(
    db: sqlite3.Connection, table: str, column: str, key: list[str], eraser: Eraser
) -> Iterator[tuple[str, ...]]:
    """SQLite sifts the rows: the buffer can hold millions."""
    forms = {form for word in eraser.anchors for form in (word, json.dumps(word)[1:-1])}
    name = _name(column)
    return db.execute(
        f"SELECT {', '.join(key)}, {name} FROM {_name(table)} AS t WHERE typeof({name}) = 'text' "
        f"AND EXISTS (SELECT 1 FROM json_each(?) AS w WHERE t.{name} LIKE '%' || w.value || '%')",
        (json.dumps(sorted(forms)),),
    )


def _name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'
