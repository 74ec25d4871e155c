"""A feature: the name, kind and levels of a column that a model predicts from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logreg.core import Array
from logreg.formulas.dates import format_date
from logreg.reading.categories import OTHER_LEVEL, is_missing_level
from logreg.reading.labels import number_label
from logreg.reading.schema import ColumnFormat, ColumnKind

MAX_UNPOOLED_LEVELS = 20  # in a category with more levels, the rare ones are pooled
MAX_ABS_VALUE = 1e100  # squares and sums of squares stay finite below this
MIN_ROUNDED_TO_INTEGER = 1e6  # six significant digits would drop some of its whole part


@dataclass(frozen=True)
class Feature:
    """A column that a model predicts from. Its fields are written to model files by name."""

    name: str
    kind: ColumnKind
    levels: tuple[str, ...] = ()  # of a category; the reference level comes first


def format_value(feature: Feature, value: float) -> str:
    """Write one of a feature's values in full: as its level, as a date or as a number."""
    if feature.levels:
        return feature.levels[int(value)]
    if feature.kind == "date":
        return format_date(value)
    return number_label(value)


def format_rounded_value(feature: Feature, value: float) -> str:
    """Write a computed value, such as a mean, with a number rounded to six significant digits."""
    if feature.kind == "number":
        value = round(value) if abs(value) >= MIN_ROUNDED_TO_INTEGER else float(f"{value:g}")
    return format_value(feature, value)


def is_poolable(feature: Feature | ColumnFormat) -> bool:
    """Return whether a category has so many levels that its rare ones may be pooled."""
    return sum(not is_missing_level(level) for level in feature.levels) > MAX_UNPOOLED_LEVELS


def accepts_unseen_levels(column_format: ColumnFormat) -> bool:
    """Return whether formulas are given this column's labels that the training data lacked.

    In a column with few levels, such a label is probably a typing mistake, so it is refused.
    """
    return OTHER_LEVEL in column_format.levels or is_poolable(column_format)


def level_codes(levels: Sequence[str], feature: Feature, fill_value: float | None) -> Array:
    """Return the code of each of `levels` among the feature's own levels.

    A level that the feature lacks gets the code of "(other)", or NaN if there is no such level.
    If the feature lacks the level "missing", that gets `fill_value` instead, unless it is None.
    """
    codes = {level: float(code) for code, level in enumerate(feature.levels)}
    other_code = codes.get(OTHER_LEVEL, np.nan)
    missing_code = other_code if fill_value is None else fill_value
    return np.array(
        [
            codes.get(level, missing_code if is_missing_level(level) else other_code)
            for level in levels
        ]
    )
