import math
from collections.abc import Sequence

import numpy as np
from scipy import linalg

from logreg.core import Array


def weighted_median(values: Array, weights: Array) -> float:
    """As of a list in which each value is repeated by its weight."""
    if np.ptp(weights) == 0:
        return float(np.median(values))
    order = np.argsort(values)
    up_to = weights[order].cumsum()
    middle = [up_to.searchsorted(up_to[-1] / 2, side) for side in ("left", "right")]
    return float(values[order[middle]].mean())


def weighted_quantiles(values: Array, counts: Array, shares: Sequence[float]) -> Array:
    """NumPy's and R's default, of the known values with each repeated by its count."""
    known = np.flatnonzero(~np.isnan(values))
    if not len(known):
        return np.full(len(shares), np.nan)
    order = known[np.argsort(values[known])]
    up_to = counts[order].cumsum()
    ranks = (up_to[-1] - 1) * np.array(shares)
    below, above = (
        values[order[up_to.searchsorted(f(ranks), "right")]] for f in (np.floor, np.ceil)
    )
    return np.asarray(below + ranks % 1 * (above - below))


def weighted_mean_and_std(values: Array, weights: Array) -> tuple[float, float]:
    """The spread is the population's standard deviation."""
    if is_even := weights.strides == (0,):
        mean, total = float(values.mean()), float(len(values))
    else:
        mean, total = float(np.average(values, weights=weights)), float(weights.sum())
    deviations = values - mean if is_even else (values - mean) * np.sqrt(weights)
    return mean, float(linalg.norm(deviations, check_finite=False)) / math.sqrt(total)


GLANCE = 1_000


def distinct_values_if_few(values: Array, limit: int) -> Array | None:
    """The different values, if there are no more than `most`."""
    for part in (values[:GLANCE], values):  # a glance rules most columns out without a long sort
        found = np.unique(part[~np.isnan(part)])
        if len(found) > limit:
            return None
    return found
