"""`inbox.db`: replies and requests on their way to the worker.

It is a file of its own, so that the hook never waits behind the worker's writes, and it uses only
the standard library, so that it works before the worker has loaded and during an upgrade.
"""

import json
import sqlite3
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hegi_memory.errors import HegiError, cause_of
from hegi_memory.util.files import private_file, stamp
from hegi_memory.util.sqlite import opening

_TABLE = """CREATE TABLE IF NOT EXISTS inbox (
    seq INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, body TEXT NOT NULL
)"""

# The hook and the worker take turns here, since SQLite would wait by sleeping.
_locks: dict[Path, threading.Lock] = {}
refused: dict[Path, str] = {}
"""Why the last row could not be saved, until the worker has told of it."""


@dataclass(frozen=True, slots=True)
class Letter:
    key: str
    kind: str
    body: str
    """JSON."""


class InboxError(HegiError, sqlite3.Error):
    """SQLite's failure, with the file's name."""


class Inbox:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = _locks.setdefault(path, threading.Lock())
        self._conn: sqlite3.Connection | None = None
        self._inode: int | None = None

    def put(self, key: str, kind: str, body: dict[str, Any]) -> None:
        """Durable once it returns. The same key again adds nothing."""
        insert = "INSERT OR IGNORE INTO inbox (key, kind, body) VALUES (?, ?, ?)"
        try:
            self._execute(insert, (key, kind, json.dumps(body)))
        except (InboxError, OSError) as error:
            refused[self.path] = cause_of(error)
            raise

    def letters(self) -> list[Letter]:
        """In the order of arrival."""
        query = "SELECT key, kind, body FROM inbox ORDER BY seq"
        return [Letter(*row) for row in self._execute(query)] if self.path.exists() else []

    def remove(self, key: str) -> None:
        self._execute("DELETE FROM inbox WHERE key = ?", (key,))

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _execute(self, statement: str, values: tuple[str, ...] = ()) -> list[Any]:
        with self._lock:
            found = stamp(self.path)
            try:
                if self._conn is None or found is None or found[2] != self._inode:
                    self._disconnect()
                    self._conn = self._connect()
                return self._conn.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                self._disconnect()  # an emptied file gets its table again
                is_passing = isinstance(error, sqlite3.OperationalError)
                advice = "" if is_passing else "; delete it, and send the latest replies again"
                raise InboxError(f"{self.path}: {cause_of(error)}{advice}") from None

    def _connect(self) -> sqlite3.Connection:
        self._inode = private_file(self.path).stat().st_ino
        with opening(self.path, "rw", timeout=2) as conn:
            # Not WAL: several processes write here, and older SQLite has a WAL bug with that.
            conn.execute("PRAGMA journal_mode = TRUNCATE")
            conn.execute("PRAGMA secure_delete = ON")
            conn.execute(_TABLE)
            return conn

    def _disconnect(self) -> None:
        if self._conn is not None:
            self._conn.close()
            self._conn = None
