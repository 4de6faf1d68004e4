"""Saving, skipping and correcting, for a phrase or a whole note, and a nurse's own history."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import ColumnElement, bindparam, func, select, tuple_, update
from sqlalchemy.orm import Session, joinedload

from annotation.batches import batches
from annotation.db.short_transactions import Turns
from annotation.db.tables import Answer, Change, Check, Guideline, Member, Offer, Phrase, Study, now
from annotation.labelling.checks.serving import count_reader, is_asked_again, readers_lacking
from annotation.labelling.follow_ups import awaits_follow_up, left_behind
from annotation.labelling.ranks import answers_wanted
from learners.errors import CommandError

Refusal = Literal["fixed", "unneeded", "closed"]

LONGEST_ANSWER, LONGEST_CHECK = 300.0, 1800.0
"""In seconds. Her screen leaves out time away, but a browser can report anything."""
_OPENING = 200
"""How many characters of a note stand for it in a list."""


class Closed(CommandError):
    """The phrase or note takes no answer from this nurse any more."""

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
    is_check: bool
    """Whether it is of a whole note, of which `text` is the opening."""
    unsure: str | None
    """Her words to the lead, if she marked it as unsure."""


_CHECKS = select(Check).filter_by(note_id=bindparam("of"), member_id=bindparam("by"))
_ANSWERS = select(Answer).filter_by(phrase_id=bindparam("of"), member_id=bindparam("by"))


def _hers(session: Session, offer: Offer) -> Sequence[Answer | Check]:
    """Give a nurse's answers to an offer, the corrected ones too."""
    which = {"of": offer.note_id or offer.phrase_id, "by": offer.member_id}
    return session.scalars(_CHECKS if offer.is_check else _ANSWERS, which).all()


def current_answer(session: Session, offer: Offer) -> Answer | Check | None:
    return next((given for given in _hers(session, offer) if given.replaced_at is None), None)


def _follows_up(session: Session, offer: Offer, given: Answer | Check | None) -> bool:
    """Whether her answer awaits one about a topic that was added since."""
    if isinstance(given, Check):
        return is_asked_again(session, session.get_one(Study, offer.member.study_id), offer)
    return given is not None and awaits_follow_up(session, given)


def unseen_topics(session: Session, member: Member) -> list[str]:
    """List the topics that have been added since a nurse last closed the guideline."""
    study, seen = session.get_one(Study, member.study_id), member.guideline_seen
    if seen in (None, study.guideline_version):
        return []
    version = select(Guideline.topics).filter_by(study_id=study.id, version=seen)
    known = {topic["key"] for topic in session.scalars(version).one()}
    return [key for key in study.topic_keys if key not in known]


def _counted_otherwise(session: Session, study: Study, version: int | None) -> set[str]:
    """The topics that counted every mention under that guideline and now do not, or the reverse."""
    if version not in range(1, study.guideline_version):
        return set()
    then = session.scalars(select(Guideline.topics).filter_by(study_id=study.id, version=version))
    present = study.present_keys
    return {t["key"] for t in then.one() if t.get("present", False) != (t["key"] in present)}


def settled_topics(session: Session, offer: Offer) -> set[str]:
    """Give the topics that a further answer to this offer leaves as they are.

    Those are the older ones in a follow-up, and the newer ones in the correction of a check.
    """
    if (given := current_answer(session, offer)) is None:
        return set()
    if _follows_up(session, offer, given):
        return set(given.asked)
    # She chooses which notes to correct, so those are no sample for a topic added since.
    keys = session.get_one(Study, offer.member.study_id).topic_keys if offer.is_check else ()
    return _locked_earlier(session, offer) | set(keys).difference(given.asked)


def _locked_earlier(session: Session, offer: Offer) -> set[str]:
    """The topics that a lead had seen before a follow-up, which itself is not locked yet."""
    hers = _hers(session, offer)
    *earlier, latest = sorted(hers, key=lambda given: given.id)
    return set() if latest.fixed else {key for e in earlier if e.fixed for key in e.asked}


def refusal(
    session: Session, study: Study, offer: Offer, given: Answer | Check | None
) -> Refusal | None:
    """Say why the offer takes no answer. A pause takes the answers that were on their way."""
    if study.state == "closed":
        return "closed"
    if given is None:
        return None if _has_room(session, study, offer) else "unneeded"
    return "fixed" if given.fixed and not _follows_up(session, offer, given) else None


def _has_room(session: Session, study: Study, offer: Offer) -> bool:
    """What is on her screen is kept where it can be, though no more answers are wanted."""
    is_open = offer.state == "open"
    if offer.phrase is None:
        return is_open or readers_lacking(session, offer) > 0
    places = study.panel if is_open else answers_wanted(study, offer.phrase.split)
    return offer.phrase.answer_count < places or bool(left_behind(session, study, offer.phrase))


