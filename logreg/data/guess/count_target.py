"""Judge whether a target of whole numbers counts events, or measures something in whole units."""

from dataclasses import replace

import numpy as np

from logreg.core import Array
from logreg.data.guess.values import could_be_counts, is_invalid_count, varies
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
MIN_VARIATION_IF_POSSIBLE = 0.3  # measurements such as blood pressure vary less about their mean
MAX_STRAY_SHARE = 0.02  # of a count's values, that may be mistakes
MAX_STRAY_VALUES = 3  # more different ones are no accident
MIN_VALUES_PER_STRAY = 20  # for a single mistake in a short file
MIN_SHARE_OF_ONES = 0.15  # a count with many zeros has many ones too, unlike a rank
MIN_BLANK_SHARE = 0.1  # of the rows, for empty cells to be the zeros of a count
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
    values, weights = _known_cases(column, case_counts)
    if not varies(values):
        return False
    mean, std, skewness = _moments(values, weights)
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


def may_be_count(column: Column, case_counts: Array) -> bool:
    """Return whether whole numbers are small, varied and skewed enough to be offered as a count."""
    values, weights = _known_cases(column, case_counts)
    if not varies(values):
        return False
    mean, std, skewness = _moments(values, weights)
    return is_named_as_count(column) or bool(
        not contains(column.name, "trait", "period", "nominal", "class_name")
        and skewness > 0
        and std > MIN_VARIATION_IF_POSSIBLE * mean
        and weighted_median(values, weights) <= MAX_MEDIAN
    )


def without_stray_values(column: Column) -> Column | None:
    """Return a column without its negative and fractional values, if it has only a very few."""
    is_stray = is_invalid_count(column.values)
    known_count = np.sum(~np.isnan(column.values))
    limit = max(MAX_STRAY_SHARE * known_count, min(1, known_count // MIN_VALUES_PER_STRAY))
    if (
        not 0 < is_stray.sum() <= limit
        or len(np.unique(column.values[is_stray])) > MAX_STRAY_VALUES
    ):
        return None
    return replace(column, values=np.where(is_stray, np.nan, column.values))


def may_have_blank_zeros(column: Column, case_counts: Array) -> bool:
    """Return whether whole numbers start at 1, and would be a count if their many gaps were 0."""
    is_missing = np.isnan(column.values)
    if not column.has_empty_cells or is_missing.mean() < MIN_BLANK_SHARE:
        return False
    values, weights = _known_cases(column, case_counts)
    if not varies(values) or values.min() != 1:
        return False
    has_many_ones = np.average(values == 1, weights=weights) >= MIN_SHARE_OF_ONES
    filled = replace(column, values=np.nan_to_num(column.values))
    return bool(has_many_ones) and has_shape_of_count(filled, case_counts)


def _known_cases(column: Column, case_counts: Array) -> tuple[Array, Array]:
    """Return the values that some cases have, and the number of cases for each."""
    is_used = ~np.isnan(column.values) & (case_counts > 0)
    return column.values[is_used], case_counts[is_used]


def _moments(values: Array, weights: Array) -> tuple[float, float, float]:
    """Return the mean, the standard deviation and the skewness."""
    mean, std = weighted_mean_and_std(values, weights)
    skewness = np.average(((values - mean) / std) ** 3, weights=weights)
    return float(mean), float(std), float(skewness)


def _is_few_values_with_two_peaks(values: Array, weights: Array) -> bool:
    """Return whether a few values get clearly rarer and then commoner, as codes of classes may."""
    if values.max() >= MAX_CODES:
        return False
    frequencies = np.bincount(values.astype(np.intp), weights)
    # The square root of a frequency has a standard error of about a half.
    changes = np.diff(np.sqrt(frequencies))
    has_fallen = np.logical_or.accumulate(changes < -CLEAR_CHANGE)
    return bool((has_fallen & (changes > CLEAR_CHANGE)).any())
