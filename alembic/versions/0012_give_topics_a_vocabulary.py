"""Give each topic a vocabulary. An existing study's is empty until its lead fills it."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    topic = sa.ForeignKey("topics.id", ondelete="CASCADE")
    origins = sa.Enum("library", "typed", "taken", "left", native_enum=False, length=20)
    op.create_table(
        "words",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("topic_id", sa.Integer(), topic, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("origin", origins, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_words_topic_id"), "words", ["topic_id"])
