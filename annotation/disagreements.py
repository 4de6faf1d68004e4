"""Opening the answers to phrases that the nurses disagreed on, which fixes those answers."""

from dataclasses import dataclass

from sqlalchemy import select, update
from sqlalchemy.orm import Session, joinedload

from annotation.sheet import read_sheet, tally
from annotation.tables import PLACES, Answer, Phrase, Study, now


@dataclass(frozen=True)
class Opened:
    text: str
    ticks: dict[str, list[str]]
    """Each nurse's name and her topics."""


def unopened(session: Session, study: Study) -> list[int]:
    """Complete phrases only, so that no nurse can hear of an answer before giving her own."""
    counts = tally(
        read_sheet(session, study, Phrase.answer_count == PLACES, Phrase.revealed_at.is_(None))
    )
    disputed = ((counts.ticks > 0) & (counts.ticks < PLACES)).any(axis=1)
    return [int(phrase) for phrase in counts.phrases[disputed]]


def open_disagreements(session: Session, study: Study, count: int) -> None:
    phrases = unopened(session, study)[:count]
    session.execute(update(Phrase).where(Phrase.id.in_(phrases)).values(revealed_at=now()))


def opened(session: Session, study: Study, limit: int, offset: int = 0) -> list[Opened]:
    """The phrases whose answers have been opened, the latest first."""
    phrases = session.scalars(
        select(Phrase)
        .where(Phrase.study_id == study.id, Phrase.revealed_at.is_not(None))
        .order_by(Phrase.revealed_at.desc(), Phrase.id)
        .limit(limit)
        .offset(offset)
    )
    found = {phrase.id: Opened(phrase.text, {}) for phrase in phrases}
    answers = session.scalars(
        select(Answer)
        .where(Answer.phrase_id.in_(found), Answer.replaced_at.is_(None))
        .options(joinedload(Answer.member))
    )
    for answer in sorted(answers, key=lambda answer: answer.member.name):
        found[answer.phrase_id].ticks[answer.member.name] = answer.ticks
    return list(found.values())
