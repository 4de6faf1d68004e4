"""The test phrases that the ranker got most wrong, and its figures against the lead's rulings.

What a lead learns from them must not steer a test answer. So she sees them only while no test
answer is awaited, and looking locks every one that has been given.
"""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.tables import Answer, Event, Phrase, Study
from annotation.labelling.answers import lock_answers
from annotation.labelling.disagreements import reveal
from annotation.labelling.ranks import IN_TEST_SET
from annotation.labelling.testset import still_to_test
from annotation.training.scored_tests import ScoredTests
from learners.errors import WardrankError
from learners.messages import Message
from learners.ranking.inputs import POSITIVE_RANK, TOP_RANK, is_majority

_STEERING = (
    Action.CHANGED_A_VOCABULARY,
    Action.CHANGED_THE_GUIDELINE,
    Action.CHANGED_THE_TOPICS,
    Action.CHANGED_THE_RANKERS_RECIPE,
    Action.SENT_PHRASES_TO_THE_NURSES,
)


@dataclass(frozen=True)
class Wrong:
    """A topic on which the ranker and most of the panel differ about a phrase."""

    topic: str
    predicted: int
    ticks: int


@dataclass(frozen=True)
class Look:
    """When a lead first saw the mistakes, and what has happened since that they could steer."""

    at: datetime
    changes: int
    answers: int


def why_not_closed(session: Session, study: Study) -> Message | None:
    """Say what the test set awaits. A closed study takes no answers, so it awaits none."""
    phrases, _, answers = still_to_test(session, study)
    if study.state == "closed" or not (phrases or answers):
        return None
    return Message(
        "mistakes.not_closed",
        "The test set is not closed yet. Answers that it lacks: {answers:,}. "
        "It closes once nurses have given them, or you close the study.",
        answers=phrases * study.panel + answers,
    )


def find_mistakes(tests: ScoredTests, topic: str | None = None) -> dict[int, list[Wrong]]:
    """Give the mistakes by phrase, first where the score is furthest from the share of ticks."""
    topics, scores = tests.ranker.topics, np.nan_to_num(tests.scores)
    predicted = np.asarray(tests.ranker.rank(scores))
    wrong = (predicted >= POSITIVE_RANK) != is_majority(tests.ticks, tests.panel)
    wrong &= (tests.asked == tests.panel) & ~np.isnan(tests.scores)
    wrong &= [topic in (None, key) for key in topics]
    gaps = np.where(wrong, abs(scores / TOP_RANK - tests.ticks / tests.panel), -1).max(axis=1)
    return {
        tests.phrases[row]: [
            Wrong(topics[t], int(predicted[row, t]), int(tests.ticks[row, t]))
            for t in np.flatnonzero(wrong[row])
        ]
        for row in np.argsort(-gaps, kind="stable")
        if gaps[row] >= 0
    }


def opened_mistakes(session: Session, study: Study) -> set[int]:
    """Give the test phrases that a lead may see beside their scores, while the set is closed."""
    in_test = (Phrase.study_id == study.id, IN_TEST_SET)
    unlocked = exists().where(Answer.phrase_id == Phrase.id, ~Answer.fixed)
    correctable = select(Phrase.id).where(*in_test, unlocked).limit(1)
    if _first_look(session, study) is None or session.scalar(correctable):
        return set()
    return set(session.scalars(select(Phrase.id).where(*in_test, Phrase.revealed_at.is_not(None))))


def open_mistakes(session: Session, study: Study, phrases: list[int], actor: str) -> None:
    """Open these phrases, and lock all test answers: one mistake tells of the phrases like it."""
    if reason := why_not_closed(session, study):
        raise WardrankError(reason)
    if phrases:
        in_test = select(Phrase.id).where(Phrase.study_id == study.id, IN_TEST_SET)
        lock_answers(session, study, Answer.phrase_id.in_(in_test))
        audit.record(
            session, study.id, actor, Action.OPENED_MISTAKES, reveal(session, study, phrases)
        )


def look_at_mistakes(session: Session, study: Study) -> Look | None:
    """Describe the first look, for the page and the card. None if no lead has looked."""
    if (first := _first_look(session, study)) is None:
        return None
    later = select(func.count()).where(Event.study_id == study.id, Event.id > first.id)
    answers = select(func.count()).select_from(Phrase).join(Answer)
    answers = answers.where(Phrase.study_id == study.id, IN_TEST_SET, Answer.replaced_at.is_(None))
    return Look(
        first.at,
        session.scalars(later.where(Event.action.in_(_STEERING))).one(),
        session.scalars(answers.where(Answer.given_at > first.at)).one(),
    )


def _first_look(session: Session, study: Study) -> Event | None:
    looks = select(Event).filter_by(study_id=study.id, action=Action.OPENED_MISTAKES)
    return session.scalar(looks.order_by(Event.id).limit(1))


def with_rulings(session: Session, study: Study, tests: ScoredTests) -> tuple[int, ScoredTests]:
    """Count the ruled phrases, and let each ruling stand for the whole panel. Nothing is stored."""
    rulings = select(Phrase.id, Phrase.ruling, Phrase.ruled_on).where(Phrase.ruling.is_not(None))
    found = session.execute(rulings.where(Phrase.study_id == study.id, IN_TEST_SET))
    row_of, ticks = {phrase: row for row, phrase in enumerate(tests.phrases)}, tests.ticks.copy()
    ruled = [one for one in found if one.id in row_of]
    for phrase, ruling, covered in ruled:
        for t, topic in enumerate(tests.ranker.topics):
            if topic in (covered or ()):
                ticks[row_of[phrase], t] = tests.panel * (topic in (ruling or ()))
    return len(ruled), replace(tests, ticks=ticks)
