"""Asking about a new topic on the test phrases that were answered before it was added.

Drawing further phrases for it would not do: they cannot stand for those that were sure to be
drawn, and later notes would count for too much. This way all topics have one test set, and a
phrase has one weight.
"""

from sqlalchemy import ColumnElement, Select, exists, func, select
from sqlalchemy.orm import Session, aliased

from annotation.db.statements import NOW, built_once
from annotation.db.tables import Answer, Check, Member, Offer, Phrase, Study
from annotation.labelling.pool import READABLE
from annotation.labelling.ranks import IN_TEST_SET

# In the order of their lots, the first to be done would be no fair sample of the rest.
_SHUFFLED = (Phrase.id % 10_007 * 6_185 % 10_007, Phrase.id)
_HAS_LEFT = exists().where(Member.id == Answer.member_id, Member.user_id.is_(None))


def lacks_a_topic(topics: int, answer: type[Answer | Check] = Answer) -> ColumnElement[bool]:
    """Tell whether an answer is a current one that was asked about fewer topics than that."""
    # No topic is removed once there are answers, so it is enough to count.
    return answer.replaced_at.is_(None) & (func.json_array_length(answer.asked) < topics)


def awaiting(study: Study) -> Select[Answer]:
    """Select the answers that await a follow-up. An imported answer can get none."""
    return _awaiting(study.id, len(study.topics))


@built_once
def _awaiting(study_id: int, topics: int) -> Select[Answer]:
    other = aliased(Answer)
    hopeless = exists().where(other.phrase_id == Phrase.id, other.imported)
    skipped = exists().where(
        Offer.phrase_id == Phrase.id, Offer.member_id == Answer.member_id, Offer.state == "skipped"
    )
    return (
        select(Answer)
        .join_from(Phrase, Answer)
        .where(Phrase.study_id == study_id, IN_TEST_SET, lacks_a_topic(topics), READABLE)
        .where(~hopeless.where(lacks_a_topic(topics, other)), ~skipped.correlate(Phrase, Answer))
    )


def awaits_follow_up(session: Session, answer: Answer) -> bool:
    study = session.get_one(Study, answer.phrase.study_id)
    if set(study.topic_keys).issubset(answer.asked):
        return False
    return session.scalar(awaiting(study).where(Answer.id == answer.id)) is not None


def own_follow_ups(session: Session, study: Study, member: Member, count: int) -> list[Offer]:
    """Give the next of a nurse's answered offers about which she is to be asked again."""
    return list(session.scalars(_own(study.id, len(study.topics), member.id, count)))


@built_once
def _own(study_id: int, topics: int, member_id: int, count: int) -> Select[Offer]:
    mine = _awaiting(study_id, topics).where(Answer.member_id == member_id)
    offered = (Offer.phrase_id == Phrase.id) & (Offer.member_id == member_id)
    offers = mine.with_only_columns(Offer).join_from(Phrase, Offer, offered)
    return offers.order_by(*_SHUFFLED).limit(count)


def count_own_follow_ups(session: Session, study: Study, member: Member) -> tuple[int, int]:
    """Count a nurse's test answers that cover every topic, and those with the ones that will."""
    done, left = session.execute(_own_counts(study.id, len(study.topics), member.id)).one()
    return done, done + left


@built_once
def _own_counts(study_id: int, topics: int, member_id: int) -> Select[int, int]:
    hers = (Answer.member_id == member_id, Answer.replaced_at.is_(None))
    whole = select(Answer).join(Answer.phrase).where(IN_TEST_SET, ~lacks_a_topic(topics))
    done, left = (
        select(func.count()).select_from(query.where(*hers).subquery()).scalar_subquery()
        for query in (whole, _awaiting(study_id, topics))
    )
    return select(done, left)


def left_behind(session: Session, study: Study, phrase: Phrase) -> Answer | None:
    """Find an answer that awaits a follow-up from a nurse who has left. A new one replaces it."""
    return session.scalar(awaiting(study).where(Phrase.id == phrase.id, _HAS_LEFT).limit(1))


def next_left_behind(session: Session, study: Study, member: Member) -> Phrase | None:
    """Find a phrase on which this nurse can take the place of one who has left."""
    return session.scalar(_to_take_over(study.id, len(study.topics), member.id))


@built_once
def _to_take_over(study_id: int, topics: int, member_id: int) -> Select[Phrase]:
    other = aliased(Answer)
    answered = exists().where(other.phrase_id == Phrase.id, other.member_id == member_id)
    taken = exists().where(
        Offer.phrase_id == Phrase.id,
        (Offer.member_id == member_id) | (Offer.state == "open") & (Offer.held_until > NOW),
    )
    theirs = _awaiting(study_id, topics).where(_HAS_LEFT, ~answered, ~taken)
    return theirs.with_only_columns(Phrase).order_by(*_SHUFFLED).limit(1)


def count_follow_ups(session: Session, study: Study) -> int:
    return session.scalars(select(func.count()).select_from(awaiting(study).subquery())).one()


def late_topics(session: Session, study: Study) -> set[str]:
    """Give the topics that were added after the first test answer, and so raised no chances."""
    drawn = select(Answer.asked).join_from(Phrase, Answer).filter_by(imported=False)
    first = drawn.where(Phrase.study_id == study.id, IN_TEST_SET).order_by(Answer.id).limit(1)
    return set(study.topic_keys).difference(session.scalar(first) or study.topic_keys)
