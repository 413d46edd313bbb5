"""Connections to `state.db`."""

import json
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import cast

from sqlalchemy import Connection, NullPool, QueuePool, create_engine

from hegi_memory.db.schema import metadata
from hegi_memory.util.files import private_file
from hegi_memory.util.sqlite import BUSY_SECONDS, opening, read_only


class Database:
    """Only the holder of `daemon.lock` may open it for writing."""

    def __init__(self, path: Path, *, readonly: bool = False, dry: bool = False) -> None:
        """A `dry` reader leaves a killed worker's `-shm` file as it is. Not beside a live one."""
        self.path = path
        self.readonly = readonly
        self.warning = ""
        """Why the file is not in WAL mode, if it is not."""
        self.engine = create_engine(
            "sqlite://",
            creator=partial(read_only, path, dry=dry) if readonly else self._open_to_write,
            poolclass=NullPool if readonly else QueuePool,
            json_serializer=partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
            hide_parameters=True,
        )

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view of the database."""
        with self.engine.connect() as conn:
            conn.exec_driver_sql("BEGIN")
            yield conn

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction. Never hold it across a model, network or subprocess call."""
        with self.engine.begin() as conn:
            conn.exec_driver_sql("BEGIN IMMEDIATE")
            yield conn

    def close(self) -> None:
        self.engine.dispose()

    def _open_to_write(self) -> sqlite3.Connection:
        with opening(private_file(self.path), "rw", BUSY_SECONDS) as conn:
            conn.execute("PRAGMA foreign_keys = ON")
            conn.execute("PRAGMA synchronous = FULL")
            self.warning = _use_wal(conn)
            return conn


def _use_wal(conn: sqlite3.Connection) -> str:
    """Network file systems refuse WAL. A rollback journal is slower there, and as safe."""
    try:
        (mode,) = conn.execute("PRAGMA journal_mode = WAL").fetchone()
    except sqlite3.OperationalError as error:
        if "locked" in str(error):
            raise
        conn.execute("PRAGMA journal_mode = DELETE")
        mode = str(error)
    return "" if mode == "wal" else f"WAL is not available ({mode}); using a rollback journal"


class EmptyDatabase(Database):
    """What a command reads in a home that has no state yet. It lives outside that home."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="hegi-")
        path = Path(self._folder.name) / "state.db"
        with closing(Database(path)) as db, db.write() as conn:
            metadata.create_all(conn)
        super().__init__(path, readonly=True)

    def close(self) -> None:
        super().close()
        self._folder.cleanup()


def driver_of(conn: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, conn.connection.driver_connection)
