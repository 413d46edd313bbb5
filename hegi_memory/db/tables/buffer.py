"""The durable buffer of messages."""

from sqlalchemy import CheckConstraint, Column, Float, Index, Integer, Table, Text

from hegi_memory.db.schema import metadata, required, text_column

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
