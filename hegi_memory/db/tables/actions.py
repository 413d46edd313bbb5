"""Action items, which outlive the meeting that set them.

A row is an item as one meeting, or the terminal, left it, and the latest row holds. So a revised
meeting can take back its own rows and nothing else.
"""

from sqlalchemy import Column, Float, Index, Table, Text

from hegi_memory.db.schema import Json, metadata, one_of, required, text_column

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