def save_answer(
    session: Session,
    offer: Offer,
    ticked: Collection[str],
    guideline_version: int | None = None,
    *,
    shown: Collection[str] | None = None,
    seconds: float | None = None,
) -> bool:
    """Store ticks, where none means "none of these", and say whether they replaced others of hers.

    The same again change nothing. `guideline_version` and the topics `shown` are those on her
    screen, where they may not be the latest. A topic that she has not been told of counts as asked
    only if she ticks it. A correction leaves alone what she has said of a topic that it does not
    show.
    """
    study = session.get_one(Study, offer.member.study_id)
    asked = {key for key in study.topic_keys if shown is None or key in shown}
    if unknown := set(ticked) - asked:
        raise CommandError(f"'{study.name}' has no topic '{min(unknown)}'.")
    asked -= set(unseen_topics(session, offer.member)).difference(ticked)
    if not asked:
        raise CommandError(f"'{study.name}' has none of the topics that were shown.")
    outdated = _counted_otherwise(session, study, guideline_version)
    asked, ticked = asked - outdated, set(ticked) - outdated
    if not asked:
        raise Closed("unneeded")
    if seconds is not None:
        longest = LONGEST_CHECK if offer.is_check else LONGEST_ANSWER
        seconds = min(seconds, longest) if seconds >= 0 else None
    given_at: datetime | None = now()
    adds = False
    if given := current_answer(session, offer):
        if offer.is_check and not _follows_up(session, offer, given):
            asked.intersection_update(given.asked)
        # A screen from before the new topic can only mean a correction.
        adds = not asked.issubset(given.asked)
        if settled := (settled_topics if adds else _locked_earlier)(session, offer):
            asked -= settled
            # So that the older topics' figures over time and by guideline stay as they were.
            given_at, guideline_version = given.given_at, given.guideline_version
        ticked = {*asked.intersection(ticked), *set(given.ticks) - asked}
        asked = asked.union(given.asked)
        if (ticked, asked) == (set(given.ticks), set(given.asked)):
            return False
        if given.fixed and not adds:
            raise Closed(refusal(session, study, offer, given) or "fixed")
        # A correction's time alone would pass for the whole answer's.
        seconds = None if given.seconds is None else round(given.seconds + (seconds or 0), 3)
    if why := refusal(session, study, offer, given):
        raise Closed(why)
    # A correction keeps its place in her history, so that Backspace goes on from there.
    offer.state, offer.closed_at = "answered", now() if adds else offer.closed_at or now()
    ticks, covered = ([key for key in study.topic_keys if key in keys] for keys in (ticked, asked))
    if offer.phrase and offer.phrase.use == "practice":
        replaced = offer.practice_ticks not in (None, ticks)
        offer.practice_ticks, offer.practice_asked = ticks, covered
        return replaced
    if given:
        given.replaced_at = now()
    elif offer.phrase:
        _take_a_place(session, study, offer.phrase)
    if offer.is_check and (adds or not given):
        count_reader(session, offer)
    session.flush()
    if guideline_version not in range(1, study.guideline_version):
        guideline_version = study.guideline_version
    said: dict[str, object]
    said = {"member_id": offer.member_id, "ticks": ticks, "asked": covered, "seconds": seconds}
    said |= {"given_at": given_at, "guideline_version": guideline_version}
    if offer.phrase is None:
        session.add(Check(note_id=offer.note_id, **said))
    else:
        session.add(Answer(phrase_id=offer.phrase_id, **said))
        # A lead may have opened it before the panel grew or a topic came. Opening it locks this.
        offer.phrase.revealed_at = None
        study.changed(Change.ANSWERS)
    return given is not None and not adds


def _take_a_place(session: Session, study: Study, phrase: Phrase) -> None:
    """Count one more answer, or let it replace that of a nurse who has left."""
    if phrase.answer_count == study.panel and (former := left_behind(session, study, phrase)):
        former.replaced_at = now()
    else:
        phrase.plan = phrase.plan if phrase.answer_count else study.plan
        phrase.answer_count += 1


def lock_checks(session: Session, study: Study, *which: ColumnElement[bool]) -> None:
    """End corrections to the checks that a lead sees."""
    members = select(Member.id).filter_by(study_id=study.id)
    checks = update(Check).where(Check.member_id.in_(members), ~Check.fixed, *which)
    session.execute(checks.values(fixed=True))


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
    if offer.state == "open" or _follows_up(session, offer, current_answer(session, offer)):
        offer.state, offer.closed_at = "skipped", now()


def answered_count(session: Session, member: Member) -> int:
    """Count a nurse's answers and checks."""
    return count_given(session, member, Answer) + count_given(session, member, Check)


def count_given(session: Session, member: Member, table: type[Answer | Check]) -> int:
    current = (table.member_id == member.id, table.replaced_at.is_(None))
    return session.scalars(select(func.count()).where(*current)).one()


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
        query.options(joinedload(Offer.phrase), joinedload(Offer.unsure))
        .order_by(Offer.closed_at.desc(), Offer.id.desc())
        .limit(limit)
        .offset(offset)
    )
    return [earlier(session, offer) for offer in offers.all()]


def last_answer(session: Session, member: Member) -> Earlier | None:
    """Give the latest that a nurse has answered or skipped."""
    return next(iter(history(session, member, 1)), None)


def step_back(session: Session, member: Member, before: Offer | None = None) -> Earlier | None:
    """Give the line before an offer, or her latest, past the skips that others have answered."""
    passed = 0
    while lines := history(session, member, 1, passed, before):
        if lines[0].refusal != "unneeded":
            return lines[0]
        passed += 1
    return None


def earlier(session: Session, offer: Offer) -> Earlier:
    answer = current_answer(session, offer)
    study = session.get_one(Study, offer.member.study_id)
    return Earlier(
        offer.key,
        opening(offer),
        answer.ticks if answer else offer.practice_ticks,
        refusal(session, study, offer, answer),
        offer.is_check,
        offer.unsure.words if offer.unsure else None,
    )


def opening(offer: Offer) -> str:
    """Give an offer's phrase, or the first words of its note."""
    if offer.phrase:
        return offer.phrase.text
    assert offer.note is not None
    text = " ".join((offer.note.text or "").split())
    return text if len(text) <= _OPENING else f"{text[:_OPENING].rsplit(' ', 1)[0]}…"
