"""The practice round: the same few phrases for every new nurse, which count nowhere."""

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session, joinedload

from annotation.db.tables import Answer, Member, Offer, Phrase, Study, now
from annotation.labelling.disagreements import Opened
from annotation.labelling.pool import READABLE, lowest_lot


def practice_done(session: Session, study: Study, member: Member) -> int | None:
    """How many practice phrases she has answered or skipped. None outside her round."""
    return _count_in_round(session, study, member, Offer.state != "open")


def next_practice_phrase(session: Session, study: Study, member: Member) -> Phrase | None:
    """None once she has had her round, or if she began before there was one."""
    if _count_in_round(session, study, member) is None:
        return None
    trains = select(Phrase).filter_by(study_id=study.id, split="train").limit(1)
    phrase = session.scalar(
        trains.where(
            Phrase.opened_at.is_not(None),
            Phrase.use == "practice",
            READABLE,
            ~exists().where(Offer.phrase_id == Phrase.id, Offer.member_id == member.id),
        ).order_by(Phrase.opened_at)
    ) or lowest_lot(session, study, "train")
    if phrase is not None and phrase.opened_at is None:
        phrase.use, phrase.chosen, phrase.opened_at = "practice", "random", now()
    return phrase


def practice_answers(session: Session, study: Study) -> list[Opened]:
    """List the answers and skips, for the lead to talk over with the nurses."""
    rows = session.execute(
        select(Phrase, Member.name, Offer)
        .select_from(Offer)
        .join(Offer.phrase)
        .join(Offer.member)
        .options(joinedload(Offer.unsure))
        .where(Member.study_id == study.id, Phrase.use == "practice", Offer.state != "open")
        .order_by(Phrase.opened_at, Member.name)
    )
    found: dict[int, Opened] = {}
    for phrase, nurse, offer in rows:
        opened = found.setdefault(phrase.id, Opened(phrase, {}))
        opened.ticks[nurse] = offer.practice_ticks
        opened.asked[nurse] = offer.practice_asked or list(study.topic_keys)
        if offer.unsure:
            opened.unsure[nurse] = offer.unsure.words
    return list(found.values())


def _count_in_round(
    session: Session, study: Study, member: Member, *which: ColumnElement[bool]
) -> int | None:
    """Count her practice offers, unless they fill the round or she has begun the real work."""
    if not study.practice_size:
        return None
    if session.scalar(select(Answer.id).filter_by(member_id=member.id, replaced_at=None).limit(1)):
        return None
    offers = select(func.count()).select_from(Offer).filter_by(member_id=member.id).join(Phrase)
    count = session.scalars(offers.where(Phrase.use == "practice", *which)).one()
    return count if count < study.practice_size else None
