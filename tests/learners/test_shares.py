"""Shares of notes and patients, against ppi-python, statsmodels and simulated audits."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm

from benchmarks.findings import KINDS, coverage
from learners.shares import Audit, Shares, accuracy, difference_margin, share_margin


def audit_of(notes, checked, seed=0, patients=None):
    """Three notes in ten document the topic, and the first so many are checked."""
    rng = np.random.default_rng(seed)
    has = rng.random(notes) < 0.3
    scores = np.clip(2.2 * has + 0.4 + rng.normal(0, 0.8, notes), 0.01, 3)
    ticks = np.where(np.arange(notes) < checked, has, np.nan)
    patients, ones = np.arange(notes) if patients is None else patients, np.ones(notes)
    return Audit(patients, scores, scores.round().astype(int), ticks, ones, ones > 0)


def overall(audit, of="notes"):
    return Shares(audit, 0 * audit.patients, 1, of).of(0)


def test_the_plain_case_is_that_of_ppi_python():
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    audit = audit_of(20_000, 1000)
    y, f = audit.ticks[:1000], audit.scores / 3
    found = overall(audit).estimate
    # Its λ multiplies the mean of the unchecked notes, and our slope that of all.
    lam = np.polyfit(f[:1000], y, 1)[0] * 19_000 / 20_000
    assert found.value == pytest.approx(ppi_mean_pointestimate(y, f[:1000], f[1000:], lam).item())
    # Tuned by itself, with the scores scaled so that its λ stays under 1.
    low, high = ppi_mean_ci(y, 2 * f[:1000], 2 * f[1000:], alpha=0.05)
    assert (found.low, found.high) == pytest.approx((low.item(), high.item()), abs=0.001)


def test_with_no_ranker_a_difference_is_that_of_a_regression_clustered_by_patient():
    rng = np.random.default_rng(1)
    patients, after = rng.integers(400, size=4000), rng.integers(2, size=4000)
    ticks = 1.0 * (rng.random(4000) < rng.beta(1, 2, (400, 2))[patients, after])
    weights = rng.uniform(1, 3, 4000)
    audit = Audit(patients, np.full(4000, np.nan), 0 * after - 1, ticks, weights, weights > 0)
    fit = sm.WLS(ticks, sm.add_constant(after), weights).fit(
        "pinv", "cluster", {"groups": patients}
    )
    shares = Shares(audit, after, 2)
    found = shares.difference(0, 1)
    assert found.value == pytest.approx(fit.params[1])
    assert (found.low, found.high) == pytest.approx(fit.conf_int()[1], abs=0.0006)
    assert shares.of(0).guess is None


@pytest.mark.parametrize("kind", ["30 patients, much alike", "biased on one ward"])
def test_intervals_hold_the_truth_in_simulated_audits(kind):
    found = coverage(KINDS[kind], 150, np.random.default_rng(0), truth_notes=200_000)
    assert min(held for held, _ in found.values()) >= 0.9
    assert found["all"][1] == 1


def test_a_group_with_too_few_checks_has_a_guess_and_a_reason_but_no_share():
    audit = audit_of(300, 29, patients=np.r_[np.arange(19), np.arange(281) % 4])
    shares = Shares(audit, np.repeat([0, 1, 2, 3], [10, 9, 10, 271]), 5)
    found = [shares.of(g) for g in range(5)]
    codes = [share.estimate.reason and share.estimate.reason.code for share in found]
    assert codes == [None, "share.few_notes", "share.few_notes", *["share.unchecked"] * 2]
    assert found[3].guess == (audit.ranks[29:] >= 2).mean()
    assert (found[3].estimate.value, found[4].guess) == (None, None)
    assert shares.difference(0, 1).reason == found[1].estimate.reason


def test_notes_that_had_no_chance_do_not_borrow_the_correction():
    audit = audit_of(1000, 100)
    found = overall(replace(audit, had_chance=np.arange(1000) < 600))
    assert found == replace(overall(audit.take(np.arange(600))), left_out=400)


def test_a_patient_counts_once_all_her_notes_are_read():
    audit = audit_of(900, 151, patients=np.arange(900) // 3)
    found = overall(replace(audit, scores=np.ones(900)), "patients")
    assert (found.patients, found.checked) == (300, 50)
    assert found.estimate.value == pytest.approx(audit.ticks[:150].reshape(50, 3).max(1).mean())
    assert found.guess == (audit.ranks.reshape(300, 3).max(1) >= 2).mean()


def test_a_topic_that_nobody_ticked_may_still_be_there():
    found = overall(replace(audit_of(1000, 50), ticks=np.r_[np.zeros(50), np.full(950, np.nan)]))
    assert found.estimate.value == found.estimate.low == 0
    # The exact 95% limit of a count of 0.
    assert found.estimate.high >= 1 - 0.025 ** (1 / 50)


def test_sensitivity_and_ppv_are_weighted_counts():
    audit = replace(audit_of(400, 400), weights=np.arange(1.0, 401))
    has, flagged = audit.ticks > 0, audit.ranks >= 2
    for found, among in zip(accuracy(audit), (has, flagged), strict=True):
        assert found.value == pytest.approx(
            audit.weights[has & flagged].sum() / audit.weights[among].sum()
        )
        assert found.low < found.value < found.high
    assert all(each.reason for each in accuracy(audit_of(400, 0)))


def test_the_forecast_for_a_useless_ranker_is_the_interval_that_comes():
    audit = replace(audit_of(4000, 400), scores=np.ones(4000))
    found, halves = overall(audit).estimate, Shares(audit, np.arange(4000) % 2, 2).difference(0, 1)
    assert share_margin(400, found.value) == pytest.approx((found.high - found.low) / 2, rel=0.02)
    assert difference_margin(200, found.value) == pytest.approx(
        halves.high - halves.value, rel=0.02
    )
