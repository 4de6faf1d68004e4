"""A study, its topics and its guideline."""

from datetime import datetime
from enum import Enum
from typing import Any, Literal

from sqlalchemy import JSON, ForeignKey, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from annotation.db.tables.base import DEFAULT_PANEL, Base, new_key, now
from annotation.db.tables.holds import holds
from annotation.kinds import Draw, Plan
from learners.languages import Language


class Change(Enum):
    """What can happen to a study, with the counters that it moves."""

    ANSWERS = ("revision",)
    """Answers have changed, or words or settings that the ranker learns by."""
    CODES = ("revision", "patients_revision", "codes_revision")
    PHRASES_ADDED = ("revision", "phrases_revision")
    """Phrases were added or dropped, and the others are as they were."""
    NOTES_ADDED = ("revision", "phrases_revision", "patients_revision")
    DOUBTS = ("revision", "patients_revision", "phrases_revision")
    """Other words are doubtful than before, so the models must learn from the text anew."""
    PHRASES_REWORKED = ("revision", "phrases_revision", "text_revision")
    """Phrases have changed sides or been replaced, so the ranker must read them all again."""
    TEXT_REWRITTEN = ("revision", "phrases_revision", "text_revision", "patients_revision")
    """Stored text was hidden, erased or restored, so nothing that was made from it holds."""


class Study(Base):
    __tablename__ = "studies"

    name: Mapped[str] = mapped_column(unique=True, info=holds("nothing"))
    language: Mapped[Language]
    guideline: Mapped[str] = mapped_column(info=holds("writing"))
    guideline_version: Mapped[int] = mapped_column(default=1)
    state: Mapped[Literal["open", "paused", "closed", "deleted"]] = mapped_column(default="open")
    """A deleted study has lost its name and its people, and its rows are on their way out."""
    panel: Mapped[int] = mapped_column(server_default="3", default=DEFAULT_PANEL)
    """How many different nurses' answers make a phrase complete."""
    plan: Mapped[Plan] = mapped_column(server_default="corpus", default="corpus")
    practice_size: Mapped[int] = mapped_column(default=0)
    recipe: Mapped[str] = mapped_column(default="default", info=holds("nothing"))
    encoder: Mapped[str | None] = mapped_column(info=holds("nothing"))
    """The hub id or folder of the `encoder` recipe's model."""
    secret: Mapped[str] = mapped_column(default=new_key, info=holds("nothing"))
    """The key under which ids become pseudonyms."""
    masked_names: Mapped[list[str]] = mapped_column(JSON, default=list, info=holds("identifier"))
    test_size: Mapped[int] = mapped_column(default=300)
    draw: Mapped[Draw] = mapped_column(server_default="uniform", default="automatic")
    sizing_due: Mapped[bool] = mapped_column(server_default=false())
    """Whether the queue waits for the test phrases' `draw_size`."""
    sized_revision: Mapped[int | None]
    """The `phrases_revision` at which they last all had it. None while none differs from 1."""
    planned_seconds: Mapped[float | None]
    """For an answer. None, like the next, until the lead has adopted a plan."""
    planned_margin: Mapped[float | None]
    """Half the width of the intervals that she wants."""
    revision: Mapped[int] = mapped_column(default=0)
    """Goes up whenever answers or phrases change, so that training can tell that it is behind."""
    phrases_revision: Mapped[int] = mapped_column(default=0)
    """Goes up when phrases come, go, or change their text or their side."""
    text_revision: Mapped[int] = mapped_column(server_default="0", default=0)
    """Goes up with that, unless phrases were only added or dropped."""
    patients_revision: Mapped[int] = mapped_column(default=0)
    """Goes up when notes or diagnoses change."""
    codes_revision: Mapped[int] = mapped_column(server_default="0", default=0)
    """Goes up with it when only diagnoses change."""
    doubts_revision: Mapped[int] = mapped_column(server_default="0", default=0)
    """The `revision` since which the same words have been doubtful. No older model may leave."""
    wants_icd: Mapped[bool] = mapped_column(server_default=false())
    """Whether a lead has asked for the ICD-9 pages, which otherwise come with the diagnoses."""
    coded_at: Mapped[datetime | None]
    """When a lead last entered codes."""
    doubts_due: Mapped[str | None] = mapped_column(info=holds("nothing"))
    """A new key whenever the doubtful words must be looked for again, until they have been."""
    drawn: Mapped[int] = mapped_column(default=0)
    """How many new phrases have been handed out."""
    created_at: Mapped[datetime] = mapped_column(default=now)

    topics: Mapped[list["Topic"]] = relationship(order_by="Topic.position", lazy="selectin")

    @property
    def topic_keys(self) -> tuple[str, ...]:
        return tuple(topic.key for topic in self.topics)

    @property
    def present_keys(self) -> tuple[str, ...]:
        """The topics that count only what is present."""
        return tuple(topic.key for topic in self.topics if topic.present)

    @property
    def topic_labels(self) -> dict[str, str]:
        """By key."""
        return {topic.key: topic.label for topic in self.topics}

    def changed(self, change: Change) -> None:
        """Tell the workers and the caches what has changed."""
        for counter in change.value:
            setattr(self, counter, getattr(self, counter) + 1)
        if change in (Change.DOUBTS, Change.NOTES_ADDED, Change.TEXT_REWRITTEN):
            self.doubts_revision = self.revision


class Topic(Base):
    __tablename__ = "topics"
    __table_args__ = (UniqueConstraint("study_id", "key"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    position: Mapped[int]
    key: Mapped[str] = mapped_column(info=holds("topic keys"))
    label: Mapped[str] = mapped_column(info=holds("writing"))
    """What nurses see, in the study's language."""
    description: Mapped[str] = mapped_column(default="", info=holds("writing"))
    examples: Mapped[list[str]] = mapped_column(JSON, default=list, info=holds("writing"))
    """The guideline's example words."""
    present: Mapped[bool] = mapped_column(server_default=false(), default=False)
    """Whether it counts only what the patient has. Otherwise "no pain" is about pain too."""
    planned_share: Mapped[float | None]
    """The frequency that the lead's plan expects."""

    words: Mapped[list["Word"]] = relationship(
        order_by="Word.id", cascade="all, delete-orphan", passive_deletes=True
    )


Origin = Literal["library", "typed", "taken", "left"]
"""The last two were offered from the notes. One that was left is kept only to not come again."""


class Word(Base):
    """A word of a topic's vocabulary, which no nurse sees."""

    __tablename__ = "words"

    topic_id: Mapped[int] = mapped_column(ForeignKey("topics.id", ondelete="CASCADE"), index=True)
    text: Mapped[str] = mapped_column(info=holds("word"))
    origin: Mapped[Origin]


class Guideline(Base):
    """One version of what the nurses were told."""

    __tablename__ = "guidelines"
    __table_args__ = (UniqueConstraint("study_id", "version"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    version: Mapped[int]
    text: Mapped[str] = mapped_column(info=holds("writing"))
    topics: Mapped[list[dict[str, Any]]] = mapped_column(JSON, info=holds("writing", "topic keys"))
    """Each topic's key, label, description and examples, and whether it counts only `present`."""
    created_at: Mapped[datetime] = mapped_column(default=now)
