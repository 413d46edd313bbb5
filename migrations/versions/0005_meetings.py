"""Meetings, and episodes of talk that were not one."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "meetings",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("chat_id", sa.Text(), nullable=False),
        sa.Column("thread_id", sa.Text(), server_default="", nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), server_default="", nullable=False),
        sa.Column("started_at", sa.Float(), nullable=False),
        sa.Column("ended_at", sa.Float(), nullable=False),
        sa.Column("messages", sa.Integer(), server_default="0", nullable=False),
        sa.Column("revision", sa.Integer(), server_default="0", nullable=False),
        sa.Column("closed", sa.Boolean(), server_default="0", nullable=False),
        sa.Column("report_id", sa.Text(), nullable=True),
        sa.Column("consumed_at", sa.Float(), nullable=True),
        sa.CheckConstraint(
            "state IN ('skipped', 'analyzing', 'reported', 'failed')",
            name="meetings_state_is_known",
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("meetings_by_consumption", "meetings", ["consumed_at"], unique=False)
    op.create_index("meetings_by_end", "meetings", ["ended_at"], unique=False)
