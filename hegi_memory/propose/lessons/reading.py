"""Reads sessions, and finds the lessons in them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

from hegi_memory.analysis.lessons import asking, corrections, procedures, repairs
from hegi_memory.hermes import history, profiles
from hegi_memory.hermes.conversations import Session, StateDb, open_state
from hegi_memory.hermes.history import Span
from hegi_memory.model.lessons import Call, Event, Lesson, Utterance
from hegi_memory.model.ports import Model, Step, unrecorded
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import digest

_BATCH_ROWS = 5000
# An error may have been met before the last sweep, and fixed after it.
_LEAD_UP_ROWS = 100


@dataclass(frozen=True)
class Source:
    """A Hermes database, and whose lessons it holds."""

    name: str
    path: Path
    homes: Mapping[str, str]
    """By the profile that a session names. The database's own sessions name none."""
    is_foreign: bool = False
    """Its lessons all go to one home, whichever profile had the session."""

    def home_of(self, session: Session) -> str | None:
        return self.homes.get("" if self.is_foreign else session.profile)


def sources(rt: Runtime) -> list[Source]:
    """This home's own database is among them, since its gateway may serve other profiles."""
    chosen = profiles.selected(rt.home.root, rt.config.profiles)
    homes = {profile.name: str(profile.home) for profile in chosen}
    return [
        Source(owner.name, path, homes | ({"": str(owner.home)} if owner in chosen else {}))
        for owner in dict.fromkeys((*chosen, profiles.at(rt.home.root)))
        if (path := owner.home / "state.db").exists()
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
    events: Sequence[Event]

    def is_new(self, row: int, at: float) -> bool:
        return row >= self.span.first and at >= self.span.earliest

    def exchanges(self) -> Iterator[asking.Exchange]:
        before = ""
        for event in self.events:
            if isinstance(event, Call):
                continue
            if event.by == "operator" and self.is_new(event.row, event.at):
                yield asking.Exchange(event, before)
            before = event.text if event.by == "agent" else ""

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


def read(
    rt: Runtime, source: Source, spans: Sequence[Span], engine: str, step: Step = unrecorded
) -> list[Lesson]:
    """Only the operator's words go to a model. Tool rows are always read by rules."""
    model = rt.model(engine)
    with open_state(source.path, traceless=True, dry=rt.db.readonly) as db:
        parts = list(_parts(db, source, spans, rt.config.approvers))
    exchanges = [list(part.exchanges()) for part in parts]
    asked = _by_model(rt, model, source, list(chain(*exchanges)), step) if model else None
    found = []
    for part, own in zip(parts, exchanges, strict=True):
        told = [lesson for said, _ in own for lesson in _told(rt, source, said, asked)]
        found += [_placed(lesson, part) for lesson in (*told, *_shown(rt, source, part, told))]
    return found


def _parts(
    db: StateDb, source: Source, spans: Sequence[Span], approvers: Sequence[str]
) -> Iterator[_Part]:
    sessions = history.sessions_of(db, [span.session for span in spans])
    for span in spans:
        session = sessions.get(span.session)
        if session is None or (home := source.home_of(session)) is None:
            continue
        kind, _, who = history.audience_of(session).partition(":")
        # Not even the tool rows of somebody else's private chat are the approver's to read.
        if kind != "private" or not approvers or who in approvers:
            wider = history.lead_up(db, span, _LEAD_UP_ROWS)
            yield _Part(session, span, home, history.events(db, session, wider, approvers))


def _by_model(
    rt: Runtime, model: Model, source: Source, exchanges: Sequence[asking.Exchange], step: Step
) -> dict[int, list[Lesson]]:
    """The lessons by the row that holds them."""
    messages = {said.row: said for said, _ in exchanges}
    analysis, found = rt.config.analysis, dict[int, list[Lesson]]()
    for data in asking.in_chunks(exchanges, min(analysis.chunk_chars, analysis.max_input_chars)):
        for claim in step(f"ask {digest(data)[:12]}", partial(asking.ask, model, data)):
            if lesson := asking.grounded(claim, messages.get, source.name, rt.config.local_time):
                found.setdefault(_row_of(lesson), []).append(lesson)
            else:
                rt.log.info("a model's lesson was not borne out by the operator's words")
    return found


def _told(
    rt: Runtime, source: Source, said: Utterance, asked: Mapping[int, list[Lesson]] | None
) -> Iterable[Lesson]:
    by_rules = corrections.by_rules(said, source.name, rt.config.local_time)
    if asked is None:
        return by_rules
    # A model sees each message once, so it cannot tell that a remark keeps coming back.
    return asked.get(said.row) or (lesson for lesson in by_rules if lesson.kind == "steering")


def _shown(rt: Runtime, source: Source, part: _Part, told: Sequence[Lesson]) -> Iterator[Lesson]:
    """What the tool rows teach."""
    if not any(isinstance(event, Call) for event in part.events):
        return
    job = history.cron_job(part.session)
    for lesson in (
        *repairs.find(part.events, source.name, rt.config.local_time, bool(job)),
        *procedures.performed(part.events, source.name, set(map(_row_of, told))),
    ):
        if not part.is_new(int(lesson.evidence[-1].message_id), lesson.at):
            continue
        if job and lesson.kind == "workaround":
            text, key = f"Cron job {job}: {lesson.text}", f"{job} {lesson.key}"
            lesson = replace(lesson, text=text, key=key, details={"cron_job": job})
        yield lesson


def _placed(lesson: Lesson, part: _Part) -> Lesson:
    details = lesson.details
    if lesson.kind in ("correction", "procedure"):
        is_done = lesson.kind == "procedure" and not details["told"]
        skill = part.skill_before(int(lesson.evidence[-1 if is_done else 0].message_id))
        details = {**details, "skill": skill} if skill else details
    seen_by = history.audience_of(part.session)
    return replace(lesson, details=details, profile=part.home, audience=seen_by)


def _row_of(lesson: Lesson) -> int:
    return int(lesson.evidence[0].message_id)
