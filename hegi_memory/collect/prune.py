"""Deletes consumed messages after `retention.messages_days`. Evidence keeps its own quotes."""

import math
from collections.abc import Sequence

from sqlalchemy import Connection, Row, delete, select, update

from hegi_memory.db import marks
from hegi_memory.db.schema import meetings, messages
from hegi_memory.runtime import Runtime
from hegi_memory.util.crashpoints import crashpoint

_FLOOR = "pruned_until"
_MESSAGES_AT_ONCE = 20_000


def floor(conn: Connection) -> float:
    """No older message is taken: it could no longer be told from a copy of a pruned one."""
    return float(marks.get(conn, _FLOOR, 0))


def pruned_spans(conn: Connection, since: float) -> Sequence[Row[float, float]]:
    """When the meetings that have lost their messages began and ended."""
    gone = (meetings.c.consumed_at.is_(None), meetings.c.ended_at >= since)
    return conn.execute(select(meetings.c.started_at, meetings.c.ended_at).where(*gone)).all()


def prune(rt: Runtime) -> bool:
    """A failed meeting keeps its messages, since its dead letter may be retried."""
    cutoff = rt.clock() - rt.config.retention.messages_days * 86400
    old = (
        select(meetings.c.id, meetings.c.ended_at, meetings.c.messages)
        .where(meetings.c.consumed_at < cutoff, meetings.c.ended_at < cutoff)
        .where(meetings.c.state.in_(("reported", "skipped")))
        .order_by(meetings.c.consumed_at)
        .limit(1000)
    )
    with rt.db.read() as conn:
        due = conn.execute(old).all()
    if not due:
        return False
    # A copy in another source may be stamped a little later than the message that is held.
    slack, count = rt.config.episode.timestamp_bucket_seconds, 0
    crashpoint("collect.prune.before")
    with rt.db.write() as conn:
        until = floor(conn)
        for meeting in due:
            conn.execute(delete(messages).where(messages.c.meeting_id == meeting.id))
            this = meetings.c.id == meeting.id
            conn.execute(update(meetings).where(this).values(consumed_at=None, closed=True))
            until = max(until, math.nextafter(meeting.ended_at + slack, math.inf))
            count += meeting.messages
            if count >= _MESSAGES_AT_ONCE:
                break
        marks.put(conn, _FLOOR, until)
    crashpoint("collect.prune.recorded")
    return True
