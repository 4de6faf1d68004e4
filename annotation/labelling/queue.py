"""Which phrase or note each nurse gets next."""

from datetime import timedelta

from sqlalchemy import ColumnElement, Select, Subquery, exists, func, literal, select, union_all
from sqlalchemy.orm import Session

from annotation.db.statements import NOW, built_once
from annotation.db.tables import Answer, Candidate, Member, Note, Offer, Phrase, Study, now
from annotation.kinds import Split
from annotation.labelling.checks.serving import has_place, next_note, own_notes_again
from annotation.labelling.follow_ups import left_behind, next_left_behind, own_follow_ups
from annotation.labelling.pool import READABLE, from_pool, lowest_lot
from annotation.labelling.practice import next_practice_phrase
from annotation.labelling.ranks import answers_wanted
from annotation.labelling.sendings import next_sent_phrase
from annotation.labelling.testset import draw_test_phrase
from annotation.privacy.masking import wholly_masked

HOLD = timedelta(minutes=30)
"""How long a phrase waits for a nurse who has gone away, before another may take her place."""
TRAINING_PER_TEST = 3
"""How many new training phrases are handed out for each new test phrase."""


def open_offers(session: Session, member: Member, count: int = 1) -> list[Offer]:
    """Give the offers that wait for a nurse, in order: at least `count`, unless they run out."""
    study = session.get_one(Study, member.study_id)
    if study.state != "open":
        return []
    offers = []
    waiting = select(Offer).filter_by(member_id=member.id, state="open").order_by(Offer.id)
    for offer in session.scalars(waiting).all():
        if _still_waits(session, study, member, offer):
            offer.held_until = now() + HOLD
            offers.append(offer)
        else:
            session.delete(offer)
    for asked_again in (own_notes_again, own_follow_ups):
        if len(offers) < count:
            offers += asked_again(session, study, member, count - len(offers))
    while len(offers) < count and (new := _new_offer(session, study, member)):
        new.member_id, new.held_until = member.id, now() + HOLD
        offers.append(new)
        session.add(new)
        session.flush()
    return offers


def _still_waits(session: Session, study: Study, member: Member, offer: Offer) -> bool:
    if (phrase := offer.phrase) is None:
        return has_place(session, offer)
    if phrase.use == "practice" and not wholly_masked(phrase.text):
        return True
    places = answers_wanted(study, phrase.split)
    free = select(Phrase.id).where(Phrase.id == phrase.id, _takes(member.id, places))
    return bool(session.scalar(free) or left_behind(session, study, phrase))


def _new_offer(session: Session, study: Study, member: Member) -> Offer | None:
    """Notes come before phrases, in one run: a nurse should not keep changing her question."""
    phrase = next_practice_phrase(session, study, member)
    if phrase is None and (note_id := next_note(session, member)):
        return Offer(note_id=note_id)
    phrase = phrase or next_left_behind(session, study, member) or _next(session, study, member)
    return Offer(phrase=phrase) if phrase else None


def _next(session: Session, study: Study, member: Member) -> Phrase | None:
    if answers_wanted(study, "train") == study.panel:
        sides = _sides(test_first=study.drawn % (TRAINING_PER_TEST + 1) == TRAINING_PER_TEST)
        return _oldest_waiting(session, study, member, *sides) or _draw(session, study, *sides)
    # If waiting test phrases came first, a slower nurse would get nothing else, and the ranker
    # would learn the quickest one's habits. So each nurse has the same mix of the two sides.
    had = session.scalars(select(func.count(Offer.phrase_id)).filter_by(member_id=member.id)).one()
    cycle = study.panel + TRAINING_PER_TEST
    for side in _sides(test_first=(had + 1) * study.panel % cycle < study.panel):
        if phrase := _oldest_waiting(session, study, member, side) or _draw(session, study, side):
            return phrase
    return None


def _sides(*, test_first: bool) -> tuple[Split, Split]:
    return ("test", "train") if test_first else ("train", "test")


@built_once
def _takes(member_id: int, places: int) -> ColumnElement[bool]:
    """Whether a phrase has a free place for this nurse."""
    held = select(func.count()).where(
        Offer.phrase_id == Phrase.id,
        Offer.member_id != member_id,
        Offer.state == "open",
        Offer.held_until > NOW,
    )
    answered = exists().where(Answer.phrase_id == Phrase.id, Answer.member_id == member_id)
    return READABLE & ~answered & (Phrase.answer_count + held.scalar_subquery() < places)


def _oldest_waiting(session: Session, study: Study, member: Member, *sides: Split) -> Phrase | None:
    places = min(answers_wanted(study, side) for side in sides)
    return session.scalar(_oldest(study.id, member.id, places, *sorted(sides)))


@built_once
def _oldest(study_id: int, member_id: int, places: int, *sides: Split) -> Select[Phrase]:
    """The oldest among the oldest of each side and count, which an index has in that order."""
    kinds = _kinds(places, *sides)
    in_order = (Phrase.opened_at, Phrase.id)
    oldest = (
        select(Phrase.id)
        .where(
            Phrase.study_id == study_id,
            Phrase.answer_count == kinds.c.answers,
            Phrase.split == kinds.c.side,
            Phrase.opened_at.is_not(None),
            Phrase.use == "study",
            ~exists().where(Offer.phrase_id == Phrase.id, Offer.member_id == member_id),
            # An imported phrase can be shown only if its place in a note is known.
            Phrase.start.is_not(None),
            exists().where(Note.id == Phrase.note_id, Note.text.is_not(None)),
            _takes(member_id, places),
        )
        .order_by(*in_order)
        .limit(1)
        .correlate(kinds)
    )
    firsts = select(oldest.scalar_subquery()).select_from(kinds)
    return select(Phrase).where(Phrase.id.in_(firsts)).order_by(*in_order).limit(1)


def _kinds(places: int, *sides: Split) -> Subquery:
    """A row for each side, and each number of answers that leaves a place free."""
    return union_all(
        *(
            select(literal(side).label("side"), literal(answers).label("answers"))
            for side in sides
            for answers in range(places)
        )
    ).subquery()


def _draw(session: Session, study: Study, *sides: Split) -> Phrase | None:
    for side in sides:
        if phrase := (draw_test_phrase if side == "test" else _next_training_phrase)(
            session, study
        ):
            phrase.chosen = phrase.chosen or "random"
            phrase.opened_at = now()
            study.drawn += 1
            return phrase
    return None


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
