"""Let an upload keep the hidden rows of its preview, so that confirming only publishes them."""

import sqlalchemy as sa
from alembic import op

revision = "0036"
down_revision = "0035"


def upgrade() -> None:
    op.add_column("uploads", sa.Column("staged_id", sa.Integer(), nullable=True))
    op.add_column("uploads", sa.Column("staged", sa.JSON(), nullable=True))
