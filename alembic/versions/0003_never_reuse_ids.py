"""Have SQLite never give a deleted row's id to another, as PostgreSQL never does."""

from alembic import op

revision = "0003"
down_revision = "0002"

TABLES = """
    studies topics guidelines users sign_ins members invitations api_tokens patients notes phrases
    diagnoses answers offers encodings candidates predictions snapshots events seats tasks
"""


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":
        for table in TABLES.split():
            options = {"sqlite_autoincrement": True}
            with op.batch_alter_table(table, recreate="always", table_kwargs=options):
                pass
