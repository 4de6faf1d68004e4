"""Keep an ICD-10 code as it was given. Codes that were mapped to ICD-9 earlier stay so."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("diagnoses", sa.Column("icd10", sa.Text(), server_default="", nullable=False))
    with op.batch_alter_table("diagnoses", table_kwargs={"sqlite_autoincrement": True}) as table:
        table.drop_constraint("uq_diagnoses_patient_id_code_import_id")
        table.create_unique_constraint(
            "uq_diagnoses_patient_id_code_icd10_import_id",
            ["patient_id", "code", "icd10", "import_id"],
        )
