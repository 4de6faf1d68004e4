"""Tell a change of stored text from phrases that were only added or dropped."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    column = sa.Column("text_revision", sa.Integer(), server_default="0", nullable=False)
    op.add_column("studies", column)
