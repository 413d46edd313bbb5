"""Decides where meetings begin and end. Each that has ended gets its job."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from sqlalchemy import Connection, delete, select, update
from sqlalchemy.dialects.sqlite import insert

from hegi_memory.config import Config
from hegi_memory.config.schema import Episode as Settings
from hegi_memory.db import marks
from hegi_memory.db.schema import meetings as table
from hegi_memory.db.schema import messages
from hegi_memory.jobs import queue
from hegi_memory.model import orders
from hegi_memory.model.sources import is_export
from hegi_memory.records import meetings
from hegi_memory.records.meetings import Meeting
from hegi_memory.runtime import Runtime
from hegi_memory.util.crashpoints import crashpoint

BEFORE_RESTORE = "it ended before a restore"
SHORT = 4
"""Fewer messages are most often a question and its answer."""
_MESSAGES_AT_ONCE = 20_000
# Talk stamped this far ahead was written by a wrong clock, and will not go quiet by waiting.
_FUTURE_SECONDS = 86400


class Line(NamedTuple):
    """What of a message decides which meeting it is in."""

    id: int
    at: float
    role: str
    speaker: str


_Piece = tuple[Meeting | None, list[Line], bool]
"""Of one topic's talk: the meeting that it revises, its lines, and whether it was cut short."""


@dataclass(frozen=True)
class Episode:
    """Talk that has ended."""

    meeting: Meeting
    """The new or revised meeting, `analyzing` or `skipped`."""
    added: Sequence[int]
    """The ids of the messages that it takes."""
    needs_content: bool = False
    """It is reported only if it turns out to hold a decision or a task."""


def due(rt: Runtime, conn: Connection, now: float) -> list[Episode]:
    """The oldest episodes that have ended. Once they are consumed there may be more."""
    config = rt.config
    limit = max(_MESSAGES_AT_ONCE, 2 * config.episode.maximum_messages)
    columns = [messages.c[name] for name in ("chat_id", "thread_id", *Line._fields)]
    query = select(*columns).where(messages.c.meeting_id.is_(None))
    rows = conn.execute(query.order_by(messages.c.at, messages.c.id).limit(limit)).all()
    if not rows:
        return []
    if len(rows) == limit:
        now = min(now, rows[-1].at)
    moved = {chat: group.id for chat, group in rt.conversations.by_chat.items()}
    topics: dict[tuple[str, str], list[Line]] = defaultdict(list)
    for chat_id, thread_id, *line in rows:
        topics[moved.get(chat_id, chat_id), thread_id].append(Line(*line))
    earlier: dict[tuple[str, str], list[Meeting]] = defaultdict(list)
    since = rows[0].at - config.episode.max_gap_minutes * 60
    for meeting in meetings.find(conn, ended_since=since):
        is_typed = not meeting.id.startswith(meetings.RECORDED)
        if is_typed and meeting.state != "failed" and meeting.consumed_at is not None:
            earlier[moved.get(meeting.chat_id, meeting.chat_id), meeting.thread_id].append(meeting)
    found = [
        _episode(conn, config, topic, piece)
        for topic, loose in topics.items()
        for piece in _ended(loose, earlier[topic], config.episode, now)
    ]
    return sorted(found, key=lambda episode: episode.meeting.started_at)


