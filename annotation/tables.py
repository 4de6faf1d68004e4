"""The database's tables, which are the only record of a study."""

import random
import secrets
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from sqlalchemy import (
    JSON,
    CheckConstraint,
    Enum,
    ForeignKey,
    Index,
    MetaData,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from learners.languages import Language

Role = Literal["nurse", "lead", "modeller"]
Split = Literal["train", "test"]
Chosen = Literal["random", "examples", "uncertainty", "imported"]

PLACES = 3
"""How many different nurses answer a phrase."""


def now() -> datetime:
    """The time in UTC, without a zone, as the database keeps it."""
    return datetime.now(UTC).replace(tzinfo=None)


def new_key() -> str:
    return secrets.token_hex(16)


class Base(DeclarativeBase):
    # SQLite's migrations rebuild tables, and can only alter constraints that have names.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        Literal: Enum(native_enum=False, length=20),
    }

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)


class User(Base):
    """Someone who can sign in."""

    __tablename__ = "users"

    name: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str]


class SignIn(Base):
    """A signed-in browser. Deleting the row ends it, whoever holds the cookie."""

    __tablename__ = "sign_ins"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    token_hash: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime]

    user: Mapped[User] = relationship()


class Study(Base):
    __tablename__ = "studies"

    name: Mapped[str] = mapped_column(unique=True)
    language: Mapped[Language]
    guideline: Mapped[str]
    test_size: Mapped[int] = mapped_column(default=300)
    revision: Mapped[int] = mapped_column(default=0)
    """Goes up whenever answers or phrases change, so that training can tell that it is behind."""
    drawn: Mapped[int] = mapped_column(default=0)
    """How many new phrases have been handed out."""
    created_at: Mapped[datetime] = mapped_column(default=now)

    topics: Mapped[list["Topic"]] = relationship(order_by="Topic.position", lazy="selectin")

    @property
    def topic_keys(self) -> tuple[str, ...]:
        return tuple(topic.key for topic in self.topics)


