"""Reads sessions, and finds the lessons in them."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise

from sqlalchemy import Connection

from hegi_memory.db import marks
from hegi_memory.extract import corrections, lessons, procedures, repairs, topics
from hegi_memory.hermes import history, profiles
from hegi_memory.hermes.conversations import Session, StateDb, open_state
from hegi_memory.hermes.history import Span
from hegi_memory.language import names
from hegi_memory.model import audience
from hegi_memory.model.lessons import Call, Event, Lesson, Utterance
from hegi_memory.model.ports import Model, Step, unrecorded
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec
from hegi_memory.util.text import digest

# A busy group's session may never go quiet.
_LONGEST_WAIT = 86400


@dataclass(frozen=True)
class Cursor:
    """Every row up to `row` and from the time `since` has been taken, except those `waiting`."""

    since: float
    row: int = 0
    stamp: str = "0"
    """That row's time, by which another database in the same place is noticed."""
    waiting: tuple[Span, ...] = ()


def load(conn: Connection, address: str) -> Cursor | None:
    saved = marks.get(conn, _name(address))
    return None if saved is None else codec.load(Cursor, saved)


def save(conn: Connection, address: str, cursor: Cursor) -> None:
    marks.put(conn, _name(address), codec.dump(cursor))


def advance(
    db: StateDb, cursor: Cursor | None, since: float, quiet_by: float = math.inf
) -> tuple[list[Span], Cursor]:
    """The unread rows from `since` on, of sessions silent since `quiet_by`, and the next cursor."""
    last, at = history.newest(db)
    if cursor is None or _is_of_another(db, cursor, last):
        cursor = Cursor(since)
    unread = [*cursor.waiting, *history.spans(db, cursor.row, last, cursor.since, math.inf)]
    if since < cursor.since:
        unread += history.spans(db, 0, cursor.row, since, cursor.since)
        unread += history.spans(db, cursor.row, last, since, cursor.since)
    # What a short look passes over must be left for a longer one.
    passes_over = any(span.earliest < since for span in unread)
    ripe, waiting = list[Span](), list[Span]()
    for span in _by_session(span for span in unread if span.latest >= since):
        # Rows stamped by a clock that was ahead will not go quiet by waiting.
        is_recent = quiet_by < span.latest < quiet_by + _LONGEST_WAIT
        is_ripe = not is_recent or span.earliest <= quiet_by - _LONGEST_WAIT
        (ripe if is_ripe else waiting).append(span._replace(earliest=max(span.earliest, since)))
    covered = since if passes_over else min(since, cursor.since)
    return ripe, Cursor(covered, last, str(at), tuple(waiting))


def _is_of_another(db: StateDb, cursor: Cursor, last: int) -> bool:
    row, at = history.newest(db, cursor.row)
    return last < cursor.row or (row == cursor.row and str(at) != cursor.stamp)


def _by_session(spans: Iterable[Span]) -> list[Span]:
    joined: dict[str, Span] = {}
    for span in spans:
        joined[span.session] = span.joined(joined[span.session]) if span.session in joined else span
    return sorted(joined.values(), key=lambda span: span.first)


def _name(address: str) -> str:
    return f"lessons.cursor:{address}"


_BATCH_ROWS = 5000
# An error may have been met before the last sweep, and fixed after it.
_LEAD_UP_ROWS = 100
_CALLED = re.compile(r"@(?P<handle>\w+)|(?P<name>\w+?)(?: ?[씨님]|[아야])?[,:]")


@dataclass(frozen=True)
class Source:
    """A Hermes database, and whose lessons it holds."""

    name: str
    path: str
    """Its address, as are the `homes`."""
    homes: Mapping[str, str]
    """By the profile that a session names. The database's own sessions name none."""
    is_foreign: bool = False
    """Its lessons all go to one home, whichever profile had the session."""

    def home_of(self, session: Session) -> str | None:
        return self.homes.get("" if self.is_foreign else session.profile)


def sources(rt: Runtime) -> list[Source]:
    """This home's own database is among them, since its gateway may serve other profiles."""
    chosen = profiles.selected(rt.home.root, rt.config.profiles)
    homes = {profile.name: rt.address(profile.home) for profile in chosen}
    return [
        Source(owner.name, rt.address(path), homes | (own if owner in chosen else {}))
        for owner in dict.fromkeys((*chosen, profiles.at(rt.home.root)))
        if (path := owner.home / "state.db").exists()
        for own in [{"": rt.address(owner.home)}]
    ]


def batches(spans: Iterable[Span]) -> Iterator[list[Span]]:
    """Whole sessions, few enough that an approval does not wait long behind them."""
    batch, rows = list[Span](), 0
    for span in spans:
        batch.append(span)
        if (rows := rows + span.rows) >= _BATCH_ROWS:
            yield batch
            batch, rows = [], 0
    if batch:
        yield batch


@dataclass(frozen=True)
class _Part:
    """The unread part of one session, after the events that led up to it."""

    session: Session
    span: Span
    home: str
    audience: str
    events: Sequence[Event]

    def is_new(self, row: int, at: float) -> bool:
        return row >= self.span.first and at >= self.span.earliest

    def own_words(self) -> list[Utterance]:
        said = (e for e in self.events if isinstance(e, Utterance) and e.by == "operator")
        new = [one for one in said if self.is_new(one.row, one.at)]
        if not (new and self.session.is_group):
            return new
        members = {e.speaker for e in self.events if isinstance(e, Utterance) and e.by != "agent"}
        return [one for one in new if not _is_for_a_member(one.text, members - {one.speaker})]

    def exchanges(self) -> list[lessons.Exchange]:
        said = [event for event in self.events if isinstance(event, Utterance)]
        before = {this.row: last.text for last, this in pairwise(said) if last.by == "agent"}
        return [lessons.Exchange(one, before.get(one.row, "")) for one in self.own_words()]

    def skill_before(self, row: int) -> str:
        """The skill that the agent loaded for the request before this row, if it loaded one."""
        requests = 0
        for event in reversed([event for event in self.events if event.row < row]):
            if isinstance(event, Call) and event.tool == "skill_view":
                return str(event.arguments.get("name") or "")
            requests += isinstance(event, Utterance) and event.by != "agent"
            if requests > 1:
                break
        return ""


