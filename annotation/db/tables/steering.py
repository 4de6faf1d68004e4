"""What a lead has sent to the nurses."""

from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from annotation.db.tables.base import Base, now
from annotation.db.tables.messages import Actor

Sent = Literal["hits", "note", "patient", "likeliest"]


class Sending(Base):
    """One lot of phrases. It holds neither a search's words nor a patient's id."""

    __tablename__ = "sendings"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    actor: Mapped[str] = mapped_column(Actor)
    kind: Mapped[Sent]
    topic: Mapped[str | None]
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
