"""Training runs and what they produce."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from annotation.db.tables.base import Base, Kind, now
from annotation.db.tables.holds import holds
from annotation.db.tables.messages import MessageJson, MessageText
from annotation.kinds import Chosen


class Candidate(Base):
    """A phrase that the ranker wants answered, the lowest id first."""

    __tablename__ = "candidates"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    phrase_id: Mapped[int] = mapped_column(
        ForeignKey("phrases.id", ondelete="CASCADE"), unique=True
    )
    chosen: Mapped[Chosen]


class Training(Base):
    """One training run of the ranker or of the ICD-9 classifier."""

    __tablename__ = "trainings"
    __table_args__ = (
        # There is a run for almost every answer, and the latest is looked up all the time.
        Index(None, "study_id", "kind", "id"),
        Index(None, "state", "study_id", "kind", "id"),
    )

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    kind: Mapped[Kind]
    revision: Mapped[int]
    state: Mapped[Literal["running", "trained", "waiting", "failed"]]
    reason: Mapped[str | None] = mapped_column(MessageText, info=holds("topic keys"))
    """Why there was nothing to learn from yet, or what failed."""
    started_at: Mapped[datetime] = mapped_column(default=now)
    ended_at: Mapped[datetime | None]
    size: Mapped[int] = mapped_column(default=0)
    """How many phrases, or coded patients, it learned from."""
    device: Mapped[str] = mapped_column(default="cpu", info=holds("nothing"))
    quality: Mapped[dict[str, Any] | None] = mapped_column(MessageJson, info=holds("derived"))
    """Each topic's figures on the complete test phrases, or the classifier's across folds."""
    report: Mapped[dict[str, Any] | None] = mapped_column(
        MessageJson, deferred=True, info=holds("derived")
    )
    """What else the lead's pages show. It may hold words from notes."""
    model: Mapped[bytes | None] = mapped_column(deferred=True, info=holds("derived"))
    """Like `report`, kept for the latest trained run only."""


class Scoring(Base):
    """One pass of one ranker over all of a study's notes."""

    __tablename__ = "scorings"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    state: Mapped[Literal["running", "finished", "failed"]]
    failure: Mapped[str | None] = mapped_column(MessageText, info=holds("derived"))
    started_at: Mapped[datetime] = mapped_column(default=now)
    ended_at: Mapped[datetime | None]
    revision: Mapped[int] = mapped_column(default=0)
    """The study's, as far as the ranker had learned."""
    text_revision: Mapped[int] = mapped_column(default=0)
    doubts_revision: Mapped[int] = mapped_column(default=0)
    """Like the last, the study's when it began. One of them moves if notes or topics change."""
    notes: Mapped[int] = mapped_column(default=0)
    """How many there were to score."""
    run: Mapped[int | None]
    """The id of the training that made the ranker. None for one from the topics' words alone."""
    learned_from: Mapped[int] = mapped_column(default=0)
    """How many answered phrases."""
    basis: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict, info=holds("derived"))
    """What each topic's scores rest on, in the ranker's order. Empty until that is chosen."""
    model: Mapped[bytes] = mapped_column(deferred=True, default=b"", info=holds("derived"))
    """Its own copy of the ranker. Empty if the study had neither answers nor words."""


class ScoredPart(Base):
    """The scores of some notes that follow each other by id. `findings/scores.py` has the types."""

    __tablename__ = "scored_parts"

    scoring_id: Mapped[int] = mapped_column(
        ForeignKey("scorings.id", ondelete="CASCADE"), index=True
    )
    size: Mapped[int]
    last_note: Mapped[int]
    notes: Mapped[bytes] = mapped_column(info=holds("derived"))
    phrases: Mapped[bytes] = mapped_column(info=holds("derived"))


class Prediction(Base):
    """A patient's ICD-9 groups, from a model that did not train on the patient."""

    __tablename__ = "predictions"

    patient_id: Mapped[int] = mapped_column(
        ForeignKey("patients.id", ondelete="CASCADE"), unique=True
    )
    probabilities: Mapped[dict[str, float | None]] = mapped_column(JSON, info=holds("derived"))
    """By group. None for one that is not learnable yet."""
    evidence: Mapped[dict[str, list[str]]] = mapped_column(JSON, info=holds("derived"))
    """By group, the words of the patient's notes that speak most for it."""
    uncertainty: Mapped[float]
    notes: Mapped[list[int] | None] = mapped_column(
        JSON(none_as_null=True), deferred=True, info=holds("derived")
    )
    """The ids of the notes that it read, in time order."""
    course: Mapped[bytes | None] = mapped_column(deferred=True, info=holds("derived"))
    """The probabilities after each of them: notes × groups, little-endian in single precision."""


class Encoding(Base):
    """The sentence encoder's vector of a phrase, so that each is encoded once."""

    __tablename__ = "encodings"

    phrase_id: Mapped[int] = mapped_column(
        ForeignKey("phrases.id", ondelete="CASCADE"), unique=True
    )
    encoder: Mapped[str] = mapped_column(info=holds("nothing"))
    """The encoder's fingerprint."""
    digest: Mapped[bytes] = mapped_column(info=holds("from phrase"))
    """Of the text that was encoded, which tells a vector whose phrase has been masked since."""
    vector: Mapped[bytes] = mapped_column(info=holds("from phrase"))
    """Little-endian half-precision numbers."""
