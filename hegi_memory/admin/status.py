"""What is waiting, and what is wrong."""

import shutil
import sqlite3
import time
from contextlib import closing
from functools import partial
from typing import Any

from sqlalchemy import Connection, Table, func, select

from hegi_memory.config import load_config
from hegi_memory.db import migrate, usage
from hegi_memory.db.database import Database
from hegi_memory.db.schema import deliveries, jobs, meetings, messages, proposals
from hegi_memory.errors import HegiError, cause_of, describe
from hegi_memory.home import Home
from hegi_memory.jobs import heartbeat, queue
from hegi_memory.memory import backup
from hegi_memory.records import problems
from hegi_memory.util.sqlite import read_only

_COUNTED = {"meetings": meetings, "proposals": proposals, "jobs": jobs, "notifications": deliveries}
_SKIPPED_SHOWN = 10
_LEAST_ROOM = 4 * 1024 * 1024


def _summary(conn: Connection) -> dict[str, Any]:
    by_state = {name: _by_state(conn, table) for name, table in _COUNTED.items()}
    latest = select(*meetings.c["id", "ended_at", "reason"]).order_by(meetings.c.ended_at.desc())
    skipped = conn.execute(latest.filter_by(state="skipped").limit(_SKIPPED_SHOWN))
    return {
        "messages": conn.scalar(select(func.count()).select_from(messages)),
        **by_state,
        "dead_letters": by_state["jobs"].get("dead", 0),
        "problems": list(problems.current(conn).values()),
        "delayed": [
            {"id": j.id, "job": j.kind, "state": j.state, "step": j.step, "error": j.error}
            for j in queue.find(conn, ["queued", "waiting"])
            if j.error
        ],
        "skipped": [row._asdict() for row in skipped],
        "model": usage.totals(conn, time.time()),
    }


def _by_state(conn: Connection, table: Table) -> dict[str, int]:
    rows = conn.execute(select(table.c.state, func.count()).group_by(table.c.state))
    return {row[0]: row[1] for row in rows}


def gather(home: Home) -> dict[str, Any]:
    """Whatever cannot be read is one more problem, so a wrong configuration hides no state."""
    worker = heartbeat.read(home)
    status: dict[str, Any] = {"messages": 0, **{name: {} for name in _COUNTED}, "dead_letters": 0}
    status |= {"problems": [], "delayed": [], "skipped": [], "model": {}, "worker": worker}
    found = [worker["detail"]]
    for look in (partial(_state, status), _inbox, _room, partial(_in_local_time, status)):
        try:
            found.append(look(home))
        except Exception as error:
            found.append(describe(error))
    for problem in filter(None, found):
        if not any(problem in known for known in status["problems"]):
            status["problems"].append(problem)
    return status


def _state(status: dict[str, Any], home: Home) -> str | None:
    dry = heartbeat.is_absent(home)
    if migrate.require_usable(home.state, dry=dry) == "empty":
        return backup.missing_from(home, None)
    with closing(Database(home.state, readonly=True, dry=dry)) as db, db.read() as conn:
        status |= _summary(conn)
        return backup.missing_from(home, db)


def _inbox(home: Home) -> None:
    if home.inbox.exists():
        try:
            with closing(read_only(home.inbox)) as db:
                db.execute("SELECT * FROM sqlite_master").fetchall()
        except sqlite3.Error as error:
            advice = "delete it, and send the latest replies again"
            raise HegiError(f"{home.inbox}: {cause_of(error)}; {advice}") from None


def _room(home: Home) -> str | None:
    free = shutil.disk_usage(home.data).free if home.data.exists() else _LEAST_ROOM
    return f"the disk that holds {home.data} is full" if free < _LEAST_ROOM else None


def _in_local_time(status: dict[str, Any], home: Home) -> None:
    local_time = load_config(home).local_time
    for episode in status["skipped"]:
        episode["ended"] = f"{local_time(episode['ended_at']):%Y-%m-%d %H:%M}"
