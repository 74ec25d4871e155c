"""Summary statistics of one column, allowing for the counts or weights of its rows."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import linalg

from logreg.core import Array

PROBE_ROWS = 1_000  # a quick check looks at this many first rows


def distinct_values_if_few(values: Array, limit: int) -> Array | None:
    """Return the sorted distinct values other than NaN, or None if there are more than `limit`."""
    # The first rows rule most columns out, without a long sort.
    for part in (values[:PROBE_ROWS], values):
        distinct = np.unique(part[~np.isnan(part)])
        if len(distinct) > limit:
            return None
    return distinct


def weighted_median(values: Array, weights: Array) -> float:
    """Return the median of a list in which each value is repeated by its weight."""
    if np.ptp(weights) == 0:
        return float(np.median(values))
    order = np.argsort(values)
    cumulative = weights[order].cumsum()
    half = cumulative[-1] / 2
    middle = [cumulative.searchsorted(half, "left"), cumulative.searchsorted(half, "right")]
    return float(values[order[middle]].mean())


def weighted_quantiles(values: Array, counts: Array, probabilities: Sequence[float]) -> Array:
    """Return quantiles of a list in which each value is repeated by its count, ignoring NaN.

    They are interpolated linearly, which is the default method of both NumPy and R (type 7).
    """
    known = np.flatnonzero(~np.isnan(values))
    if not len(known):
        return np.full(len(probabilities), np.nan)
    order = known[np.argsort(values[known])]
    cumulative = counts[order].cumsum()
    ranks = (cumulative[-1] - 1) * np.array(probabilities)
    below = values[order[cumulative.searchsorted(np.floor(ranks), "right")]]
    above = values[order[cumulative.searchsorted(np.ceil(ranks), "right")]]
    return np.asarray(below + ranks % 1 * (above - below))


def weighted_mean_and_std(values: Array, weights: Array) -> tuple[float, float]:
    """Return the weighted mean and the population standard deviation (with no n − 1 correction)."""
    is_unweighted = weights.strides == (0,)  # one weight, broadcast to every row
    if is_unweighted:
        mean = float(values.mean())
        total_weight = float(len(values))
        deviations = values - mean
    else:
        mean = float(np.average(values, weights=weights))
        total_weight = float(weights.sum())
        deviations = (values - mean) * np.sqrt(weights)
    # SciPy's norm does not overflow or underflow where a plain sum of squares would.
    return mean, float(linalg.norm(deviations, check_finite=False)) / math.sqrt(total_weight)