def _ended(
    loose: list[Line], earlier: list[Meeting], settings: Settings, now: float
) -> Iterator[_Piece]:
    gap, quiet = settings.max_gap_minutes * 60, settings.quiet_minutes * 60
    # A source that was locked or slow gives its part of a meeting late.
    late: dict[Meeting, list[Line]] = defaultdict(list)
    runs: list[list[Line]] = []
    starts = [meeting.started_at for meeting in earlier]
    for line in loose:
        before = earlier[: bisect_right(starts, line.at)][-1:]
        if before and line.at <= before[0].ended_at:
            late[before[0]].append(line)
        elif runs and line.at - runs[-1][-1].at <= gap and not _any_in(starts, runs[-1][-1], line):
            runs[-1].append(line)
        else:
            runs.append([line])
    taken: set[Meeting] = set()
    for run in runs:
        meeting = _resumed(run, earlier, settings)
        meeting = None if meeting in taken else meeting
        *cut, rest = _pieces(run, settings)
        yield from ((None, piece, True) for piece in cut)
        silence = now - rest[-1].at
        is_over = silence >= quiet or silence < -_FUTURE_SECONDS
        if meeting:
            taken.add(meeting)
            rest = sorted([*late.pop(meeting, []), *rest], key=lambda line: line.at)
        if is_over and not (meeting and meeting.state == "analyzing"):
            yield meeting, rest, False
    for meeting, lines in late.items():
        if meeting.state != "analyzing":
            yield meeting, lines, meeting.closed


def _any_in(starts: list[float], first: Line, last: Line) -> bool:
    return bisect_right(starts, first.at) != bisect_right(starts, last.at)


def _resumed(run: list[Line], earlier: list[Meeting], settings: Settings) -> Meeting | None:
    """The meeting that this talk goes on from, or leads up to, if both fit into one."""
    gap, start, end = settings.max_gap_minutes * 60, run[0].at, run[-1].at
    for meeting in earlier:
        span = max(end, meeting.ended_at) - min(start, meeting.started_at)
        if (
            not meeting.closed
            and start - gap <= meeting.ended_at
            and meeting.started_at <= end + gap
            and span <= settings.longest_minutes * 60
            and meeting.messages + len(run) <= settings.maximum_messages
        ):
            return meeting
    return None


