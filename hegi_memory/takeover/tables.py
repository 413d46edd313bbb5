"""Reads HEGI's eight tables, which differ from version to version. Nothing here writes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from sqlalchemy import Connection, RowMapping

from hegi_memory.db import migrate
from hegi_memory.db.database import driver_of
from hegi_memory.db.tables import declared
from hegi_memory.util.text import digest

Row = dict[str, Any]

# The columns without which a table cannot be understood.
_NEEDED = {
    "collector_cursor": {"source_db", "timestamp", "message_id"},
    "message_buffer": {"source_db", "message_id", "timestamp", "payload_json", "consumed"},
    "processed_episodes": {"meeting_id", "status"},
    "report_delivery": {"meeting_id", "part_index", "status"},
    "approval_events": {"id", "meeting_id", "command", "user_id"},
    "approval_jobs": {"id", "meeting_id", "status"},
    "action_items": {"action_id", "meeting_id", "item_json"},
    "dead_letter": {"id", "error"},
}
_CHANGING = ("consumed", "timestamp", "updated_at", "status", "workflow_state")


class OldTables:
    def __init__(self, conn: Connection) -> None:
        self._run, self._driver = conn.exec_driver_sql, driver_of(conn)
        names = migrate.table_names(conn)
        self._columns = {
            name: {row.name for row in self._run(f"PRAGMA table_info({name})")}
            for name in _NEEDED
            if name in names
        }
        self.notes = [
            f"HEGI's table {name} was not recognised: it lacks {', '.join(sorted(lacking))}"
            for name, columns in self._columns.items()
            if (lacking := _NEEDED[name] - columns)
        ]
        self._usable = [name for name, has in self._columns.items() if _NEEDED[name] <= has]
        others = names - {*_NEEDED, *declared().tables, "alembic_version"}
        self.notes += [
            f"the table {name} was not recognised, and stays as it is"
            for name in sorted(others)
            if not name.startswith("sqlite_")
        ]

    def rows(self, table: str) -> Iterator[Row]:
        if table in self._usable:
            for row in map(dict, self._read(f"SELECT * FROM {table}")):
                if "status" in row:
                    row["status"] = str(row["status"] or "").strip().lower()
                yield row

    def _read(self, query: str) -> Sequence[RowMapping]:
        """One damaged byte must not keep every other row from being carried."""
        driver = self._driver
        strict, driver.text_factory = driver.text_factory, partial(str, errors="replace")
        try:
            return self._run(query).mappings().all()
        finally:
            driver.text_factory = strict

    def by_meeting(self, table: str, order: str) -> defaultdict[str, list[Row]]:
        found = defaultdict(list)
        for row in sorted(self.rows(table), key=lambda row: seconds(row.get(order))):
            found[str(row["meeting_id"])].append(row)
        return found

    def fingerprint(self) -> str:
        """It changes if HEGI runs again, as after a rollback. Empty if it never ran here."""
        summaries = []
        for name in self._usable:
            changing = [column for column in _CHANGING if column in self._columns[name]]
            totals = "".join(f", max({c}), total({c}), total(length({c}))" for c in changing)
            summaries.append(tuple(self._read(f"SELECT count(*){totals} FROM {name}")[0].values()))
        return digest(repr(summaries)) if summaries else ""


def report_id(meeting_id: str) -> str:
    """The same before and after the migration, so that the hook can name it meanwhile."""
    return f"r-{digest(meeting_id)[:8]}"


def is_blank(value: Any) -> bool:
    """A JSON column that says nothing, unlike one that cannot be read."""
    return str(value or "").strip() in ("", "null", "{}", "[]")


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def seconds(value: Any) -> float:
    """An epoch time in seconds or milliseconds, or an ISO 8601 one; 0 for anything else."""
    with suppress(TypeError, ValueError):
        number = float(value)
        number /= 1000 if number >= 1e11 else 1
        return number if math.isfinite(number) and 0 <= number < 1e11 else 0
    with suppress(TypeError, ValueError):
        moment = datetime.fromisoformat(value)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return 0
