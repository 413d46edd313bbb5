"""Which memories were only moved out of Hermes's files."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("memories", sa.Column("moved", sa.Boolean(), nullable=False, server_default="0"))
    op.execute(
        "UPDATE memories SET moved = 1 WHERE seq IN (SELECT seq FROM ledger_texts"
        " WHERE json_valid(body) AND json_extract(body, '$.draft.change.fields.moved_from') != '')"
    )
