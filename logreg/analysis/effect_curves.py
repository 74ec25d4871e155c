from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from logreg.analysis.effects import Strata, Stratum, move_to_stratum, rows_in_stratum
from logreg.analysis.inference import critical_value
from logreg.analysis.metrics import BinnedMeans, binned_means
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.fitting.design_matrix import compute_scores
from logreg.model.fitted import FinalFit

CURVE_POINTS = 80


@dataclass(frozen=True, eq=False)
class EffectCurve:
    """Predictions along one feature with the others typical, (points, outputs), and a 95% band."""

    x: Array
    predicted: Array
    low: Array
    high: Array
    stratum: Stratum
    observed: list[BinnedMeans]  # for each output, among the stratum's rows
    fitted: list[Array]  # the mean prediction in each of those groups


def effect_curves(
    fit: FinalFit, covariance: Array, dataset: Dataset, feature: int, strata: Strata
) -> list[EffectCurve]:
    """Predictions along one feature in each of its strata, beside what was observed there."""
    encoding, problem = fit.model.encoding, fit.problem
    values, predicted = encoding.feature_values(dataset), problem.predict(fit.model.theta)
    found = []
    for stratum in strata.get(feature, [()]):
        rows = np.flatnonzero(
            rows_in_stratum(encoding, values, stratum) & ~np.isnan(values[:, feature])
        )
        if not len(rows):
            continue
        cases, x = dataset.cases.take(rows), values[rows, feature]
        most = len(encoding.features[feature].levels) or int(np.clip(cases.case_count // 15, 3, 10))
        observed = [
            binned_means(x, each, cases.weights, most, problem.loss.has_classes, cases.clusters)
            for each in problem.y[rows].T
        ]
        member, sizes = observed[0].bin_of_row, observed[0].sizes
        fitted = [np.bincount(member, cases.weights * p) / sizes for p in predicted[rows].T]
        found.append(
            EffectCurve(*_band(fit, covariance, feature, stratum), stratum, observed, fitted)
        )
    return found


def _band(
    fit: FinalFit, covariance: Array, feature: int, stratum: Stratum
) -> tuple[Array, Array, Array, Array]:
    """By the delta method, on the scale of the score or of each class's log-odds."""
    encoding, task = fit.model.encoding, fit.model.target.family
    levels = len(encoding.features[feature].levels)
    low, high = encoding.lows[feature], encoding.highs[feature]
    x = np.arange(float(levels)) if levels else np.linspace(low, high, CURVE_POINTS)
    values = np.tile(move_to_stratum(encoding, encoding.typical, stratum), (len(x), 1))
    values[:, feature] = x
    X = encoding.design_matrix(encoding.dependent_features.recompute(values, [feature]))
    z = compute_scores(X, fit.model.theta)
    predicted = task.predict(z)

    slopes = np.ones((len(x), 1, 1))  # of each output with respect to each class's score
    if z.shape[1] > 1:
        p = np.clip(predicted, 1e-15, 1 - 1e-15)
        slopes = (np.eye(z.shape[1]) - p[:, None, :])[:, :, 1:] / (1 - p[:, :, None])
        z = logit(p)
    gradients = np.einsum("ika,ij->ikaj", slopes, X.to_dense()).reshape(*z.shape, -1)
    variances = np.sum(gradients @ covariance * gradients, axis=2)
    half = critical_value(fit) * np.sqrt(np.maximum(variances, 0))
    return x, predicted, task.to_response_scale(z - half), task.to_response_scale(z + half)
