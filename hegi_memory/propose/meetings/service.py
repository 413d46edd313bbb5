"""Hands each meeting that has ended to analysis."""

from collections.abc import Iterable
from dataclasses import asdict, replace

from sqlalchemy import Connection, update
from sqlalchemy.dialects.sqlite import insert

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
