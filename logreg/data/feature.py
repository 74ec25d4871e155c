"""A feature, and the two levels that filling and pooling give a category."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logreg.core import Array
from logreg.formulas.dates import days_to_datetimes
from logreg.reading.categories import OTHER_LEVEL, is_missing_level
from logreg.reading.labels import number_label
from logreg.reading.schema import ColumnFormat, ColumnKind

MAX_UNPOOLED_LEVELS = 20
MAX_ABS_VALUE = 1e100  # squares and sums of squares stay finite below this


@dataclass(frozen=True)
class Feature:
    name: str
    kind: ColumnKind
    levels: tuple[str, ...] = ()  # of a category; the reference level comes first


def format_value(feature: Feature, value: float) -> str:
    if feature.levels:
        return feature.levels[int(value)]
    if feature.kind != "date":
        return number_label(value)
    return str(days_to_datetimes(value)).removesuffix("T00:00")


def format_rounded_value(feature: Feature, value: float) -> str:
    """For one that was worked out, and may have more digits than anyone would read."""
    if feature.kind == "number":
        value = round(value) if abs(value) >= 1e6 else float(f"{value:g}")
    return format_value(feature, value)


def is_poolable(feature: Feature | ColumnFormat) -> bool:
    return sum(not is_missing_level(level) for level in feature.levels) > MAX_UNPOOLED_LEVELS


def accepts_unseen_levels(reading: ColumnFormat) -> bool:
    """Whether a formula is given labels that training lacked. Among few, they are likely slips."""
    return OTHER_LEVEL in reading.levels or is_poolable(reading)


def level_codes(levels: Sequence[str], feature: Feature, filling: float | None) -> Array:
    """Where each of `levels` falls among the feature's own, or NaN. A gap may take `filling`."""
    own = {level: float(place) for place, level in enumerate(feature.levels)}
    other = own.get(OTHER_LEVEL, np.nan)
    gap = other if filling is None else filling
    return np.array([own.get(level, gap if is_missing_level(level) else other) for level in levels])
