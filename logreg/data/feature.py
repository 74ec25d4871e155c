"""A feature, and the two levels that filling and pooling give a category."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from logreg.reading.labels import label_key, number_label
from logreg.reading.schema import Kind, Reading

MISSING_LEVEL = "missing"
OTHER_LEVEL = "(other)"
MOST_UNPOOLED = 20
LARGEST_VALUE = 1e100  # squares and sums of squares stay finite below this
MINUTES_A_DAY = 1440


@dataclass(frozen=True)
class Feature:
    name: str
    kind: Kind
    levels: tuple[str, ...] = ()  # of a category; the reference level comes first


def spelled_value(feature: Feature, value: float) -> str:
    if feature.levels:
        return feature.levels[int(value)]
    if feature.kind != "date":
        return number_label(value)
    return str(as_moments(value)).removesuffix("T00:00")


def as_moments(days: ArrayLike) -> np.ndarray:
    """Days since 1970, to the minute."""
    minutes = np.rint(np.multiply(days, MINUTES_A_DAY))
    return np.asarray(minutes, np.int64).astype("datetime64[m]")


def rounded_value(feature: Feature, value: float) -> str:
    """For one that was worked out, and may have more digits than anyone would read."""
    if feature.kind == "number":
        value = round(value) if abs(value) >= 1e6 else float(f"{value:g}")
    return spelled_value(feature, value)


def is_gap(level: str) -> bool:
    return len(level) == len(MISSING_LEVEL) and label_key(level) == MISSING_LEVEL


def find_gap(levels: Sequence[str]) -> int | None:
    return next((place for place, level in enumerate(levels) if is_gap(level)), None)


def is_poolable(feature: Feature | Reading) -> bool:
    return sum(not is_gap(level) for level in feature.levels) > MOST_UNPOOLED


def takes_new_levels(reading: Reading) -> bool:
    """Whether a formula is given labels that training lacked. Among few, they are likely slips."""
    return OTHER_LEVEL in reading.levels or is_poolable(reading)
