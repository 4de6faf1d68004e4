"""Keep the phrases that a lead sends to the nurses."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    kinds = sa.Enum("hits", "note", "patient", "likeliest", native_enum=False, length=20)
    op.create_table(
        "sendings",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("study_id", sa.Integer(), sa.ForeignKey("studies.id"), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("kind", kinds, nullable=False),
        sa.Column("topic", sa.Text(), nullable=True),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("choosing", sa.Boolean(), nullable=False),
        sa.Column("taken_back", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_sendings_study_id"), "sendings", ["study_id"])
    sending, phrase = (
        sa.ForeignKey(to, ondelete="CASCADE") for to in ("sendings.id", "phrases.id")
    )
    op.create_table(
        "sent_phrases",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("sending_id", sa.Integer(), sending, nullable=False),
        sa.Column("phrase_id", sa.Integer(), phrase, nullable=False, unique=True),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_sent_phrases_sending_id"), "sent_phrases", ["sending_id"])