class Topic(Base):
    __tablename__ = "topics"
    __table_args__ = (UniqueConstraint("study_id", "key"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    position: Mapped[int]
    key: Mapped[str]
    label: Mapped[str]
    """What nurses see, in the study's language."""
    description: Mapped[str] = mapped_column(default="")


class Member(Base):
    """A person's part in one study. Within a study, the same name is the same person."""

    __tablename__ = "members"
    __table_args__ = (UniqueConstraint("study_id", "name"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    name: Mapped[str]
    role: Mapped[Role]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)
    """None for the annotator of imported labels, and for someone who has left the study."""
    simulated: Mapped[bool] = mapped_column(default=False)

    study: Mapped[Study] = relationship()


class Patient(Base):
    __tablename__ = "patients"
    __table_args__ = (UniqueConstraint("study_id", "key"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    key: Mapped[str]
    split: Mapped[Split | None]
    """None where some of the patient's notes are held out, and the others train."""


class Note(Base):
    __tablename__ = "notes"
    __table_args__ = (UniqueConstraint("study_id", "key"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    patient_id: Mapped[int] = mapped_column(ForeignKey("patients.id"), index=True)
    key: Mapped[str]
    text: Mapped[str | None]
    """NFC with LF. None while the note is known only from imported labels."""
    shifts: Mapped[list[list[int]]] = mapped_column(JSON, default=list)
    """Pairs of (offset as supplied, offset as stored), wherever normalising moved the text."""
    written_at: Mapped[datetime | None]
    split: Mapped[Split]

    patient: Mapped[Patient] = relationship()


class Phrase(Base):
    __tablename__ = "phrases"
    __table_args__ = (
        UniqueConstraint("study_id", "key"),
        CheckConstraint(f"answer_count BETWEEN 0 AND {PLACES}", name="places"),
        Index(None, "study_id", "split", "opened_at", "lot"),
        Index(None, "study_id", "answer_count", "opened_at"),
    )

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    patient_id: Mapped[int | None] = mapped_column(ForeignKey("patients.id"), index=True)
    note_id: Mapped[int | None] = mapped_column(ForeignKey("notes.id"), index=True)
    key: Mapped[str]
    start: Mapped[int | None]
    end: Mapped[int | None]
    text: Mapped[str]
    split: Mapped[Split]
    lot: Mapped[float] = mapped_column(default=random.random)
    """A uniform random number: taking phrases in its order is drawing them at random."""
    chosen: Mapped[Chosen | None]
    opened_at: Mapped[datetime | None]
    """When it was first handed out, or imported. None, like `chosen`, while it is in the pool."""
    answer_count: Mapped[int] = mapped_column(default=0)
    revealed_at: Mapped[datetime | None]
    """When a lead first opened its answers, which fixes them."""

    patient: Mapped[Patient | None] = relationship()
    note: Mapped[Note | None] = relationship()


class Answer(Base):
    """One nurse's ticks for one phrase. A correction is a new row, and replaces the old one."""

    __tablename__ = "answers"
    __table_args__ = (
        Index(
            "ix_answers_current",
            "member_id",
            "phrase_id",
            unique=True,
            sqlite_where=text("replaced_at IS NULL"),
            postgresql_where=text("replaced_at IS NULL"),
        ),
    )

    phrase_id: Mapped[int] = mapped_column(ForeignKey("phrases.id"), index=True)
    member_id: Mapped[int] = mapped_column(ForeignKey("members.id"))
    ticks: Mapped[list[str]] = mapped_column(JSON)
    """Topic keys in the study's order. Empty means "none of these"."""
    given_at: Mapped[datetime] = mapped_column(default=now)
    replaced_at: Mapped[datetime | None]

    phrase: Mapped[Phrase] = relationship()
    member: Mapped[Member] = relationship()


class Offer(Base):
    """A phrase that was handed to a nurse."""

    __tablename__ = "offers"
    __table_args__ = (
        UniqueConstraint("phrase_id", "member_id"),
        Index(None, "member_id", "state"),
    )

    phrase_id: Mapped[int] = mapped_column(ForeignKey("phrases.id", ondelete="CASCADE"))
    member_id: Mapped[int] = mapped_column(ForeignKey("members.id"))
    key: Mapped[str] = mapped_column(unique=True, default=new_key)
    """Names the offer on her pages, where a counter would betray others' work."""
    state: Mapped[Literal["open", "answered", "skipped"]] = mapped_column(default="open")
    held_until: Mapped[datetime]
    """While the offer is open, it holds one of the phrase's places until then."""
    closed_at: Mapped[datetime | None]

    phrase: Mapped[Phrase] = relationship()
    member: Mapped[Member] = relationship()


class Candidate(Base):
    """A phrase that the ranker wants answered, the lowest id first."""

    __tablename__ = "candidates"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    phrase_id: Mapped[int] = mapped_column(
        ForeignKey("phrases.id", ondelete="CASCADE"), unique=True
    )
    chosen: Mapped[Chosen]


class Training(Base):
    """One run of the ranker's training."""

    __tablename__ = "trainings"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    revision: Mapped[int]
    state: Mapped[Literal["running", "trained", "waiting", "failed"]]
    reason: Mapped[str | None]
    """Why there was nothing to learn from yet, or what failed."""
    started_at: Mapped[datetime] = mapped_column(default=now)
    ended_at: Mapped[datetime | None]
    phrases: Mapped[int] = mapped_column(default=0)
    quality: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    """Each topic's figures on the complete test phrases."""
    model: Mapped[bytes | None] = mapped_column(deferred=True)
    """Kept for the latest trained run only."""


class Seat(Base):
    """A nurse's account and project in Label Studio, remade whenever Label Studio has lost them."""

    __tablename__ = "seats"

    member_id: Mapped[int] = mapped_column(ForeignKey("members.id"), index=True)
    key: Mapped[str] = mapped_column(unique=True)
    project: Mapped[int]
    cookie: Mapped[str]

    member: Mapped[Member] = relationship()


class Task(Base):
    """The task under which a seat showed an offer. Its number means nothing in another seat."""

    __tablename__ = "tasks"
    __table_args__ = (UniqueConstraint("seat_id", "number"),)

    seat_id: Mapped[int] = mapped_column(ForeignKey("seats.id"))
    number: Mapped[int]
    offer_id: Mapped[int] = mapped_column(ForeignKey("offers.id", ondelete="CASCADE"), index=True)
    spent: Mapped[bool] = mapped_column(default=False)
    """Label Studio shows a task until it is saved, so a correction needs a new one."""

    offer: Mapped[Offer] = relationship()
