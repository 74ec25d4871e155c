"""How good predictions are. y is the truth, z the model's scores, and a weight counts cases."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray
from scipy import special

from logreg.core import Array
from logreg.data.stats import weighted_mean_and_std
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.clusters import Clusters, design_effect
from logreg.fitting.information import Z_95


class Metric(StrEnum):
    """A measure of how good predictions are."""

    ACCURACY = "Accuracy"
    AUC = "AUC"
    LOG_LOSS = "Log loss"
    BRIER_SCORE = "Brier score"
    R2 = "R²"
    RMSE = "RMSE"
    MAE = "MAE"


@dataclass(frozen=True)
class MetricValue:
    """A measure with its 95% interval. NaN stands for what cannot be worked out."""

    value: float
    low: float = np.nan
    high: float = np.nan
    standard_error: float = 0.0  # the standard error of an AUC
    effective_cases: float = 0.0  # how many independent ones an accuracy is worth


@dataclass(frozen=True, eq=False)
class BinnedMeans:
    """Rows in groups: each group's mean position, size, and mean outcome with its interval."""

    bin_of_row: NDArray[np.intp]  # each row's group
    centres: Array
    sizes: Array
    means: Array
    lows: Array
    highs: Array


@np.errstate(over="ignore")
def compute_metrics(
    judged: BlockedProblem, z: Array, threshold: float
) -> dict[Metric, MetricValue]:
    """The headline measures of a task, by name."""
    task, weights, h = judged.loss, judged.weights, judged.loss.predict(z)

    def mean(values: Array) -> float:
        return float(weights @ values) / judged.m

    errors = task.row_errors(task.predict_labels(h, threshold), judged.labels)
    error = mean(errors)
    score, misses = 1 - error / task.error_scale(judged.labels, weights), task.gradient(h, judged.y)
    if not task.has_classes:
        sizes = {
            Metric.RMSE: MetricValue(error**0.5),
            Metric.MAE: MetricValue(mean(np.abs(misses[:, 0]))),
        }
        return {Metric.R2: MetricValue(score)} | sizes
    cases = judged.m / design_effect(judged.clusters, weights, errors - error)
    low, high = wilson_interval(np.array(score * cases), np.array(cases))
    figures = {Metric.ACCURACY: MetricValue(score, float(low), float(high), effective_cases=cases)}
    if task.is_binary:
        figures[Metric.AUC] = auc(judged.labels, z[:, 0], weights, judged.clusters)
    figures[Metric.LOG_LOSS] = MetricValue(mean(task.value(z, h, judged.y)[:, 0]))
    figures[Metric.BRIER_SCORE] = MetricValue(mean(np.sum(misses**2, axis=1)))
    return figures


def compute_null_metrics(
    fitted: BlockedProblem, judged: BlockedProblem
) -> dict[Metric, MetricValue]:
    """The same measures for always answering with the fitted rows' mean or class shares."""
    z = np.broadcast_to(fitted.loss.link(fitted.mean_y), judged.y.shape)
    return compute_metrics(judged, z, threshold=0.5)


def wilson_interval(successes: Array, trials: Array) -> tuple[Array, Array]:
    """Wilson's 95% interval for a proportion."""
    centre = (successes + Z_95**2 / 2) / (trials + Z_95**2)
    spread = np.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4)
    half = Z_95 * spread / (trials + Z_95**2)
    return np.maximum(centre - half, 0), np.minimum(centre + half, 1)


def round_scores(z: Array) -> Array:
    """Scores without the last digits, in which a matrix product can tell identical rows apart."""
    unit = 1e-10 * (float(np.median(np.abs(z))) or 1.0)
    return np.round(z / unit) * unit


def auc(y: Array, z: Array, weights: Array, clusters: Clusters | None = None) -> MetricValue:
    """The chance that a positive case outscores a negative one, with DeLong's interval."""
    positives, negatives, place = _by_score(y, z, weights)
    totals = positives.sum(), negatives.sum()
    if not min(totals):
        return MetricValue(np.nan)

    def share_below(cases: Array) -> Array:
        return np.asarray((cases.cumsum() - cases / 2) / cases.sum())

    value = float(positives @ share_below(negatives) / totals[0])
    if min(totals) < 2:
        return MetricValue(value)
    pulls = share_below(negatives) - value, 1 - share_below(positives) - value
    spreads = positives @ pulls[0] ** 2, negatives @ pulls[1] ** 2
    variance = sum(spread / m / (m - 1) for spread, m in zip(spreads, totals, strict=True))
    if clusters:
        by_row = np.where(y, pulls[0][place] / totals[0], pulls[1][place] / totals[1])
        variance *= clusters.design_effect(weights, by_row)
    return with_normal_interval(value, float(np.sqrt(variance)) * (variance > 1e-28))


