"""What has come into a study and gone out of it."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from annotation.db.tables.base import Base, now


class BlobPart(Base):
    """A piece of a large file. The pieces are in the order of their ids."""

    __tablename__ = "blob_parts"

    name: Mapped[str] = mapped_column(index=True)
    data: Mapped[bytes]


class Upload(Base):
    """A file that a lead has sent, from its preview to the end of its import."""

    __tablename__ = "uploads"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    actor: Mapped[str]
    table: Mapped[Literal["notes", "labels", "diagnoses"]]
    name: Mapped[str]
    options: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict)
    data: Mapped[bytes | None] = mapped_column(deferred=True)
    """The file, not yet masked. It is removed once it is imported, discarded or left waiting."""
    state: Mapped[Literal["checking", "checked", "importing", "imported", "refused"]]
    preview: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    message: Mapped[str | None]
    attempts: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime] = mapped_column(default=now)


class Event(Base):
    """A line of the audit trail. It never holds note text or a patient's own id."""

    __tablename__ = "events"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    at: Mapped[datetime] = mapped_column(default=now)
    actor: Mapped[str]
    action: Mapped[str]
    detail: Mapped[str]
