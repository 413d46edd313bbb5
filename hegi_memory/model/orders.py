"""What each kind of job is given. One stage starts another's work only by one of these.

A kind's name and its fields are stored with the job, so later releases must still read them.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar, Literal, dataclass_transform

from hegi_memory.model.approvals import Reply
from hegi_memory.model.lessons import Source, Span
from hegi_memory.model.minutes import ActionStatus
from hegi_memory.model.proposals import Candidate


class Priority(IntEnum):
    """The lowest number runs first."""

    APPROVAL = 0
    NOTICE = 10
    REPORT = 20
    ANALYSIS = 30
    BACKGROUND = 40
    PLAN = 50
    """A report that waits for what may still join it."""


@dataclass_transform(frozen_default=True)
class Order:
    kind: ClassVar[str]
    priority: ClassVar[Priority]
    on_request: ClassVar[bool]
    """Whether a command may ask for it."""

    def __init_subclass__(
        cls, kind: str, priority: Priority = Priority.BACKGROUND, on_request: bool = False
    ) -> None:
        cls.kind, cls.priority, cls.on_request = kind, priority, on_request
        dataclass(frozen=True)(cls)


class Poll(Order, kind="poll", priority=Priority.REPORT, on_request=True):
    """Do every duty now."""


class ReadMeeting(Order, kind="meeting", priority=Priority.ANALYSIS):
    meeting: str
    engine: str
    store: str
    needs_content: bool = False


class ReadTranscript(Order, kind="transcript", priority=Priority.REPORT, on_request=True):
    path: str
    chat_id: str
    day: str = ""


class FindLessons(Order, kind="lessons", priority=Priority.ANALYSIS, on_request=True):
    since: float
    engine: str


class ReadSessions(Order, kind="sweep", priority=Priority.ANALYSIS):
    source: Source
    spans: tuple[Span, ...]
    engine: str

    @property
    def rows(self) -> int:
        return sum(span.rows for span in self.spans)


class FileLessons(Order, kind="lessons-file", priority=Priority.ANALYSIS):
    """Read what `FindLessons` took, and file it at once."""

    reads: tuple[ReadSessions, ...]
    since: float
    engine: str
    troubles: tuple[str, ...]


class Digest(Order, kind="digest"):
    engine: str


class Upkeep(Order, kind="upkeep", priority=Priority.ANALYSIS, on_request=True):
    homes: tuple[str, ...]
    """Addresses: nothing is looked up in the environment when it runs."""
    engine: str = ""


class DrainStaged(Order, kind="staged"):
    home: str


class Adopt(Order, kind="adopt", priority=Priority.REPORT, on_request=True):
    """Offer what others did to the forest."""


class Offer(Order, kind="offer", priority=Priority.REPORT, on_request=True):
    title: str
    candidates: tuple[Candidate, ...]
    by_agent: bool = False


class SetTask(Order, kind="action-done", priority=Priority.NOTICE, on_request=True):
    """Close or change a task, or with no id add one. What is None stays as it is."""

    id: str
    status: ActionStatus | None = "done"
    owner: str | None = None
    deadline: str | None = None
    title: str = ""
    chat_id: str = ""


class Ask(Order, kind="ask", priority=Priority.NOTICE, on_request=True):
    """`/hegi VERB` in a chat. The reply's text is the words after the verb."""

    verb: str
    reply: Reply
    in_korean: bool = False
    name: str = ""
    """What the sender calls themselves. It proves nothing."""
    bot: str = ""
    """The name by which a command must address the bot in a group."""
    under: str = ""
    """The digest of the message that it replies to."""
    meeting: str = ""
    """The one that `minutes` has ended."""
    profile: str = ""
    """The home of the joined profile whose bot was asked."""


class SendReport(Order, kind="report", priority=Priority.REPORT):
    report: str
    engine: str


class JoinPlan(Order, kind="plan", priority=Priority.PLAN):
    report: str
    engine: str


class Deliver(Order, kind="deliver", priority=Priority.NOTICE):
    deliveries: tuple[int, ...]
    report: str | None = None


class Commit(Order, kind="commit", priority=Priority.APPROVAL):
    approval: int
    report: str
    engine: str


class Purge(Order, kind="purge"):
    store: str
    profile: str
    memory: str
    proposal: str = ""
    """There is none when an older `state.db` catches up with a purge that was told of already."""


class Reindex(Order, kind="reindex", priority=Priority.REPORT, on_request=True):
    """Rebuild the search index."""


class WriteCues(Order, kind="cues"):
    """Have a model write cues for some of the memories that have none."""

    engine: str


class BackUp(Order, kind="backup", priority=Priority.REPORT, on_request=True):
    """Take a full backup."""


class SettleDeadLetter(Order, kind="dead-letter", priority=Priority.APPROVAL, on_request=True):
    action: Literal["retry", "discard"]
    id: int
