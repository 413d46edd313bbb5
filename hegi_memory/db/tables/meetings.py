"""Meetings, and episodes of talk that were not one."""

from sqlalchemy import Column, Float, Index, Table, Text

from hegi_memory.db.schema import count, flag, metadata, one_of, required, text_column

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
