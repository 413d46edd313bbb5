"""Hands each meeting that has ended to analysis."""

from collections.abc import Iterable
from dataclasses import asdict, replace

from sqlalchemy import Connection, delete, select, update
from sqlalchemy.dialects.sqlite import insert

from hegi_memory.db import marks
from hegi_memory.db.tables.buffer import messages
from hegi_memory.db.tables.meetings import meetings as table
from hegi_memory.hookspecs import hookimpl
from hegi_memory.jobs import queue
from hegi_memory.jobs.service import Duty, Service
from hegi_memory.propose.meetings import analyse, episodes
from hegi_memory.records import meetings
from hegi_memory.runtime import Runtime
from hegi_memory.util.crashpoints import crashpoint


def end_meetings(rt: Runtime) -> bool:
    _drop_future_restore(rt)
    with rt.db.read() as conn:
        ended = [] if meetings.is_collecting(conn) else episodes.due(conn, rt.config, rt.clock())
    if ended:
        crashpoint("collect.meeting.before")
        with rt.db.write() as conn:
            for episode in ended:
                consume(rt, conn, episode)
            crashpoint("collect.meeting.after")
        crashpoint("collect.meeting.recorded")
    return bool(ended)


def _drop_future_restore(rt: Runtime) -> None:
    """A restore's mark from a clock that was ahead proves nothing. What it held back is due."""
    with rt.db.read() as conn:
        until = marks.get(conn, "reported_until", -1)
    if until > rt.clock() + rt.config.episode.timestamp_bucket_seconds:
        held = (table.c.state == "skipped", table.c.reason == episodes.BEFORE_RESTORE)
        ids = select(table.c.id).where(*held, table.c.consumed_at < until)
        with rt.db.write() as conn:
            freed = update(messages).where(messages.c.meeting_id.in_(ids))
            conn.execute(freed.values(meeting_id=None))
            conn.execute(delete(table).where(table.c.id.in_(ids)))
            marks.put(conn, "reported_until", -1)


def consume(rt: Runtime, conn: Connection, episode: episodes.Episode) -> None:
    """The meeting, its messages and its job change together."""
    now, meeting = rt.clock(), episode.meeting
    row = asdict(replace(meeting, consumed_at=now))
    conn.execute(insert(table).values(row).on_conflict_do_update(index_elements=["id"], set_=row))
    taken = meetings.has_id(episode.added)
    conn.execute(update(messages).where(taken).values(meeting_id=meeting.id))
    if meeting.state == "analyzing":
        job = {"meeting": meeting.id, "engine": rt.engine, "store": rt.forest.name}
        queue.enqueue(conn, "meeting", job, now=now, priority=queue.Priority.ANALYSIS)


@hookimpl
def hegi_proposers() -> Iterable[Service[Runtime]]:
    workflows = [analyse.WORKFLOW, analyse.FINISH_ACTION]
    return [Service(workflows=workflows, duties=[Duty("meetings", end_meetings)])]
