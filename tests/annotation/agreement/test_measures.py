from collections import Counter
from contextlib import closing
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from nltk.metrics.agreement import AnnotationTask
from sklearn.metrics import f1_score
from sqlalchemy import select
from statsmodels.stats.inter_rater import fleiss_kappa

from annotation.agreement.cohen import bootstrap_interval, cohen_kappa
from annotation.agreement.fleiss import group_agreement
from annotation.agreement.outliers import find_outliers
from annotation.agreement.pairs import measure_agreement
from annotation.agreement.trend import agreement_trend
from annotation.db.database import Database
from annotation.db.tables import Answer, Guideline, Member, Topic
from annotation.labelling.answer_matrix import AnswerMatrix, read_matrix
from annotation.labelling.answers import save_answer
from annotation.labelling.skips import drop
from tests.making import answer_next, make_study, member

START = datetime.fromisoformat("2026-01-01")


def matrix_of(answers):
    """One list of ticks for each phrase, completed an hour apart."""
    rows = [(p, m, tick) for p, ticks in enumerate(answers) for m, tick in enumerate(ticks)]
    phrases, members, ticks = np.array(rows, dtype=np.int64).reshape(-1, 3).T
    times = np.datetime64(START, "us") + phrases * np.timedelta64(1, "h")
    ones = np.ones_like(phrases)
    return AnswerMatrix(phrases, phrases, members, ones, ones, times, ones > 0, ticks[:, None] > 0)


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=3), min_size=5, max_size=40))
def test_fleiss_kappa_and_alpha_match_statsmodels_and_nltk(answers):
    complete = [ticks for ticks in answers if len(ticks) == 3]
    assume(len({tick for ticks in complete for tick in ticks}) == 2)
    [group] = group_agreement(matrix_of(answers))
    table = [[ticks.count(False), ticks.count(True)] for ticks in complete]
    triples = [(m, p, tick) for p, ticks in enumerate(answers) for m, tick in enumerate(ticks)]
    assert group.fleiss.value == pytest.approx(fleiss_kappa(table))
    assert group.alpha.value == pytest.approx(AnnotationTask(triples).alpha())
    assert group.prevalence == pytest.approx(np.mean([tick for _, _, tick in triples]))


@pytest.mark.parametrize("answers", [[], [[True]], [[False] * 3] * 4, [[True] * 3]])
def test_they_are_undefined_without_overlap_or_variation(answers):
    [group] = group_agreement(matrix_of(answers))
    assert group.fleiss.value is group.alpha.value is None
    assert group.fleiss.reason
    assert group.alpha.reason


def test_the_counts_and_positive_agreement_are_the_named_nurses(session):
    # Added in the opposite order to that of their names.
    study = make_study(session, nurses="ba")
    first, second = [1, 1, 1, 1, 0, 0, 0], [1, 0, 0, 0, 1, 0, 0]
    for name, ticks in zip("ab", (first, second), strict=True):
        for tick in ticks:
            answer_next(session, member(session, study, name), ticks=["pain"] * tick)
    [pair] = measure_agreement(session, study).topics["pain"]
    assert (pair.a.name, pair.counts.tolist()) == ("ward-a", [[2, 1], [3, 1]])
    assert pair.positive_agreement == pytest.approx(f1_score(first, second))


def test_resampling_patients_widens_the_interval_only_where_they_differ():
    rng = np.random.default_rng(1)
    alike = rng.multinomial(40, [0.6, 0.1, 0.1, 0.2], size=60).reshape(-1, 2, 2)
    plain = cohen_kappa(alike.sum(axis=0))
    assert bootstrap_interval(alike) == pytest.approx((plain.low, plain.high), abs=0.015)
    low, high = bootstrap_interval(np.array([[[28, 0], [0, 12]], [[20, 8], [8, 4]]] * 30))
    assert high - low > 2 * (plain.high - plain.low)
    assert bootstrap_interval(alike[:9]) is None


def test_the_trend_shows_agreement_rising_after_a_new_guideline():
    before = [[True, False, False], [False, True, True]] * 15
    after = [[True] * 3, [False] * 3] * 15
    guidelines = [
        Guideline(version=1, created_at=START),
        Guideline(version=2, created_at=START + timedelta(hours=29.5)),
    ]
    trend = agreement_trend(matrix_of([*before, *after, [True]]), guidelines)
    assert [(s.upto, s.kappas) for s in trend.stretches] == [
        (30, [pytest.approx(-1 / 3)]),
        (60, [1]),
    ]
    assert trend.changes == {2: 30}


@pytest.mark.parametrize(("odd_one", "found"), [(0.5, [1]), (0.03, [1]), (0.2, [])])
def test_only_a_nurse_who_ticks_much_more_or_less_is_pointed_out(odd_one, found):
    answers = np.random.default_rng(0).random((400, 3)) < [0.2, odd_one, 0.2]
    nurses = [Member(id=n) for n in range(3)]
    outliers = find_outliers(matrix_of(answers.tolist()), nurses, [Topic()])
    assert [outlier.nurse.id for outlier in outliers] == found


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from("aabbcxxd"), st.integers(0, 99)), max_size=30))
def test_the_kept_matrix_always_equals_the_database(tmp_path_factory, steps):
    path = tmp_path_factory.mktemp("matrix") / "db"
    with closing(Database(path)) as database, database.write() as session:
        study, offers = make_study(session), []
        for step, number in steps:
            ticks = study.topic_keys[: number % 4]
            offers = [offer for offer in offers if offer.phrase.use == "study"]
            if step in "abc":
                offers += answer_next(session, member(session, study, step), ticks=ticks)
            elif offers and step == "x":
                save_answer(session, offers[number % len(offers)], ticks)
            elif offers:
                drop(session, study, offers[number % len(offers)].phrase, "lead")
            kept = read_matrix(session, study)
            assert Counter(
                zip(kept.phrases, kept.members, map(tuple, kept.ticks), strict=True)
            ) == {
                (a.phrase_id, a.member_id, tuple(key in a.ticks for key in study.topic_keys)): 1
                for a in session.scalars(select(Answer).filter_by(replaced_at=None))
            }
