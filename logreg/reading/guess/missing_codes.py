"""This module finds numbers that stand for a missing value, such as -999."""

import numpy as np

from logreg.reading.arrays import Floats, Mask

SAMPLE_SIZE = 10_000
# A code lies beyond the other values by more than this many times their range.
MIN_RANGES_OUTSIDE = 3
# A 9 in more than one row of this many is more likely a class than a code.
ROWS_PER_NINE = 5
# A code that is too close to be sure of is still suspected at this multiple of the next value.
MIN_SUSPECT_RATIO = 1.5
# With fewer distinct values, no value can be said to stand apart from the rest.
MIN_DISTINCT_VALUES = 4
# With no more distinct values than this, a column is a rating or a count, in which 0 is ordinary.
MAX_SCALE_POINTS = 12
# Tukey's fences lie this many interquartile ranges outside the quartiles, as in a box plot.
FENCE_WIDTH = 1.5

# 99, 98, 97, 999, 998, 997, …
_NINES = [10**digits - less for digits in range(2, 9) for less in (1, 2, 3)]
_CODES_OF_EITHER_SIGN = [*_NINES, 9, 77, 88, 777, 888, 7777, 8888, 999.9, 9999.9]
MISSING_CODES = np.append(np.outer([1, -1], _CODES_OF_EITHER_SIGN), [-7, -8])


@np.errstate(over="ignore")
def looks_like_missing_code(values: Floats, low: float, high: float) -> Mask:
    """Return which values are customary codes that do not fit real values from `low` to `high`.

    A code does not fit if it is far outside that range, or is negative while the range is not.
    """
    margin = MIN_RANGES_OUTSIDE * (high - low)
    is_above = values > max(high + margin, 2 * high, 0)
    is_below = values < (0 if low >= 0 else min(low - margin, 2 * low))
    return np.isin(values, MISSING_CODES) & (is_above | is_below)


def find_missing_codes(values: Floats) -> list[float]:
    """Return the numbers in a column that almost certainly stand for a missing value."""
    extremes = [np.fmin.reduce(values), np.fmax.reduce(values)]
    if not np.isin(extremes, MISSING_CODES).any():
        return []
    numbers, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    ordinary = numbers[~np.isin(numbers, MISSING_CODES)]
    if len(ordinary) < 2 or (ordinary % 10 == 9).all():  # beside 19 and 29, 99 is a price
        return []
    # A single 999 may be a real outlier, unless the column has only two other values. A long
    # negative code, such as -99, is convincing even if it occurs once.
    is_convincing = (counts > 1) | (len(ordinary) == 2) | (numbers < -9)
    is_class = (numbers == 9) & (ROWS_PER_NINE * counts > counts.sum())
    is_outside = looks_like_missing_code(numbers, ordinary[0], ordinary[-1])
    return list(numbers[is_outside & is_convincing & ~is_class])


def find_suspected_code(values: Floats) -> float | None:
    """Return a repeated lowest or highest value that stands apart but may well be real, if any.

    The user is asked about it, and it is not treated as missing.
    """
    sample = values[:: len(values) // SAMPLE_SIZE + 1]
    numbers, counts = np.unique(sample[~np.isnan(sample)], return_counts=True)
    if len(numbers) < MIN_DISTINCT_VALUES:
        return None
    lowest, highest = numbers[0], numbers[-1]
    if (
        counts[-1] > 1
        and highest in MISSING_CODES
        and highest > MIN_SUSPECT_RATIO * numbers[-2] > 0
    ):
        return float(highest)
    if counts[0] > 1 and lowest == -1 and numbers[1] >= 0:
        return -1
    lower_quartile, upper_quartile = np.percentile(sample[sample > lowest], [25, 75])
    is_zero_below_fence = lower_quartile > FENCE_WIDTH * (upper_quartile - lower_quartile)
    if counts[0] > 1 and lowest == 0 and len(numbers) > MAX_SCALE_POINTS and is_zero_below_fence:
        return 0
    return None
