"""Spans of a Hermes database as episodes for the lessons pass: who said what to the agent."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import PureWindowsPath
from typing import Any

from hegi_memory.errors import InputError
from hegi_memory.hermes import history
from hegi_memory.hermes.bots import Bot
from hegi_memory.hermes.conversations import Session, StateDb
from hegi_memory.language import names
from hegi_memory.model import audience
from hegi_memory.model.audience import TELEGRAM
from hegi_memory.model.conversations import Conversations
from hegi_memory.model.lessons import Event, Sitting, Sittings, Source, Span, Utterance

# An error may have been met before the last sweep, and fixed after it.
_LEAD_UP_ROWS = 100
_CALLED = re.compile(r"@(?P<handle>\w+)|(?P<name>\w+?)(?: ?[씨님]|[아야])?[,:]")


def read(
    db: StateDb, source: Source, spans: Sequence[Span], chats: Conversations, answers: bool
) -> list[Sittings]:
    """Without `answers`, the agent's words are read only where they show who is meant."""
    ids = [span.session for span in spans]
    sessions, folders = history.sessions_of(db, ids), _folders(db, ids)
    operators = cache(
        lambda profile: set(chats.approvers) or history.operators(history.chats(db, profile), ())
    )
    parts: dict[tuple[str, str], list[Sitting]] = {}
    for span in spans:
        session = sessions.get(span.session)
        if session is None or (home := source.home_of(session.profile)) is None:
            continue
        seen_by, known = history.audience_of(db, session), operators(session.profile)
        # Not even the tool rows of somebody else's private chat are the approver's to read.
        if audience.person_of(seen_by) in ("", *known):
            # In a group it takes an approver, since nobody else is known to be the operator.
            known = known if audience.person_of(seen_by) else set(chats.of(seen_by).approvers)
            # No row of a shared thread has an id, but where one person may write, it is theirs.
            if session.shared and session.source != TELEGRAM and session.user_id in known:
                known = known | {""} if session.user_id in _sole_users(db, session) else known
            wider = history.lead_up(db, span, _LEAD_UP_ROWS)
            events = history.events(db, session, wider, known, answers or session.shared)
            told = _told(events, span, session.is_group)
            folder, job = folders.get(session.id, ""), history.cron_job(session)
            part = Sitting(events, told, (span.first, span.earliest), folder, job)
            parts.setdefault((home, seen_by), []).append(part)
    return [
        Sittings(source.name, home, seen_by, chats.of(seen_by).local_time, own)
        for (home, seen_by), own in parts.items()
    ]


def _sole_users(db: StateDb, session: Session) -> list[str]:
    with suppress(InputError):
        return [] if session.profile else Bot.of(db.path.parent).sole_users
    return []


def without(episode: Sittings, is_paused: Callable[[str, float], bool]) -> Sittings:
    """Leaves out what happened while its chat was off the record."""
    chat = episode.audience.partition(":")[2]

    def kept(events: Sequence[Any]) -> list[Any]:
        return [event for event in events if not is_paused(chat, event.at)]

    parts = [replace(p, events=kept(p.events), told=kept(p.told)) for p in episode.parts]
    return replace(episode, parts=parts)


def _folders(db: StateDb, ids: Sequence[str]) -> dict[str, str]:
    """Only a repository: a gateway's working folder says nothing of what a chat is about."""
    root = db.column("sessions", "git_repo_root")
    query = f"SELECT id, {root} FROM sessions WHERE id IN (SELECT value FROM json_each(?))"
    rows = db.conn.execute(query, (json.dumps(ids),))
    return {str(session): PureWindowsPath(str(path)).name for session, path in rows if path}


def _told(events: Sequence[Event], span: Span, is_group: bool) -> list[Utterance]:
    said = [event for event in events if isinstance(event, Utterance) and event.by != "agent"]
    new = [e for e in said if e.by == "operator" and e.row >= span.first and e.at >= span.earliest]
    if not is_group:
        return new
    members = {one.speaker for one in said}
    return [one for one in new if not _is_for_a_member(one.text, members - {one.speaker})]


def _is_for_a_member(text: str, members: Iterable[str]) -> bool:
    """ "Minjun, always wear gloves" corrects Minjun, not the agent."""
    called = _CALLED.match(text)
    if called is None:
        return False
    if handle := called["handle"]:
        return not handle.lower().endswith("bot")
    return any(names.is_same(called["name"], member) for member in members)
