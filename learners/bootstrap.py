"""The percentile bootstrap of a figure that is worked out from a table of counts."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2000
ENOUGH_UNITS = 10
"""A bootstrap over fewer patients or notes has too few outcomes to place a 2.5% tail."""


def percentile_interval(
    tables: NDArray[np.integer[Any]],
    figure: Callable[[NDArray[Any]], NDArray[Any]],
    seed: int = 0,
) -> tuple[float, float] | None:
    """The 95% interval, from one table per unit. None where undefined resamples fill a tail.

    `figure` takes a stack of tables, and gives NaN for one in which it is undefined.
    """
    # Drawing among distinct tables is the same bootstrap, and phrases have few of them.
    distinct, copies = np.unique(tables, axis=0, return_counts=True)
    draws = np.random.default_rng(seed).multinomial(len(tables), copies / len(tables), RESAMPLES)
    return interval_of(figure(np.tensordot(draws, distinct, axes=1)))


def interval_of(values: NDArray[Any]) -> tuple[float, float] | None:
    """The same from each resample's figure."""
    # Dropping undefined resamples would narrow the interval just where the data are thinnest.
    # They count against both ends instead, so the ends hold whatever their figure might be.
    undefined = np.isnan(values)
    low = float(np.quantile(np.where(undefined, -np.inf, values), 0.025, method="lower"))
    high = float(np.quantile(np.where(undefined, np.inf, values), 0.975, method="higher"))
    return None if np.isinf(low) or np.isinf(high) else (low, high)
