from collections import Counter
from contextlib import closing
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.metrics.agreement import AnnotationTask
from sklearn.metrics import cohen_kappa_score, f1_score
from sqlalchemy import select
from statsmodels.stats.inter_rater import cohens_kappa, fleiss_kappa
from statsmodels.stats.proportion import proportion_confint

from annotation.agreement.cautions import find_outliers
from annotation.agreement.cohen import SharedTicks
from annotation.agreement.fleiss import fleiss_intervals, group_agreement
from annotation.agreement.frequency import topic_frequencies
from annotation.agreement.pairs import measure_agreement
from annotation.agreement.trend import agreement_trend
from annotation.db.database import Database
from annotation.db.tables import Answer, Guideline, Member, Topic
from annotation.labelling.answer_matrix import AnswerMatrix, read_matrix
from annotation.labelling.answers import save_answer
from annotation.labelling.skips import drop
from tests.annotation.wards import label
from tests.making import answer_next, make_study, member

START = datetime.fromisoformat("2026-01-01")


def matrix_of(answers, patients=None, weights=None):
    """One list of ticks for each phrase, completed an hour apart. None was not asked."""
    rows = [(p, m, tick) for p, ticks in enumerate(answers, 1) for m, tick in enumerate(ticks)]
    phrases, members, ticks = np.array(rows, dtype=float).reshape(-1, 3).T
    phrases, members, ticks = phrases.astype(int), members.astype(int), ticks[:, None]
    times = np.datetime64(START, "us") + (phrases - 1) * np.timedelta64(1, "h")
    ones, whose = np.ones_like(phrases), 0 * phrases if patients is None else patients[phrases - 1]
    weighs = 1.0 * ones if weights is None else weights[phrases - 1]
    flags = [ones > 0] * 3
    return AnswerMatrix(
        phrases,
        phrases,
        members,
        whose,
        ones,
        times,
        ones > 0,
        ones,
        *flags,
        ticks >= 0,
        ticks > 0,
        weighs,
    )


@pytest.mark.parametrize("panel", [2, 3, 5, 9])
@pytest.mark.parametrize("seed", range(5))
def test_fleiss_kappa_and_alpha_match_statsmodels_and_nltk(panel, seed):
    rng = np.random.default_rng(seed)
    answers = [
        [None if rng.random() < 0.1 else bool(rng.random() < chance) for _ in range(count)]
        for chance, count in zip(rng.random(80), rng.choice([1, 2, panel, panel], 80), strict=True)
    ]
    [group] = group_agreement(matrix_of(answers), panel)
    counts = [[ticks.count(False), ticks.count(True)] for ticks in answers]
    table = [row for row in counts if sum(row) == panel]
    said = [(m, p, t) for p, own in enumerate(answers) for m, t in enumerate(own) if t is not None]
    assert group.fleiss.value == pytest.approx(fleiss_kappa(table))
    assert group.fleiss.phrases == len(table)
    assert group.alpha.value == pytest.approx(AnnotationTask(said).alpha())
    assert group.prevalence == pytest.approx(np.mean([tick for _, _, tick in said]))


@pytest.mark.parametrize("seed", range(3))
def test_a_pairs_kappa_matches_statsmodels_on_the_phrases_that_both_were_asked(new_ward, seed):
    rng, ward = np.random.default_rng(seed), new_ward("pain", "sleep", panel=4)
    said = {(p, n): [0, 1, None][rng.integers(3)] for p in range(60) for n in "ABCD"}
    ward.labels(
        *(
            label("", phrase_id=p, annotator=n, sleep=tick, not_asked="sleep" * (tick is None))
            for (p, n), tick in said.items()
        )
    )
    measured = measure_agreement(ward.session, ward.study)
    assert measured.shared == [60] * 6
    for pair in measured.topics["sleep"]:
        both = [(said[p, pair.a.name], said[p, pair.b.name]) for p in range(60)]
        table = [[both.count((a, b)) for b in (0, 1)] for a in (0, 1)]
        theirs = cohens_kappa(table)
        assert (pair.figure.n, pair.figure.kappa, pair.figure.low) == pytest.approx(
            (np.sum(table), theirs.kappa, theirs.kappa_low)
        )


def test_a_panel_of_one_has_no_agreement_and_says_why():
    matrix = matrix_of([[True], [False]] * 40)
    [group] = group_agreement(matrix, 1)
    assert (group.fleiss.value, group.alpha.value, group.prevalence) == (None, None, 0.5)
    assert "panel of 1" in group.fleiss.reason == group.alpha.reason
    assert [s.kappas for s in agreement_trend(matrix, [], 1).stretches] == [[None]] * 2
    assert find_outliers(matrix, [Member(id=0)], [Topic()], 1) == []


