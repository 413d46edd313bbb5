"""Proposals, the reports that show them, and the messages that carry those."""

from typing import get_args

from sqlalchemy import (
    CheckConstraint,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
)

from hegi_memory.db.schema import Json, metadata, one_of, required, text_column
from hegi_memory.model.proposals import Kind, State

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
