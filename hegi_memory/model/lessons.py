"""What happened in an agent's session, and what can be learnt from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from hegi_memory.model.sources import Evidence

About = Literal["person", "work", "private"]
LessonKind = Literal["correction", "steering", "workaround", "fixed_error", "procedure"]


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

    @property
    def row(self) -> int:
        """The session's row that holds its first evidence."""
        return int(self.evidence[0].message_id)
