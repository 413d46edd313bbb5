"""The durable buffer of messages."""

from sqlalchemy import Column, Float, Index, Integer, Table, Text

from hegi_memory.db.tables.columns import metadata, one_of, required, text_column

messages = Table(
    "messages",
    metadata,
    Column("id", Integer, primary_key=True),
    required("source", Text),
    required("source_id", Text),
    required("chat_id", Text),
    text_column("thread_id"),
    required("role", Text),
    required("speaker", Text),
    text_column("speaker_id"),
    text_column("platform_id"),
    required("text", Text),
    required("at", Float),
    Column("meeting_id", Text),  # set when it is consumed
    one_of("messages", "role", ["person", "agent"]),
    Index("messages_by_meeting", "meeting_id", "at"),
    sqlite_autoincrement=True,
)
