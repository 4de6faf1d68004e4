"""Storing a label file's rows as answers."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import delete, exists, insert, or_, select
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db.tables import PLACES, Answer, Member, Offer, Phrase, Study
from annotation.files.labels import Label, LabelledPhrase
from annotation.privacy.pseudonyms import SIMULATED


def add_answers(
    session: Session, study: Study, phrases: Sequence[tuple[Phrase, LabelledPhrase]]
) -> tuple[int, int]:
    """Add the answers that the study lacks. Counts the phrases that gained any, and the answers."""
    members = {
        unicodedata.normalize("NFC", member.name).casefold(): member
        for member in session.scalars(select(Member).filter_by(study_id=study.id))
    }
    for _, given in phrases:
        for name, label in given.labels.items():
            if name not in members:
                members[name] = Member(study_id=study.id, name=label.annotator, role="nurse")
                members[name].simulated = name.startswith(SIMULATED)
                session.add(members[name])
            if members[name].role != "nurse":
                raise label.row.error(
                    f"the annotator has the name of the study's {members[name].role}, who cannot "
                    "answer. If this is someone else, give her another name."
                )
    session.flush()

    history = _history(session, [phrase.id for phrase, _ in phrases if phrase.answer_count])
    answers = []
    for phrase, given in phrases:
        for name, label in given.labels.items():
            member = members[name].id
            if _is_new(label, phrase, history[phrase.id, member]):
                history[phrase.id, member].append(label.ticks)
                phrase.answer_count += 1
                answers.append(
                    {
                        "phrase_id": phrase.id,
                        "member_id": member,
                        "ticks": label.ticks,
                        "guideline_version": label.guideline_version,
                        "imported": True,
                    }
                )
    if answers:
        session.connection().execute(insert(Answer), answers)
        _withdraw_offers(session, study)
    return len({answer["phrase_id"] for answer in answers}), len(answers)


def _history(session: Session, phrases: list[int]) -> dict[tuple[int, int], list[list[str]]]:
    history = defaultdict(list)
    answers = select(Answer.phrase_id, Answer.member_id, Answer.ticks)
    for batch in batches(phrases):
        for phrase, member, ticks in session.execute(answers.where(Answer.phrase_id.in_(batch))):
            history[phrase, member].append(ticks)
    return history


def _is_new(label: Label, phrase: Phrase, earlier: list[list[str]]) -> bool:
    # An export from before she corrected her answer is old news, and no conflict.
    if label.ticks in earlier:
        return False
    if earlier:
        raise label.row.error("the study has other ticks from this annotator for this phrase.")
    if phrase.answer_count >= PLACES:
        raise label.row.error(f"this phrase would have more than {PLACES} annotators in the study.")
    return True


def _withdraw_offers(session: Session, study: Study) -> None:
    """Take a phrase off a nurse's screen if the file has filled her place."""
    complete = exists().where(Phrase.id == Offer.phrase_id, Phrase.answer_count == PLACES)
    answered = exists().where(
        Answer.phrase_id == Offer.phrase_id, Answer.member_id == Offer.member_id
    )
    members = select(Member.id).filter_by(study_id=study.id)
    session.execute(
        delete(Offer).where(
            Offer.member_id.in_(members), Offer.state == "open", or_(complete, answered)
        )
    )
