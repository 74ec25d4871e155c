"""Helpers for categorical columns, and the levels that logreg itself adds to them.

The values of a categorical column are *codes*: positions in its tuple of levels.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from logreg.common.errors import UserError
from logreg.common.notes import Listing
from logreg.core import Array
from logreg.reading.arrays import look_up_codes, string_array
from logreg.reading.labels import LabelMatcher, normalize_label, number_label, sort_levels
from logreg.reading.parse.cells import parse_cells
from logreg.reading.schema import ColumnFormat, ColumnKind
from logreg.reading.table import Column

MISSING_LEVEL = "missing"  # stands for missing values, when they are filled
OTHER_LEVEL = "(other)"  # stands for all the rare levels, when they are pooled
BLANK_LEVEL = "(blank)"  # stands for a box that is not ticked


def is_missing_level(level: str) -> bool:
    """Return whether `level` is the word "missing", in upper or lower case."""
    return len(level) == len(MISSING_LEVEL) and normalize_label(level) == MISSING_LEVEL


def find_missing_level(levels: Sequence[str]) -> int | None:
    """Return the code of the level that stands for missing values, or None if there is none."""
    return next((code for code, level in enumerate(levels) if is_missing_level(level)), None)


def find_level(levels: tuple[str, ...], label: str, column_name: str) -> int:
    """Return the code of the one level that matches `label`, or raise a `UserError`."""
    matches = LabelMatcher(levels).find(label)
    if len(matches) != 1:
        raise UserError(
            "“{name}” has no value “{label}”. Its values are {levels}.",
            name=column_name,
            label=label,
            levels=Listing.quoted(levels),
        )
    return levels.index(matches[0])


def as_category(column: Column) -> Column:
    """Return the column as a category, with one level for each distinct number or date."""
    if column.kind == "category":
        return column
    is_present = ~np.isnan(column.values)
    distinct, present_codes = np.unique(column.values[is_present], return_inverse=True)
    codes = np.full(len(is_present), np.nan)
    codes[is_present] = present_codes
    if column.kind == "date":
        levels = tuple(str(day) for day in distinct.astype("int64").astype("datetime64[D]"))
    else:
        levels = tuple(map(number_label, distinct))
    return Column(column.name, "category", codes, levels, column.exclusion)


def parse_levels(levels: Sequence[str], kind: ColumnKind) -> Array:
    """Return the numbers or dates that `as_category` turned into these levels, or NaN if none."""
    return parse_cells(string_array(levels), ColumnFormat(kind, decimal=".")).values


def used_levels(column: Column) -> tuple[str, ...]:
    """Return the levels that occur in a categorical column, in its own order."""
    codes = np.unique(column.values[~np.isnan(column.values)]).astype(np.intp)
    return tuple(column.levels[code] for code in codes)


def drop_unused_levels(column: Column, order: Iterable[str]) -> Column:
    """Return the column with only the levels that occur in it.

    The levels in `order` come first, in that order. Any others follow, sorted.
    """
    used = set(used_levels(column))
    ordered = dict.fromkeys([*order, *sort_levels(used)])
    levels = tuple(level for level in ordered if level in used)
    new_codes = {level: code for code, level in enumerate(levels)}
    values = look_up_codes((new_codes.get(level, np.nan) for level in column.levels), column.values)
    return replace(column, values=values, levels=levels)
