"""The whole notes that were drawn to be checked, and the nurses' checks of them.

A check is no `Answer` and belongs to no phrase, so nothing that trains, ranks or tests can read it.
"""

import datetime

from sqlalchemy import JSON, ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from annotation.db.tables.base import Base, now
from annotation.db.tables.holds import holds
from annotation.db.tables.labelling import Ticked


class CheckDraw(Base):
    """One stratified draw by lot, and the groups that it was spread over."""

    __tablename__ = "check_draws"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    column: Mapped[str | None] = mapped_column(info=holds("nothing"))
    """The name of an extra column."""
    date: Mapped[datetime.date | None] = mapped_column(info=holds("nothing"))
    """The first day of "after"."""
    monthly: Mapped[bool]
    whole_patients: Mapped[bool]
    """Whether patients were drawn, each with all her notes."""
    is_paused: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime.datetime] = mapped_column(default=now)

    strata: Mapped[list["Stratum"]] = relationship(
        order_by="Stratum.id", cascade="all, delete-orphan", passive_deletes=True
    )


class Stratum(Base):
    """The notes that had one chance in a draw. Their ward and dates stay in their own rows."""

    __tablename__ = "strata"

    draw_id: Mapped[int] = mapped_column(
        ForeignKey("check_draws.id", ondelete="CASCADE"), index=True
    )
    notes: Mapped[list[int]] = mapped_column(JSON, info=holds("nothing"))
    """Their ids, drawn or not. Some may have been removed since."""


class DrawnNote(Base):
    """A note that a draw picked. Notes are handed out in the order of these rows' ids."""

    __tablename__ = "drawn_notes"
    __table_args__ = (UniqueConstraint("note_id", "stratum_id"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    note_id: Mapped[int] = mapped_column(ForeignKey("notes.id", ondelete="CASCADE"))
    stratum_id: Mapped[int] = mapped_column(ForeignKey("strata.id", ondelete="CASCADE"), index=True)
    lacking: Mapped[int]
    """How many more nurses are to read the note. A check counts in all of the note's rows."""
    is_asked_again: Mapped[bool] = mapped_column(default=False)
    """Whether it was read before a topic was added, and its whole patient needs it for that."""


class Check(Ticked, Base):
    """A nurse's ticks for a whole note: the topics that it documents."""

    __tablename__ = "checks"
    __table_args__ = (
        Index(
            "ix_checks_current",
            "member_id",
            "note_id",
            unique=True,
            sqlite_where=text("replaced_at IS NULL"),
            postgresql_where=text("replaced_at IS NULL"),
        ),
    )

    note_id: Mapped[int] = mapped_column(ForeignKey("notes.id", ondelete="CASCADE"), index=True)
