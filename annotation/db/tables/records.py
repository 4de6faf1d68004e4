"""What has come into a study and gone out of it: imports, removals, snapshots and the trail."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import JSON, ForeignKey, UniqueConstraint, column, func, select, table
from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy.orm import Mapped, mapped_column

from annotation.db.actions import QUOTING
from annotation.db.tables.base import Base, now
from annotation.db.tables.holds import holds
from annotation.db.tables.messages import ActionCode, Actor, MessageJson, MessageText

_LATEST_EVENT = (
    select(func.coalesce(func.max(column("id")), 0)).select_from(table("events")).scalar_subquery()
)


def _latest_import(context: DefaultExecutionContext) -> int:
    """A study takes one import at a time, so it has published all those with lower ids."""
    study_id = context.get_current_parameters()["study_id"]  # type: ignore[no-untyped-call]
    published = (Import.study_id == study_id, Import.state.in_(["settling", "published"]))
    return context.connection.scalar(select(func.max(Import.id)).where(*published)) or 0


class BlobPart(Base):
    """A piece of a large file. The pieces are in the order of their ids."""

    __tablename__ = "blob_parts"

    name: Mapped[str] = mapped_column(index=True, info=holds("nothing"))
    data: Mapped[bytes] = mapped_column(info=holds("file"))


class Upload(Base):
    """A file that a lead has sent, from its preview to the end of its import."""

    __tablename__ = "uploads"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    actor: Mapped[str] = mapped_column(Actor, info=holds("nothing"))
    table: Mapped[Literal["notes", "labels", "diagnoses"]]
    name: Mapped[str] = mapped_column(info=holds("file"))
    options: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict, info=holds("file"))
    state: Mapped[Literal["receiving", "checking", "checked", "importing", "imported", "refused"]]
    preview: Mapped[dict[str, Any] | None] = mapped_column(MessageJson, info=holds("file"))
    message: Mapped[str | None] = mapped_column(MessageText, info=holds("file"))
    staged_id: Mapped[int | None]
    """The import whose hidden rows its preview has left. They go once no upload names them."""
    staged: Mapped[dict[str, Any] | None] = mapped_column(
        MessageJson, deferred=True, info=holds("file")
    )
    """All else that publishing those rows takes."""
    attempts: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def blob(self) -> str:
        """Names the file, which is not masked. It goes once imported, discarded or left waiting."""
        return f"upload-{self.id}"


class Import(Base):
    """What one file brought into a study."""

    __tablename__ = "imports"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    actor: Mapped[str] = mapped_column(Actor, info=holds("nothing"))
    table: Mapped[Literal["notes", "labels", "diagnoses", "MIMIC-III"]]
    state: Mapped[Literal["writing", "settling", "published", "withdrawn"]] = mapped_column(
        index=True
    )
    """Its rows are hidden while `writing`, and once `withdrawn` until they are deleted.

    While it is `settling`, unopened phrases follow the notes that it has moved to the other side.
    """
    file_name: Mapped[str] = mapped_column(server_default="", info=holds("writing"))
    """It may name a patient, so the audit trail does not have it."""
    summary: Mapped[str] = mapped_column(MessageText, default="", info=holds("nothing"))
    notes: Mapped[list[int]] = mapped_column(
        JSON, default=list, deferred=True, info=holds("nothing")
    )
    """The older notes that it gave their text or, once it is undone, that are to be cut again."""
    moved: Mapped[list[list[Any]]] = mapped_column(
        JSON, server_default="[]", deferred=True, info=holds("nothing")
    )
    """Each `Move` of an older patient, so that undoing it can move her back."""
    placed: Mapped[list[list[Any]]] = mapped_column(
        JSON, server_default="[]", deferred=True, info=holds("nothing")
    )
    """Pairs of id and side, for its patients whose side it or an earlier file of notes gave."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class Removal(Base):
    """Text that has been masked or deleted, on its way out of the database's files."""

    __tablename__ = "removals"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    actor: Mapped[str] = mapped_column(Actor, info=holds("nothing"))
    kind: Mapped[Literal["names", "redaction", "patient", "import", "review", "upgrade"]]
    """A `review` carries out verdicts. An `upgrade` hides guesses in text that was in view."""
    state: Mapped[Literal["masking", "scrubbing", "scrubbed"]] = mapped_column(index=True)
    names: Mapped[list[str]] = mapped_column(
        JSON, server_default="[]", default=list, info=holds("identifier")
    )
    """The listed names or the patient's id, until they are masked."""
    reached: Mapped[int] = mapped_column(server_default="0", default=0)
    """The last note that an upgrade has been through."""
    holding: Mapped[list[str]] = mapped_column(
        JSON, server_default="[]", default=list, info=holds("nothing")
    )
    """The snapshots that hold what an upgrade has hidden. They stay until a lead withdraws them."""
    places: Mapped[int] = mapped_column(default=0)
    """How many have been masked."""
    in_view: Mapped[int] = mapped_column(server_default="0", default=0)
    """How many of them no guess had hidden."""
    withdrawn: Mapped[list[str]] = mapped_column(JSON, default=list, info=holds("nothing"))
    """The snapshots that held the text."""
    failure: Mapped[str | None] = mapped_column(MessageText, info=holds("nothing"))
    failed_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    first_event: Mapped[int] = mapped_column(server_default="0", default=_LATEST_EVENT)
    """The trail's latest line when it began. Ids tell the order, since a clock can be set back."""
    last_event: Mapped[int] = mapped_column(
        server_default="0", default=_LATEST_EVENT, onupdate=_LATEST_EVENT
    )
    """The trail's latest line when this row last changed, and so when it finished."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class Deletion(Base):
    """The record of a deleted study, which outlives it."""

    __tablename__ = "deletions"

    study_number: Mapped[int]
    """The id that the study had. After a restore, another study may have it."""
    name: Mapped[str] = mapped_column(info=holds("nothing"))
    actor: Mapped[str] = mapped_column(Actor, info=holds("nothing"))
    copies: Mapped[list[dict[str, Any]]] = mapped_column(MessageJson, info=holds("nothing"))
    """The audit trail's lines for its downloads and backups, which someone must delete."""
    failure: Mapped[str | None] = mapped_column(MessageText, info=holds("nothing"))
    failed_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    """When the database had been rewritten without the study."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class FormerLead(Base):
    """Someone who led a study when it was deleted, and so may read the record of that."""

    __tablename__ = "former_leads"

    deletion_id: Mapped[int] = mapped_column(ForeignKey("deletions.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))


class Forgotten(Base):
    """A patient whom imports leave out. Only trying an id against its hashes tells who."""

    __tablename__ = "forgotten"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    actor: Mapped[str] = mapped_column(Actor, info=holds("nothing"))
    secret: Mapped[str] = mapped_column(server_default="", info=holds("nothing"))
    """The key of these hashes: that of the study that forgot her, also in a copy of that study."""
    pseudonym: Mapped[str] = mapped_column(info=holds("nothing"))
    lookalikes: Mapped[str | None] = mapped_column(info=holds("nothing"))
    """A keyed hash of her id without its case and leading zeros. None if 0.1.0 forgot her."""
    parts: Mapped[list[str]] = mapped_column(JSON, deferred=True, info=holds("nothing"))
    """The pseudonyms of her notes and labelled phrases, for rows that name no patient."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class Event(Base):
    """A line of the audit trail. It never holds note text or a patient's own id."""

    __tablename__ = "events"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    at: Mapped[datetime] = mapped_column(default=now)
    actor: Mapped[str] = mapped_column(Actor, info=holds("nothing"))
    action: Mapped[str] = mapped_column(ActionCode, info=holds("nothing"))
    detail: Mapped[str] = mapped_column(
        MessageText,
        info=holds("writing", "topic keys", where=lambda events: events.c.action.in_(QUOTING)),
    )


