"""Who was given what, what she answered, what a lead has sent, and Label Studio's ids."""

from datetime import datetime
from typing import Literal

from sqlalchemy import JSON, CheckConstraint, ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from annotation.db.tables.base import Base, Imported, new_key, now
from annotation.db.tables.corpus import Note, Phrase
from annotation.db.tables.holds import holds
from annotation.db.tables.messages import Actor
from annotation.db.tables.people import Member


class Ticked:
    """One nurse's ticks. A correction is a new row, and replaces the old one."""

    member_id: Mapped[int] = mapped_column(ForeignKey("members.id"))
    ticks: Mapped[list[str]] = mapped_column(JSON, info=holds("topic keys"))
    """Topic keys in the study's order. Empty means "none of these"."""
    asked: Mapped[list[str]] = mapped_column(JSON, info=holds("topic keys"))
    """The topics that she was asked about. For any other, the answer is neither yes nor no."""
    seconds: Mapped[float | None]
    """How long she had the text before her, with her corrections. None if nobody measured it."""
    given_at: Mapped[datetime | None] = mapped_column(default=now)
    """None for an imported answer that did not say."""
    replaced_at: Mapped[datetime | None]
    """When it was corrected, or its phrase was dropped."""
    guideline_version: Mapped[int | None]
    """None for an imported answer that did not say."""
    fixed: Mapped[bool] = mapped_column(default=False)
    """Locked against correction: a lead has opened it, exported it or released it."""


class Answer(Ticked, Imported, Base):
    """A nurse's ticks for a phrase."""

    __tablename__ = "answers"
    __table_args__ = (
        Index(
            "ix_answers_current",
            "member_id",
            "phrase_id",
            # A hidden answer must not stop her own. Publishing checks that she has only one.
            "import_id",
            unique=True,
            sqlite_where=text("replaced_at IS NULL"),
            postgresql_where=text("replaced_at IS NULL"),
        ),
    )

    phrase_id: Mapped[int] = mapped_column(ForeignKey("phrases.id"), index=True)
    imported: Mapped[bool] = mapped_column(default=False)
    """Given elsewhere: perhaps not blind, and under another study's guideline."""

    phrase: Mapped[Phrase] = relationship()
    member: Mapped[Member] = relationship()


class Offer(Base):
    """A phrase that was handed to a nurse, or a whole note for her to check."""

    __tablename__ = "offers"
    __table_args__ = (
        UniqueConstraint("phrase_id", "member_id"),
        UniqueConstraint("note_id", "member_id"),
        CheckConstraint("(phrase_id IS NULL) <> (note_id IS NULL)", name="one_text"),
        Index(None, "member_id", "state"),
    )

    phrase_id: Mapped[int | None] = mapped_column(ForeignKey("phrases.id", ondelete="CASCADE"))
    note_id: Mapped[int | None] = mapped_column(ForeignKey("notes.id", ondelete="CASCADE"))
    member_id: Mapped[int] = mapped_column(ForeignKey("members.id"))
    key: Mapped[str] = mapped_column(unique=True, default=new_key, info=holds("nothing"))
    """Names the offer on her pages, where a counter would betray others' work."""
    state: Mapped[Literal["open", "answered", "skipped"]] = mapped_column(default="open")
    held_until: Mapped[datetime]
    """While the offer is open, it holds one of the text's places until then."""
    closed_at: Mapped[datetime | None]
    practice_ticks: Mapped[list[str] | None] = mapped_column(
        JSON(none_as_null=True), info=holds("topic keys")
    )
    """Her answer to a practice phrase, kept apart so that no figure can count it."""
    practice_asked: Mapped[list[str] | None] = mapped_column(
        JSON(none_as_null=True), info=holds("topic keys")
    )
    """The topics that it covers. None for an answer from before they were kept."""

    phrase: Mapped[Phrase | None] = relationship()
    note: Mapped[Note | None] = relationship()
    member: Mapped[Member] = relationship()
    unsure: Mapped["Unsure | None"] = relationship(
        cascade="all, delete-orphan", passive_deletes=True
    )

    @property
    def is_check(self) -> bool:
        return self.note_id is not None


class Unsure(Base):
    """A nurse's mark that she was unsure of an offer. Her answer counts as any other."""

    __tablename__ = "unsure_marks"

    offer_id: Mapped[int] = mapped_column(ForeignKey("offers.id", ondelete="CASCADE"), unique=True)
    words: Mapped[str] = mapped_column(info=holds("writing"))
    """What she wrote to the lead, which may be nothing."""


Sent = Literal["hits", "note", "patient", "likeliest"]


class Sending(Base):
    """One lot of phrases. It holds neither a search's words nor a patient's id."""

    __tablename__ = "sendings"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    actor: Mapped[str] = mapped_column(Actor, info=holds("nothing"))
    kind: Mapped[Sent]
    topic: Mapped[str | None] = mapped_column(info=holds("topic keys"))
    """The key of the topic whose likeliest phrases they are."""
    size: Mapped[int]
    choosing: Mapped[bool] = mapped_column(default=False)
    """The ranker has yet to choose them, and `size` is how many were asked for."""
    taken_back: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime] = mapped_column(default=now)


class SentPhrase(Base):
    """A phrase that waits to be handed out: by its sending's id, and then by its own."""

    __tablename__ = "sent_phrases"

    sending_id: Mapped[int] = mapped_column(
        ForeignKey("sendings.id", ondelete="CASCADE"), index=True
    )
    phrase_id: Mapped[int] = mapped_column(
        ForeignKey("phrases.id", ondelete="CASCADE"), unique=True
    )


class Seat(Base):
    """A nurse's account in Label Studio, remade when that has lost it or her screen is outdated."""

    __tablename__ = "seats"

    member_id: Mapped[int] = mapped_column(ForeignKey("members.id"), index=True)
    key: Mapped[str] = mapped_column(unique=True, info=holds("nothing"))
    cookie: Mapped[str] = mapped_column(info=holds("nothing"))
    topics: Mapped[list[str]] = mapped_column(JSON, server_default="[]", info=holds("topic keys"))
    """The keys of those that its screen asks about."""
    state: Mapped[Literal["live", "gone"]] = mapped_column(default="live")

    member: Mapped[Member] = relationship()


class OldProject(Base):
    """A project to which an earlier version gave a study's words, until it has been deleted."""

    __tablename__ = "old_projects"

    number: Mapped[int]
    mark: Mapped[str] = mapped_column(info=holds("nothing"))
