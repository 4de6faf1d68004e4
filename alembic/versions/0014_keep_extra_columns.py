"""Keep the extra columns of notes that a lead chooses."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    note = sa.ForeignKey("notes.id", ondelete="CASCADE")
    op.create_table(
        "kept_cells",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("study_id", sa.Integer(), sa.ForeignKey("studies.id"), nullable=False),
        sa.Column("note_id", sa.Integer(), note, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("import_id", sa.Integer(), server_default="0", nullable=False),
        sa.UniqueConstraint("note_id", "name"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_kept_cells_values", "kept_cells", ["study_id", "name", "value"])
