"""Approvals, and what came of them."""

from sqlalchemy import Boolean, Column, Float, ForeignKey, Index, Integer, Table, Text, text

from hegi_memory.db.schema import Json, flag, metadata, one_of, required, text_column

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
    Index("memories_pinned", "seq", sqlite_where=text("pinned")),
    Index("memories_by_id", "id"),
    Index("memories_by_seq", "seq"),
)