def test_a_nurse_who_was_not_asked_neither_seems_to_tick_less_nor_bends_the_trend():
    matrix = matrix_of([[True, True, None]] * 59 + [[True] * 3, [False] * 3] * 15 + [[True] * 3])
    assert find_outliers(matrix, [Member(id=n) for n in range(3)], [Topic()], 3) == []
    assert [s.kappas for s in agreement_trend(matrix, [], 3).stretches] == [[None], [None], [1]]


@pytest.mark.parametrize("ticked", [0, 1, 12, 50])
def test_a_frequency_of_unrelated_phrases_has_nearly_the_exact_binomial_interval(ticked):
    answers = [[True]] * ticked + [[False, False, None]] * (50 - ticked) + [[None]]
    [found] = topic_frequencies(matrix_of(answers))
    assert (found.phrases, found.share) == (50, ticked / 50)
    exact = proportion_confint(ticked, 50, method="beta")
    assert (found.low, found.high) == pytest.approx(exact, abs=0.03)
    assert topic_frequencies(matrix_of([[None]])) == [None]


@pytest.mark.parametrize("patients", [4, 30])
def test_a_frequencys_interval_holds_the_truth_though_patients_differ(patients):
    rng, whose, held = np.random.default_rng(0), np.arange(240) % patients + 1, []
    for _ in range(400):
        ticks = rng.random(240) < rng.beta(2, 8, patients)[whose - 1]
        [found] = topic_frequencies(matrix_of(ticks[:, None].tolist(), whose))
        held.append(found.low <= 0.2 <= found.high)
    assert 0.92 <= np.mean(held) <= 0.99


@pytest.mark.parametrize("answers", [[], [[True]], [[False] * 3] * 4, [[True] * 3]])
def test_they_are_undefined_without_overlap_or_variation(answers):
    [group] = group_agreement(matrix_of(answers), 3)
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


def shared_by(tables):
    """Two nurses' ticks, from each patient's 2 × 2 table."""
    counts = np.ravel(tables)
    patients, cells = np.divmod(np.repeat(np.arange(len(counts)), counts), 4)
    return SharedTicks(cells >= 2, cells % 2 == 1, np.ones(len(cells)), patients + 1)


def test_counting_patients_widens_the_interval_only_where_they_differ():
    alike = shared_by(np.random.default_rng(1).multinomial(40, [0.6, 0.1, 0.1, 0.2], size=60))
    plain = alike.figure
    assert alike.over_patients[:2] == pytest.approx((plain.low, plain.high), abs=0.015)
    low, high, _ = shared_by([[28, 0, 0, 12], [20, 8, 8, 4]] * 30).over_patients
    assert high - low > 2 * (plain.high - plain.low)


@pytest.mark.parametrize(("silent", "ticking", "given"), [(10, 4, 0), (0, 9, 0), (5, 5, 1)])
def test_kappa_has_no_interval_over_too_few_patients(silent, ticking, given):
    low, _, reason = shared_by([[5, 0, 0, 0]] * silent + [[3, 1, 0, 1]] * ticking).over_patients
    assert (low is not None, reason is None) == (given, given)


def test_a_weight_counts_as_so_many_repeats_whatever_its_scale():
    rng = np.random.default_rng(0)
    ticks = rng.random((200, 3)) < rng.beta(0.3, 0.6, (200, 1))
    repeats = rng.integers(1, 4, 200) + 6 * ~ticks[:, 0]
    repeated = ticks.repeat(repeats, axis=0)
    matrix = matrix_of(ticks.tolist(), weights=repeats / 7)
    [group], [found] = group_agreement(matrix, 3), topic_frequencies(matrix)
    sums = repeated.sum(axis=1)
    said = [(m, p, tick) for p, row in enumerate(repeated) for m, tick in enumerate(row)]
    assert group.fleiss.value == pytest.approx(fleiss_kappa(np.c_[sums, 3 - sums]))
    # Its correction for a small sample goes by the answers that were really given.
    assert group.alpha.value == pytest.approx(AnnotationTask(said).alpha(), abs=0.001)
    assert group.prevalence == pytest.approx(repeated.mean()) == found.share
    first = sums[: repeats[:34].sum()]
    assert agreement_trend(matrix, [], 3).stretches[0].kappas == [
        pytest.approx(fleiss_kappa(np.c_[first, 3 - first]))
    ]
    a, b = ticks.T[:2]
    pair = SharedTicks(a, b, repeats / 7, np.arange(200) % 20 + 1)
    assert pair.figure.kappa == pytest.approx(cohen_kappa_score(a, b, sample_weight=repeats))
    assert pair.positive_agreement == pytest.approx(f1_score(a, b, sample_weight=repeats))
    assert (pair.figure.n, pair.figure.low, pair.figure.high) == (200, None, None)
    assert pair.over_patients.patients_low < pair.figure.kappa


