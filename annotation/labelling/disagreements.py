"""Phrases that the nurses disagreed on: opening their answers, which locks them, and rulings."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import select, update
from sqlalchemy.orm import Session, joinedload

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.tables import (
    Answer,
    Change,
    Member,
    Offer,
    Original,
    Phrase,
    Study,
    Unsure,
    new_key,
    now,
)
from annotation.labelling.answer_matrix import read_matrix
from annotation.labelling.answers import lock_answers
from annotation.privacy.guesses import hide_guesses
from annotation.privacy.hiding import (
    Hiding,
    doubting_of,
    erase,
    original_rows,
    originals_in,
    reveal_in_edited,
)
from annotation.privacy.pseudonyms import pseudonym
from learners.errors import WardrankError
from learners.messages import Message, joined


@dataclass(frozen=True)
class Disagreements:
    """Phrase ids. Complete phrases only, so that no nurse hears of an answer before her own."""

    unopened: list[int]
    opened: list[int]
    """The latest opened first."""
    unruled: list[int]
    """Those of the opened that have no ruling."""
    incomplete: int
    """How many more there are among the phrases that lack answers."""


@dataclass(frozen=True)
class Opened:
    phrase: Phrase
    ticks: dict[str, list[str] | None]
    """Each nurse's name and her topics. None is a skip, which only a practice round shows."""
    asked: dict[str, list[str]] = field(default_factory=dict)
    """The topics that each was asked about."""
    unsure: dict[str, str] = field(default_factory=dict)
    """The words of those who marked it as unsure."""

    @property
    def topics(self) -> set[str]:
        """Those that anyone was asked about, which a ruling covers."""
        return set().union(*self.asked.values())


def find_disagreements(
    session: Session,
    study: Study,
    topic: str | None = None,
    pair: Collection[int] = (),
    *,
    all_phrases: bool = True,
    version: int | None = None,
) -> Disagreements:
    """Find those on one topic or on any, between two members or between any.

    `all_phrases` and `version` choose the answers as they do for κ.
    """
    whole = read_matrix(session, study)
    matrix = whole.covering(all_phrases=all_phrases, version=version)
    if pair:
        matrix = matrix.take(np.isin(matrix.members, list(pair)))
    _, asked, ticks = matrix.tally()
    differ = (ticks > 0) & (ticks < asked)
    if topic:
        differ = differ[:, [key == topic for key in study.topic_keys]]
    differing = matrix.phrases[matrix.starts()][differ.any(axis=1)]
    disputed = set(np.intersect1d(differing, whole.complete(study.panel).phrases).tolist())
    revealed = session.execute(
        select(Phrase.id, Phrase.ruling.is_(None))
        .where(Phrase.study_id == study.id, Phrase.answer_count == study.panel)
        .where(Phrase.revealed_at.is_not(None))
        .order_by(Phrase.revealed_at.desc(), Phrase.id)
    ).all()
    return Disagreements(
        sorted(disputed.difference(phrase for phrase, _ in revealed)),
        [phrase for phrase, _ in revealed if phrase in disputed],
        [phrase for phrase, unruled in revealed if unruled and phrase in disputed],
        len(differing) - len(disputed),
    )


def open_answers(session: Session, study: Study, phrases: list[int], actor: str) -> None:
    """Open these disagreements, and record that."""
    if phrases:
        detail = reveal(session, study, phrases)
        audit.record(session, study.id, actor, Action.OPENED_DISAGREEMENTS, detail)


def reveal(session: Session, study: Study, phrases: list[int]) -> Message:
    """Lock these phrases' answers so that a lead may see them, and count them for the trail."""
    session.execute(update(Phrase).where(Phrase.id.in_(phrases)).values(revealed_at=now()))
    lock_answers(session, study, Answer.phrase_id.in_(phrases))
    return Message("ruling.opened", "Phrases: {phrases:,}", phrases=len(phrases))


def with_answers(session: Session, phrases: list[int]) -> list[Opened]:
    found = {phrase: Opened(session.get_one(Phrase, phrase), {}) for phrase in phrases}
    answers = session.scalars(
        select(Answer)
        .where(Answer.phrase_id.in_(phrases), Answer.replaced_at.is_(None))
        .options(joinedload(Answer.member))
    )
    for answer in sorted(answers, key=lambda answer: answer.member.name):
        found[answer.phrase_id].ticks[answer.member.name] = answer.ticks
        found[answer.phrase_id].asked[answer.member.name] = answer.asked
    marks = select(Phrase.id, Member.name, Unsure.words).join_from(Unsure, Offer).join(Member)
    marks = marks.join(Offer.phrase).where(Phrase.id.in_(phrases))
    for phrase, nurse, words in session.execute(marks):
        found[phrase].unsure[nurse] = words
    return list(found.values())


def rule(
    session: Session,
    study: Study,
    phrase: Phrase,
    ticked: Collection[str] | None,
    comment: str,
    actor: str,
) -> Message:
    """Set a lead's ruling and comment, and say what was stored. None means no ruling."""
    if phrase.revealed_at is None:
        raise WardrankError("ruling.unopened", "Open the phrase's answers before ruling on it.")
    if phrase.use != "study":
        raise WardrankError("ruling.taken_out", "That phrase has been taken out of the study.")
    [opened] = with_answers(session, [phrase.id])
    covered = [key for key in study.topic_keys if key in opened.topics]
    if unasked := set(study.topic_keys).intersection(ticked or ()).difference(covered):
        raise WardrankError(
            "ruling.not_asked",
            "Nobody was asked about {topic} for this phrase.",
            topic=min(unasked),
        )
    before = phrase.ruling, phrase.ruled_on, phrase.comment
    phrase.ruling = None if ticked is None else [key for key in covered if key in ticked]
    phrase.ruled_on = None if ticked is None else covered
    _set_comment(session, study, phrase, comment.strip())
    if (phrase.ruling, phrase.ruled_on, phrase.comment) == before:
        if phrase.ruling is None:
            raise WardrankError(
                "ruling.empty", 'There is no ruling yet. Tick a topic, or "None of these".'
            )
        return Message("ruling.unchanged", "Nothing was changed.")
    labels = [study.topic_labels[key] for key in phrase.ruling or ()]
    ruling = (
        Message("ruling.none", "no ruling")
        if phrase.ruling is None
        else joined(labels, ", ") or Message("ruling.no_topic", "no topic")
    )
    detail = joined([pseudonym(study, "phrase", phrase.key), ruling], ": ")
    audit.record(session, study.id, actor, Action.RULED, detail)
    if phrase.ruling is not None:
        return Message("ruling.saved", "The ruling is saved.")
    if before[0] is not None:
        return Message("ruling.removed", "The ruling is removed.")
    return Message(
        "ruling.comment_saved", "The comment is saved. Nothing is ticked, so there is no ruling."
    )


def _set_comment(session: Session, study: Study, phrase: Phrase, typed: str) -> None:
    if typed == (phrase.comment or ""):
        return
    hiding, earlier = Hiding.of(session, study), originals_in(session, "comment", [phrase.id])
    text = hiding.mask(reveal_in_edited(typed, phrase.comment or "", earlier[phrase.id]))
    erase(session, earlier[phrase.id])
    guesses = hiding.guess(text)
    session.add_all(
        Original(**row) for row in original_rows(study.id, "comment", phrase.id, guesses)
    )
    phrase.comment = hide_guesses(text, guesses) or None
    doubting = doubting_of(session, study)
    if any(guess.kind == "name" and guess.word not in doubting.names for guess in guesses):
        study.changed(Change.DOUBTS)
    if guesses or doubting.find(text):
        study.doubts_due = new_key()
