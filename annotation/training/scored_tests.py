"""A ranker's scores of a study's complete test phrases, worked out when a lead asks to see them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from sqlalchemy.orm import Session

from annotation.db.tables import Study
from annotation.labelling.answer_matrix import AnswerMatrix
from annotation.labelling.testset import complete_tests
from annotation.training.passages import with_ids
from learners.messages import Message
from learners.ranking import Passage, Ranker, evaluate_ranker
from learners.ranking.evaluation.quality import TopicQuality
from learners.ranking.inputs import Floats, Integers

MEASURES = ("tau_b", "average_precision", "sensitivity", "ppv")
_NOT_FOR_LACK_OF_PHRASES = ("test.model_one_rank", "test.all_ticked", "ranker.untrained")


class Estimate(NamedTuple):
    """A figure with its 95% interval, or the reason why it is withheld."""

    value: float | None
    low: float | None
    high: float | None
    reason: Message | None

    @property
    def is_too_few(self) -> bool:
        return self.reason is not None and self.reason.code not in _NOT_FOR_LACK_OF_PHRASES


def estimates(q: TopicQuality) -> list[Estimate]:
    """Give the `MEASURES`. Figures that are to be compared come with an interval or not at all."""
    return [
        Estimate(None if q.low is None else q.tau_b, q.low, q.high, q.interval_reason),
        Estimate(
            q.average_precision,
            q.average_precision_low,
            q.average_precision_high,
            q.precision_reason,
        ),
        Estimate(q.sensitivity, q.sensitivity_low, q.sensitivity_high, q.sensitivity_reason),
        Estimate(q.ppv, q.ppv_low, q.ppv_high, q.ppv_reason),
    ]


@dataclass(frozen=True, eq=False, repr=False)
class ScoredTests:
    """A row for each phrase, and a column for each of the ranker's topics."""

    ranker: Ranker
    panel: int
    phrases: list[int]
    patients: list[int]
    passages: list[Passage]
    weights: Floats
    scores: Floats
    asked: Integers
    ticks: Integers

    @classmethod
    def of(
        cls,
        study: Study,
        answers: AnswerMatrix,
        ranker: Ranker,
        passages: list[Passage],
        scores: Floats,
    ) -> Self:
        firsts, tally = answers.take(answers.starts()), answers.tally()
        # Nobody counts as asked about a topic that the study has since removed.
        columns = np.array([[key == topic for topic in ranker.topics] for key in study.topic_keys])
        ids, patients = firsts.phrases.tolist(), firsts.patients.tolist()
        asked, ticks = tally.asked @ columns, tally.ticks @ columns
        weights = firsts.weights
        return cls(ranker, study.panel, ids, patients, passages, weights, scores, asked, ticks)

    def quality(self, among: list[int] | None = None) -> dict[str, TopicQuality]:
        """Work out each topic's weighted figures on these rows, or on all."""
        rows = list(range(len(self.phrases))) if among is None else among
        return evaluate_ranker(
            self.ranker,
            [self.passages[row] for row in rows],
            self.ticks[rows],
            [str(self.patients[row] or "") or None for row in rows],
            scores=self.scores[rows],
            panel=self.panel,
            answers=self.asked[rows],
            weights=self.weights[rows],
        )


def score_tests(session: Session, study: Study, ranker: Ranker | None) -> ScoredTests | None:
    """Score the phrases. None without a ranker that knows one of the study's topics."""
    if ranker is None or set(ranker.topics).isdisjoint(study.topic_keys):
        return None
    answers = complete_tests(session, study)
    phrases = answers.phrases[answers.starts()].tolist()
    found = dict(with_ids(session, study, phrases))
    passages = [found[phrase] for phrase in phrases]
    return ScoredTests.of(study, answers, ranker, passages, ranker.score(passages))
