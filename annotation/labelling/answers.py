"""Saving, skipping and correcting, and a nurse's own history."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import ColumnElement, func, select, tuple_, update
from sqlalchemy.orm import Session, joinedload

from annotation.batches import batches
from annotation.db.short_transactions import Turns
from annotation.db.tables import Answer, Change, Member, Offer, Study, now
from annotation.labelling.follow_ups import awaits_follow_up, left_behind
from annotation.labelling.ranks import answers_wanted
from learners.errors import CommandError

Refusal = Literal["fixed", "unneeded", "closed"]

LONGEST_ANSWER = 300.0
"""In seconds. Her screen leaves out time away, but a browser can report anything."""


class Closed(CommandError):
    """The phrase takes no answer from this nurse any more."""

    def __init__(self, why: Refusal) -> None:
        super().__init__(why)
        self.why = why


@dataclass(frozen=True)
class Earlier:
    """A line of a nurse's history. `ticks` is None for a skip."""

    offer: str
    text: str
    ticks: list[str] | None
    refusal: Refusal | None
    """Why she cannot change it any more."""


def current_answer(session: Session, offer: Offer) -> Answer | None:
    return session.scalar(
        select(Answer).filter_by(
            phrase_id=offer.phrase_id, member_id=offer.member_id, replaced_at=None
        )
    )


def settled_topics(session: Session, offer: Offer) -> set[str]:
    """Give the topics on which her answer stands while she is asked about one that was added."""
    given = current_answer(session, offer)
    if given and awaits_follow_up(session, given):
        return set(given.asked)
    return _locked_earlier(session, offer) if given else set()


def _locked_earlier(session: Session, offer: Offer) -> set[str]:
    """The topics that a lead had seen before a follow-up, which itself is not locked yet."""
    hers = select(Answer.asked, Answer.fixed).order_by(Answer.id)
    rows = session.execute(hers.filter_by(phrase_id=offer.phrase_id, member_id=offer.member_id))
    *earlier, (_, is_locked) = rows
    return set() if is_locked else {key for asked, fixed in earlier if fixed for key in asked}


def refusal(session: Session, study: Study, offer: Offer, given: Answer | None) -> Refusal | None:
    """Why the offer takes no answer. A pause takes the answers that were on their way."""
    if study.state == "closed":
        return "closed"
    if given is None:
        # What is on her screen is kept while the panel has room, though the plan wants no more.
        places = study.panel if offer.state == "open" else answers_wanted(study, offer.phrase.split)
        is_full = offer.phrase.answer_count >= places
        return "unneeded" if is_full and not left_behind(session, study, offer.phrase) else None
    return "fixed" if given.fixed and not awaits_follow_up(session, given) else None


def save_answer(
    session: Session,
    offer: Offer,
    ticked: Collection[str],
    guideline_version: int | None = None,
    *,
    shown: Collection[str] | None = None,
    seconds: float | None = None,
) -> None:
    """Store ticks; none means "none of these". The same again change nothing, others correct.

    `guideline_version` and the topics `shown` are those on her screen, where they may not be the
    latest. A correction leaves alone what she has said of a topic that it does not show.
    """
    phrase = offer.phrase
    study = session.get_one(Study, phrase.study_id)
    asked = {key for key in study.topic_keys if shown is None or key in shown}
    if unknown := set(ticked) - asked:
        raise CommandError(f"'{study.name}' has no topic '{min(unknown)}'.")
    if not asked:
        raise CommandError(f"'{study.name}' has none of the topics that were shown.")
    if seconds is not None:
        seconds = min(seconds, LONGEST_ANSWER) if seconds >= 0 else None
    given_at: datetime | None = now()
    if given := current_answer(session, offer):
        # A screen from before the new topic can only mean a correction.
        adds = not asked.issubset(given.asked)
        if settled := (settled_topics if adds else _locked_earlier)(session, offer):
            asked -= settled
            # So that the older topics' figures over time and by guideline stay as they were.
            given_at, guideline_version = given.given_at, given.guideline_version
        ticked = {*asked.intersection(ticked), *set(given.ticks) - asked}
        asked = asked.union(given.asked)
        if (ticked, asked) == (set(given.ticks), set(given.asked)):
            return
        if given.fixed and not adds:
            raise Closed(refusal(session, study, offer, given) or "fixed")
        # A correction's time alone would pass for the whole answer's.
        seconds = None if given.seconds is None else round(given.seconds + (seconds or 0), 3)
    ticks = [key for key in study.topic_keys if key in ticked]
    if why := refusal(session, study, offer, given):
        raise Closed(why)
    offer.state, offer.closed_at = "answered", now()
    if phrase.use == "practice":
        offer.practice_ticks = ticks
        return
    if given is None and phrase.answer_count == study.panel:
        given = left_behind(session, study, phrase)
    if given is None:
        phrase.plan = phrase.plan if phrase.answer_count else study.plan
        phrase.answer_count += 1
    else:
        given.replaced_at = now()
        session.flush()
    # A lead may have opened it before the panel grew or a topic came. Opening it again locks this.
    phrase.revealed_at = None
    known = guideline_version in range(1, study.guideline_version)
    session.add(
        Answer(
            phrase_id=phrase.id,
            member_id=offer.member_id,
            ticks=ticks,
            asked=[key for key in study.topic_keys if key in asked],
            seconds=seconds,
            given_at=given_at,
            guideline_version=guideline_version if known else study.guideline_version,
        )
    )
    study.changed(Change.ANSWERS)


