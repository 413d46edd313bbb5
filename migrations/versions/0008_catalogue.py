"""What recall asks of a memory becomes columns, filled in from the ledger."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

# A purge takes the record of every neighbour that quoted its text. The approval then stands in.
_CHANGE = """coalesce(
    (SELECT json_extract(body, '$.draft.change') FROM ledger_texts WHERE seq = memories.seq),
    (SELECT c.value FROM ledger l JOIN approvals a USING (proposal_id), json_each(a.body, '$.changes') c
        WHERE l.seq = memories.seq AND json_extract(c.value, '$.op') = l.op
        AND json_extract(c.value, '$.store.name') = l.store ORDER BY a.id DESC))"""
_REPLACED = """SELECT l.memory_id, l.store, l.profile, json_extract(old.value, '$.id')
    FROM ledger l JOIN ledger_texts t USING (seq), json_each(t.body, '$.draft.change.targets') old
    WHERE l.op = 'replace' ORDER BY l.seq"""


def upgrade() -> None:
    for name in ("pinned", "shared"):
        op.add_column("memories", sa.Column(name, sa.Boolean(), nullable=False, server_default="0"))
    for name in ("owner", "cron_job", "said_on", "valid_until", "successor"):
        op.add_column("memories", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    op.create_index("memories_pinned", "memories", ["seq"], sqlite_where=sa.text("pinned"))
    conn = op.get_bind()
    for name, path in (
        ("owner", "fields.profile"),
        ("cron_job", "fields.cron_job"),
        ("said_on", "date"),
    ):
        conn.exec_driver_sql(
            f"UPDATE memories SET {name} = coalesce(json_extract({_CHANGE}, '$.{path}'), '')"
        )
    for row in conn.exec_driver_sql(_REPLACED).all():
        conn.exec_driver_sql(
            "UPDATE memories SET successor = ? WHERE store = ? AND profile = ? AND id = ? AND NOT live",
            tuple(row),
        )
