from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.sparse import random_array
from scipy.special import logit
from sklearn.linear_model import LogisticRegression, Ridge

from benchmarks.icd_gpu import generate
from learners.icd.default import fit
from learners.icd.default.scoring import score_patients
from learners.icd.default.solvers import solve_logistic
from learners.icd.sparse import Rows, Sparse


@pytest.fixture(scope="module")
def cohort():
    return generate(patients=60, words=200)


def test_a_batch_and_a_transpose_are_scipys():
    matrix = random_array((9, 7), density=0.15, format="csr", dtype=np.float32, rng=1)
    rows, order = Rows.of(matrix, "cpu"), np.array([8, 0, 3, 5, 1, 2])
    assert 0 in np.diff(matrix.indptr)[order]
    np.testing.assert_array_equal(rows.dense(order, torch.tensor(order)), matrix.toarray()[order])
    both = Sparse.of(rows)
    np.testing.assert_array_equal(both.matrix @ torch.eye(7), matrix.toarray())
    np.testing.assert_array_equal(both.transposed @ torch.eye(9), matrix.toarray().T)


def test_the_blend_is_scikit_learns_regression_on_shared_and_own_columns():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(50, 3, 2)), random.random((50, 3)) < [0.05, 0.5, 0.8]
    own = np.einsum("ngi,gh->nghi", x, np.eye(3)).reshape(150, 6)
    oracle = LogisticRegression(fit_intercept=False, tol=1e-10).fit(
        np.hstack([2.0 * x.reshape(150, 2), 0.3 * own]), y.ravel()
    )
    expected = 2.0 * oracle.coef_[0, :2] + 0.3 * oracle.coef_[0, 2:].reshape(3, 2)
    found = solve_logistic(torch.tensor(x), torch.tensor(y), torch.zeros(3), shared=2.0, own=0.3)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def dense_signals(design, y, group, train):
    """Every patient's five signals, from dense matrices and one refit."""
    counts, m, s = (x.toarray().astype(float) for x in (design.counts, design.ngrams, design.stems))
    present = counts > 0
    damped = present * (1 + np.log(counts.clip(min=1)))
    rate = (y[train].sum() + 0.5) / (train.sum() + 1)

    def rates_with(pieces):
        uses = (present @ pieces)[train]
        return (y[train] @ uses + 4 * rate) / (uses.sum(axis=0) + 4)

    def ridge(pieces, sizes, scales):
        rows = damped / np.sqrt(damped**2 @ sizes)[:, None]
        x = rows @ pieces * scales / np.sqrt((rows[train] ** 2 @ pieces @ scales**2).mean())
        scores = Ridge(alpha=1).fit(x[train], y[train]).predict(x)
        return (scores - y[train].mean()) / np.sqrt(rate * (1 - rate))

    lexicon, odds = design.idf * design.affinity[:, group], rates_with(s) / (1 - rates_with(s))
    return np.column_stack(
        [
            ridge(m, design.sizes, (rates_with(m) - rate).clip(min=0)),
            ridge(np.eye(len(m)), design.idf**2, lexicon),
            (present * (s @ np.log(odds * (1 - rate) / rate))).max(axis=1).clip(min=0),
            (present * lexicon).max(axis=1),
            np.log1p(present.sum(axis=1)),
        ]
    )


def blended(held_out, final, labels):
    """The logits of the `final` signals, by a regression on the standardised `held_out` ones."""
    prior = logit((labels.sum(axis=0) + 0.5) / (len(labels) + 1))
    means = held_out.mean(axis=0)
    deviations = (held_out - means).std(axis=(0, 1))

    def features(signals):
        constants = np.ones_like(labels), np.broadcast_to(prior, labels.shape)
        return np.dstack([*constants, (signals - means) / deviations])

    given = map(torch.tensor, (features(held_out), labels, prior))
    weights = solve_logistic(*given, fit.SHARED_DEVIATION, fit.OWN_DEVIATION).numpy()
    return prior + (features(final) * weights).sum(axis=2)


def test_the_logits_are_those_of_dense_refits_without_each_patients_fold(cohort, monkeypatch):
    design, labels = cohort
    monkeypatch.setattr("learners.icd.default.solvers._TOLERANCE", 1e-3)
    weights, _ = fit.fit_weights(design, labels, seed=3, device="cpu")
    logits = [patient.logits for patient in score_patients(design, weights)]

    fold, y = np.random.default_rng(3).permutation(len(labels)) % 5, labels.astype(float)
    # No patient is in fold 5, so that refit is the final model.
    refits = np.array(
        [[dense_signals(design, y[:, g], g, fold != out) for g in range(19)] for out in range(6)]
    ).swapaxes(1, 2)
    expected = blended(refits[fold, np.arange(len(y))], refits[5], y)
    np.testing.assert_allclose(logits, expected, atol=1e-2)


def test_training_puts_every_tensor_on_the_device_that_it_is_given(cohort):
    """With another default device, a tensor that was made without naming one spoils the run."""
    expected, _ = fit.fit_weights(*cohort, seed=0, device="cpu")
    with torch.device("meta"):
        found, _ = fit.fit_weights(*cohort, seed=0, device="cpu")
    np.testing.assert_array_equal(found.slopes, expected.slopes)


def test_a_group_that_nobody_or_everybody_has_leaves_the_weights_finite(cohort):
    design, labels = cohort[0], cohort[1].copy()
    labels[:, 0], labels[:, 1] = False, True
    weights, _ = fit.fit_weights(replace(design, affinity=0 * design.affinity), labels, 0, "cpu")
    assert all(np.isfinite(array).all() for array in vars(weights).values())