def test_the_trend_shows_agreement_rising_after_a_new_guideline():
    before = [[True, False, False], [False, True, True]] * 15
    after = [[True] * 3, [False] * 3] * 15
    guidelines = [
        Guideline(version=1, created_at=START),
        Guideline(version=2, created_at=START + timedelta(hours=29.5)),
    ]
    trend = agreement_trend(matrix_of([*before, *after, [True]]), guidelines, 3)
    assert [(s.upto, s.kappas) for s in trend.stretches] == [
        (30, [pytest.approx(-1 / 3)]),
        (60, [1]),
    ]
    assert trend.changes == {2: 30}


def test_a_point_of_the_trend_from_a_few_ticks_has_its_reason_and_no_number():
    matrix = matrix_of([[True] * 3] * 2 + [[False] * 3] * 28 + [[True] * 3, [False] * 3] * 15)
    first, second = (stretch.points[0] for stretch in agreement_trend(matrix, [], 3).stretches)
    assert (first.value, second.value) == (None, 1)
    assert "anyone ticked: 2" in first.reason


@pytest.mark.parametrize(
    ("given_at", "stretches", "undated"),
    [
        (lambda phrase: "", [], 90),
        (lambda phrase: "2025-03-01", [90], 0),
        (lambda phrase: f"2025-03-0{1 + (phrase < 40)}", [50, 90], 0),
        (lambda phrase: str(START - timedelta(hours=phrase)), [30, 60, 90], 0),
    ],
)
def test_the_trend_never_takes_a_files_order_for_time(new_ward, given_at, stretches, undated):
    ward = new_ward("pain", panel=2)
    ward.labels(
        *(
            label("", phrase_id=p, annotator=nurse, pain=p % 2, given_at=given_at(p))
            for p in range(90)
            for nurse in "AB"
        )
    )
    trend = agreement_trend(read_matrix(ward.session, ward.study), [], 2)
    assert ([s.upto for s in trend.stretches], trend.undated) == (stretches, undated)


@pytest.mark.parametrize(("odd_one", "found"), [(0.5, [1]), (0.03, [1]), (0.2, [])])
def test_only_a_nurse_who_ticks_much_more_or_less_is_pointed_out(odd_one, found):
    answers = np.random.default_rng(0).random((400, 3)) < [0.2, odd_one, 0.2]
    nurses = [Member(id=n) for n in range(3)]
    outliers = find_outliers(matrix_of(answers.tolist()), nurses, [Topic()], 3)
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


@pytest.mark.parametrize(("panel", "others_chance"), [(2, 1.0), (3, 0.2)])
def test_the_interval_of_fleiss_kappa_covers_the_truth(panel, others_chance):
    """Patients differ in how common and how hard the topic is, and a draw may favour it."""
    rng = np.random.default_rng(panel)

    def draw(count, chance):
        patients = np.repeat(np.arange(count), 20)
        common, hard = rng.beta(2, 14, count)[patients], rng.uniform(0, 0.35, count)[patients]
        is_so = rng.random(len(patients)) < common
        ranks = rng.binomial(panel, np.where(is_so, 1 - hard, 0.08 * hard))
        chances = np.where(is_so, 1, chance)
        drawn = rng.random(len(ranks)) < chances
        return ranks[drawn], patients[drawn] + 1, 1 / chances[drawn]

    everyone = draw(5000, 1.0)[0]
    truth, ends = fleiss_kappa(np.c_[everyone, panel - everyone]), []
    for _ in range(200):
        ranks, patients, weights = draw(20, others_chance)
        matrix = matrix_of((np.arange(panel) < ranks[:, None]).tolist(), patients, weights)
        ends += [found[:2] for found in fleiss_intervals(matrix, panel)]
    low, high = np.array(ends).T
    assert np.mean((low <= truth) & (truth <= high)) >= 0.92
    assert np.mean(high - low) < 0.4
    [few] = fleiss_intervals(matrix.take(matrix.patients < 10), panel)
    assert (few.patients_low, few.patients_reason.code) == (None, "kappa.few_patients")
