"""What a lead has not decided on yet."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from annotation.db.tables import Doubt, Original, Study, Verdict
from learners.messages import Message


@dataclass(frozen=True)
class Unreviewed:
    guessed: dict[str, int]
    """How many different words are hidden, of each kind."""
    doubtful: int | None
    """How many different words might be names, and are in view. None while that is worked out."""

    @property
    def hidden(self) -> int:
        return sum(self.guessed.values())

    def __str__(self) -> str:
        return self.message

    @property
    def message(self) -> Message:
        if self.doubtful is None:
            return Message(
                "hidden.unreviewed_uncounted",
                "Unreviewed hidden words: {hidden:,}, doubtful words: not counted yet.",
                hidden=self.hidden,
            )
        return Message(
            "hidden.unreviewed",
            "Unreviewed hidden words: {hidden:,}, doubtful words: {doubtful:,}.",
            hidden=self.hidden,
            doubtful=self.doubtful,
        )


def count_unreviewed(session: Session, study: Study) -> Unreviewed:
    kinds = select(Original.kind, func.count(Original.word.distinct())).where(is_open_guess(study))
    doubtful = select(func.count()).select_from(Doubt).where(is_open_doubt(study))
    return Unreviewed(
        dict(session.execute(kinds.group_by(Original.kind)).all()),
        None if study.doubts_due else session.scalar(doubtful),
    )


def is_open_guess(study: Study) -> ColumnElement[bool]:
    decided = select(Verdict.word).where(Verdict.study_id == study.id, Verdict.decision != "left")
    return (Original.study_id == study.id) & Original.word.not_in(decided)


def is_open_doubt(study: Study) -> ColumnElement[bool]:
    kept = select(Verdict.word).where(Verdict.study_id == study.id, Verdict.decision != "confirmed")
    return (Doubt.study_id == study.id) & Doubt.word.not_in(kept)
