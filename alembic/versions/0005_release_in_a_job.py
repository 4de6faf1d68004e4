"""Make a release a worker's job, and keep a snapshot's bundle in parts."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "releases",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("notes_checked", sa.Integer(), nullable=False),
        sa.Column("blob", sa.Text(), nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("failure", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name=op.f("fk_releases_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_releases")),
        sa.UniqueConstraint("study_id", name=op.f("uq_releases_study_id")),
        sqlite_autoincrement=True,
    )
    op.add_column("snapshots", sa.Column("blob", sa.Text(), nullable=True))
    op.execute(
        "UPDATE snapshots SET blob = 'snapshot-' || study_id || '-' || id WHERE bundle IS NOT NULL"
    )
    op.execute(
        "INSERT INTO blob_parts (name, data) "
        "SELECT blob, bundle FROM snapshots WHERE bundle IS NOT NULL"
    )
    with op.batch_alter_table("snapshots", table_kwargs={"sqlite_autoincrement": True}) as table:
        table.drop_column("bundle")
