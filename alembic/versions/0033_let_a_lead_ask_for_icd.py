"""Let a lead ask for the ICD-9 pages before the study has diagnoses."""

import sqlalchemy as sa
from alembic import op

revision = "0033"
down_revision = "0032"


def upgrade() -> None:
    wanted = sa.Column("wants_icd", sa.Boolean(), server_default=sa.false(), nullable=False)
    op.add_column("studies", wanted)
