"""Keep forgotten patients out of later imports. The audit trail knows those forgotten so far."""

import hmac

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    forgotten = op.create_table(
        "forgotten",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("study_id", sa.Integer(), sa.ForeignKey("studies.id"), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("pseudonym", sa.Text(), nullable=False),
        sa.Column("lookalikes", sa.Text()),
        sa.Column("parts", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_forgotten_study_id"), "forgotten", ["study_id"])
    run = op.get_bind().execute
    lines = "SELECT study_id, actor, detail, at FROM events WHERE action = 'Forgot a patient'"
    rows = {
        alias[-16:]: {"study_id": study, "actor": actor, "pseudonym": alias, "created_at": at}
        for study, actor, alias, at in run(sa.text(f"{lines} ORDER BY id").columns(at=sa.DateTime))
    }
    # One who has been imported again since then is the study's patient.
    present = "SELECT secret, key FROM patients JOIN studies ON studies.id = study_id"
    for secret, key in run(sa.text(present)) if rows else ():
        rows.pop(hmac.digest(secret.encode(), f"patient:{key}".encode(), "sha256").hex()[:16], None)
    op.bulk_insert(forgotten, [row | {"parts": []} for row in rows.values()])
