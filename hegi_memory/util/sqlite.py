"""Opening a SQLite file. Standard library only."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BUSY_SECONDS = 5


def read_only(
    path: Path, *, traceless: bool = True, dry: bool = False, timeout: float | None = None
) -> sqlite3.Connection:
    """With `traceless`, no `-wal` or `-shm` file is left beside a database that had none.

    `dry` also leaves an existing `-shm` file as it is. Never use it beside a writer in the same
    process: they share one mapping of that file, which would become read-only for both.
    """
    timeout = BUSY_SECONDS if timeout is None else timeout
    try:
        return _open(path, _mode(path, traceless or dry, dry), timeout)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
            raise
    # Another process made or removed those files between the look and the opening.
    return _open(path, "rw" if os.access(path, os.W_OK) else _mode(path, True, False), timeout)


def _mode(path: Path, traceless: bool, dry: bool) -> str:
    if any(Path(f"{path}-{suffix}").exists() for suffix in ("wal", "journal")):
        return "ro&readonly_shm=1" if dry and Path(f"{path}-shm").exists() else "ro"
    if not os.access(path.parent, os.W_OK) or (traceless and not os.access(path, os.W_OK)):
        return "ro&immutable=1"  # SQLite could not make the files that a WAL reader needs
    # Only a connection that could write removes those files as it closes.
    return "rw" if traceless else "ro"


def _open(path: Path, mode: str, timeout: float) -> sqlite3.Connection:
    with opening(path, mode, timeout) as conn:
        conn.execute("PRAGMA query_only = ON")
        conn.execute("PRAGMA schema_version")  # the first read opens the other files
        return conn


@contextmanager
def opening(path: Path, mode: str, timeout: float) -> Iterator[sqlite3.Connection]:
    """A connection to set up. It stays open after the block, unless that fails."""
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    conn = sqlite3.connect(uri, timeout, isolation_level=None, check_same_thread=False, uri=True)
    try:
        yield conn
    except BaseException:
        conn.close()
        raise
