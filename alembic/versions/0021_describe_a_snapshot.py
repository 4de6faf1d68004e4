"""Let a lead describe a snapshot on its card."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    op.add_column(
        "releases", sa.Column("description", sa.Text(), server_default="", nullable=False)
    )
