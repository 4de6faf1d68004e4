"""Keep repeated training phrases out of the pool. Those that are stored already stay in it."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    flag = sa.Column("is_repeat", sa.Boolean(), server_default=sa.false(), nullable=False)
    op.add_column("phrases", flag)
    op.drop_index("ix_phrases_pool")
    columns = ["study_id", "split", "opened_at", "is_repeat", "import_id", "lot"]
    op.create_index("ix_phrases_pool", "phrases", columns)