def lock_answers(session: Session, study: Study, *which: ColumnElement[bool]) -> None:
    """End corrections to answers that a lead sees, so that talking them over cannot raise κ."""
    members = select(Member.id).filter_by(study_id=study.id)
    answers = update(Answer).where(Answer.member_id.in_(members), ~Answer.fixed, *which)
    session.execute(answers.values(fixed=True))


def lock_in_turns(turns: Turns, study_id: int) -> int:
    """Lock all of a study's answers. Those with a higher id than the result have come meanwhile."""
    with turns.read() as session:
        study = session.get_one(Study, study_id)
        ours = select(Answer.id).join(Answer.member).where(Member.study_id == study.id)
        unlocked = session.scalars(ours.where(~Answer.fixed).order_by(Answer.id)).all()
        newest = session.scalar(select(func.max(Answer.id))) or 0

    def lock(session: Session, answers: Sequence[int]) -> None:
        for batch in batches(answers):
            lock_answers(session, study, Answer.id.in_(batch))

    turns.each(unlocked, lock)
    return newest


def skip(offer: Offer) -> None:
    """Give the place up. Skipping a phrase that she has answered leaves the answer as it is."""
    session = Session.object_session(offer)
    assert session is not None
    given = current_answer(session, offer)
    if offer.state == "open" or (given and awaits_follow_up(session, given)):
        offer.state, offer.closed_at = "skipped", now()


def answered_count(session: Session, member: Member) -> int:
    mine = (Answer.member_id == member.id, Answer.replaced_at.is_(None))
    return session.scalars(select(func.count()).where(*mine)).one()


def find_offer(session: Session, member: Member, key: str) -> Offer | None:
    return session.scalar(select(Offer).filter_by(member_id=member.id, key=key))


def member_offered(session: Session, user_id: int, key: str) -> Member | None:
    """The user's part in the study in which she was given this offer."""
    query = select(Member).join(Offer).where(Offer.key == key, Member.user_id == user_id)
    return session.scalar(query)


def history(
    session: Session, member: Member, limit: int, offset: int = 0, before: Offer | None = None
) -> list[Earlier]:
    """What a nurse has answered or skipped, the latest first."""
    query = select(Offer).where(Offer.member_id == member.id, Offer.state != "open")
    if before is not None and before.closed_at is not None:
        query = query.where(tuple_(Offer.closed_at, Offer.id) < (before.closed_at, before.id))
    offers = session.scalars(
        query.options(joinedload(Offer.phrase))
        .order_by(Offer.closed_at.desc(), Offer.id.desc())
        .limit(limit)
        .offset(offset)
    )
    return [earlier(session, offer) for offer in offers.all()]


def earlier(session: Session, offer: Offer) -> Earlier:
    answer = current_answer(session, offer)
    study = session.get_one(Study, offer.phrase.study_id)
    ticks = answer.ticks if answer else offer.practice_ticks
    return Earlier(offer.key, offer.phrase.text, ticks, refusal(session, study, offer, answer))
