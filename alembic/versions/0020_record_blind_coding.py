"""Record who entered a code and whether the prediction had been seen, and keep its course."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    for table, column in (
        ("studies", sa.Column("codes_revision", sa.Integer(), server_default="0", nullable=False)),
        ("studies", sa.Column("coded_at", sa.DateTime())),
        ("patients", sa.Column("prediction_seen", sa.Boolean(), server_default=sa.false())),
        ("diagnoses", sa.Column("entered_by", sa.Text())),
        ("diagnoses", sa.Column("prediction_seen", sa.Boolean())),
        ("predictions", sa.Column("notes", sa.JSON())),
        ("predictions", sa.Column("course", sa.LargeBinary())),
    ):
        op.add_column(table, column)
    # Until now the pages showed every prediction unasked.
    op.execute(
        "UPDATE patients SET prediction_seen = NULL "
        "WHERE id IN (SELECT patient_id FROM predictions)"
    )
