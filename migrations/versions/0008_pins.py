"""Pinned memories."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("memories", sa.Column("pinned", sa.Boolean(), nullable=False, server_default="0"))
    op.create_index("memories_pinned", "memories", ["seq"], sqlite_where=sa.text("pinned"))
