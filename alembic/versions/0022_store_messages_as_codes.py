"""Remember a person's language, and store what is said as codes with values.

Earlier text becomes a JSON string, which is shown as it is. An audit action's code is its English.
"""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.add_column("users", sa.Column("language", sa.Enum("fi", "en", native_enum=False, length=20)))
    quote = "json_quote" if op.get_bind().dialect.name == "sqlite" else "to_json"
    for table, column in (
        ("events", "detail"),
        ("imports", "summary"),
        ("releases", "failure"),
        ("removals", "failure"),
        ("trainings", "reason"),
        ("uploads", "message"),
    ):
        op.execute(
            f"UPDATE {table} SET {column} = CAST({quote}({column}) AS TEXT) "
            f"WHERE {column} IS NOT NULL"
        )
    op.execute(
        "UPDATE events SET action = 'audit.' || "
        "lower(replace(replace(replace(action, ' ', '_'), '-', '_'), '''', ''))"
    )
