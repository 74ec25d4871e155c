"""Tests of what kind of values a column holds, which the guesses of several roles share."""

from logreg.core import Array
from logreg.data.stats import distinct_values_if_few
from logreg.reading.arrays import Mask
from logreg.reading.table import Column

# A role is suggested if at least this share of the rows agree with it, and is certain if all do.
MIN_AGREEING_SHARE = 0.85


def has_classes(column: Column) -> bool:
    """Return whether a column is a category, or has at most two distinct values."""
    return column.kind == "category" or distinct_values_if_few(column.values, 2) is not None


def varies(values: Array) -> bool:
    """Return whether there are at least two different values that are not missing."""
    return distinct_values_if_few(values, 1) is None


def has_fractions(column: Column) -> bool:
    """Return whether any value in the column is not a whole number."""
    return bool((column.values % 1 > 0).any())


def is_invalid_count(values: Array) -> Mask:
    """Return which values are negative or not whole. A missing value is neither."""
    return (values < 0) | (values % 1 > 0)


def could_be_counts(column: Column) -> bool:
    """Return whether a column holds whole numbers from 0 up, and not only 0 and 1."""
    if column.kind != "number" or is_invalid_count(column.values).any():
        return False
    return bool((column.values > 1).any())
