"""Reading meetings and their messages, and recording how an analysis ended."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Connection, func, select, update

from hegi_memory.db import marks
from hegi_memory.db.schema import meetings, messages
from hegi_memory.model.sources import Message
from hegi_memory.util.text import digest

State = Literal["skipped", "analyzing", "reported", "failed"]
_COLLECTING = "collecting"
MESSAGE_COLUMNS = [messages.c[name] for name in Message.__dataclass_fields__]


@dataclass(frozen=True, slots=True)
class Meeting:
    id: str
    chat_id: str
    thread_id: str
    state: State
    reason: str
    started_at: float
    ended_at: float
    messages: int
    revision: int
    closed: bool
    report_id: str | None
    consumed_at: float | None = None
    """When it last took messages. None once they are pruned."""


def new_id(seed: str) -> str:
    return f"mtg-{digest(seed)[:10]}"


def get(conn: Connection, meeting_id: str) -> Meeting | None:
    row = conn.execute(select(meetings).where(meetings.c.id == meeting_id)).first()
    return None if row is None else Meeting(**row._asdict())


def find(
    conn: Connection, states: Collection[State] | None = None, *, ended_since: float = 0
) -> list[Meeting]:
    """Oldest first."""
    query = select(meetings).where(meetings.c.ended_at >= ended_since)
    if states is not None:
        query = query.where(meetings.c.state.in_(states))
    found = [Meeting(**row._asdict()) for row in conn.execute(query)]
    return sorted(found, key=lambda meeting: (meeting.started_at, meeting.id))


def messages_of(conn: Connection, meeting_id: str) -> list[Message]:
    """In the order spoken. They do not change while the meeting is `analyzing` or `failed`."""
    query = select(*MESSAGE_COLUMNS).where(messages.c.meeting_id == meeting_id)
    return [Message(*row) for row in conn.execute(query.order_by(messages.c.at, messages.c.id))]


def has_id(ids: Collection[int]) -> ColumnElement[bool]:
    """A condition on messages. One JSON value, since SQLite limits the number of parameters."""
    listed = func.json_each(str(list(ids))).table_valued("value")
    return messages.c.id.in_(select(listed.c.value))


def is_collecting(conn: Connection) -> bool:
    """Whether the sources are half read, so that a silence in the buffer may be no real one."""
    return bool(marks.get(conn, _COLLECTING))


def set_collecting(conn: Connection, collecting: bool) -> None:
    if collecting != is_collecting(conn):
        marks.put(conn, _COLLECTING, collecting)


def mark_reported(conn: Connection, meeting_id: str, report_id: str) -> None:
    _finish(conn, meeting_id, state="reported", reason="", report_id=report_id)


def mark_failed(conn: Connection, meeting_id: str, reason: str) -> None:
    _finish(conn, meeting_id, state="failed", reason=reason)


def mark_given_up(conn: Connection, meeting_id: str) -> None:
    """Its messages may now be pruned, and later talk is another meeting."""
    _finish(conn, meeting_id, state="skipped", reason="its analysis was discarded", closed=True)


def _finish(conn: Connection, meeting_id: str, **values: object) -> None:
    """A failed one can finish too: its dead letter may be retried."""
    in_hand = (meetings.c.id == meeting_id, meetings.c.state.in_(("analyzing", "failed")))
    conn.execute(update(meetings).where(*in_hand).values(**values))
