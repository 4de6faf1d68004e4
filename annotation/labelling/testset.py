"""Which test phrases the nurses are given.

The test set is the `test_size` test phrases with the lowest lots. An enriched draw has divided the
lots by the phrases' sizes, and a uniform one has not. Either way a later import of notes enters
the set in proportion to its size, even when it was full before. Phrases that came with labels have
the lot 0, and count only for the topics that they were asked about.
"""

import json
from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import ColumnElement, Text, and_, cast, func, select, update
from sqlalchemy.orm import Session

from annotation.db.tables import Answer, Phrase, Study
from annotation.labelling.answer_matrix import AnswerMatrix, read_matrix
from annotation.labelling.follow_ups import count_follow_ups, lacks_a_topic
from annotation.labelling.pool import count_pool, lowest_lot, lowest_lots
from annotation.labelling.ranks import IN_TEST_SET

UNDRAWN = and_(Phrase.split == "test", Phrase.opened_at.is_(None))


def complete_tests(session: Session, study: Study) -> AnswerMatrix:
    """Give the answers that test figures rest on, with their phrases' `weights`.

    Each `study.panel` rows are one complete test phrase, so `starts()` gives a row for each.
    """
    matrix = read_matrix(session, study)
    return matrix.take(matrix.held_out & matrix.unbiased).complete(study.panel)


def has_drawn(session: Session, study: Study) -> bool:
    """Tell whether a test phrase has been handed out, after which the draw cannot be changed."""
    opened = (Phrase.split == "test", Phrase.opened_at.is_not(None), Phrase.lot > 0)
    first = select(Phrase.id).where(Phrase.study_id == study.id, *opened).limit(1)
    return session.scalar(first) is not None


def draw_test_phrase(session: Session, study: Study) -> Phrase | None:
    """Give the next test phrase. While its chance is not final, ask the worker, and give none."""
    if study.sizing_due or (phrase := next_test_phrase(session, study)) is None:
        return None
    if study.sized_revision is None and study.draw == "uniform":
        phrase.draw_size = 1
    elif study.sized_revision != study.phrases_revision or phrase.draw_size is None:
        left = count_pool(session, study, "test", study.test_size + 1)
        if study.draw != "automatic" or left > study.test_size:
            study.sizing_due = True
            study.sized_revision = study.sized_revision or 0
            return None
        # All of these will be answered, so there is nothing to choose until more notes come.
        unsized = (Phrase.study_id == study.id, UNDRAWN, Phrase.draw_size.is_(None))
        session.execute(update(Phrase).where(*unsized).values(draw_size=1))
        study.sized_revision = study.phrases_revision
    return phrase


def next_test_phrase(session: Session, study: Study) -> Phrase | None:
    """Find the one with the lowest lot. None once every topic has its test set."""
    phrase = lowest_lot(session, study, "test")
    if phrase is None:
        return None
    ahead = (Phrase.study_id == study.id, IN_TEST_SET, Phrase.lot <= phrase.lot)
    count = session.scalars(select(func.count()).where(*ahead)).one()
    if count >= study.test_size:
        count -= max(map(len, _not_asked(session, study, *ahead).values()), default=0)
    return phrase if count < study.test_size else None


class ToTest(NamedTuple):
    undrawn: int
    missing: int
    """Further phrases that the test size asks for, and that the test patients do not have."""
    answers: int
    """Those that the drawn phrases lack, with the follow-ups about a new topic."""


def still_to_test(session: Session, study: Study) -> ToTest:
    """Count what the test set lacks, for the topic that lacks most."""
    drawn = (Phrase.study_id == study.id, IN_TEST_SET)
    rows = session.execute(select(Phrase.id, Phrase.lot, Phrase.answer_count).where(*drawn)).all()
    pool = [(lot, True) for lot in lowest_lots(session, study, "test", study.test_size)]

    def undrawn(left_out: set[int]) -> int:
        lots = sorted([*pool, *((lot, False) for id, lot, _ in rows if id not in left_out)])
        return sum(is_new for _, is_new in lots[: study.test_size])

    not_asked = [set(), *_not_asked(session, study, *drawn).values()]
    return ToTest(
        max(map(undrawn, not_asked)),
        max(study.test_size - len(pool) - len(rows) + max(map(len, not_asked)), 0),
        sum(study.panel - answers for _, _, answers in rows) + count_follow_ups(session, study),
    )


def _not_asked(session: Session, study: Study, *which: ColumnElement[bool]) -> dict[str, set[int]]:
    """By topic, those of these phrases that can never have a rank for it."""
    rows = session.execute(
        select(cast(Answer.asked, Text), Phrase.id)
        .join_from(Phrase, Answer)
        .where(*which, Answer.imported, lacks_a_topic(len(study.topics)))
    )
    by_question = defaultdict(set)
    for question, phrase in rows:
        by_question[question].add(phrase)
    phrases: dict[str, set[int]] = defaultdict(set)
    for question, answered in by_question.items():
        for topic in set(study.topic_keys).difference(json.loads(question)):
            phrases[topic] |= answered
    return phrases
