"""Have the projects deleted in which Label Studio was given the phrases' text."""

from alembic import op

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    op.execute("UPDATE seats SET state = 'stale'")
