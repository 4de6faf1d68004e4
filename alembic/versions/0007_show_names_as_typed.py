"""Give an account its name as it was typed, where one of its studies has kept that."""

from alembic import op

revision = "0007"
down_revision = "0006"

TYPED = "FROM members WHERE members.user_id = users.id AND members.name <> users.name"


def upgrade() -> None:
    op.execute(
        f"UPDATE users SET name = (SELECT members.name {TYPED} ORDER BY members.id LIMIT 1) "
        f"WHERE EXISTS (SELECT 1 {TYPED})"
    )
