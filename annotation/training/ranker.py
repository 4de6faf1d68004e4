"""Retraining a study's ranker, and queueing the phrases that it is least sure of."""

from collections.abc import Container
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from annotation.db.database import Database
from annotation.db.tables import Candidate, Phrase, Study, Training
from annotation.labelling.answer_matrix import AnswerMatrix, read_matrix
from annotation.labelling.ranks import is_unsteered
from annotation.labelling.sendings import being_chosen, store_choice, waiting_phrases
from annotation.labelling.testset import complete_tests
from annotation.training.passages import with_ids
from annotation.training.ranker_cache import Memory, checked_out, get_or_load
from annotation.training.runs import run_training
from annotation.training.scored_tests import ScoredTests
from annotation.training.stopping import measure_trend, report
from annotation.training.sweep import sweep
from learners.errors import WardrankError
from learners.ranking import Passage, Ranker, dump_ranker
from learners.ranking.inputs import Answered, Integers
from learners.ranking.selection.batch import next_batch, why_no_model


def choose_likeliest(database: Database, study: Study, memory: Memory) -> None:
    """Choose the likeliest phrases that a lead asked for, once the sweep has seen every note."""
    if memory.unread.unseen:
        return
    with database.read() as session:
        requests, topics = being_chosen(session, study), session.get_one(Study, study.id).topic_keys
        # If the topics have changed since this run began, another is due.
        if not requests or topics != study.topic_keys:
            return
        taken = [*memory.opened.tolist(), *waiting_phrases(session, study)]
    for request in requests:
        phrases = _likeliest(memory, request.topic, np.array(taken, int), request.size)
        with database.write() as session:
            store_choice(session, study, request.id, phrases)
        taken += phrases


def _likeliest(memory: Memory, topic: str | None, taken: Integers, count: int) -> list[int]:
    """The best first, and no wording twice. None if the ranker has nothing to go by."""
    learner = memory.learner
    if topic not in learner.topics:
        return []
    t = learner.topics.index(topic)
    if not (learner.corpus.has_examples[t] or learner.answered.varies[t]):
        return []
    order, bounds = learner.corpus.by_wording
    runs = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    is_taken = np.isin(memory.phrases[order], taken)
    # A wording that was answered before the topic was added has yet to be asked about it.
    not_asked = np.isin(order, learner.answered.rows[~learner.answered.asked[:, t]])
    fresh = ~is_taken & ~np.isin(runs, runs[is_taken & ~not_asked])
    rows, runs = order[fresh], runs[fresh]
    best = np.argsort(-learner.scores()[rows, t], kind="stable")
    firsts = np.sort(np.unique(runs[best], return_index=True)[1])[:count]
    chosen: list[int] = memory.phrases[rows[best[firsts]]].tolist()
    return chosen


QUEUE_LENGTH = 60
"""Enough to keep nurses busy through a slow run. After that they get random phrases."""

# Every answered phrase has been opened. Saying so lets an index skip the pool.
_OPENED = Phrase.opened_at.is_not(None)
_COUNTS = Phrase.use == "study"


@dataclass(frozen=True)
class Outcome:
    model: bytes
    phrases: int
    device: str
    quality: dict[str, Any]
    report: dict[str, Any]


@dataclass(frozen=True, repr=False)
class _Moment:
    """All that a run needs of the study, read at once so that no transaction stays open."""

    study: Study
    opened: Integers
    """A row for each training phrase handed out: its id, whether it counts, and was steered."""
    answers: AnswerMatrix
    tests: AnswerMatrix
    new_tests: dict[int, Passage]


def retrain(database: Database, study_id: int) -> None:
    """The worker's job. With a large study, it goes on until another run is due."""
    catch_up(database, study_id)
    sweep(database)


def catch_up(database: Database, study_id: int) -> None:
    """Bring a study's ranker up to date. The queue is stored first, and also with no model yet."""
    run_training(database, study_id, "ranker", partial(_train, database, study_id), _store)


def _train(database: Database, study_id: int) -> Outcome:
    with database.read() as session:
        study = session.get_one(Study, study_id)
        loaded = get_or_load(session, study)
        moment = _read(session, study, loaded.tests if isinstance(loaded, Memory) else ())
        if isinstance(loaded, Memory):
            loaded.follow_queue(session, study, moment.opened[:, 0])
    with checked_out(database, study, loaded) as memory:
        given = _learn(moment, memory)
        choose_likeliest(database, study, memory)
        _queue(database, moment, memory, given)
        memory.add_tests(database, moment.new_tests)
        if (reason := why_no_model(memory.learner.answered)) is None:
            return _describe(database, moment, memory, given)
    raise WardrankError(reason)


