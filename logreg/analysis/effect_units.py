"""Chooses the values of each feature that its effect is reported for.

A plain number has an increment, as in "the odds ratio per 10 years". A spline has no single slope,
so its effect is reported between chosen values, as in "age 70 compared with age 50".
"""

from dataclasses import dataclass

import numpy as np

from logreg.common.errors import UserError, error_context
from logreg.common.notes import Note
from logreg.common.number_input import parse_number_list
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.feature import Feature
from logreg.data.stats import weighted_mean_and_std, weighted_quantiles
from logreg.encoding.encoding import Encoding
from logreg.reading.arrays import string_array
from logreg.reading.parse.dates import parse_dates
from logreg.settings import Pairs

# An increment of 1 suits a feature whose standard deviation lies in this range.
MIN_STD_FOR_ONE_UNIT, MAX_STD_FOR_ONE_UNIT = 1 / 3, 25
# The median comes first, as the reference. The wider quantiles are used if the others are equal.
COMPARED_QUANTILES = (0.5, 0.1, 0.9)
WIDER_COMPARED_QUANTILES = (0.5, 0.05, 0.95)
MAX_COMPARED_VALUES = 12
# Typed numbers must stay within these sizes, so that their powers can be computed.
MIN_TYPED_SIZE, MAX_TYPED_SIZE = 1e-30, 1e30


@dataclass(frozen=True)
class EffectUnits:
    """The changes in the features that effects are reported for. Both fields go by feature index.

    Attributes:
        increments: The increase in each feature. It is 1 for a category or a spline.
        compared_values: For each spline, the reference value and then those compared with it.
    """

    increments: list[float]
    compared_values: dict[int, list[float]]


def choose_effect_units(
    dataset: Dataset, encoding: Encoding, typed_increments: Pairs, typed_values: Pairs
) -> EffectUnits:
    """Return each feature's increment or compared values: the user's, or else the defaults.

    `typed_increments` and `typed_values` hold pairs of a feature's name and the text typed for it.
    """
    increment_texts, value_texts = dict(typed_increments), dict(typed_values)
    increments = []
    compared_values = {}
    for index, feature in enumerate(dataset.features):
        increment = 1.0
        if index in encoding.splines:
            if feature.name in value_texts:
                compared_values[index] = parse_compared_values(feature, value_texts[feature.name])
            else:
                compared_values[index] = default_compared_values(
                    feature, dataset.column(index), dataset.cases.entry_counts
                )
        elif not feature.levels:
            if feature.name in increment_texts:
                increment = _parse_increment(feature.name, increment_texts[feature.name])
            else:
                column = dataset.column(index)
                is_known = ~np.isnan(column)
                increment = default_increment(column[is_known], dataset.cases.weights[is_known])
        increments.append(increment)
    return EffectUnits(increments, compared_values)


def default_compared_values(feature: Feature, column: Array, counts: Array) -> list[float]:
    """Return a column's median, a low quantile and a high quantile, rounded and without repeats."""
    values = weighted_quantiles(column, counts, COMPARED_QUANTILES)
    if not np.ptp(values):
        values = weighted_quantiles(column, counts, WIDER_COMPARED_QUANTILES)
    span = np.ptp(values)
    decimals = 1 - int(np.floor(np.log10(span)))  # two significant digits of the span
    if feature.kind == "date" and span > 2:
        decimals = min(decimals, 0)  # whole days
    return list(dict.fromkeys(round(value, decimals) for value in values.tolist()))


def default_increment(values: Array, weights: Array) -> float:
    """Return 1 if that suits these values, or else a round number near their standard deviation."""
    _, std = weighted_mean_and_std(values, weights)
    if std == 0 or MIN_STD_FOR_ONE_UNIT <= std <= MAX_STD_FOR_ONE_UNIT:
        return 1.0
    if std < MIN_STD_FOR_ONE_UNIT and not (values % 1).any():  # whole numbers cannot change by less
        return 1.0
    power = int(np.floor(np.log10(std)))
    round_numbers = [float(f"{digit}e{power}") for digit in (1, 2, 5, 10)]
    return min(round_numbers, key=lambda number: abs(np.log(number / std)))


def spanning_values(encoding: Encoding, feature_index: int, count: int) -> Array:
    """Return `count` evenly spaced values across a number's range, or a category's level codes."""
    levels = encoding.features[feature_index].levels
    if levels:
        return np.arange(float(len(levels)))
    return np.linspace(encoding.lows[feature_index], encoding.highs[feature_index], count)


def parse_compared_values(feature: Feature, text: str) -> list[float]:
    """Return the distinct numbers, or dates as days, that the user typed for a spline feature.

    Raises:
        UserError: If the text cannot be read, or holds too few or too many values.
    """
    context = Note("The values to compare for “{name}” cannot be used.", name=feature.name)
    with error_context(context):
        if feature.kind == "date":
            values = parse_dates(string_array(text.replace(",", " ").split()))["day"].tolist()
        else:
            values = parse_number_list(text)
        values = list(dict.fromkeys(values))
        are_usable = all(abs(value) < MAX_TYPED_SIZE for value in values)
        if are_usable and 2 <= len(values) <= MAX_COMPARED_VALUES:
            return values
        if feature.kind == "date":
            raise UserError("Give from 2 to {limit} different dates.", limit=MAX_COMPARED_VALUES)
        raise UserError("Give from 2 to {limit} different numbers.", limit=MAX_COMPARED_VALUES)


def _parse_increment(feature_name: str, text: str) -> float:
    """Return the positive number in `text`, or raise a UserError that names the feature."""
    try:
        increment = float(text)
    except ValueError:
        increment = np.nan
    if not MIN_TYPED_SIZE < increment < MAX_TYPED_SIZE:
        raise UserError(
            "The step for “{name}” must be a number above 0, not “{text}”.",
            name=feature_name,
            text=text,
        )
    return increment
