from statistics import fmean

import numpy as np
import pytest
from scipy.stats import mannwhitneyu, pearsonr, sem
from sklearn.calibration import calibration_curve

from learners.errors import WardrankError
from learners.icd.documents import read_documents
from learners.icd.evaluation import assess, predict_frequencies, predict_held_out, split_patients
from learners.icd.groups import GROUPS
from learners.icd.labels import check_enough, label_patients
from learners.icd.metrics import METRICS, calibration_error
from learners.icd.recipes import Settings
from tests.learners.icd.examples import invented, predicted, trained


def by_definition(y, p):
    said = p > 0.5

    def area(y, p):
        return mannwhitneyu(p[y], p[~y]).statistic / (y.sum() * (~y).sum())

    def precision(y, p):
        return fmean(y[p >= score].mean() for score in p[y])

    def ranking_loss(p):
        rows = [(a, b) for a, b in zip(y, p, strict=True) if 0 < a.sum() < len(a)]
        return fmean((b[a][:, None] <= b[~a]).mean() for a, b in rows)

    def coverage(p):
        return fmean((b >= b[a].min()).sum() for a, b in zip(y, p, strict=True) if a.any())

    groups = [(a, b) for a, b in zip(y.T, p.T, strict=True) if 0 < a.sum() < len(a)]
    return {
        "accuracy": (said == y).mean(),
        "micro_f1": 2 * (said & y).sum() / (said.sum() + y.sum()),
        "mcc": pearsonr(said.ravel() * 1.0, y.ravel() * 1.0).statistic,
        "ranking_loss": ranking_loss(p),
        "coverage_error": coverage(p),
        "micro_auprc": precision(y.ravel(), p.ravel()),
        "macro_auroc": fmean(area(*group) for group in groups),
        "macro_auprc": fmean(precision(*group) for group in groups),
        "micro_auroc": area(y.ravel(), p.ravel()),
        "ranking_loss_01": ranking_loss(said),
        "coverage_error_01": coverage(said),
        "brier": ((p - y) ** 2).mean(),
    }


@pytest.mark.parametrize("seed", range(2))
def test_each_figure_is_the_mean_of_its_definition_over_the_folds_and_learnable_groups(seed):
    random = np.random.default_rng(seed)
    labels = np.zeros((60, len(GROUPS)), dtype=bool)
    labels[:, :4] = random.random((60, 4)) < [0.15, 0.3, 0.4, 0.6]
    labels[:4, 4] = True
    scores = (0.3 * labels + 0.7 * random.random(labels.shape)).round(1)
    folds = split_patients(60, seed)
    quality = assess(labels, scores, folds)
    expected = [by_definition(labels[test, :4], scores[test, :4]) for _, test in folds]
    for key, figure in quality.metrics.items():
        values = [fold[key] for fold in expected]
        assert (figure.mean, figure.error) == pytest.approx((fmean(values), sem(values))), key
    rare, common = quality.groups[GROUPS[4]], quality.groups[GROUPS[3]]
    assert (rare.patients, rare.auroc, rare.auprc) == (4, None, None)
    assert rare.reason.startswith("Not learnable yet")
    pairs = [(scores[t, 3][labels[t, 3]], scores[t, 3][~labels[t, 3]]) for _, t in folds]
    areas = [mannwhitneyu(a, b).statistic / (len(a) * len(b)) for a, b in pairs]
    assert common.auroc == pytest.approx(fmean(areas))


def test_calibration_error_is_the_weighted_gap_in_scikit_learns_curve():
    random = np.random.default_rng(0)
    scores = random.random(500)
    labels = random.random(500) < 0.3 + 0.4 * scores
    found, said = calibration_curve(labels, scores, n_bins=10)
    expected = np.average(abs(found - said), weights=np.histogram(scores, 10, (0, 1))[0])
    assert calibration_error(labels, scores) == pytest.approx(expected)


def test_an_undefined_figure_is_none_with_its_reason():
    labels = np.zeros((30, len(GROUPS)), dtype=bool)
    labels[:8, 0] = True
    folds = split_patients(30, 0)
    quality = assess(labels, predict_frequencies(labels, folds), folds)
    for key in ("mcc", "ranking_loss", "coverage_error"):
        assert (quality.metrics[key].mean, quality.metrics[key].error) == (None, None)
        assert quality.metrics[key].reason == f"In 5 of 5 folds, {METRICS[key].undefined}."


def test_the_baseline_knows_only_the_training_patients():
    labels = np.array([[True], [False], [False], [False], [False]])
    assert predict_frequencies(labels, split_patients(5, 0)).ravel().tolist() == [0, *[0.25] * 4]


def test_a_held_out_prediction_is_that_of_a_model_which_never_saw_the_fold():
    notes, codes = invented(36)
    # Each has a word of her own, which would show in a vocabulary or an IDF that leaked.
    notes = [[f"{note} {'q' * (2 + place)}"] for place, [note] in enumerate(notes)]
    recipes = ["default", "tags-mlp", "doc2vec-mlp", "lda-mlp"]
    [(train, test)] = folds = split_patients(36, 0)[:1]
    found = predict_held_out(
        read_documents(notes, "en", recipes),
        label_patients(codes),
        folds,
        recipes,
        Settings("en", topic_counts=(3,)),
    )
    training = [notes[p] for p in train], [codes[p] for p in train]
    for classifier in trained(*training, recipes, topic_counts=(3,)):
        expected, own = predicted(classifier, [notes[p] for p in test]), found[classifier.recipe]
        np.testing.assert_array_equal(own.probabilities[test], expected.probabilities)
        assert [own.evidence[p] for p in test] == expected.evidence


@pytest.mark.parametrize(
    ("codes", "cause"),
    [([{"486"}] * 9, "needs 10 patients"), ([{"486"}] * 8 + [{"4280"}] * 4, "No group")],
)
def test_too_few_examples_are_refused(codes, cause):
    with pytest.raises(WardrankError, match=cause):
        check_enough(label_patients(codes))
