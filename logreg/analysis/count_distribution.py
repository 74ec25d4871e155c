"""Compares how often each count occurs with how often a Poisson model expects it."""

from typing import NamedTuple

import numpy as np
from scipy import special

from logreg.core import Array

MAX_BINS = 14
TAIL_SHARE = 0.01  # of the rows at each end, which may be too far out to get bins of their own


class CountFrequencies(NamedTuple):
    """The number of cases in each bin of counts. A bin ends where the next one starts."""

    starts: Array  # the first bin holds only 0, and the last has no upper end
    observed: Array
    expected: Array


def count_frequencies(counts: Array, expected_counts: Array, weights: Array) -> CountFrequencies:
    """Return the observed frequencies, and the sums of the rows' Poisson probabilities."""
    starts = _choose_bin_starts(counts)
    bin_of_row = np.searchsorted(starts, counts, side="right") - 1
    cases_below = [weights @ special.pdtr(start - 1, expected_counts) for start in starts[1:]]
    return CountFrequencies(
        starts,
        observed=np.asarray(np.bincount(bin_of_row, weights, minlength=len(starts))),
        expected=np.diff([0, *cases_below, weights.sum()]),
    )


def _choose_bin_starts(counts: Array) -> Array:
    """Give each count its own bin if they span few values, and otherwise let the bins widen."""
    low, high = np.maximum(np.quantile(counts, [TAIL_SHARE, 1 - TAIL_SHARE], method="nearest"), 1)
    if high - low < MAX_BINS:
        starts = np.arange(low, high + 1)
    else:
        starts = np.geomspace(low, high, MAX_BINS).round()
    return np.unique([0, 1, *starts])
