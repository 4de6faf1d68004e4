"""Let a topic count only what is present. Those that are stored go on counting every mention."""

import sqlalchemy as sa
from alembic import op

revision = "0034"
down_revision = "0033"


def upgrade() -> None:
    op.add_column(
        "topics", sa.Column("present", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