def _is_for_a_member(text: str, members: Iterable[str]) -> bool:
    """ "Minjun, always wear gloves" corrects Minjun, not the agent."""
    called = _CALLED.match(text)
    if called is None:
        return False
    if handle := called["handle"]:
        return not handle.lower().endswith("bot")
    return any(names.is_same(called["name"], member) for member in members)


def read(
    rt: Runtime, source: Source, spans: Sequence[Span], engine: str, step: Step = unrecorded
) -> list[Lesson]:
    """Only the operator's words go to a model. Tool rows are always read by rules."""
    model = rt.model(engine)
    with open_state(rt.path(source.path), traceless=source.is_foreign, dry=rt.db.readonly) as db:
        parts = list(_parts(db, source, spans, rt.conversations.approvers, for_model=bool(model)))
    asked = _by_model(rt, model, source, parts, step) if model else None
    found = []
    for part in parts:
        told = list(_told(rt, source, part, asked))
        found += [_placed(lesson, part) for lesson in (*told, *_shown(rt, source, part, told))]
    return found


def _parts(
    db: StateDb, source: Source, spans: Sequence[Span], approvers: Sequence[str], for_model: bool
) -> Iterator[_Part]:
    sessions = history.sessions_of(db, [span.session for span in spans])
    operators = cache(
        lambda profile: set(approvers) or history.operators(history.chats(db, profile), ())
    )
    for span in spans:
        session = sessions.get(span.session)
        if session is None or (home := source.home_of(session)) is None:
            continue
        seen_by, known = history.audience_of(db, session), operators(session.profile)
        # Not even the tool rows of somebody else's private chat are the approver's to read.
        if audience.person_of(seen_by) in ("", *known):
            # In a group it takes an approver, since nobody else is known to be the operator.
            known = known if audience.person_of(seen_by) else set(approvers)
            wider = history.lead_up(db, span, _LEAD_UP_ROWS)
            # Answers matter to a model, to who is meant in a group, and as the cause of an error.
            answers = for_model or session.shared
            events = history.events(db, session, wider, known, answers)
            if not answers and any(isinstance(e, Call) and repairs.has_failed(e) for e in events):
                events = history.events(db, session, wider, known)
            yield _Part(session, span, home, seen_by, events)


def _by_model(
    rt: Runtime, model: Model, source: Source, parts: Sequence[_Part], step: Step
) -> dict[int, list[Lesson]]:
    """The lessons by the row that holds them."""
    exchanges = [exchange for part in parts for exchange in part.exchanges()]
    messages = {said.row: said for said, _ in exchanges}
    analysis, found = rt.config.analysis, dict[int, list[Lesson]]()
    for data in lessons.in_chunks(exchanges, min(analysis.chunk_chars, analysis.max_input_chars)):
        for claim in step(f"ask {digest(data)[:12]}", partial(lessons.ask, model, data)):
            if lesson := lessons.grounded(claim, messages.get, source.name, rt.config.local_time):
                found.setdefault(lesson.row, []).append(lesson)
            else:
                rt.log.info("a model's lesson was not borne out by the operator's words")
    return found


def _told(
    rt: Runtime, source: Source, part: _Part, asked: Mapping[int, list[Lesson]] | None
) -> Iterator[Lesson]:
    """What the operator's words teach."""
    local_time = rt.config.local_time
    for said in part.own_words():
        by_rules = corrections.by_rules(said, source.name, local_time)
        if asked is None:
            yield from by_rules
        else:  # a model sees each message once, so it cannot tell that a remark keeps coming back
            yield from asked.get(said.row) or (one for one in by_rules if one.kind == "steering")


def _shown(rt: Runtime, source: Source, part: _Part, told: Sequence[Lesson]) -> Iterator[Lesson]:
    """What the tool rows teach."""
    if not any(isinstance(event, Call) for event in part.events):
        return
    job = history.cron_job(part.session)
    for lesson in (
        *repairs.find(part.events, source.name, rt.config.local_time, bool(job)),
        *procedures.performed(part.events, source.name, {one.row for one in told}),
    ):
        if not part.is_new(int(lesson.evidence[-1].message_id), lesson.at):
            continue
        if job and lesson.kind == "workaround":
            text, key = f"Cron job {job}: {lesson.text}", f"{job} {lesson.key}"
            lesson = replace(lesson, text=text, key=key, details={"cron_job": job})
        elif lesson.kind == "workaround" and topics.is_sensitive(lesson.text):
            lesson = replace(lesson, about="private")
        yield lesson


def _placed(lesson: Lesson, part: _Part) -> Lesson:
    details = lesson.details
    if lesson.kind in ("correction", "procedure"):
        is_done = lesson.kind == "procedure" and not details["told"]
        skill = part.skill_before(int(lesson.evidence[-1 if is_done else 0].message_id))
        details = {**details, "skill": skill} if skill else details
    return replace(lesson, details=details, profile=part.home, audience=part.audience)
