"""What happened in an agent's session, and what can be learnt from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, NamedTuple

from hegi_memory.model.sources import Evidence

About = Literal["person", "work", "private"]
LessonKind = Literal["correction", "steering", "workaround", "fixed_error", "procedure"]


@dataclass(frozen=True)
class Source:
    """A Hermes database, and whose lessons it holds."""

    name: str
    path: str
    """Its address, as are the `homes`."""
    homes: Mapping[str, str]
    """By the profile that a session names. The database's own sessions name none."""
    is_foreign: bool = False
    """A trial's input. A session of a profile that is not in `homes` counts as its own."""

    def home_of(self, profile: str) -> str | None:
        return self.homes.get(profile, self.homes.get("") if self.is_foreign else None)


class Span(NamedTuple):
    """The rows of one session with ids from `first` to `last`, and times within these two."""

    session: str
    first: int
    last: int
    earliest: float
    latest: float
    rows: int

    def joined(self, other: "Span") -> "Span":
        ids = (min(self.first, other.first), max(self.last, other.last))
        times = (min(self.earliest, other.earliest), max(self.latest, other.latest))
        return Span(self.session, *ids, *times, self.rows + other.rows)


class Utterance(NamedTuple):
    """Words in a session. A tuple, because a first sweep makes very many."""

    row: int
    at: float
    by: Literal["operator", "other", "agent"]
    text: str
    speaker: str = ""


class Call(NamedTuple):
    """A tool call and its result. `row` is the result's."""

    row: int
    at: float
    id: str
    tool: str
    arguments: Mapping[str, Any]
    exit_code: int
    """For a tool that has none: 0 if it worked, and 1 if not."""
    output: str


Event = Utterance | Call


@dataclass(frozen=True, slots=True)
class Sitting:
    """The unread part of one session, after the events that led up to it."""

    events: Sequence[Event]
    told: Sequence[Utterance]
    """The operator's unread words to the agent."""
    unread: tuple[int, float]
    """The row and the time at which that part starts."""
    folder: str = ""
    """The name of the repository that the agent worked in."""
    cron_job: str = ""

    def is_new(self, event: Event) -> bool:
        return event.row >= self.unread[0] and event.at >= self.unread[1]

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


@dataclass(frozen=True)
class Sittings:
    """An episode of one profile and one audience, so that no model mixes what two were told."""

    source: str
    profile: str
    audience: str
    local_time: Callable[[float], datetime]
    parts: Sequence[Sitting]

    def cite(self, event: Event, quote: str) -> Evidence:
        by = event.tool if isinstance(event, Call) else event.speaker or "agent"
        return Evidence(self.source, str(event.row), quote, by, event.at)

    def place(self, part: Sitting, lesson: "Lesson") -> "Lesson":
        """With whose it is, who may see it, and the skill that was in use."""
        details = dict(lesson.details)
        if lesson.kind in ("correction", "procedure"):
            is_done = lesson.kind == "procedure" and not details["told"]
            if skill := part.skill_before(int(lesson.evidence[-1 if is_done else 0].message_id)):
                details["skill"] = skill
        return replace(lesson, details=details, profile=self.profile, audience=self.audience)


@dataclass(frozen=True, slots=True)
class Lesson:
    """One sighting of something worth keeping. A digest turns sightings into proposals."""

    kind: LessonKind
    key: str
    """What two sightings of the same lesson share."""
    occasion: str
    """What a sighting shares with its copies, which compaction and `/retry` make."""
    text: str
    at: float
    evidence: tuple[Evidence, ...]
    about: About = "work"
    topic: str = ""
    details: Mapping[str, str] = field(default_factory=dict)
    """By kind: `symptom`, `cause` and `fix`; a skill's `title`; the `skill` in use; `cron_job`."""
    profile: str = ""
    """The address of the profile whose session it was."""
    audience: str = "terminal"
    """Who could read that session."""
    is_rule: bool = True
    """False for a mere fact, which is of use only when a turn is about it."""
    until: str = ""
    """The last day on which it holds, if one was named."""
    weight: int = 2
    """From 1 to 3: how much it would cost to forget it."""

    @property
    def row(self) -> int:
        """The session's row that holds its first evidence."""
        return int(self.evidence[0].message_id)


class Learnt(NamedTuple):
    claims: Sequence[Lesson]
    dropped: Mapping[str, int]
