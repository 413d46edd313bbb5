"""Inspects a private copy of the state, and shows that the home was left as it was."""

import os
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from hegi_memory.config import load_config
from hegi_memory.db import migrate
from hegi_memory.db.database import Database
from hegi_memory.db.schema import metadata
from hegi_memory.errors import ConfigError, cause_of
from hegi_memory.hermes import programs
from hegi_memory.home import Home
from hegi_memory.jobs import heartbeat
from hegi_memory.memory import ledger
from hegi_memory.memory.saved_homes import snapshot

_BY_STATE = ("jobs", "proposals", "meetings", "deliveries")
# Each query counts the rows that break a promise which no constraint can hold.
_INVARIANTS = {
    "approvals are open with no job to finish them": """
        SELECT count(*) FROM approvals WHERE outcome IS NULL AND NOT EXISTS
        (SELECT 1 FROM jobs WHERE key = 'commit:' || approvals.id AND state != 'discarded')""",
    "ledger entries have no approval": """
        SELECT count(*) FROM ledger WHERE proposal_id NOT IN (SELECT proposal_id FROM approvals)""",
    "committed proposals are not in the ledger": """
        SELECT count(*) FROM proposals WHERE state = 'committed'
        AND id NOT IN (SELECT proposal_id FROM ledger)
        AND id NOT IN (SELECT proposal_id FROM approvals WHERE request LIKE 'legacy:%')""",
    "finished jobs have an unsettled effect": """
        SELECT count(*) FROM jobs JOIN job_steps ON job_id = id
        WHERE jobs.state = 'done' AND job_steps.state = 'intent'""",
}


@dataclass
class Diagnosis:
    problems: list[str] = field(default_factory=list)
    schema: str = "unreadable"
    revision: str | None = None
    counts: dict[str, int] = field(default_factory=dict)
    queues: dict[str, dict[str, int]] = field(default_factory=dict)
    dead_steps: list[str] = field(default_factory=list)
    files_compared: int = 0
    changed: list[str] = field(default_factory=list)
    """Files that differ afterwards. Only a running worker or gateway excuses them."""


def diagnose(home: Home) -> Diagnosis:
    found, before = Diagnosis(), _fingerprint(home)
    beside_worker = not heartbeat.is_absent(home) or programs.gateway_runs(home)
    try:
        load_config(home)
    except ConfigError as error:
        found.problems.append(str(error))
    with snapshot(home) as copy:
        for name, inspect in (("state.db", _inspect_state), ("inbox.db", _inspect_inbox)):
            try:
                inspect(copy, found)
            except (DBAPIError, sqlite3.Error) as error:
                found.problems.append(f"{name}: {cause_of(error)}")
    after = _fingerprint(home)
    found.files_compared = len(after)
    found.changed = sorted(name for name in before | after if before.get(name) != after.get(name))
    if found.changed and not (beside_worker or str(home.heartbeat) in found.changed):
        found.problems.append(f"no worker runs, yet these changed: {', '.join(found.changed)}")
    return found


def _fingerprint(home: Home) -> dict[str, tuple[int, ...]]:
    """No write can leave `ctime` as it was, and reading it opens no database."""
    marks: dict[str, tuple[int, ...]] = {}
    for folder, _, names in os.walk(home.data):
        for path in (Path(folder), *(Path(folder, name) for name in names)):
            with suppress(FileNotFoundError):
                now = path.lstat()
                marks[str(path)] = (now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns)
    return marks


def _inspect_state(copy: Home, found: Diagnosis) -> None:
    if not copy.state.exists():
        found.schema = "empty"
        return
    with Database(copy.state, readonly=True).read() as conn:
        found.schema, found.revision = migrate.state_of(conn), migrate.revision_of(conn)
        verdicts = conn.exec_driver_sql("PRAGMA integrity_check(10)").scalars()
        found.problems += [f"state.db: {verdict}" for verdict in verdicts if verdict != "ok"]
        if found.schema == "current":
            _inspect_tables(conn, found)
        elif found.schema == "older":
            found.problems.append("state.db is from an earlier release; run `hegi migrate --apply`")
        elif found.schema == "newer":
            found.problems.append("state.db is from a newer release; upgrade hegi-memory")


def _inspect_tables(conn: Connection, found: Diagnosis) -> None:
    run = conn.exec_driver_sql
    for table in sorted(metadata.tables):
        found.counts[table] = run(f"SELECT count(*) FROM {table}").scalar_one()
        if orphans := run(f"PRAGMA foreign_key_check({table})").all():
            found.problems.append(f"{len(orphans)} rows of {table} point at a row that is gone")
    for table in _BY_STATE:
        rows = run(f"SELECT state, count(*) FROM {table} GROUP BY state")
        found.queues[table] = {row[0]: row[1] for row in rows}
    dead = run("SELECT kind || ': ' || step FROM jobs WHERE state = 'dead' ORDER BY id")
    found.dead_steps = list(dead.scalars())
    for fault, query in _INVARIANTS.items():
        if count := run(query).scalar_one():
            found.problems.append(f"{count} {fault}")
    found.problems += ledger.verify(conn)


def _inspect_inbox(copy: Home, found: Diagnosis) -> None:
    if copy.inbox.exists() and copy.inbox.stat().st_size:
        with closing(sqlite3.connect(copy.inbox)) as conn:
            verdicts = conn.execute("PRAGMA integrity_check(10)")
            found.problems += [f"inbox.db: {verdict}" for (verdict,) in verdicts if verdict != "ok"]
            kinds = conn.execute("SELECT kind, count(*) FROM inbox GROUP BY 1")
            found.queues["inbox"] = dict(kinds)
