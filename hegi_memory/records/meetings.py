"""Reading meetings and their messages, and recording how an analysis ended."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Integer, cast, delete, func, select, update

from hegi_memory.db import marks
from hegi_memory.db.schema import deliveries, meetings, messages
from hegi_memory.errors import InputError
from hegi_memory.language import terms
from hegi_memory.model.conversations import Conversation, Conversations, Viewer
from hegi_memory.model.phrases import Language
from hegi_memory.model.proposals import Report
from hegi_memory.model.sources import Message
from hegi_memory.records import proposals
from hegi_memory.util.text import digest

State = Literal["skipped", "analyzing", "reported", "failed"]
_COLLECTING, _PAUSED = "collecting", "paused"
_GIST = ("agreements", "action_items", "unresolved_questions", "discussion_flow")
_GIST_LINES = 12
RECORDED = "mtg-t"
"""How the id of a transcript's meeting starts. Talk in the chat never joins one."""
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


def drop_replaced(conn: Connection, meeting_id: str) -> int:
    """An edit that came while the meeting was read has a row of its own, which names the first."""
    named = select(cast(messages.c.copies, Integer)).filter_by(meeting_id=meeting_id)
    replaced = (messages.c.meeting_id == meeting_id, messages.c.id.in_(named.correlate(None)))
    return conn.execute(delete(messages).where(*replaced)).rowcount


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


def language_of(conn: Connection, talk: Conversation) -> Language:
    """The one that is set for a chat, or else that of its last report."""
    last = select(deliveries.c.language).where(deliveries.c.chat_id.in_(talk.chats))
    last = last.filter_by(kind="part").order_by(deliveries.c.id.desc()).limit(1)
    return (
        "ko" if (conn.scalar(last) if talk.language == "auto" else talk.language) == "ko" else "en"
    )


def was_told(conn: Connection, meeting: Meeting) -> bool:
    parts = select(deliveries.c.id).filter_by(report_id=meeting.report_id, kind="part")
    return meeting.state == "reported" and bool(conn.scalar(parts))


def name_of(conn: Connection, chats: Collection[str], person: str) -> str:
    """What someone was last called in these chats, if they spoke there."""
    theirs = select(messages.c.speaker).where(messages.c.chat_id.in_(chats))
    last = theirs.filter_by(speaker_id=person).order_by(messages.c.at.desc()).limit(1)
    return (person and conn.scalar(last)) or ""


def minutes_for(conn: Connection, viewer: Viewer) -> Iterator[Report]:
    """The last revision of each meeting that `viewer` may see, the latest first."""
    for meeting in reversed(find(conn)):
        is_seen = viewer.may_see(viewer.conversations.place(meeting.chat_id).audience)
        report = is_seen and proposals.get_report(conn, meeting.report_id or "")
        if report and report.minutes:
            yield report


def search(
    conn: Connection, viewer: Viewer, query: str, since: str = "", until: str = ""
) -> list[dict[str, Any]]:
    """The gist of the few meetings between these days that fit best, and then are the latest."""
    if not all(re.fullmatch(r"(\d{4}-\d\d-\d\d)?", day) for day in (since, until)):
        raise InputError("`since` and `until` must be days, as YYYY-MM-DD")
    asked, found = terms.content(query), list[tuple[int, dict[str, Any]]]()
    for report in minutes_for(conn, viewer):
        if since <= report.date <= (until or "9"):
            gist = {
                name: [line.get("text") or line.get("title", "") for line in lines[:_GIST_LINES]]
                for name in _GIST
                if (lines := (report.minutes or {}).get(name))
            }
            said = " ".join([report.title, *(text for lines in gist.values() for text in lines)])
            held = {"meeting": report.subject, "date": report.date, "title": report.title}
            found.append((len(asked & terms.content(said)), {**held, **gist}))
    return [held for _, held in sorted(found, key=lambda pair: -pair[0])[:5]]


def off_the_record(conn: Connection, known: Conversations) -> Callable[[str, float], bool]:
    """Tells whether a chat, under any of its ids, was paused at a time."""
    paused = marks.get(conn, _PAUSED, {})
    spans = {chat: paused[name] for name in paused for chat in known.at(name).chats}
    return lambda chat, at: chat in spans and any(a <= at <= (b or at) for a, b in spans[chat])


def set_paused(conn: Connection, talk: Conversation, at: float, is_paused: bool) -> None:
    paused = marks.get(conn, _PAUSED, {})
    spans = [span for chat in talk.chats for span in paused.get(chat, ())]
    if is_paused:
        spans.append([at, None])
        taken = (messages.c.chat_id.in_(talk.chats), messages.c.meeting_id.is_(None))
        conn.execute(delete(messages).where(*taken, messages.c.at >= at))
    spans = [*dict.fromkeys((start, end or (None if is_paused else at)) for start, end in spans)]
    marks.put(conn, _PAUSED, paused | dict.fromkeys(talk.chats, spans))


def mark_reported(conn: Connection, meeting_id: str, report_id: str) -> None:
    _finish(conn, meeting_id, state="reported", reason="", report_id=report_id)


def mark_empty(conn: Connection, meeting_id: str) -> None:
    """It is read again if the talk goes on."""
    reason = "it is short, and holds no decision or task"
    _finish(conn, meeting_id, state="skipped", reason=reason, revision=0)


def mark_failed(conn: Connection, meeting_id: str, reason: str) -> None:
    _finish(conn, meeting_id, state="failed", reason=reason)


def mark_given_up(conn: Connection, meeting_id: str) -> None:
    """Its messages may now be pruned, and later talk is another meeting."""
    _finish(conn, meeting_id, state="skipped", reason="its analysis was discarded", closed=True)


def _finish(conn: Connection, meeting_id: str, **values: object) -> None:
    """A failed one can finish too: its dead letter may be retried."""
    in_hand = (meetings.c.id == meeting_id, meetings.c.state.in_(("analyzing", "failed")))
    conn.execute(update(meetings).where(*in_hand).values(**values))
