"""Meetings, and episodes of talk that were not one."""

from sqlalchemy import Column, Float, Table, Text

from hegi_memory.db.tables.columns import count, metadata, one_of, required, text_column

meetings = Table(
    "meetings",
    metadata,
    Column("id", Text, primary_key=True),
    required("chat_id", Text),
    text_column("thread_id"),
    required("state", Text),
    text_column("reason"),  # why it was skipped
    required("started_at", Float),
    required("ended_at", Float),
    count("revision"),
    Column("report_id", Text),
    one_of("meetings", "state", ["skipped", "analyzing", "reported", "failed"]),
)
