"""Every table of `state.db`. Times are epoch seconds.

The names avoid HEGI's eight, so that one file can hold both sets and a rollback still runs on it.
"""

from collections.abc import Iterable
from typing import Any, get_args

from sqlalchemy import (
    JSON,
    Boolean,
    CheckConstraint,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    text,
)

from hegi_memory.model.proposals import Kind, State

metadata = MetaData()
Json = JSON(none_as_null=True)


def one_of(table: str, column: str, values: Iterable[str]) -> CheckConstraint:
    listed = ", ".join(f"'{value}'" for value in values)
    return CheckConstraint(f"{column} IN ({listed})", name=f"{table}_{column}_is_known")


def required(name: str, kind: Any, *references: ForeignKey) -> Column[Any]:
    return Column(name, kind, *references, nullable=False)


def text_column(name: str) -> Column[str]:
    return Column(name, Text, nullable=False, server_default="")


def count(name: str) -> Column[int]:
    return Column(name, Integer, nullable=False, server_default="0")


def flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default="0")


jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    required("kind", Text),
    Column("key", Text, unique=True),
    required("payload", Json),
    required("priority", Integer),
    required("state", Text),
    required("run_after", Float),
    count("attempts"),  # failures since the last finished step
    count("crashes"),  # deaths of the process since the last finished step
    text_column("step"),
    text_column("error"),
    flag("in_doubt"),
    Column("request", Text, index=True),  # the inbox row that it serves
    Column("result", Json),
    required("created_at", Float),
    Column("finished_at", Float),
    one_of("jobs", "state", ["queued", "waiting", "running", "done", "dead", "discarded"]),
    CheckConstraint(
        "(finished_at IS NOT NULL) = (state IN ('done', 'dead', 'discarded'))",
        name="jobs_finish_when_final",
    ),
    Index("jobs_next", "state", "priority", "id"),
    sqlite_autoincrement=True,
)

job_steps = Table(
    "job_steps",
    metadata,
    Column("job_id", Integer, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("name", Text, primary_key=True),
    required("state", Text),
    Column("result", Json),
    required("at", Float),
    one_of("job_steps", "state", ["intent", "done"]),
)

# Inbox rows that were handled, so that one which comes again does nothing.
requests = Table(
    "requests",
    metadata,
    Column("key", Text, primary_key=True),
    required("outcome", Json),
    required("at", Float),
)

# Small named values: cursors, and when a duty last ran.
marks = Table(
    "marks",
    metadata,
    Column("name", Text, primary_key=True),
    required("value", Json),
)

# What is wrong right now, outside any job: an unreadable source, a missing NAS.
problems = Table(
    "problems",
    metadata,
    Column("name", Text, primary_key=True),
    required("detail", Text),
    required("since", Float),
)


messages = Table(
    "messages",
    metadata,
    Column("id", Integer, primary_key=True),
    required("at", Float),
    required("source", Text),
    required("source_id", Text),
    required("chat_id", Text),
    required("role", Text),
    required("speaker", Text),
    required("text", Text),
    text_column("speaker_id"),
    text_column("thread_id"),
    text_column("platform_id"),
    text_column("quoted"),  # the start of the message that it replies to
    text_column("copies"),  # where and when each other source holds it: see collect.buffer
    Column("meeting_id", Text),  # set when it is consumed
    # Not `one_of`: SQLite builds an IN list anew for every row, and a first read has millions.
    CheckConstraint("role = 'person' OR role = 'agent'", name="messages_role_is_known"),
    Index("messages_by_time", "at"),
    Index("messages_by_meeting", "meeting_id", "at"),
    sqlite_autoincrement=True,
)


meetings = Table(
    "meetings",
    metadata,
    Column("id", Text, primary_key=True),
    required("chat_id", Text),
    text_column("thread_id"),
    required("state", Text),
    text_column("reason"),  # why it was skipped, or why its analysis failed
    required("started_at", Float),
    required("ended_at", Float),
    count("messages"),  # it outlives their pruning
    count("revision"),  # how often it was sent to analysis
    flag("closed"),  # later talk never revises it
    Column("report_id", Text),
    Column("consumed_at", Float),  # when it last took messages; NULL once they are pruned
    one_of("meetings", "state", ["skipped", "analyzing", "reported", "failed"]),
    Index("meetings_by_end", "ended_at"),
    Index("meetings_by_consumption", "consumed_at"),
)


# Action items, which outlive the meeting that set them. A row is an item as one meeting, or the
# terminal, left it, and the latest row holds. So a revised meeting can take back its own rows and
# nothing else.
actions = Table(
    "actions",
    metadata,
    Column("action_id", Text, primary_key=True),
    Column("changed_by", Text, primary_key=True),  # a meeting's id, or `terminal`
    required("changed_at", Float),
    text_column("chat_id"),
    text_column("meeting_id"),
    required("title", Text),
    text_column("description"),
    required("source_message_ids", Json),
    text_column("owner"),
    required("priority", Text),
    required("status", Text),
    Column("deadline", Text),
    one_of("actions", "status", ["open", "done", "cancelled"]),
    Index("actions_by_change", "changed_by"),
)


lessons = Table(
    "lessons",
    metadata,
    Column("id", Text, primary_key=True),
    required("at", Float),
    required("lesson", Json),  # model.lessons.Lesson
    # NULL until a digest has weighed it; then its candidate's identity, or "" if it made none.
    Column("offer", Text),
    Index("lessons_by_offer", "offer", "at"),
)


reports = Table(
    "reports",
    metadata,
    Column("id", Text, primary_key=True),
    required("kind", Text),
    text_column("subject"),
    required("revision", Integer),
    required("body", Json),  # model.proposals.Report
    required("created_at", Float),
    Index("reports_by_subject", "subject", "revision"),
)

proposals = Table(
    "proposals",
    metadata,
    Column("id", Text, primary_key=True),
    required("report_id", Text, ForeignKey("reports.id")),
    required("number", Integer),
    required("kind", Text),
    text_column("subject"),
    required("state", Text),
    required("identity", Text),
    required("hash", Text),
    required("candidate", Json),
    Column("finding", Json),
    text_column("stop_reason"),
    required("created_at", Float),
    one_of("proposals", "kind", get_args(Kind)),
    one_of("proposals", "state", get_args(State)),
    Index("proposals_by_identity", "identity"),
    Index("proposals_by_state", "state"),
    Index("proposals_by_subject", "subject"),
)

# A proposal that a revision leaves unchanged is in both reports.
report_items = Table(
    "report_items",
    metadata,
    Column("report_id", Text, ForeignKey("reports.id"), primary_key=True),
    Column("number", Integer, primary_key=True),
    required("proposal_id", Text, ForeignKey("proposals.id")),
    Index("report_items_by_proposal", "proposal_id"),
)

# Every message to a person: a report's part, a receipt, a stop, an answer or an alert.
deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, unique=True),
    required("kind", Text),
    Column("report_id", Text, ForeignKey("reports.id"), index=True),
    Column("proposal_id", Text, ForeignKey("proposals.id"), index=True),
    Column("request", Text, index=True),
    required("channel", Text),
    text_column("chat_id"),
    text_column("thread_id"),
    text_column("reply_to"),
    required("language", Text),
    required("text", Text),
    required("buttons", Json),
    required("shows", Json),  # by proposal id: its hash, and the neighbours shown with it
    required("state", Text),
    required("created_at", Float),
    Column("attempted_at", Float),  # the first send that may have arrived
    one_of("deliveries", "state", ["pending", "uncertain", "sent", "failed"]),
    CheckConstraint(
        "attempted_at IS NOT NULL OR state IN ('pending', 'failed')",
        name="deliveries_sent_at_a_time",
    ),
    sqlite_autoincrement=True,
)

