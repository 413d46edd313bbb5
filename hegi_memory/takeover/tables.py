"""Reads HEGI's eight tables, which differ from version to version. Nothing here writes."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from functools import partial
from typing import Any, get_args

from sqlalchemy import Connection, RowMapping

from hegi_memory.config import Config
from hegi_memory.db import migrate
from hegi_memory.db.database import driver_of
from hegi_memory.db.schema import metadata
from hegi_memory.model.minutes import (
    ActionItem,
    ActionStatus,
    MeetingType,
    MemoryEvaluation,
    Minutes,
    Point,
    Recommendation,
)
from hegi_memory.records.filing import safe
from hegi_memory.util.codec import mapping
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
        others = names - {*_NEEDED, *metadata.tables, "alembic_version"}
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


_POINTS = [field.name for field in fields(Minutes) if field.type == tuple[Point, ...]]
_FINISHED = ("reported", "archived")
_UNFINISHED = ("collecting", "quiet", "analyzing", "failed")
_SPEAKER = ("agent", "speaker", "name")
_STATUSES: dict[str, ActionStatus] = {
    **dict.fromkeys(("done", "completed", "closed", "resolved"), "done"),
    **dict.fromkeys(("cancelled", "canceled", "dropped"), "cancelled"),
}


@dataclass(frozen=True)
class Episode:
    id: str
    status: str
    at: float
    """When HEGI last worked on it."""
    span: tuple[float, float] | None
    """Its first and last message, where that is on record."""
    messages: list[Row]
    minutes: Row
    parts: list[Row]
    """Its delivery checkpoints."""

    @property
    def sent(self) -> list[Row]:
        return [part for part in self.parts if was_sent(part)]

    @property
    def is_finished(self) -> bool:
        """Minutes with an unknown status may have been reported, so they are not sent again."""
        return self.status in _FINISHED or (bool(self.minutes) and self.status not in _UNFINISHED)

    @property
    def was_analysed(self) -> bool:
        """If not, its messages are simply collected again."""
        return bool(self.is_finished or self.minutes or self.sent)


def was_sent(part: Row) -> bool:
    """Under an unknown status, the id that Telegram gave is the proof."""
    status = part["status"]
    return bool(status == "sent" or (status != "failed" and part.get("platform_message_id")))


def episodes(old: OldTables) -> list[Episode]:
    parts = old.by_meeting("report_delivery", "part_index")
    found = []
    for name, rows in old.by_meeting("processed_episodes", "updated_at").items():
        row = rows[-1]
        about = mapping(row.get("episode_json"))
        messages = [message for message in map(mapping, listed(about.get("messages"))) if message]
        given = [about.get("started_at"), about.get("ended_at")]
        times = [at for at in map(seconds, [m.get("timestamp") for m in messages] or given) if at]
        at = seconds(row.get("updated_at")) or seconds(row.get("created_at"))
        span = (min(times), max(times)) if times else None
        minutes = mapping(row.get("minutes_json"))
        if not minutes and not is_blank(row.get("minutes_json")):
            old.notes.append(f"the minutes of {name} were not recognised")
        episode = Episode(name, row["status"], at, span, messages, minutes, parts.pop(name, []))
        if episode.status not in (*_FINISHED, *_UNFINISHED):
            taken = "reported" if episode.is_finished else "unfinished"
            old.notes.append(f"{name} has the unknown status `{episode.status}`; taken as {taken}")
        if not (episode.was_analysed or span):
            old.notes.append(
                f"{name} was never reported, and its messages were not recognised: those that HEGI"
                " marked as consumed are passed over. `hegi try` can make minutes of them"
            )
        found.append(episode)
    old.notes += [f"{name} has a report but no meeting; replies to it do nothing" for name in parts]
    return found


def minutes_of(episode: Episode, config: Config) -> Minutes:
    """HEGI's citations are dropped: they number another buffer."""
    given, evaluation = episode.minutes, mapping(episode.minutes.get("memory_evaluation"))
    start, end = (config.local_time(at) for at in episode.span or (episode.at, episode.at))
    points: dict[str, Any] = {
        name: tuple(point for point in map(_point, listed(given.get(name))) if point.text)
        for name in _POINTS
    }
    items = [mapping(item) or {"title": item} for item in listed(given.get("action_items"))]
    return Minutes(
        meeting_id=episode.id,
        title=words(given.get("title")) or episode.id,
        meeting_type=_one_of(MeetingType, given.get("meeting_type"), "other"),
        started_at=start.isoformat(timespec="seconds"),
        ended_at=end.isoformat(timespec="seconds"),
        message_count=len(episode.messages),
        background=words(given.get("background")),
        action_items=tuple(action_item(item, episode.id) for item in items),
        memory_evaluation=MemoryEvaluation(
            _one_of(Recommendation, evaluation.get("recommendation"), "needs_professor_review"),
            words(evaluation.get("candidate_memory_title")),
            words(evaluation.get("candidate_memory_summary")),
        ),
        warnings=tuple(map(words, listed(given.get("warnings")))),
        engine="HEGI",
        **points,
    )


def action_item(item: Row, meeting_id: str) -> ActionItem:
    deadline = words(item.get("deadline"))
    day = re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", deadline)
    description = words([item.get("description"), None if day else deadline])
    return ActionItem(
        action_id=words(item.get("action_id")),
        title=words(item.get("title")) or description,
        description=description,
        owner=words(item.get("owner")),
        priority=words(item.get("priority")) or "normal",
        status=_STATUSES.get(words(item.get("status")).lower(), "open"),
        deadline=day[0] if day else None,
        meeting_id=meeting_id,
    )


def words(value: Any) -> str:
    """The text in a value of any shape, without its secrets."""
    if isinstance(value, dict):
        value = [item for key, item in value.items() if not key.endswith("_ids")]
    if isinstance(value, list):
        return "; ".join(filter(None, map(words, value)))
    return "" if value is None else safe(str(value))


def _point(value: Any) -> Point:
    if not isinstance(value, dict):
        return Point(words(value))
    rest = {key: item for key, item in value.items() if key not in _SPEAKER}
    return Point(words(rest), speaker=words([value.get(key) for key in _SPEAKER]))


def _one_of(choices: Any, value: Any, otherwise: str) -> Any:
    return value if value in get_args(choices) else otherwise
