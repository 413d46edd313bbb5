"""Reads whole sessions of a Hermes database, tool calls included."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from hegi_memory.hermes.conversations import YEAR_9999, Session, StateDb
from hegi_memory.hermes.speech import agent_speech, first_message, person_speech, text_of
from hegi_memory.model import audience
from hegi_memory.model.audience import TERMINAL, Place
from hegi_memory.model.lessons import Call, Event, Span, Utterance

_TERMINALS = ("cli", "tui", "desktop", "acp", "local")
_UNATTENDED = ("cron", "subagent", "curator", "tool", "kanban")
# Other tools bring in the web, files and recalled memory, which teach nothing here.
_TOOLS = ("terminal", "patch", "write_file", "skill_view", "todo")
_OUTPUT_CHARS = 8000
_CRON = re.compile(r"cron_(.+)_\d{8}_\d{6}")
_LOADED_SKILL = re.compile(
    r'\[(?:IMPORTANT|SYSTEM): The user has invoked the "([^"\n]{1,64})" skill'
)


def spans(db: StateDb, after: int, last: int, since: float, until: float) -> list[Span]:
    """Each session's rows with `after` < id <= `last` and `since` <= time < `until`."""
    # Through the index by session, SQLite would visit every row, however few are new.
    query = (
        "SELECT CAST(session_id AS TEXT), min(id), max(id), min(timestamp), max(timestamp), "
        "count(*) FROM messages NOT INDEXED WHERE id > ? AND id <= ? "
        "AND timestamp >= ? AND timestamp < ? AND session_id IS NOT NULL GROUP BY session_id"
    )
    rows = db.conn.execute(query, (after, last, since, min(until, YEAR_9999)))
    return list(map(Span._make, rows))


def whole(session: str) -> Span:
    return Span(session, 0, 2**63 - 1, 0, YEAR_9999, 0)


def newest(db: StateDb, up_to: int = 2**63 - 1) -> tuple[int, Any]:
    """The id and time of the last row."""
    query = "SELECT id, timestamp FROM messages WHERE id <= ? ORDER BY id DESC LIMIT 1"
    row, at = db.conn.execute(query, (up_to,)).fetchone() or (0, 0)
    return row, at