# A message that is known to have arrived. In a basic group each bot has its own message ids.
delivered = Table(
    "delivered",
    metadata,
    Column("bot_id", Text, primary_key=True),
    Column("chat_id", Text, primary_key=True),
    Column("message_id", Text, primary_key=True),
    required("delivery_id", Integer, ForeignKey("deliveries.id", ondelete="CASCADE")),
    Index("delivered_by_delivery", "delivery_id"),
)


approvals = Table(
    "approvals",
    metadata,
    Column("id", Integer, primary_key=True),
    required("proposal_id", Text, ForeignKey("proposals.id")),
    required("request", Text),
    required("action", Text),
    required("approved_by", Text),
    required("approved_at", Float),
    required("body", Json),  # model.approvals.Approval: the exact changes
    Column("outcome", Text),
    one_of("approvals", "outcome", ["committed", "drafted", "stopped", "rejected"]),
    Index("approvals_by_proposal", "proposal_id"),
    Index("approvals_one_open", "proposal_id", unique=True, sqlite_where=text("outcome IS NULL")),
    sqlite_autoincrement=True,
)

# Append-only and hash-chained. It holds ids and salted hashes; the text is in `ledger_texts`.
ledger = Table(
    "ledger",
    metadata,
    Column("seq", Integer, primary_key=True, autoincrement=False),
    Column("key", Text, nullable=False, unique=True),
    required("at", Float),
    required("op", Text),
    required("store", Text),
    text_column("profile"),
    required("memory_id", Text),
    required("proposal_id", Text),
    required("approved_by", Text),
    required("approved_at", Float),
    required("approval_message", Text),
    required("before_hash", Text),
    required("after_hash", Text),
    required("text_hash", Text),
    required("previous", Text),
    required("hash", Text),
    Index("ledger_by_memory", "memory_id"),
    Index("ledger_by_proposal", "proposal_id"),
)

# A purge deletes these rows, salt and all, and the chain still verifies.
ledger_texts = Table(
    "ledger_texts",
    metadata,
    Column("seq", Integer, ForeignKey("ledger.seq"), primary_key=True, autoincrement=False),
    required("salt", Text),
    required("body", Text),  # JSON of the draft and the commit, exactly as hashed
)

# Each entry as the ledger last left it. Recall trusts a memory only if its hash is here.
memories = Table(
    "memories",
    metadata,
    Column("store", Text, primary_key=True),
    Column("profile", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    required("path", Text),
    required("hash", Text),
    required("live", Boolean),
    required("audience", Text),
    required("seq", Integer, ForeignKey("ledger.seq")),  # the entry that approved its text
    flag("pinned"),
    flag("shared"),  # a person widened its audience
    text_column("owner"),  # the one profile that a lesson in the forest was taught to
    text_column("cron_job"),
    text_column("said_on"),  # days are YYYY-MM-DD
    text_column("valid_until"),
    text_column("successor"),  # the memory that replaced it
    flag("moved"),  # a person approved its move out of Hermes's files, and not its words
    Index("memories_pinned", "seq", sqlite_where=text("pinned")),
    Index("memories_by_id", "id"),
    Index("memories_by_seq", "seq"),
)

# A model's other words for a text, kept so that the index can be rebuilt without one.
cues = Table(
    "cues",
    metadata,
    Column("wording", Integer, primary_key=True, autoincrement=False),  # `search.rows.wording`
    required("owner", Text),  # the proposal or the memory that they were written for
    required("words", Text),
    required("pin", Boolean),  # the model suggests it
)
