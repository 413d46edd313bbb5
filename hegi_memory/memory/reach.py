"""Which sessions were given each memory, by id alone.

Each profile keeps its own file, since a joined one writes nothing in its curator's home. A turn
only hands the ids over; a thread writes them. Standard library only.
"""

import json
import logging
import sqlite3
import time
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from hegi_memory.errors import cause_of
from hegi_memory.hermes import profiles
from hegi_memory.hermes.turn import Turn
from hegi_memory.home import Home
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.memory import StoreRef
from hegi_memory.util import addresses
from hegi_memory.util.files import private_file
from hegi_memory.util.sqlite import read_only
from hegi_memory.util.text import timestamp

_TABLE = """PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS reach
    (memory TEXT, session TEXT, cron_job TEXT, places TEXT, at REAL, UNIQUE (memory, session))"""
_FILE, _ROWS = "reach.db", 200_000
_writer = ThreadPoolExecutor(1, "hegi-reach")


def note(turn: Turn, session: str, ids: Collection[str]) -> None:
    if ids:
        rows = [
            (name, session, turn.cron_job, json.dumps(turn.places), time.time()) for name in ids
        ]
        with suppress(RuntimeError):  # the process is ending
            _writer.submit(_write, Home(turn.profile), rows)


def of(home: Home, store: StoreRef, memory_id: str, viewer: Viewer) -> dict[str, Any]:
    """The sessions that the viewer may know of, the latest first, and a count of the others."""
    shown, hidden = [], 0
    for profile in profiles.selected(home.root, "all"):
        address = addresses.of(home, profile.home)
        rows = given(profile.home, memory_id) if store.profile in ("", address) else ()
        for session, job, places, at in rows:
            if viewer.profile in ("", address) and all(map(viewer.may_see, json.loads(places))):
                about = {"profile": profile.name, "session": session, "cron_job": job}
                shown.append({**about, "places": json.loads(places), "at": timestamp(at)})
            else:
                hidden += 1
    return {"reach": sorted(shown, key=lambda row: row["at"])[::-1], "reach_hidden": hidden}


def given(profile: Path, memory_id: str) -> Iterator[tuple[str, str, str, float]]:
    _writer.submit(int).result()  # after what this process has yet to write
    query = "SELECT session, cron_job, places, at FROM reach WHERE memory = ?"
    with suppress(sqlite3.Error, OSError), closing(read_only(Home(profile).data / _FILE)) as db:
        yield from db.execute(query, (memory_id,)).fetchall()


def _write(home: Home, rows: list[Any]) -> None:
    try:
        if home.data.is_dir():
            with closing(sqlite3.connect(private_file(home.data / _FILE))) as db, db:
                db.executescript(_TABLE)
                db.executemany("INSERT OR IGNORE INTO reach VALUES (?, ?, ?, ?, ?)", rows)
                db.execute("DELETE FROM reach WHERE rowid < last_insert_rowid() - ?", (_ROWS,))
    except (sqlite3.Error, OSError) as error:
        logging.getLogger(__name__).warning("hegi-memory: %s: %s", _FILE, cause_of(error))
        if type(error) is sqlite3.DatabaseError:  # damaged, and no note would ever be added again
            (home.data / _FILE).unlink()
