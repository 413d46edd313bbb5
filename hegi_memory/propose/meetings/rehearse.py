"""What the worker would report now, found without writing anything."""

from sqlalchemy import Connection, select

from hegi_memory.model.messages import Message
from hegi_memory.model.proposals import Candidate, Report
from hegi_memory.propose.meetings import analyse, episodes
from hegi_memory.records import meetings
from hegi_memory.runtime import Runtime


def rehearse(rt: Runtime) -> list[tuple[Report, list[Candidate]]]:
    with rt.db.read() as conn:
        queued = [episodes.Episode(meeting, ()) for meeting in meetings.find(conn, ["analyzing"])]
        due = [
            (episode.meeting, _messages(conn, episode))
            for episode in (*queued, *episodes.due(conn, rt.config, rt.clock()))
            if episode.meeting.state == "analyzing"
        ]
    return [analyse.preview(rt, meeting.id, said) for meeting, said in due]


def _messages(conn: Connection, episode: episodes.Episode) -> list[Message]:
    added = conn.execute(select(*meetings.MESSAGE_COLUMNS).where(meetings.has_id(episode.added)))
    found = [*meetings.messages_of(conn, episode.meeting.id), *(Message(*row) for row in added)]
    return sorted(found, key=lambda message: (message.at, message.id))
