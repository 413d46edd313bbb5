"""Opening a SQLite file only to read it. Standard library only."""

import os
import sqlite3
from pathlib import Path

BUSY_SECONDS = 5


def read_only(
    path: Path, *, traceless: bool = True, dry: bool = False, timeout: float | None = None
) -> sqlite3.Connection:
    """With `traceless`, no `-wal` or `-shm` file is left beside a database that had none.

    `dry` also leaves an existing `-shm` file as it is. Never use it beside a writer in the same
    process: they share one mapping of that file, which would become read-only for both.
    """
    in_use = any(Path(f"{path}-{suffix}").exists() for suffix in ("wal", "journal"))
    mode = "ro"
    if not in_use and not os.access(path.parent, os.W_OK):
        mode = "ro&immutable=1"  # SQLite could not make the files that a WAL reader needs
    elif not in_use and (traceless or dry):
        # Only a connection that could write removes those files as it closes.
        mode = "rw" if os.access(path, os.W_OK) else "ro&immutable=1"
    elif dry and Path(f"{path}-shm").exists():
        mode = "ro&readonly_shm=1"
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    timeout = BUSY_SECONDS if timeout is None else timeout
    conn = sqlite3.connect(uri, timeout, isolation_level=None, check_same_thread=False, uri=True)
    conn.execute("PRAGMA query_only = ON")
    return conn
