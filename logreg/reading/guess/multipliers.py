"""This module decides whether suffixes such as K or 万 multiply a column's numbers."""

import re

import pyarrow.compute as pc

from logreg.reading.arrays import StringArray
from logreg.reading.parse.numbers import CURRENCY, NumberParts, split_multiplier
from logreg.reading.vocabulary import phrases

MIN_DISTINCT_NUMBERS = 5  # fewer, such as 2K, 4K and 8K, may be names

_DOUBTFUL_SUFFIXES = {entry.partition("=")[0] for entry in phrases("doubtful_multipliers")}


def find_multiplied_cell(labels: StringArray, numbers: NumberParts, chosen_unit: str) -> str | None:
    """Return one of these distinct labels whose suffix multiplies it, or None if none does.

    `numbers` are the labels' parts. No suffix multiplies if the user has chosen one as the unit.
    """
    chosen_suffix, _ = split_multiplier(chosen_unit)
    if chosen_suffix or not _has_multipliers(numbers):
        return None
    is_multiplied = pc.not_equal(numbers.units, numbers.with_multipliers_applied().units)
    cell: str = labels.filter(is_multiplied)[0].as_py()
    return cell


def _has_multipliers(numbers: NumberParts) -> bool:
    """Return whether some of these distinct numbers have a suffix that multiplies them."""
    if numbers.is_number.sum() < MIN_DISTINCT_NUMBERS:
        return False
    units = pc.unique(numbers.units.filter(numbers.is_number)).to_pylist()
    parts = list(map(split_multiplier, units))
    # Beside 12A and 12C, the K of 12K is a letter like any other.
    if any(rest.isascii() and rest.isalpha() and len(rest) == 1 for _, rest in parts):
        return False
    if units == ["K"] and numbers.has_space_before_unit[numbers.is_number].all():  # kelvins
        return False
    has_fractions = bool((numbers.values_preferring(".") % 1 > 0).any())
    is_million_beside_bare = {"", "M"} <= set(units) and has_fractions  # 850000 and 1.2M
    return is_million_beside_bare or any(
        suffix and (suffix not in _DOUBTFUL_SUFFIXES or re.fullmatch(CURRENCY, rest))
        for suffix, rest in parts
    )
