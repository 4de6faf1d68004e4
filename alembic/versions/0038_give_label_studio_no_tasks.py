"""Name a nurse's phrase by its offer alone, and give Label Studio no task for it."""

from alembic import op

revision = "0038"
down_revision = "0037"


def upgrade() -> None:
    op.drop_table("tasks")
    op.drop_column("seats", "project")
