"""This module finds numbers that stand for a missing value, such as -999."""

import numpy as np

from logreg.reading.arrays import Floats, Ints, Mask
from logreg.reading.vocabulary import contains, ends_with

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
# A 0 stands apart if the next value is this many of the usual steps between values above it,
# and is also this share of the highest value.
MIN_STEPS_ABOVE_ZERO = 4
MIN_SHARE_OF_HIGHEST = 0.05
# A survey numbers its answers from 1 up to at most this, and keeps 7, 8 and 9 for no answer.
MAX_ANSWER_CODE = 5
MIN_ROWS_PER_ANSWER = 3  # on average; in fewer rows, a gap may be chance
# On a scale such as -2, -1, 1, 2, the negative side has more than this share of the answers.
MIN_NEGATIVE_SIDE_SHARE = 0.2

# 99, 98, 97, 999, 998, 997, …
_NINES = [10**digits - less for digits in range(2, 9) for less in (1, 2, 3)]
_CODES_OF_EITHER_SIGN = [*_NINES, 9, 77, 88, 777, 888, 7777, 8888, 999.9, 9999.9]
MISSING_CODES = np.append(np.outer([1, -1], _CODES_OF_EITHER_SIGN), [-7, -8])
_ANSWER_CODES = np.arange(1, MAX_ANSWER_CODE + 1)
_NO_ANSWER_CODES = np.append(MISSING_CODES[MISSING_CODES > 0], [7, 8])


@np.errstate(over="ignore")
def looks_like_missing_code(values: Floats, low: float, high: float) -> Mask:
    """Return which values are customary codes that do not fit real values from `low` to `high`.

    A code does not fit if it is far outside that range, or is negative while the range is not.
    """
    margin = MIN_RANGES_OUTSIDE * (high - low)
    is_above = values > max(high + margin, 2 * high, 0)
    is_below = values < (0 if low >= 0 else min(low - margin, 2 * low))
    return np.isin(values, MISSING_CODES) & (is_above | is_below)


def find_missing_codes(name: str, values: Floats) -> list[float]:
    """Return the numbers in the named column that almost certainly stand for a missing value."""
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    # The extremes rule most columns out, without a long sort.
    may_be_answers = highest in _NO_ANSWER_CODES or (lowest < 0 and highest in _ANSWER_CODES)
    if not may_be_answers and not np.isin([lowest, highest], MISSING_CODES).any():
        return []
    numbers, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return _find_codes_beside_answers(name, numbers, counts) or _find_far_codes(numbers, counts)


def _find_codes_beside_answers(name: str, numbers: Floats, counts: Ints) -> list[float]:
    """Return the codes for "no answer", if the other distinct `numbers` are 1, 2 and up to 5."""
    is_code = np.isin(numbers, _NO_ANSWER_CODES) | ((numbers < 0) & (numbers % 1 == 0))
    answers = numbers[~is_code]
    are_answers = (
        len(answers) > 1
        and np.array_equal(answers, _ANSWER_CODES[: len(answers)])
        and counts[~is_code].mean() >= MIN_ROWS_PER_ANSWER
    )
    # Days 1, 2, 3 and 7 of an experiment each have as many rows. A family may have 7 members, and
    # a country may have a region 7.
    if not are_answers or np.ptp(counts) == 0 or contains(name, "counted", "nominal", "id"):
        return []
    is_two_sided = np.isin(-answers, numbers).all()
    if is_two_sided and counts[numbers < 0].sum() > MIN_NEGATIVE_SIDE_SHARE * counts.sum():
        return []
    if ends_with(name, "class_name", "target", "whole_target"):  # a common value is a class
        is_code &= counts < counts[~is_code].min() / 2
    return list(numbers[is_code])


def _find_far_codes(numbers: Floats, counts: Ints) -> list[float]:
    """Return the customary codes that are far outside the rest of these distinct `numbers`."""
    if not np.isin([numbers[0], numbers[-1]], MISSING_CODES).any():
        return []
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
    if counts[0] == 1 or lowest != 0 or len(numbers) <= MAX_SCALE_POINTS or not is_zero_below_fence:
        return None
    # The 0 of a pixel is the usual value, or is the end of a range with no gap in it.
    is_beyond_gap = numbers[1] >= MIN_STEPS_ABOVE_ZERO * np.median(np.diff(numbers[1:]))
    is_far_below = numbers[1] >= MIN_SHARE_OF_HIGHEST * highest
    return 0 if is_beyond_gap and is_far_below and 2 * counts[0] < counts.sum() else None
