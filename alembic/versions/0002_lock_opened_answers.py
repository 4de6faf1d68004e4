"""Mark the answers that a lead has opened as locked, which their phrase alone said before."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute(
        "UPDATE answers SET fixed = true "
        "WHERE phrase_id IN (SELECT id FROM phrases WHERE revealed_at IS NOT NULL)"
    )
