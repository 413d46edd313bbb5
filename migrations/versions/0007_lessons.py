"""Lessons that wait for the next digest."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "lessons",
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("candidate", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("identity"),
    )
