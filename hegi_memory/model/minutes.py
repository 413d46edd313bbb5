"""The minutes of a meeting. HEGI's field names are kept, since users' scripts read them."""

from dataclasses import dataclass, field
from typing import Literal

MeetingType = Literal["research_meeting", "operational_incident", "mixed", "other"]
Recommendation = Literal[
    "no_memory", "merge_existing", "create_stm_draft", "needs_professor_review"
]
ActionStatus = Literal["open", "done", "cancelled"]


@dataclass(frozen=True, slots=True)
class Point:
    """One line of the minutes, and the messages that it rests on."""

    text: str
    source_message_ids: tuple[int, ...] = ()
    quote: str = ""
    speaker: str = ""


@dataclass(frozen=True, slots=True)
class ActionItem:
    action_id: str
    title: str
    description: str = ""
    """The words that set it, or last changed it."""
    source_message_ids: tuple[int, ...] = ()
    owner: str = ""
    priority: str = "normal"
    status: ActionStatus = "open"
    deadline: str | None = None
    """YYYY-MM-DD."""
    meeting_id: str = ""
    """The meeting that set it."""

    @property
    def owners(self) -> list[str]:
        """`owner` holds one name, or several with commas between them."""
        return self.owner.split(", ") if self.owner else []

    def is_overdue(self, today: str) -> bool:
        return self.status == "open" and self.deadline is not None and self.deadline < today


@dataclass(frozen=True, slots=True)
class MemoryEvaluation:
    recommendation: Recommendation = "no_memory"
    candidate_memory_title: str = ""
    candidate_memory_summary: str = ""


@dataclass(frozen=True, slots=True)
class Citation:
    """Where a cited message can be found, after the buffer has been pruned too."""

    id: int
    source: str
    message_id: str
    speaker: str
    at: str
    link: str = ""


@dataclass(frozen=True, slots=True)
class Minutes:
    meeting_id: str
    title: str
    meeting_type: MeetingType = "other"
    started_at: str = ""
    """Local time, in ISO 8601."""
    ended_at: str = ""
    participants: tuple[str, ...] = ()
    message_count: int = 0
    background: str = ""
    background_message_ids: tuple[int, ...] = ()
    agenda: tuple[Point, ...] = ()
    professor_positions: tuple[Point, ...] = ()
    discussion_flow: tuple[Point, ...] = ()
    agent_positions: tuple[Point, ...] = ()
    """What an agent argued."""
    agent_activity_log: tuple[Point, ...] = ()
    """What an agent did."""
    agreements: tuple[Point, ...] = ()
    disagreements: tuple[Point, ...] = ()
    unresolved_questions: tuple[Point, ...] = ()
    new_concepts: tuple[Point, ...] = ()
    evidence_and_sources: tuple[Point, ...] = ()
    research_direction: tuple[Point, ...] = ()
    temporal_conflicts: tuple[Point, ...] = ()
    """What was decided, and then changed or taken back."""
    action_items: tuple[ActionItem, ...] = ()
    """Those that this meeting set, changed or closed."""
    open_action_items: tuple[ActionItem, ...] = ()
    """Those of earlier meetings that it left as they were: only the first few."""
    memory_evaluation: MemoryEvaluation = MemoryEvaluation()
    confidence: float | None = None
    """The share of a model's claims that passed the checks; None with no model."""
    dropped_claims: dict[str, int] = field(default_factory=dict)
    """How many failed each check."""
    warnings: tuple[str, ...] = ()
    engine: str = ""
    model: str = ""
    prompt_version: str = ""
    cited_messages: tuple[Citation, ...] = ()
    more_open_action_items: int = 0
