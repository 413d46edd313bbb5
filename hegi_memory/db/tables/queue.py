"""The queue, and the worker's own notes."""

from sqlalchemy import CheckConstraint, Column, Float, ForeignKey, Index, Integer, Table, Text

from hegi_memory.db.schema import Json, count, flag, metadata, one_of, required, text_column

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
