"""Which phrase each nurse gets next."""

from datetime import timedelta

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from annotation.db.tables import (
    PLACES,
    Answer,
    Candidate,
    Member,
    Note,
    Offer,
    Phrase,
    Study,
    now,
)
from annotation.labelling.pool import from_pool, lowest_lot
from annotation.labelling.practice import next_practice_phrase
from annotation.labelling.sampling import IN_TEST_SET
from annotation.labelling.sendings import next_sent_phrase

HOLD = timedelta(minutes=30)
"""How long a phrase waits for a nurse who has gone away, before another may take her place."""
TEST_EVERY = 4


def open_offers(session: Session, member: Member, count: int = 1) -> list[Offer]:
    """The phrases that wait for a nurse, in order: at least `count`, unless they run out."""
    study = session.get_one(Study, member.study_id)
    if study.state != "open":
        return []
    offers = []
    waiting = select(Offer).filter_by(member_id=member.id, state="open").order_by(Offer.id)
    for offer in session.scalars(waiting).all():
        free = select(Phrase.id).where(Phrase.id == offer.phrase_id, _takes(member))
        if offer.phrase.use == "practice" or session.scalar(free):
            offer.held_until = now() + HOLD
            offers.append(offer)
        else:
            session.delete(offer)
    while len(offers) < count:
        phrase = (
            next_practice_phrase(session, study, member)
            or _oldest_incomplete(session, member)
            or _draw(session, study)
        )
        if phrase is None:
            break
        offers.append(Offer(phrase=phrase, member_id=member.id, held_until=now() + HOLD))
        session.add(offers[-1])
        session.flush()
    return offers


def next_test_phrase(session: Session, study: Study) -> Phrase | None:
    """The test set is the `test_size` test phrases with the lowest lots.

    That is a uniform sample, and a later import of notes enters it in proportion to its size,
    even when the set was full before. Phrases that came with labels have the lot 0.
    """
    phrase = lowest_lot(session, study, "test")
    if phrase is None:
        return None
    ahead = select(func.count()).where(
        Phrase.study_id == study.id,
        IN_TEST_SET,
        Phrase.lot <= phrase.lot,
    )
    return phrase if session.scalars(ahead).one() < study.test_size else None


def _takes(member: Member) -> ColumnElement[bool]:
    """Whether a phrase has a free place for this nurse."""
    held = select(func.count()).where(
        Offer.phrase_id == Phrase.id,
        Offer.member_id != member.id,
        Offer.state == "open",
        Offer.held_until > now(),
    )
    answered = exists().where(Answer.phrase_id == Phrase.id, Answer.member_id == member.id)
    return ~answered & (Phrase.answer_count + held.scalar_subquery() < PLACES)


def _oldest_incomplete(session: Session, member: Member) -> Phrase | None:
    return session.scalar(
        select(Phrase)
        .where(
            Phrase.study_id == member.study_id,
            Phrase.answer_count.in_(range(PLACES)),
            Phrase.opened_at.is_not(None),
            Phrase.use == "study",
            ~exists().where(Offer.phrase_id == Phrase.id, Offer.member_id == member.id),
            # An imported phrase can be shown only if its place in a note is known.
            Phrase.start.is_not(None),
            exists().where(Note.id == Phrase.note_id, Note.text.is_not(None)),
            _takes(member),
        )
        .order_by(Phrase.opened_at, Phrase.id)
        .limit(1)
    )


def _draw(session: Session, study: Study) -> Phrase | None:
    sources = [_next_training_phrase, next_test_phrase]
    if (study.drawn + 1) % TEST_EVERY == 0:
        sources.reverse()
    phrase = sources[0](session, study) or sources[1](session, study)
    if phrase is not None:
        phrase.chosen = phrase.chosen or "random"
        phrase.opened_at = now()
        study.drawn += 1
    return phrase


def _next_training_phrase(session: Session, study: Study) -> Phrase | None:
    if sent := next_sent_phrase(session, study):
        return sent
    wanted = select(Candidate).filter_by(study_id=study.id).order_by(Candidate.id).limit(1)
    while candidate := session.scalar(wanted):
        session.delete(candidate)
        # It may have been drawn, imported or held out while the ranker was choosing.
        if phrase := from_pool(session, candidate.phrase_id, "train"):
            phrase.chosen = candidate.chosen
            return phrase
    return lowest_lot(session, study, "train")