class Release(Base):
    """A snapshot that a lead has asked for. The row goes when the snapshot is made."""

    __tablename__ = "releases"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), unique=True)
    name: Mapped[str] = mapped_column(info=holds("nothing"))
    description: Mapped[str] = mapped_column(server_default="", default="", info=holds("writing"))
    """For the card. It is hidden when it leaves."""
    actor: Mapped[str] = mapped_column(Actor, info=holds("nothing"))
    notes_checked: Mapped[int]
    """How many notes there were when she was shown what is unreviewed in them."""
    blob: Mapped[str | None] = mapped_column(info=holds("derived"))
    """The name under which the attempt under way is storing the bundle."""
    attempts: Mapped[int] = mapped_column(default=0)
    failure: Mapped[str | None] = mapped_column(MessageText, info=holds("writing"))
    created_at: Mapped[datetime] = mapped_column(default=now)


class Snapshot(Base):
    """A frozen bundle that a lead has released to the study's modellers."""

    __tablename__ = "snapshots"
    __table_args__ = (UniqueConstraint("study_id", "name"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    name: Mapped[str] = mapped_column(info=holds("nothing"))
    created_at: Mapped[datetime] = mapped_column(default=now)
    patients: Mapped[list[int]] = mapped_column(JSON, deferred=True, info=holds("nothing"))
    """The ids of the patients whose text its tables or models hold."""
    last_import: Mapped[int] = mapped_column(server_default="0", default=_latest_import)
    """The latest of the study's imports that it may hold."""
    sha256: Mapped[str] = mapped_column(info=holds("nothing"))
    size: Mapped[int]
    card: Mapped[str | None] = mapped_column(deferred=True, info=holds("file"))
    blob: Mapped[str | None] = mapped_column(info=holds("nothing"))
    """The name of its zip file's parts. Like `card`, None once the snapshot is withdrawn."""
    doubts: Mapped[list[str] | None] = mapped_column(
        JSON(none_as_null=True), deferred=True, info=holds("derived")
    )
    """Its words that are doubtful now, or would be if they had not been let go."""
    withdrawn_at: Mapped[datetime | None]
