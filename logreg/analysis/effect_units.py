from dataclasses import dataclass

import numpy as np

from logreg.common.errors import UserError, error_context
from logreg.common.number_input import parse_number_list
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.feature import Feature
from logreg.data.stats import weighted_mean_and_std, weighted_quantiles
from logreg.encoding.encoding import Encoding
from logreg.reading.arrays import string_array
from logreg.reading.parse.dates import parse_dates
from logreg.settings import Pairs

SPREADS_FOR_ONE_UNIT = (1 / 3, 25)
COMPARED_SHARES, MAX_COMPARED_VALUES = (0.5, 0.1, 0.9), 12


@dataclass(frozen=True)
class EffectUnits:
    """The changes in each feature that effects are given for."""

    increments: list[float]
    compared_values: dict[int, list[float]]  # a spline's values, the reference first


def choose_effect_units(
    dataset: Dataset, encoding: Encoding, steps: Pairs, compared: Pairs
) -> EffectUnits:
    """The user's, or else `default_step` and `default_values`."""
    moves, typed_steps, typed_values = EffectUnits([], {}), dict(steps), dict(compared)
    for at, feature in enumerate(dataset.features):
        name, step = feature.name, 1.0
        if at in encoding.splines:
            moves.compared_values[at] = (
                parse_compared_values(feature, typed_values[name])
                if name in typed_values
                else default_compared_values(
                    feature, dataset.column(at), dataset.cases.entry_counts
                )
            )
        elif name in typed_steps and not feature.levels:
            step = _parse_increment(name, typed_steps[name])
        elif not feature.levels:
            known = ~np.isnan(column := dataset.column(at))
            step = default_increment(column[known], dataset.cases.weights[known])
        moves.increments.append(step)
    return moves


def default_compared_values(feature: Feature, column: Array, counts: Array) -> list[float]:
    """The median, and then a low and a high value, in round numbers."""
    values = weighted_quantiles(column, counts, COMPARED_SHARES)
    if not np.ptp(values):
        values = weighted_quantiles(column, counts, (0.5, 0.05, 0.95))
    decimals = 1 - int(np.floor(np.log10(np.ptp(values))))
    decimals = min(decimals, 0) if feature.kind == "date" and np.ptp(values) > 2 else decimals
    return list(dict.fromkeys(round(each, decimals) for each in values.tolist()))


def default_increment(values: Array, weights: Array) -> float:
    """One unit where that is sensible, otherwise a round number near the standard deviation."""
    spread = weighted_mean_and_std(values, weights)[1]
    narrowest, widest = SPREADS_FOR_ONE_UNIT
    if spread == 0 or (spread <= widest and (spread >= narrowest or not (values % 1).any())):
        return 1.0
    power = int(np.floor(np.log10(spread)))
    round_numbers = [float(f"{digit}e{power}") for digit in (1, 2, 5, 10)]
    return min(round_numbers, key=lambda step: abs(np.log(step / spread)))


def _parse_increment(name: str, text: str) -> float:
    try:
        step = float(text)
    except ValueError:
        step = np.nan
    if not 1e-30 < step < 1e30:
        raise UserError(f"The step for “{name}” must be a number above 0, not “{text}”.")
    return step


def parse_compared_values(feature: Feature, text: str) -> list[float]:
    with error_context(f"The values to compare for “{feature.name}” cannot be used."):
        if feature.kind == "date":
            values = parse_dates(string_array(text.replace(",", " ").split()))["day"].tolist()
        else:
            values = parse_number_list(text)
        values = list(dict.fromkeys(values))
        if not 2 <= len(values) <= MAX_COMPARED_VALUES or not all(abs(v) < 1e30 for v in values):
            raise UserError(f"Give from 2 to {MAX_COMPARED_VALUES} different {feature.kind}s.")
    return values
