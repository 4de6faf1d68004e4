"""Snapshots, from a lead's request to the stored bundle."""

from datetime import datetime

from sqlalchemy import JSON, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from annotation.db.tables.base import Base, now
from annotation.db.tables.messages import Actor, MessageText


class Release(Base):
    """A snapshot that a lead has asked for. The row goes when the snapshot is made."""

    __tablename__ = "releases"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), unique=True)
    name: Mapped[str]
    description: Mapped[str] = mapped_column(server_default="", default="")
    """For the card, with its identifiers hidden."""
    actor: Mapped[str] = mapped_column(Actor)
    notes_checked: Mapped[int]
    """How many notes there were when she was shown what is unreviewed in them."""
    blob: Mapped[str | None]
    """The name under which the attempt under way is storing the bundle."""
    attempts: Mapped[int] = mapped_column(default=0)
    failure: Mapped[str | None] = mapped_column(MessageText)
    created_at: Mapped[datetime] = mapped_column(default=now)


class Snapshot(Base):
    """A frozen bundle that a lead has released to the study's modellers."""

    __tablename__ = "snapshots"
    __table_args__ = (UniqueConstraint("study_id", "name"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    name: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
    patients: Mapped[list[int]] = mapped_column(JSON, deferred=True)
    """The ids of the patients whose text its tables or models hold."""
    sha256: Mapped[str]
    size: Mapped[int]
    card: Mapped[str | None] = mapped_column(deferred=True)
    blob: Mapped[str | None]
    """The name of its zip file's parts. Like `card`, None once the snapshot is withdrawn."""
    withdrawn_at: Mapped[datetime | None]
