"""Brings `state.db` up to date, with HEGI's rows, in one transaction."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from hegi_memory.config import load_config
from hegi_memory.db import migrate
from hegi_memory.db.database import Database
from hegi_memory.errors import HegiError, SchemaError
from hegi_memory.home import Home
from hegi_memory.memory import saved_homes
from hegi_memory.memory.saved_homes import snapshot
from hegi_memory.runtime import Runtime
from hegi_memory.takeover.carry import carry_over
from hegi_memory.util.crashpoints import crashpoint
from hegi_memory.util.locks import FileLock
from hegi_memory.util.log import open_log

# A waiting worker takes the lock for a moment, to look at the schema.
_PATIENCE = 3


class BusyError(HegiError):
    """A worker holds the home."""


@dataclass(frozen=True)
class Outcome:
    schema: migrate.SchemaState
    """As it was found."""
    carried: Counter[str] = field(default_factory=Counter)
    """What came over from HEGI's tables."""
    notes: list[str] = field(default_factory=list)
    """What was not recognised."""
    backup: Path | None = None

    @property
    def is_change(self) -> bool:
        return self.schema == "older" or bool(self.carried)


def rehearse(home: Home) -> Outcome:
    """The real migration, on a copy."""
    with snapshot(home) as copy:
        return upgrade(home, copy.state)


def apply(home: Home) -> Outcome:
    rehearsed = rehearse(home)
    if not rehearsed.is_change:
        return rehearsed
    with sole_writer(home):
        folder = saved_homes.new_folder(home, "migrate")
        saved_homes.create(home, folder)
        return replace(upgrade(home, home.state), backup=folder)


@contextmanager
def sole_writer(home: Home) -> Iterator[None]:
    lock = FileLock(home.lock)
    if not lock.acquire(_PATIENCE):
        raise BusyError(
            f"a worker holds {home.lock}, so nothing was changed. Stop it (`hermes gateway stop`,"
            " or `systemctl --user stop hegi.service`), then run this command again."
        )
    try:
        yield
    finally:
        lock.release()


def upgrade(home: Home, path: Path) -> Outcome:
    """`path` is a copy of the home's `state.db`, or with the lock that file itself."""
    if not path.exists():
        return Outcome("empty")
    db = Database(path)
    try:
        with Database(path, readonly=True).read() as conn:
            schema = migrate.state_of(conn)
        if schema == "newer":
            raise SchemaError(f"{home.state} is from a newer release; upgrade hegi-memory")
        if schema == "empty":
            return Outcome(schema)
        rt = Runtime(home, load_config(home), db, open_log(None))
        with db.write() as conn:
            migrate.upgrade(conn)
            crashpoint("migrate.schema.after")
            carried, notes = carry_over(rt, conn)
            crashpoint("migrate.commit.before")
        crashpoint("migrate.commit.after")
        return Outcome(schema, carried, notes)
    except DBAPIError as error:
        raise HegiError(f"{home.state} was not changed: {error.orig}") from None
    finally:
        db.close()
