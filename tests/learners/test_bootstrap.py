import numpy as np
import pytest
from scipy.stats import binom

from annotation.agreement.cohen import bootstrap_interval
from learners.bootstrap import percentile_interval

ONES = np.array([[1, 0]] * 30 + [[0, 1]] * 70)


def share(tables):
    return tables[:, 0] / tables.sum(axis=1)


def test_the_interval_of_a_share_is_the_binomials():
    expected = binom.ppf([0.025, 0.975], 100, 0.3) / 100
    assert percentile_interval(ONES, share) == pytest.approx(expected, abs=0.011)


def test_undefined_resamples_widen_the_interval_until_there_is_none():
    def undefined_in(count):
        return lambda tables: np.r_[[np.nan] * count, share(tables)[count:]]

    low, high = percentile_interval(ONES, share)
    wider = percentile_interval(ONES, undefined_in(45))
    assert wider[0] < low < high < wider[1]
    assert percentile_interval(ONES, undefined_in(51)) is None


def test_kappa_has_no_interval_where_its_ticks_come_from_two_patients():
    silent, ticking = [[5, 0], [0, 0]], [[3, 1], [0, 1]]
    assert bootstrap_interval(np.array([silent] * 10 + [ticking] * 2)) is None
    assert bootstrap_interval(np.array([silent] * 6 + [ticking] * 6)) is not None