def _read(session: Session, study: Study, known_tests: Container[int]) -> _Moment:
    opened = session.execute(
        select(Phrase.id, _COUNTS, ~is_unsteered(Phrase.chosen))
        .where(Phrase.study_id == study.id, Phrase.split == "train", _OPENED)
        .order_by(Phrase.opened_at, Phrase.id)
    )
    rows = np.array([(i, c, bool(s)) for i, c, s in opened], int).reshape(-1, 3)
    tests = complete_tests(session, study)
    ids = tests.phrases[tests.starts()].tolist()
    new = dict(with_ids(session, study, (one for one in ids if one not in known_tests)))
    return _Moment(study, rows, read_matrix(session, study), tests, new)


def _learn(moment: _Moment, memory: Memory) -> AnswerMatrix:
    """Returns the answers that train."""
    ids = memory.opened = moment.opened[:, 0]
    rows, given = memory.rows_of(ids), moment.answers.of(ids)
    answered, (_, asked, ticks) = given.phrases[given.starts()], given.tally()
    has_answer = np.isin(ids, answered)
    at = answered.searchsorted(ids[has_answer])
    learner = memory.learner
    if learner.learn(Answered(rows[has_answer], ticks[at], asked[at])):
        memory.ranker = None
        if learner.search.answered is learner.answered:
            memory.unread.go_round_again()
    return given


def _queue(database: Database, moment: _Moment, memory: Memory, given: AnswerMatrix) -> None:
    study, (ids, counts, steered) = moment.study, moment.opened.T
    rows, has_answer = memory.rows_of(ids), np.isin(ids, given.phrases)
    pool = np.ones(len(memory.phrases), dtype=bool)
    pool[rows] = False
    pending = rows[~has_answer & (counts == 1)]
    # The queue is replaced after a few phrases, so the turn of topics has to outlive it.
    batch = next_batch(memory.learner, pool, QUEUE_LENGTH, pending, int(steered.sum()))
    wanted = memory.phrases[batch.rows].tolist()
    with database.write() as writing:
        writing.execute(delete(Candidate).filter_by(study_id=study.id))
        # An import may have displaced one meanwhile.
        still_there = set(writing.scalars(select(Phrase.id).where(Phrase.id.in_(wanted))))
        if candidates := [
            {"study_id": study.id, "phrase_id": phrase, "chosen": batch.chosen}
            for phrase in wanted
            if phrase in still_there
        ]:
            writing.execute(insert(Candidate), candidates)


def _describe(database: Database, moment: _Moment, memory: Memory, given: AnswerMatrix) -> Outcome:
    study = moment.study

    def answers_are_waiting() -> bool:
        with database.read() as later:
            return later.scalar(select(Study.revision).filter_by(id=study.id)) != study.revision

    learner = memory.learner
    if memory.trend is None or memory.trend.searched is not learner.search.answered:
        # Whatever interrupts this brings another run, which tries again.
        memory.trend = measure_trend(learner, answers_are_waiting) or memory.trend
    run_out = len(moment.opened) >= len(memory.phrases) and not memory.unread
    topics = report(learner, memory.trend, memory.rows_of(given.phrases), given, run_out=run_out)
    tested = _tested(moment, memory)
    return replace(tested, report={key: topics[key] | tested.report[key] for key in topics})


def _tested(moment: _Moment, memory: Memory) -> Outcome:
    learner = memory.learner
    ranker = memory.ranker = memory.ranker or replace(learner.ranker(), let_go=memory.let_go)
    quality, test_scores = _test(moment, memory, ranker)
    return Outcome(
        model=dump_ranker(ranker),
        phrases=len(learner.answered),
        device=learner.encoder.device if learner.encoder else "cpu",
        quality=quality,
        report={key: {"test_scores": scores} for key, scores in test_scores.items()},
    )


def _test(moment: _Moment, memory: Memory, ranker: Ranker) -> tuple[dict[str, Any], dict[str, Any]]:
    given, panel = moment.tests, moment.study.panel
    ids, tally = given.phrases[given.starts()].tolist(), given.tally()
    passages = [memory.tests[phrase][0] for phrase in ids]
    vectors = np.array([memory.tests[phrase][1] for phrase in ids])
    corpus = memory.learner.read(passages)
    scores = memory.learner.score_other(replace(corpus, vectors=vectors))
    quality = ScoredTests.of(moment.study, given, ranker, passages, scores).quality()
    ranked = [col[has].tolist() for col, has in zip(scores.T, tally.ranked(panel).T, strict=True)]
    pairs = zip(ranker.topics, ranked, tally.ranks(panel), strict=True)
    return (
        {key: asdict(figures) for key, figures in quality.items()},
        {
            key: []
            if key in ranker.untrained
            else [*map(list, zip(col, true.tolist(), strict=True))]
            for key, col, true in pairs
        },
    )


def _store(_session: Session, run: Training, outcome: Outcome) -> None:
    run.size, run.device, run.model = outcome.phrases, outcome.device, outcome.model
    run.quality, run.report = outcome.quality, outcome.report
