"""What the worker would report now, found without writing anything."""

from sqlalchemy import Connection, select

from hegi_memory.model.messages import Message
from hegi_memory.model.proposals import Candidate, Report
from hegi_memory.propose.meetings import analyse, episodes
from hegi_memory.records import meetings
from hegi_memory.runtime import Runtime


def rehearse(rt: Runtime) -> list[tuple[Report, list[Candidate]]]:
    with rt.db.read() as conn:
        spoken = {
            m.id: meetings.messages_of(conn, m.id) for m in meetings.find(conn, ["analyzing"])
        }
        for episode in episodes.due(conn, rt.config, rt.clock()):
            if episode.meeting.state == "analyzing":
                spoken[episode.meeting.id] = _messages(conn, episode)
    return [analyse.rehearse(rt, meeting_id, said) for meeting_id, said in spoken.items()]


def _messages(conn: Connection, episode: episodes.Episode) -> list[Message]:
    added = conn.execute(select(*meetings.MESSAGE_COLUMNS).where(meetings.has_id(episode.added)))
    found = [*meetings.messages_of(conn, episode.meeting.id), *(Message(*row) for row in added)]
    return sorted(found, key=lambda message: (message.at, message.id))
