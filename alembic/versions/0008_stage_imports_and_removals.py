"""Hide an import's rows until it is published, and keep removals as jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

NEW_IDS = {"sqlite_autoincrement": True}
WORD = sa.Enum(native_enum=False, length=20)


def upgrade() -> None:
    for table in ("patients", "notes", "phrases", "diagnoses", "answers", "members"):
        column = sa.Column("import_id", sa.Integer(), server_default="0", nullable=False)
        op.add_column(table, column)
    op.drop_index("ix_phrases_study_id_split_opened_at_lot")
    op.create_index(
        "ix_phrases_pool", "phrases", ["study_id", "split", "opened_at", "import_id", "lot"]
    )
    current = sa.text("replaced_at IS NULL")
    op.drop_index("ix_answers_current")
    op.create_index(
        "ix_answers_current",
        "answers",
        ["member_id", "phrase_id", "import_id"],
        unique=True,
        sqlite_where=current,
        postgresql_where=current,
    )
    with op.batch_alter_table("diagnoses", table_kwargs=NEW_IDS) as table:
        table.drop_constraint("uq_diagnoses_patient_id_code")
        table.create_unique_constraint(
            "uq_diagnoses_patient_id_code_import_id", ["patient_id", "code", "import_id"]
        )
    op.execute(
        "INSERT INTO blob_parts (name, data) "
        "SELECT 'upload-' || id, data FROM uploads WHERE data IS NOT NULL"
    )
    with op.batch_alter_table("uploads", table_kwargs=NEW_IDS) as table:
        table.drop_column("data")
    _create_job_table(
        "imports",
        sa.Column("table", WORD, nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("notes", sa.JSON(), nullable=False),
    )
    _create_job_table(
        "removals",
        sa.Column("kind", WORD, nullable=False),
        sa.Column("places", sa.Integer(), nullable=False),
        sa.Column("withdrawn", sa.JSON(), nullable=False),
        sa.Column("failure", sa.Text()),
        sa.Column("failed_at", sa.DateTime()),
    )


def _create_job_table(name: str, *columns: sa.Column) -> None:
    op.create_table(
        name,
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("state", WORD, nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        *columns,
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name=f"fk_{name}_study_id"),
        sa.PrimaryKeyConstraint("id", name=f"pk_{name}"),
        **NEW_IDS,
    )
    for column in ("study_id", "state"):
        op.create_index(f"ix_{name}_{column}", name, [column])
