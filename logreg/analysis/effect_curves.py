"""Computes effect curves: the prediction as one feature varies and the others stay typical."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from logreg.analysis.effect_units import spanning_values
from logreg.analysis.effects import Strata, Stratum, move_to_stratum, rows_in_stratum
from logreg.analysis.inference import critical_value, parameter_gradients
from logreg.analysis.metrics import BinnedMeans, binned_means
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.model.fitted import FinalFit

CURVE_POINTS = 80
# The observed outcomes are averaged in bins of about this many cases, within these limits.
CASES_PER_BIN = 15
MIN_BINS, MAX_BINS = 3, 10
MIN_PROBABILITY = 1e-15  # keeps the log-odds finite


@dataclass(frozen=True, eq=False)
class EffectCurve:
    """The model's predictions along one feature in one stratum, beside the observed outcomes.

    If the rows have an exposure, then all the predictions and outcomes are rates.

    Attributes:
        x: The values of the feature.
        predicted: The predictions at `x`, with a column for each output.
        low: The lower edge of the confidence band of `predicted`.
        high: Its upper edge.
        stratum: The values at which interacting features are held.
        observed: For each output, the mean outcome of the stratum's rows, in bins of the feature.
        fitted: For each output, the mean prediction for the rows of each of those bins.
    """

    x: Array
    predicted: Array
    low: Array
    high: Array
    stratum: Stratum
    observed: list[BinnedMeans]
    fitted: list[Array]


class _PredictionBand(NamedTuple):
    """Predictions with the two edges of their confidence band."""

    predicted: Array
    low: Array
    high: Array


def effect_curves(
    fit: FinalFit, covariance: Array, dataset: Dataset, feature_index: int, strata: Strata
) -> list[EffectCurve]:
    """Return a feature's effect curve in each of its strata that has any rows."""
    encoding, problem = fit.model.encoding, fit.problem
    values = encoding.feature_values(dataset)
    predictions = problem.predict(fit.model.theta)
    level_count = len(encoding.features[feature_index].levels)
    x = spanning_values(encoding, feature_index, CURVE_POINTS)
    curves = []
    for stratum in strata.get(feature_index, [()]):
        is_used = rows_in_stratum(encoding, values, stratum) & ~np.isnan(values[:, feature_index])
        rows = np.flatnonzero(is_used)
        if not len(rows):
            continue
        cases = dataset.cases.take(rows)
        observed_x = values[rows, feature_index]
        max_bins = level_count or int(
            np.clip(cases.case_count // CASES_PER_BIN, MIN_BINS, MAX_BINS)
        )
        observed = [
            binned_means(
                observed_x,
                outcome,
                cases.weights,
                max_bins,
                is_proportion=problem.loss.has_classes,
                clusters=cases.clusters,
                exposures=cases.exposures,
            )
            for outcome in problem.y[rows].T
        ]
        bins = observed[0]  # every output has the same bins
        exposures = 1 if cases.exposures is None else cases.exposures
        bin_exposures = np.bincount(bins.bin_of_row, cases.weights * exposures)
        fitted = [
            np.bincount(bins.bin_of_row, cases.weights * prediction) / bin_exposures
            for prediction in predictions[rows].T
        ]
        band = _predict_with_band(fit, covariance, feature_index, x, stratum)
        curves.append(
            EffectCurve(
                x,
                predicted=band.predicted,
                low=band.low,
                high=band.high,
                stratum=stratum,
                observed=observed,
                fitted=fitted,
            )
        )
    return curves


def _predict_with_band(
    fit: FinalFit, covariance: Array, feature_index: int, x: Array, stratum: Stratum
) -> _PredictionBand:
    """Predict at the values `x` of a feature, with a confidence band from the delta method.

    The band is computed on the scale of the score, and then converted. With several classes,
    that scale is the log-odds of each class against all the others.
    """
    encoding, family = fit.model.encoding, fit.model.target.family
    values = np.tile(move_to_stratum(encoding, encoding.typical, stratum), (len(x), 1))
    values[:, feature_index] = x
    X = encoding.design_matrix(encoding.dependent_features.recompute(values, [feature_index]))
    z = family.scores(X, fit.model.theta)
    predicted = family.predict(z)

    if predicted.shape[1] == 1:
        derivatives = np.ones((len(x), 1, 1))
    else:
        p = np.clip(predicted, MIN_PROBABILITY, 1 - MIN_PROBABILITY)
        derivatives = family.prediction_derivatives(z, fit.model.ancillary_theta)
        derivatives = derivatives / (p * (1 - p))[:, :, None]
        z = logit(p)
    gradients = parameter_gradients(derivatives, X, fit.model.target.ancillary_count)
    variances = np.sum(gradients @ covariance * gradients, axis=2)
    half_width = critical_value(fit) * np.sqrt(np.maximum(variances, 0))
    return _PredictionBand(
        predicted,
        low=family.to_response_scale(z - half_width),
        high=family.to_response_scale(z + half_width),
    )
