"""Keep what a guess has hidden, so that a lead can restore it."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

WORD = sa.Enum(native_enum=False, length=20)


def upgrade() -> None:
    note, phrase = (sa.ForeignKey(to, ondelete="CASCADE") for to in ("notes.id", "phrases.id"))
    _create(
        "originals",
        sa.Column("note_id", sa.Integer(), note),
        sa.Column("phrase_id", sa.Integer(), phrase),
        sa.Column("part", WORD, nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("typed", sa.Text(), nullable=False),
        sa.Column("kind", WORD, nullable=False),
        sa.Column("import_id", sa.Integer(), server_default="0", nullable=False),
    )
    op.create_index("ix_originals_word", "originals", ["study_id", "word", "kind", "import_id"])
    for column in ("note_id", "phrase_id"):
        op.create_index(f"ix_originals_{column}", "originals", [column])
    _create(
        "verdicts",
        sa.Column("decision", WORD, nullable=False),
        sa.UniqueConstraint("study_id", "word", "decision"),
    )
    _create(
        "doubts",
        sa.Column("places", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("before", "typed", "after")),
    )
    op.create_index("ix_doubts_study_id", "doubts", ["study_id"])
    op.add_column("studies", sa.Column("doubts_due", sa.Text()))
    for name in ("names", "holding"):
        op.add_column("removals", sa.Column(name, sa.JSON(), server_default="[]", nullable=False))
    op.add_column(
        "removals", sa.Column("reached", sa.Integer(), server_default="0", nullable=False)
    )
    op.add_column("removals", sa.Column("finished_at", sa.DateTime()))
    op.execute("UPDATE removals SET finished_at = created_at WHERE state = 'scrubbed'")


def _create(name: str, *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("study_id", sa.Integer(), sa.ForeignKey("studies.id"), nullable=False),
        sa.Column("word", sa.Text(), nullable=False),
        *columns,
        sqlite_autoincrement=True,
    )
