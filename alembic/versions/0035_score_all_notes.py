"""Keep the ranker's scores of all of a study's notes."""

import sqlalchemy as sa
from alembic import op

revision = "0035"
down_revision = "0034"


def upgrade() -> None:
    op.create_table(
        "scorings",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column(
            "study_id", sa.Integer(), sa.ForeignKey("studies.id"), nullable=False, index=True
        ),
        sa.Column("state", sa.Enum(native_enum=False, length=20), nullable=False),
        sa.Column("failure", sa.Text()),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.Column("ended_at", sa.DateTime()),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("text_revision", sa.Integer(), nullable=False),
        sa.Column("doubts_revision", sa.Integer(), nullable=False),
        sa.Column("notes", sa.Integer(), nullable=False),
        sa.Column("run", sa.Integer()),
        sa.Column("learned_from", sa.Integer(), nullable=False),
        sa.Column("basis", sa.JSON(), nullable=False),
        sa.Column("model", sa.LargeBinary(), nullable=False),
        sqlite_autoincrement=True,
    )
    scoring = sa.ForeignKey("scorings.id", ondelete="CASCADE")
    op.create_table(
        "scored_parts",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("scoring_id", sa.Integer(), scoring, nullable=False, index=True),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("last_note", sa.Integer(), nullable=False),
        sa.Column("notes", sa.LargeBinary(), nullable=False),
        sa.Column("phrases", sa.LargeBinary(), nullable=False),
        sqlite_autoincrement=True,
    )
