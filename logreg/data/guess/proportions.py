"""Judge whether a column holds proportions of a total: whole numbers of events, divided by it."""

from typing import NamedTuple

import numpy as np

from logreg.core import Array
from logreg.data.stats import PROBE_ROWS
from logreg.reading.schema import PERCENT, PERCENT_SIGN
from logreg.reading.table import Column
from logreg.reading.vocabulary import contains

MAX_DECIMALS = 6  # any further digits are ignored, as the file may have stored single precision
MAX_ROUNDING = 0.51  # in units of the last decimal place
EXACT = 1e-12  # a smaller error is that of floating-point arithmetic
# The most that the probability of a chance agreement may be, with a total that is named as one, and
# with any other column.
MAX_CHANCE_IF_NAMED = 1e-3
MAX_CHANCE = 1e-9


class Proportion(NamedTuple):
    """How a column relates to a total, and how strong the evidence is."""

    scale: float  # the value that stands for the whole total: 1, or 100 for a percentage
    is_likely: bool  # given that the other column is a number of trials
    singles_out_total: bool  # whether the values alone show that it is that number


@np.errstate(over="ignore")
def find_proportion(column: Column, total: Column) -> Proportion | None:
    """Return how `column` is a proportion of `total`, or None if some row says that it is not."""
    if column.kind != "number" or total.kind != "number":
        return None
    is_known = (total.values[:PROBE_ROWS] != 0) & ~np.isnan(
        column.values[:PROBE_ROWS] + total.values[:PROBE_ROWS]
    )
    values = column.values[:PROBE_ROWS][is_known]
    totals = total.values[:PROBE_ROWS][is_known]
    if not len(values) or values.min() < 0 or totals.min() < 0 or (totals % 1).any():
        return None

    rounding = MAX_ROUNDING * 10.0 ** -_count_decimals(values)
    for scale in _possible_scales(column, values):
        shares = values / scale
        error = _largest_error(shares, totals)
        if error <= rounding / scale and np.nanmax(column.values) <= scale:
            chance = _chance_of_agreement(shares, totals, error)
            # Round shares, such as 0.25 and 0.5, would suit the totals of other rows just as well.
            suits_other_rows = _largest_error(shares, np.roll(totals, 1)) <= rounding / scale
            return Proportion(
                scale,
                is_likely=chance < MAX_CHANCE_IF_NAMED or _is_named_as_proportion(column, scale),
                singles_out_total=chance < MAX_CHANCE and not suits_other_rows,
            )
    return None


def _possible_scales(column: Column, values: Array) -> tuple[float, ...]:
    """Return the scales to try. Whole numbers are counts, unless they are marked as percentages."""
    if column.unit in (PERCENT_SIGN, PERCENT):
        return (100,)
    if (values % 1).any():
        return (1, 100)
    is_named_as_percentage = PERCENT_SIGN in column.name or contains(column.name, "proportion")
    return (100,) if is_named_as_percentage and values.max() > 1 else ()


def _is_named_as_proportion(column: Column, scale: float) -> bool:
    """Return whether a column's name or unit says that it is a share of some cases.

    A "rate" above 1 may be per thousand, so its name does not make it a percentage.
    """
    has_sign = PERCENT_SIGN in column.name or column.unit in (PERCENT_SIGN, PERCENT)
    is_fraction = scale == 1 and contains(column.name, "rate")
    is_share = has_sign or is_fraction or contains(column.name, "proportion")
    return is_share and not contains(column.name, "not_of_cases", "money", "measurement")


def _count_decimals(values: Array) -> int:
    """Return the number of decimal places to which the values seem to be rounded."""
    fits = (places for places in range(MAX_DECIMALS) if (values.round(places) == values).all())
    return next(fits, MAX_DECIMALS)


def _largest_error(shares: Array, totals: Array) -> float:
    """Return how far any share is from the nearest one that a whole number of events would give."""
    return float(np.abs(shares - np.round(shares * totals) / totals).max())


def _chance_of_agreement(shares: Array, totals: Array, error: float) -> float:
    """Return the probability that random shares would all be within `error` of possible ones."""
    is_informative = (shares > 0) & (shares < 1)  # 0 and 1 suit any total
    _, first_rows = np.unique(shares[is_informative], return_index=True)
    chances = 2 * max(error, EXACT) * totals[is_informative][first_rows]
    return float(np.minimum(chances, 1).prod())