def _pieces(run: list[Line], settings: Settings) -> list[list[Line]]:
    """Cut talk that is too long at the longest pause in the second half of what would fit."""
    times, start = [line.at for line in run], 0
    pieces: list[list[Line]] = []
    while True:
        in_time = bisect_right(times, times[start] + settings.longest_minutes * 60)
        end = min(in_time, start + settings.maximum_messages)
        if end == len(run):
            return [*pieces, run[start:]]
        places = range(end, (start + end) // 2, -1)
        end = max(places, key=lambda place: times[place] - times[place - 1])
        pieces.append(run[start:end])
        start = end


def _episode(conn: Connection, config: Config, topic: tuple[str, str], piece: _Piece) -> Episode:
    meeting, lines, is_closed = piece
    agents = {line.speaker for line in lines if line.role == "agent"}
    if meeting is None:
        # Spelt out, so that the same talk keeps its id whatever becomes of `Line`.
        seed = "({!r}, Line(id={!r}, at={!r}, role={!r}, speaker={!r}))"
        name = meetings.new_id(seed.format(topic, *lines[0]))
        meeting = Meeting(name, *topic, "skipped", "", lines[0].at, lines[-1].at, 0, 0, False, None)
    else:
        spoke = select(messages.c.speaker).filter_by(meeting_id=meeting.id, role="agent")
        agents.update(conn.scalars(spoke.distinct()))
    count = meeting.messages + len(lines)
    reason = "" if meeting.revision else _why_not(conn, config, topic[0], count, agents)
    is_short = count < SHORT and not (meeting.revision or config.episode.minimum_messages)
    state: meetings.State = "skipped" if reason else "analyzing"
    if _was_reported(
        conn, min(meeting.started_at, lines[0].at), max(meeting.ended_at, lines[-1].at)
    ):
        state, reason = meeting.state, "" if meeting.revision else BEFORE_RESTORE
    meeting = replace(
        meeting,
        state=state,
        reason=reason,
        started_at=min(meeting.started_at, lines[0].at),
        ended_at=max(meeting.ended_at, lines[-1].at),
        messages=count,
        revision=meeting.revision + (state == "analyzing"),
        closed=is_closed,
    )
    return Episode(meeting, [line.id for line in lines], is_short)


def _was_reported(conn: Connection, start: float, end: float) -> bool:
    """By a state that a restore has replaced. The archive has times to the second."""
    spans = marks.get(conn, "reported_spans", ())
    is_archived = any(first <= start and end < last + 1 for first, last in spans)
    return is_archived or end <= marks.get(conn, "reported_until", -1)


def _why_not(conn: Connection, config: Config, chat: str, count: int, agents: set[str]) -> str:
    """Why an episode is no meeting; empty if it is one."""
    settings = config.episode
    if count < (settings.minimum_messages or 0):
        return f"{count} message(s), and `minimum_messages` asks for {settings.minimum_messages}"
    configured = (
        sum(not is_export(agent.db_path) for agent in config.agents) if config.agents else 1
    )
    if len(agents) < configured and chat in (group.id for group in config.groups):
        # Not every agent is in every further group.
        spoke_there = select(messages.c.speaker).filter_by(chat_id=chat, role="agent").distinct()
        configured = min(configured, len(conn.execute(spoke_there).all()) or 1)
    needed = min(settings.minimum_agents, configured)
    if len(agents) < needed:
        spoke = f"only {', '.join(sorted(agents))}" if agents else "no agent"
        return f"{spoke} spoke, and `minimum_agents` asks for {needed}"
    return ""


def end_meetings(rt: Runtime) -> bool:
    _drop_future_restore(rt)
    with rt.db.read() as conn:
        ended = [] if meetings.is_collecting(conn) else due(rt, conn, rt.clock())
    if ended:
        crashpoint("collect.meeting.before")
        with rt.db.write() as conn:
            for episode in ended:
                consume(rt, conn, episode)
            crashpoint("collect.meeting.after")
        crashpoint("collect.meeting.recorded")
    return bool(ended)


def end_now(rt: Runtime, conn: Connection, chat_id: str, thread_id: str) -> str:
    """Someone asked for minutes, so the talk there is a meeting, however short. Returns its id."""
    quiet, in_hand = rt.config.episode.quiet_minutes * 60, meetings.find(conn, ["analyzing"])
    ended = next((m.id for m in in_hand if (m.chat_id, m.thread_id) == (chat_id, thread_id)), "")
    for episode in due(rt, conn, rt.clock() + quiet + 60):
        meeting = episode.meeting
        if (meeting.chat_id, meeting.thread_id) == (chat_id, thread_id):
            if meeting.state == "skipped" and meeting.reason != BEFORE_RESTORE:
                meeting = replace(meeting, state="analyzing", reason="", revision=1)
            consume(rt, conn, Episode(meeting, episode.added))
            ended = meeting.id
    return ended


def _drop_future_restore(rt: Runtime) -> None:
    """A restore's mark from a clock that was ahead proves nothing. What it held back is due."""
    with rt.db.read() as conn:
        until = marks.get(conn, "reported_until", -1)
    if until > rt.clock() + rt.config.episode.timestamp_bucket_seconds:
        held = (table.c.state == "skipped", table.c.reason == BEFORE_RESTORE)
        ids = select(table.c.id).where(*held, table.c.consumed_at < until)
        with rt.db.write() as conn:
            freed = update(messages).where(messages.c.meeting_id.in_(ids))
            conn.execute(freed.values(meeting_id=None))
            conn.execute(delete(table).where(table.c.id.in_(ids)))
            marks.put(conn, "reported_until", -1)


def consume(rt: Runtime, conn: Connection, episode: Episode) -> None:
    """The meeting, its messages and its job change together."""
    now, meeting = rt.clock(), episode.meeting
    taken = meetings.has_id(episode.added)
    conn.execute(update(messages).where(taken).values(meeting_id=meeting.id))
    count = meeting.messages - meetings.drop_replaced(conn, meeting.id)
    row = asdict(replace(meeting, consumed_at=now, messages=count))
    conn.execute(insert(table).values(row).on_conflict_do_update(index_elements=["id"], set_=row))
    if meeting.state == "analyzing":
        order = orders.ReadMeeting(meeting.id, rt.engine, rt.forest.name, episode.needs_content)
        queue.enqueue(conn, order, now)
