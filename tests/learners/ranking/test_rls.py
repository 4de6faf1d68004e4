import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from learners.ranking import rls
from learners.ranking.features import vectorise
from tests.learners.ranking.examples import WORDS, kernel, kernel_ridge, phrases, study

seeds = st.integers(0, 10_000)
lambdas = st.floats(0.01, 50)


@settings(max_examples=20)
@given(st.integers(2, 15), seeds, lambdas)
def test_leave_one_out_equals_a_weighted_refit_per_left_out_phrase(n, seed, lam):
    labelled = study(n, seed)
    y, w = labelled.targets[:, 0], labelled.weights
    K = kernel(labelled.passages, labelled.passages)
    refitted = []
    for i in range(n):
        rest = np.delete(np.arange(n), i)
        model = kernel_ridge(K[np.ix_(rest, rest)], y[rest], w[rest], lam)
        refitted.append(model.predict(K[np.ix_([i], rest)]))

    X, _ = vectorise(labelled.passages, "en", "paper")
    assert_allclose(rls.leave_one_out(rls.decompose(X, w), y, np.array([lam])), refitted, atol=1e-9)


@settings(max_examples=30)
@given(st.integers(1, 25), seeds, lambdas)
def test_covariance_is_the_gaussian_process_posterior_before_and_after_a_pick(n, seed, lam):
    labelled, pool = study(n, seed), phrases(6, seed + 1, (*WORDS, "unseen", "novel"))

    def posterior(known, w):
        k = kernel(known, pool)
        return kernel(pool, pool) - k.T @ np.linalg.inv(kernel(known, known) + np.diag(lam / w)) @ k

    rows, _ = vectorise([*labelled.passages, *pool], "en", "paper")
    C = rls.covariance(rows[:n], labelled.weights, rows[n:], lam)
    assert_allclose(C, posterior(labelled.passages, labelled.weights), atol=1e-9)
    assert_allclose(
        rls.after_labelling(C, 2, lam),
        posterior([*labelled.passages, pool[2]], np.append(labelled.weights, 1)),
        atol=1e-9,
    )


def test_rough_variance_is_exact_when_no_two_terms_share_a_labelled_phrase():
    labelled = [p for p in phrases(200, 0) if " " not in p.text]
    n = len(labelled)
    rows, _ = vectorise([*labelled, *phrases(9, 1, (*WORDS, "unseen"))], "en", "paper")
    X, w, Z = rows[:n], np.linspace(1 / 3, 1, n), rows[n:]
    assert_allclose(
        rls.rough_variance(X, w, Z, np.array([0.5]))[:, 0], rls.covariance(X, w, Z, 0.5).diagonal()
    )