def sessions_of(db: StateDb, ids: Collection[str]) -> dict[str, Session]:
    return db.sessions("id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))


def cron_job(session: Session) -> str:
    if session.source != "cron":
        return ""
    return found[1] if (found := _CRON.fullmatch(session.id)) else session.id


def audience_of(db: StateDb, session: Session) -> str:
    """Who could read the session. A subagent works for the chat that started it."""
    seen = {session.id}
    while session.source == "subagent" and session.parent not in seen:
        seen.add(session.parent)
        session = sessions_of(db, [session.parent]).get(session.parent, session)
    return _place(session)


def chats(db: StateDb, profile: str = "") -> set[str]:
    """Every place but the terminal where this profile has talked. The database's own is ""."""
    alike = ", ".join(db.column("sessions", n) for n in ("chat_id", "user_id", "session_key"))
    one_of_each = f"id IN (SELECT max(id) FROM sessions GROUP BY source, {alike})"
    found = db.sessions(one_of_each).values()
    return {_place(session) for session in found if session.profile == profile} - {TERMINAL}


def operators(places: Iterable[str], approvers: Collection[str]) -> set[str]:
    """The approvers. With none named, each person who alone has a private chat on a platform."""
    people = list(filter(None, map(audience.person_of, places)))
    counts = Counter(Place.stored(person).platform for person in people)
    return set(approvers or (one for one in people if counts[Place.stored(one).platform] == 1))


def _place(session: Session) -> str:
    if session.source in _TERMINALS or session.source in _UNATTENDED:
        return TERMINAL
    return session.place.audience


def _is_operator(session: Session, speaker_id: str, known: Collection[str]) -> bool:
    """In a group it takes an id: anyone can choose another's name."""
    if (place := _place(session)) == TERMINAL:
        return session.source in _TERMINALS
    return (audience.person_of(place) or (session.is_group and speaker_id)) in known


def events(
    db: StateDb, session: Session, span: Span, known: Collection[str], answers: bool = True
) -> list[Event]:
    """What happened, in order, without what `/undo` took back or Hermes wrote around it.

    `known` are the `operators`. Without `answers`, the agent's plain answers, which are most of
    the text, are not even read.
    """
    found: list[Event] = []
    asked: dict[str, tuple[str, Any]] = {}
    sent: dict[tuple[float, str, str], Utterance] = {}
    answered, is_operator = False, dict[str, bool]()
    for row, role, content, at, calls, call_id, overheard in _rows(db, span, answers):
        if role == "assistant":
            if calls:
                asked.update(_calls(calls))
            if content and (text := agent_speech(content)):
                found.append(Utterance(row, at, "agent", text, ""))
                answered = True
        elif role == "tool":
            if call_id in asked:
                key = f"{session.parent or session.id}:{call_id}"
                found.append(Call(row, at, key, *asked.pop(call_id), *_result(text_of(content))))
        elif speech := person_speech(content, session):
            text, name, user, _ = speech
            text = first_message(text) if session.shared else text
            if user not in is_operator:
                is_operator[user] = _is_operator(session, user, known)
            # What the agent only overheard is meant for it if it answers the agent.
            by: Any = "operator" if is_operator[user] and (answered or not overheard) else "other"
            # An edit is a later row with the first wording's time.
            if not overheard and (earlier := sent.get((at, user, name))):
                found.remove(earlier)
            sent[at, user, name] = said = Utterance(row, at, by, text, name or "operator")
            found.append(said)
            answered = False
        elif skill := _LOADED_SKILL.match(text_of(content)):
            found.append(Call(row, at, "", "skill_view", {"name": skill[1]}, 0, ""))
    return found


def lead_up(db: StateDb, span: Span, rows: int) -> Span:
    """The span with up to this many earlier rows of its session."""
    query = (
        "SELECT min(id), min(timestamp) FROM (SELECT id, timestamp FROM messages "
        "WHERE session_id = ? AND timestamp BETWEEN 0 AND ? AND id < ? "
        "ORDER BY timestamp DESC LIMIT ?)"
    )
    first, at = db.conn.execute(query, (span.session, span.earliest, span.first, rows)).fetchone()
    return span if first is None else span._replace(first=first, earliest=at)


def _rows(db: StateDb, span: Span, answers: bool) -> list[Any]:
    optional = [db.column("messages", n) for n in ("tool_calls", "tool_call_id", "observed")]
    spoke = "1" if answers else f"{optional[0]} IS NOT NULL"
    query = (
        f"SELECT id, role, {db.content}, timestamp, {', '.join(optional)} FROM messages "
        "WHERE session_id = ? AND id BETWEEN ? AND ? AND timestamp BETWEEN ? AND ? "
        f"AND (role IN ('user', 'tool') OR (role = 'assistant' AND {spoke})) "
        f"AND {db.not_undone} ORDER BY id"
    )
    return db.rows(query, span[:5])


def _calls(text: object) -> dict[str, tuple[str, Any]]:
    calls = {}
    with suppress(ValueError, TypeError, LookupError, RecursionError):
        for call in json.loads(text_of(text)):
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            if name in _TOOLS:
                given = json.loads(arguments) if isinstance(arguments, str) else arguments
                calls[str(call["id"])] = (name, dict(given))
    return calls


def _result(content: str) -> tuple[int, str]:
    """The exit code and the output. Hints, recalled fixes among them, follow the JSON."""
    try:
        result = dict(json.JSONDecoder(strict=False).raw_decode(content.lstrip())[0])
    except (ValueError, TypeError, RecursionError):
        return -1, ""
    code, error = result.get("exit_code"), result.get("error")
    if not isinstance(code, int):
        code = -1 if "exit_code" in result else int(bool(error) or result.get("success") is False)
    output = "\n".join(str(part) for part in (result.get("output"), error) if part)
    return code, output[-_OUTPUT_CHARS:]
