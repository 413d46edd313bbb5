"""Whether a `state.db`, or a copy of one, can be trusted."""

import json
import sqlite3
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError

from hegi_memory.db import migrate
from hegi_memory.db.database import Database, driver_of
from hegi_memory.db.tables import declared
from hegi_memory.jobs.retry import describe
from hegi_memory.memory import ledger

_WIPED = "\0" * 16


def damage(path: Path, head: tuple[int, str] | None = None, *, dry: bool = False) -> str:
    """The first thing that is wrong with it, or nothing. Its ledger must end at `head`."""
    try:
        with Database(path, readonly=True, dry=dry).read() as conn:
            if conn.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
                return "it fails SQLite's integrity check"
            tables = migrate.table_names(conn) & declared().tables.keys()
            if migrate.state_of(conn) == "newer" or not (head or "ledger" in tables):
                return ""
            faults = [f"a row of `{name}` is garbled" for name in tables if _is_garbled(conn, name)]
            if faults := faults or ledger.verify(conn):
                return min(faults)
            return "its ledger is cut short" if head and ledger.head(conn) != head else ""
    except (DatabaseError, sqlite3.Error) as error:
        if "locked" in str(error):
            raise
        return describe(error)
    except UnicodeDecodeError:  # SQLite's own message quotes the damaged schema
        return "its schema is garbled"


def _is_garbled(conn: Connection, table: str) -> bool:
    """SQLite checks how pages hang together, but not what the last page of a long value holds."""
    db = driver_of(conn)
    is_json = [column[2] == "JSON" for column in db.execute(f"PRAGMA table_info({table})")]
    try:
        for row in db.execute(f"SELECT * FROM {table}"):
            for value, must_parse in zip(row, is_json, strict=True):
                if isinstance(value, str):
                    if _WIPED in value:
                        return True
                    if must_parse:
                        json.loads(value)
    except (ValueError, sqlite3.OperationalError):  # no JSON, or no UTF-8
        return True
    return False
