"""Judge whether a target of whole numbers counts events, or measures something in whole units."""

import numpy as np

from logreg.core import Array
from logreg.data.guess.values import could_be_counts
from logreg.data.stats import weighted_mean_and_std, weighted_median
from logreg.reading.table import Column
from logreg.reading.vocabulary import contains, matches

MIN_SKEWNESS = 0.5
MIN_SKEWNESS_IF_NAMED = 0.2
MAX_START = 2  # a count that is never 0 may start as high as this
MAX_START_SHARE_IF_NAMED = 0.2  # or, if it is named as a count, at this share of its mean
MIN_VARIATION = 0.7  # the standard deviation over the mean, for a count that is never 0
MAX_FIRST_STEP = 3  # the lowest value above 0, which is far higher in amounts with many zeros
MAX_MEDIAN = 500  # of the values above 0
MAX_TOP_SHARE = 0.1  # of the cases at the highest value: a count has a tail, but a rating an end
MAX_CODES = 6
CLEAR_CHANGE = 1.5  # between the square roots of two frequencies: about two standard errors


def is_named_as_count(column: Column) -> bool:
    """Return whether a column has a name such as "claims" or "n_visits", but not "claims_cost"."""
    if matches(column.name, "{number_of} {of} .*"):
        return True
    is_value = contains(column.name, "measurement", "proportion", "rate")
    return contains(column.name, "tally") and not is_value


def could_count_events(column: Column) -> bool:
    """Return whether a column holds whole numbers from 0 up, with no sign that they are amounts."""
    if not could_be_counts(column) or column.unit:
        return False
    is_amount = contains(
        column.name, "measured", "measurement", "money", "proportion", "follow_up", "transformed"
    )
    return is_named_as_count(column) or not is_amount


def has_shape_of_count(column: Column, case_counts: Array) -> bool:
    """Return whether a column of whole numbers starts at or near 0, and is skewed to the right.

    Each row stands for its entry of `case_counts` cases.
    """
    is_used = ~np.isnan(column.values) & (case_counts > 0)
    values, weights = column.values[is_used], case_counts[is_used]
    if not len(values) or np.ptp(values) == 0:
        return False
    mean, std = weighted_mean_and_std(values, weights)
    skewness = np.average(((values - mean) / std) ** 3, weights=weights)
    start = values.min()
    if is_named_as_count(column):
        starts_near_zero = start <= max(MAX_START, MAX_START_SHARE_IF_NAMED * mean)
        return bool(starts_near_zero and skewness > MIN_SKEWNESS_IF_NAMED)

    is_positive = values > 0
    return bool(
        skewness > MIN_SKEWNESS
        and (start == 0 or (start <= MAX_START and std > MIN_VARIATION * mean))
        and values[is_positive].min() <= MAX_FIRST_STEP
        and weighted_median(values[is_positive], weights[is_positive]) <= MAX_MEDIAN
        and np.average(values == values.max(), weights=weights) <= MAX_TOP_SHARE
        and not _is_few_values_with_two_peaks(values, weights)
    )


def _is_few_values_with_two_peaks(values: Array, weights: Array) -> bool:
    """Return whether a few values get clearly rarer and then commoner, as codes of classes may."""
    if values.max() >= MAX_CODES:
        return False
    frequencies = np.bincount(values.astype(np.intp), weights)
    # The square root of a frequency has a standard error of about a half.
    changes = np.diff(np.sqrt(frequencies))
    has_fallen = np.logical_or.accumulate(changes < -CLEAR_CHANGE)
    return bool((has_fallen & (changes > CLEAR_CHANGE)).any())
