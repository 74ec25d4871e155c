from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from logreg.core import Array
from logreg.reading.arrays import look_up_codes, string_array
from logreg.reading.labels import normalize_label, number_label, sort_levels
from logreg.reading.parse.cells import parse_cells
from logreg.reading.schema import ColumnFormat, ColumnKind
from logreg.reading.table import Column

MISSING_LEVEL = "missing"
OTHER_LEVEL = "(other)"


def is_missing_level(level: str) -> bool:
    return len(level) == len(MISSING_LEVEL) and normalize_label(level) == MISSING_LEVEL


def find_missing_level(levels: Sequence[str]) -> int | None:
    return next((place for place, level in enumerate(levels) if is_missing_level(level)), None)


def as_category(column: Column) -> Column:
    """The same column with its numbers or dates as levels."""
    if column.kind == "category":
        return column
    present = ~np.isnan(column.values)
    distinct, codes = np.unique(column.values[present], return_inverse=True)
    values = np.full(len(present), np.nan)
    values[present] = codes
    if column.kind == "date":
        levels = tuple(str(day) for day in distinct.astype("int64").astype("datetime64[D]"))
    else:
        levels = tuple(map(number_label, distinct))
    return Column(column.name, "category", values, levels, column.exclusion)


def parse_levels(levels: Sequence[str], kind: ColumnKind) -> Array:
    """The numbers or dates that `as_category` made these levels of. NaN for any other level."""
    return parse_cells(string_array(levels), ColumnFormat(kind, ".")).values


def drop_unused_levels(column: Column, order: Iterable[str]) -> Column:
    """With only the levels that its rows have: in this order, and then any others."""
    codes = np.unique(column.values[~np.isnan(column.values)]).astype(np.intp)
    used = {column.levels[code] for code in codes}
    levels = tuple(each for each in dict.fromkeys([*order, *sort_levels(used)]) if each in used)
    places = {level: at for at, level in enumerate(levels)}
    values = look_up_codes((places.get(level, np.nan) for level in column.levels), column.values)
    return replace(column, values=values, levels=levels)
