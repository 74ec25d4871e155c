"""This module decides whether suffixes such as K or 万 multiply a column's numbers."""

import re

import pyarrow.compute as pc

from logreg.reading.parse.numbers import CURRENCY, NumberParts, split_multiplier
from logreg.reading.vocabulary import phrases

MIN_DISTINCT_NUMBERS = 5  # fewer, such as 2K, 4K and 8K, may be names

_DOUBTFUL_SUFFIXES = {entry.partition("=")[0] for entry in phrases("doubtful_multipliers")}


def has_multipliers(numbers: NumberParts) -> bool:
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
