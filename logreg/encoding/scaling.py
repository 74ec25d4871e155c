"""Learn each feature's range and typical value, and how to centre and scale its columns."""

import math
from typing import NamedTuple

import numpy as np

from logreg.common.errors import UserError
from logreg.core import Array
from logreg.data.stats import weighted_mean_and_std, weighted_median
from logreg.encoding.bases import Basis
from logreg.settings import TermSettings

MAX_ROWS_FOR_MEDIAN = 100_000
CONSTANT_TOLERANCE = 1e-14  # a column whose relative range is smaller varies only by rounding


class Scale(NamedTuple):
    """A column is scaled as (column − centre) / spread."""

    centre: float
    spread: float


class FeatureStatistics(NamedTuple):
    """What an encoding learns about one feature from the cases fitted."""

    low: float
    high: float
    typical: float  # the median, or the code of the commonest level
    scales: list[Scale]  # one for each column of the feature's basis


def learn_feature_statistics(
    basis: Basis, values: Array, weights: Array, settings: TermSettings
) -> FeatureStatistics:
    """Return one feature's statistics. For the scales, a missing value counts as typical."""
    feature = basis.feature
    is_missing = np.isnan(values)
    if is_missing.all():
        raise UserError(
            "“{name}” has no value in the rows fitted. Leave it out.", name=feature.name
        )
    has_missing = is_missing.any()
    known = values[~is_missing] if has_missing else values
    known_weights = weights[~is_missing] if has_missing else weights

    if feature.kind == "category":
        totals = np.bincount(known.astype(np.intp), known_weights, minlength=len(feature.levels))
        commonest = totals.argmax()
        totals[commonest] += weights[is_missing].sum()
        scales = [_indicator_scale(share, settings.scaling) for share in totals[1:] / totals.sum()]
        return FeatureStatistics(known.min(), known.max(), float(commonest), scales)

    # Unless the median fills missing values, it only positions charts. Then a sample will do,
    # since sorting millions of rows would take longer than the fit.
    stride = 1 if settings.fill else len(known) // MAX_ROWS_FOR_MEDIAN + 1
    median = weighted_median(known[::stride], known_weights[::stride])
    filled = np.where(is_missing, median, values) if has_missing else values
    scales = [
        learn_scale(basis.column(filled, column_index), weights, settings.scaling)
        for column_index in range(len(basis.column_names))
    ]
    return FeatureStatistics(known.min(), known.max(), median, scales)


def learn_scale(column: Array, weights: Array, scaling: str) -> Scale:
    """Return a column's scale for the setting "standard" (z-score), "minmax" (±1) or "none"."""
    if scaling == "none":
        return Scale(0.0, 1.0)
    low = float(column.min())
    high = float(column.max())
    if high - low <= CONSTANT_TOLERANCE * max(abs(low), abs(high)):
        return Scale(low, max(abs(low), 1.0))  # its own spread would only magnify rounding errors
    if scaling == "minmax":
        return Scale((low + high) / 2, (high - low) / 2)
    return Scale(*weighted_mean_and_std(column, weights))


def _indicator_scale(share: float, scaling: str) -> Scale:
    """Return the scale of an indicator that is 1 in this share of the cases."""
    if scaling == "standard" and 0 < share < 1:
        return Scale(share, math.sqrt(share * (1 - share)))
    low = 1.0 if share == 1 else 0.0
    high = 1.0 if share > 0 else 0.0
    return learn_scale(np.array([low, high]), np.ones(2), scaling)
