"""Keep the notes that are drawn to be checked, their checks, and a nurse's "unsure" marks."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0037"
down_revision = "0036"


def _key(name: str, table: str, ondelete: str | None = None, **more: Any) -> sa.Column[int]:
    target = sa.ForeignKey(f"{table}.id", ondelete=ondelete)
    return sa.Column(name, sa.Integer(), target, nullable=False, **more)


def _create(name: str, *parts: sa.schema.SchemaItem) -> None:
    first = sa.Column("id", sa.Integer(), primary_key=True)
    op.create_table(name, first, *parts, sqlite_autoincrement=True)


def upgrade() -> None:
    _create(
        "check_draws",
        _key("study_id", "studies", index=True),
        sa.Column("column", sa.Text()),
        sa.Column("date", sa.Date()),
        sa.Column("monthly", sa.Boolean(), nullable=False),
        sa.Column("whole_patients", sa.Boolean(), nullable=False),
        sa.Column("is_paused", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    _create(
        "strata",
        _key("draw_id", "check_draws", "CASCADE", index=True),
        sa.Column("notes", sa.JSON(), nullable=False),
    )
    _create(
        "drawn_notes",
        _key("study_id", "studies", index=True),
        _key("note_id", "notes", "CASCADE"),
        _key("stratum_id", "strata", "CASCADE", index=True),
        sa.Column("lacking", sa.Integer(), nullable=False),
        sa.Column("is_asked_again", sa.Boolean(), nullable=False),
        sa.UniqueConstraint("note_id", "stratum_id"),
    )
    _create(
        "checks",
        _key("note_id", "notes", "CASCADE", index=True),
        _key("member_id", "members"),
        sa.Column("ticks", sa.JSON(), nullable=False),
        sa.Column("asked", sa.JSON(), nullable=False),
        sa.Column("seconds", sa.Double()),
        sa.Column("given_at", sa.DateTime()),
        sa.Column("replaced_at", sa.DateTime()),
        sa.Column("guideline_version", sa.Integer()),
        sa.Column("fixed", sa.Boolean(), nullable=False),
    )
    current = sa.text("replaced_at IS NULL")
    op.create_index(
        "ix_checks_current",
        "checks",
        ["member_id", "note_id"],
        unique=True,
        sqlite_where=current,
        postgresql_where=current,
    )
    with op.batch_alter_table("offers", table_kwargs={"sqlite_autoincrement": True}) as offers:
        offers.alter_column("phrase_id", nullable=True)
        offers.add_column(sa.Column("note_id", sa.Integer()))
        offers.add_column(sa.Column("practice_asked", sa.JSON()))
        offers.create_foreign_key(
            op.f("fk_offers_note_id"), "notes", ["note_id"], ["id"], ondelete="CASCADE"
        )
        offers.create_unique_constraint(
            op.f("uq_offers_note_id_member_id"), ["note_id", "member_id"]
        )
        offers.create_check_constraint(
            op.f("ck_offers_one_text"), "(phrase_id IS NULL) <> (note_id IS NULL)"
        )
    _create(
        "unsure_marks",
        _key("offer_id", "offers", "CASCADE", unique=True),
        sa.Column("words", sa.Text(), nullable=False),
    )