def _by_score(y: Array, z: Array, weights: Array) -> tuple[Array, Array, NDArray[np.intp]]:
    """The positive and the negative cases at each score, from the lowest up; each row's score."""
    _, place = np.unique(round_scores(z), return_inverse=True)
    positives, negatives = (np.bincount(place, weights * own) for own in (y, 1 - y))
    return np.asarray(positives), np.asarray(negatives), place


def with_normal_interval(share: float, error: float) -> MetricValue:
    """An error of zero claims a certainty that no finite sample gives, so it gets no interval."""
    low, high = max(share - Z_95 * error, 0), min(share + Z_95 * error, 1)
    return MetricValue(share, low, high, error) if error else MetricValue(share)


def ranking_curves(y: Array, z: Array, weights: Array) -> dict[str, tuple[Array, Array]]:
    """The ROC, precision-recall and cumulative gains curves, each as (x, y)."""
    found, false = (np.append(0, cases[::-1].cumsum()) for cases in _by_score(y, z, weights)[:2])
    true, flagged = found / found[-1], found + false
    precision = found[1:] / flagged[1:]
    return {
        "roc": (false / false[-1], true),
        "precision": (true, np.r_[precision[0], precision]),
        "gains": (flagged / flagged[-1], true),
    }


def binned_means(
    x: Array,
    outcome: Array,
    weights: Array,
    most: int = 10,
    is_rate: bool = True,
    clusters: Clusters | None = None,
) -> BinnedMeans:
    """By each value of `x` if it has at most `most`, else in that many groups of equal size."""
    edges, place = np.unique(x, return_inverse=True)
    if len(edges) > most:
        up_to = np.bincount(place, weights).cumsum()
        edges = edges[up_to.searchsorted((up_to[-1] - 1) * np.arange(1, most) / most, "right")]
    _, member = np.unique(np.searchsorted(edges, x), return_inverse=True)

    def total(values: Array | float) -> Array:
        return np.asarray(np.bincount(member, weights * values), dtype=np.float64)

    sizes = total(1.0)
    means = total(outcome) / sizes
    cases, deviations = sizes.copy(), outcome - means[member]
    for at in range(len(sizes) if clusters else 0):
        own = member == at
        cases[at] /= design_effect(clusters, weights * own, deviations * own)
    if is_rate:
        lows, highs = wilson_interval(means * cases, cases)
    else:
        freedom = np.where(sizes > 1, sizes - 1, np.nan)
        variances = total(deviations**2) / freedom
        half = special.stdtrit(freedom, 0.975) * np.sqrt(variances / cases)
        lows, highs = means - half, means + half
    return BinnedMeans(member, total(x) / sizes, sizes, means, lows, highs)


def confusion_matrix(y: Array, answers: Array, weights: Array, classes: int) -> Array:
    """Rows are actual classes and columns predicted ones."""
    cells = np.bincount((y * classes + answers).astype(np.intp), weights, classes**2)
    return np.asarray(cells.reshape(classes, classes), dtype=np.float64)


@np.errstate(invalid="ignore")
def per_class_metrics(confusion: Array, unit: str = "row") -> dict[str, Array]:
    right, actual, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return {
        f"{unit.title()}s": actual.round().astype(int),
        "Precision": right / called,
        "Sensitivity": right / actual,
        "F1": 2 * right / (actual + called),
    }


@np.errstate(over="ignore")
def worst_rows(judged: BlockedProblem, z: Array, most: int) -> NDArray[np.intp]:
    """The rows with the largest loss, worst first."""
    losses = judged.loss.value(z, judged.loss.predict(z), judged.y)
    return np.argsort(-losses[:, 0], kind="stable")[:most]


def normal_quantiles(residuals: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Normal errors of the same mean and spread, and the residuals and their weights in order."""
    order, (mean, spread) = np.argsort(residuals), weighted_mean_and_std(residuals, weights)
    positions = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    return mean + spread * special.ndtri(positions), residuals[order], weights[order]
