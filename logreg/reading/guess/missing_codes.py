"""Numbers that stand for a missing value, such as -999."""

import numpy as np

from logreg.reading.arrays import Floats, Mask

PROBE = 10_000
FAR_OUTSIDE = 3  # times the range of the other values

_NINES = [10**digits - less for digits in range(2, 9) for less in (1, 2, 3)]  # 99, 98, 97, 999, …
_EITHER_SIGN = [*_NINES, 9, 77, 88, 777, 888, 7777, 8888, 999.9, 9999.9]
MISSING_CODES = np.append(np.outer([1, -1], _EITHER_SIGN), [-7, -8])


@np.errstate(over="ignore")
def looks_like_missing_code(values: Floats, low: float, high: float) -> Mask:
    """Far outside these bounds, or negative where they are not."""
    reach = FAR_OUTSIDE * (high - low)
    above = values > max(high + reach, 2 * high, 0)
    below = values < (0 if low >= 0 else min(low - reach, 2 * low))
    return np.isin(values, MISSING_CODES) & (above | below)


def find_codes(values: Floats) -> list[float]:
    ends = [np.fmin.reduce(values), np.fmax.reduce(values)]
    if not np.isin(ends, MISSING_CODES).any():
        return []
    numbers, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    rest = numbers[~np.isin(numbers, MISSING_CODES)]
    if len(rest) < 2 or (rest % 10 == 9).all():  # beside 19 and 29, 99 is a price
        return []
    is_telling = (counts > 1) | (len(rest) == 2) | (numbers < -9)
    is_class = (numbers == 9) & (5 * counts > counts.sum())
    return list(
        numbers[looks_like_missing_code(numbers, rest[0], rest[-1]) & is_telling & ~is_class]
    )


def find_suspect(values: Floats) -> float | None:
    """A value at either end that stands apart, but that may well be real."""
    probe = values[:: len(values) // PROBE + 1]
    numbers, counts = np.unique(probe[~np.isnan(probe)], return_counts=True)
    if len(numbers) < 4:
        return None
    if counts[-1] > 1 and numbers[-1] in MISSING_CODES and numbers[-1] > 1.5 * numbers[-2] > 0:
        return float(numbers[-1])
    if counts[0] > 1 and numbers[0] == -1 and numbers[1] >= 0:
        return -1
    # Zeros beyond the lower fence of the rest, as in a box plot.
    lower, upper = np.percentile(probe[probe > numbers[0]], [25, 75])
    are_apart = len(numbers) > 12 and lower > 1.5 * (upper - lower)
    return 0 if counts[0] > 1 and numbers[0] == 0 and are_apart else None
