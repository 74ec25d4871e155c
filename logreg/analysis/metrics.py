"""Measures how good predictions are, with single metrics and with curves.

A row's weight is the number of cases that it counts as.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from logreg.core import Array
from logreg.data.stats import weighted_mean_and_std
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.clusters import Clusters, design_effect
from logreg.fitting.families import Metric
from logreg.fitting.information import Z_95

SCORE_PRECISION = 1e-10  # relative to the median size of the scores
NEGLIGIBLE_VARIANCE = 1e-28  # an AUC's variance up to this is only rounding error


@dataclass(frozen=True)
class MetricValue:
    """The value of a metric, with its confidence interval if it has one."""

    value: float
    low: float = np.nan
    high: float = np.nan
    standard_error: float = 0.0  # only for an AUC
    effective_cases: float = 0.0  # only for an accuracy: the cases divided by the design effect


Metrics = dict[Metric, MetricValue]


class RankingCurve(StrEnum):
    """A curve that shows how well the scores rank two classes. The value is its chart's ID."""

    ROC = "roc"
    PRECISION_RECALL = "precision"
    GAINS = "gains"


RankingCurves = dict[RankingCurve, tuple[Array, Array]]  # each as (x, y)


@dataclass(frozen=True, eq=False)
class BinnedMeans:
    """The mean outcome in bins of some variable x. Every array but the first goes by bin."""

    bin_of_row: NDArray[np.intp]
    centres: Array  # the mean x
    sizes: Array  # the number of cases
    means: Array
    lows: Array  # the ends of each mean's confidence interval
    highs: Array


class ClassMetrics(NamedTuple):
    """Metrics with an entry for each class, which is compared with all the other classes."""

    counts: NDArray[np.int64]  # the number of cases that really are in the class
    precision: Array
    sensitivity: Array
    f1: Array


class NormalQuantiles(NamedTuple):
    """The points of a normal Q-Q plot, in rising order."""

    theoretical: Array
    observed: Array
    weights: Array


class _CasesByScore(NamedTuple):
    """The numbers of positive and negative cases at each distinct score, from the lowest up."""

    positives: Array
    negatives: Array
    score_of_row: NDArray[np.intp]  # an index into both arrays


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """The rows of `eval_set` with a model's scores `z`, from which every metric follows."""

    eval_set: BlockedProblem
    z: Array
    threshold: float  # applies only to two classes

    @cached_property
    def predictions(self) -> Array:
        return np.asarray(self.eval_set.loss.predict(self.z))

    @cached_property
    def predicted_labels(self) -> Array:
        return self.eval_set.loss.predict_labels(self.predictions, self.threshold)

    @cached_property
    def errors(self) -> Array:
        """Each row's error for the main metric: 1 for a wrong class, or else its deviance."""
        return self.eval_set.loss.row_errors(self.predicted_labels, self.eval_set.labels)

    def mean(self, values: Array) -> float:
        """Return the weighted mean of a value that each row has."""
        return float(self.eval_set.weights @ values) / self.eval_set.m

    def main_metric(self) -> MetricValue:
        """Return the accuracy, R² or D², with no interval."""
        return MetricValue(1 - self.mean(self.errors) / error_scale(self.eval_set))

    def accuracy(self) -> MetricValue:
        """Return the accuracy, with Wilson's interval."""
        eval_set, error_rate = self.eval_set, self.mean(self.errors)
        deviations = self.errors - error_rate
        cases = eval_set.m / design_effect(eval_set.clusters, eval_set.weights, deviations)
        low, high = wilson_interval(np.array((1 - error_rate) * cases), np.array(cases))
        return MetricValue(1 - error_rate, float(low), float(high), effective_cases=cases)

    def auc(self) -> MetricValue:
        eval_set = self.eval_set
        return auc(eval_set.labels, self.z[:, 0], eval_set.weights, eval_set.clusters)

    def concordance(self) -> MetricValue:
        """Return the C index of the expected class, which also ranks a multinomial model's rows."""
        expected_classes = self.predictions @ np.arange(self.predictions.shape[1])
        return MetricValue(concordance(self.eval_set.y, expected_classes, self.eval_set.weights))

    def log_loss(self) -> MetricValue:
        losses = self.eval_set.loss.value(self.z, self.predictions, self.eval_set.y)
        return MetricValue(self.mean(losses[:, 0]))

    def brier_score(self) -> MetricValue:
        return MetricValue(self.mean(np.sum((self.predictions - self.eval_set.y) ** 2, axis=1)))

    def ranked_probability_score(self) -> MetricValue:
        """Return the mean of the Brier scores for being at or below each cutpoint."""
        differences = (self.predictions - self.eval_set.y).cumsum(axis=1)[:, :-1]
        return MetricValue(self.mean(np.mean(differences**2, axis=1)))

    def mean_deviance(self) -> MetricValue:
        return MetricValue(self.mean(self.errors))

    def rmse(self) -> MetricValue:
        return MetricValue(self.mean((self.predicted_labels - self.eval_set.labels) ** 2) ** 0.5)

    def mean_absolute_error(self) -> MetricValue:
        return MetricValue(self.mean(np.abs(self.predicted_labels - self.eval_set.labels)))


_METRIC_METHODS: dict[Metric, Callable[[ScoredRows], MetricValue]] = {
    Metric.ACCURACY: ScoredRows.accuracy,
    Metric.AUC: ScoredRows.auc,
    Metric.LOG_LOSS: ScoredRows.log_loss,
    Metric.BRIER_SCORE: ScoredRows.brier_score,
    Metric.CONCORDANCE: ScoredRows.concordance,
    Metric.LEVEL_ERROR: ScoredRows.mean_absolute_error,
    Metric.RANKED_PROBABILITY_SCORE: ScoredRows.ranked_probability_score,
    Metric.R2: ScoredRows.main_metric,
    Metric.D2: ScoredRows.main_metric,
    Metric.MEAN_DEVIANCE: ScoredRows.mean_deviance,
    Metric.RMSE: ScoredRows.rmse,
    Metric.MAE: ScoredRows.mean_absolute_error,
}


@np.errstate(over="ignore", invalid="ignore")
def compute_metrics(eval_set: BlockedProblem, z: Array, threshold: float) -> Metrics:
    """Return each of the family's metrics, for the scores `z` of the rows of `eval_set`."""
    rows = ScoredRows(eval_set, z, threshold)
    return {metric: _METRIC_METHODS[metric](rows) for metric in eval_set.loss.metrics}


def compute_null_metrics(train: BlockedProblem, eval_set: BlockedProblem) -> Metrics:
    """Return the metrics of always predicting the training rows' mean, rate or class shares."""
    return compute_metrics(eval_set, eval_set.null_scores(train), threshold=0.5)


def error_scale(eval_set: BlockedProblem) -> float:
    """Return the s for which 1 − mean(errors) / s is the main metric.

    For accuracy it is 1. For R² and D² it is the mean error of these rows' own null model, or NaN
    if the target is constant and so leaves nothing to explain.
    """
    if eval_set.loss.has_classes:
        return 1.0
    exposures = 1 if eval_set.exposures is None else eval_set.exposures
    if not np.ptp(eval_set.labels / exposures):
        return np.nan
    null_rows = ScoredRows(eval_set, eval_set.null_scores(eval_set), threshold=0.5)
    return null_rows.mean(null_rows.errors) or np.nan


def wilson_interval(successes: Array, trials: Array) -> tuple[Array, Array]:
    """Return the two ends of Wilson's 95% score interval for a proportion."""
    centre = (successes + Z_95**2 / 2) / (trials + Z_95**2)
    spread = np.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4)
    half_width = Z_95 * spread / (trials + Z_95**2)
    return np.maximum(centre - half_width, 0), np.minimum(centre + half_width, 1)


def with_normal_interval(proportion: float, standard_error: float) -> MetricValue:
    """Return a proportion with its normal 95% interval, cut off at 0 and 1.

    A standard error of zero gives no interval, because no finite sample can give certainty.
    """
    if not standard_error:
        return MetricValue(proportion)
    low = max(proportion - Z_95 * standard_error, 0)
    high = min(proportion + Z_95 * standard_error, 1)
    return MetricValue(proportion, low, high, standard_error)


def round_scores(z: Array) -> Array:
    """Round off the last digits of the scores, so that identical rows tie.

    A matrix product can give identical rows slightly different scores.
    """
    unit = SCORE_PRECISION * (float(np.median(np.abs(z))) or 1.0)
    return np.round(z / unit) * unit


def auc(y: Array, z: Array, weights: Array, clusters: Clusters | None = None) -> MetricValue:
    """Return the area under the ROC curve, with DeLong's confidence interval.

    It is the probability that a positive case has a higher score than a negative case. It is NaN if
    either class is absent.
    """
    positives, negatives, score_of_row = _count_cases_by_score(y, z, weights)
    positive_count, negative_count = positives.sum(), negatives.sum()
    if not min(positive_count, negative_count):
        return MetricValue(np.nan)
    negatives_below = _share_below_each_score(negatives)
    area = float(positives @ negatives_below / positive_count)
    if min(positive_count, negative_count) < 2:
        return MetricValue(area)

    # A case's "placement" is the share of the other class that it is correctly ranked against.
    # DeLong's variance comes from the placements' deviations from their mean, which is the AUC.
    positive_deviations = negatives_below - area
    negative_deviations = 1 - _share_below_each_score(positives) - area
    positive_variance = positives @ positive_deviations**2 / positive_count / (positive_count - 1)
    negative_variance = negatives @ negative_deviations**2 / negative_count / (negative_count - 1)
    variance = positive_variance + negative_variance
    if clusters:
        influence_of_row = np.where(
            y,
            positive_deviations[score_of_row] / positive_count,
            negative_deviations[score_of_row] / negative_count,
        )
        variance *= clusters.design_effect(weights, influence_of_row)
    if variance <= NEGLIGIBLE_VARIANCE:
        variance = 0.0
    return with_normal_interval(area, float(np.sqrt(variance)))


def concordance(y: Array, scores: Array, weights: Array) -> float:
    """Return the C index: the chance that a case of a higher class has the higher score.

    `y` has a column for each of the ordered classes. A tie counts as half. With two classes this is
    the AUC, and with only one it is NaN.
    """
    _, score_of_row = np.unique(round_scores(scores), return_inverse=True)
    lower_classes = np.zeros(score_of_row.max() + 1)  # their cases at each distinct score
    concordant_pairs = pairs = 0.0
    for is_in_class in y.T:
        cases = np.bincount(score_of_row, weights * is_in_class)
        concordant_pairs += cases @ (lower_classes.cumsum() - lower_classes / 2)
        pairs += cases.sum() * lower_classes.sum()
        lower_classes += cases
    return float(concordant_pairs / pairs) if pairs else np.nan


def _count_cases_by_score(y: Array, z: Array, weights: Array) -> _CasesByScore:
    """Count the positive and the negative cases at each distinct value of the scores `z`."""
    _, score_of_row = np.unique(round_scores(z), return_inverse=True)
    return _CasesByScore(
        positives=np.asarray(np.bincount(score_of_row, weights * y)),
        negatives=np.asarray(np.bincount(score_of_row, weights * (1 - y))),
        score_of_row=score_of_row,
    )


def _share_below_each_score(cases_by_score: Array) -> Array:
    """Return, for each score, the share of these cases that score lower. A tie counts as half."""
    return np.asarray((cases_by_score.cumsum() - cases_by_score / 2) / cases_by_score.sum())


def ranking_curves(y: Array, z: Array, weights: Array) -> RankingCurves:
    """Return the ROC, precision-recall and cumulative gains curves of the scores `z`."""
    cases = _count_cases_by_score(y, z, weights)
    # These counts grow as the threshold falls from above the highest score to below the lowest.
    true_positives = np.append(0, cases.positives[::-1].cumsum())
    false_positives = np.append(0, cases.negatives[::-1].cumsum())
    predicted_positives = true_positives + false_positives
    sensitivity = true_positives / true_positives[-1]
    precision = true_positives[1:] / predicted_positives[1:]
    return {
        RankingCurve.ROC: (false_positives / false_positives[-1], sensitivity),
        RankingCurve.PRECISION_RECALL: (sensitivity, np.r_[precision[0], precision]),
        RankingCurve.GAINS: (predicted_positives / predicted_positives[-1], sensitivity),
    }


def binned_means(
    x: Array,
    outcome: Array,
    weights: Array,
    max_bins: int = 10,
    is_proportion: bool = True,
    clusters: Clusters | None = None,
    exposures: Array | None = None,
) -> BinnedMeans:
    """Put the rows into bins by `x`, and return the mean outcome in each bin with its interval.

    The interval is Wilson's if the outcome is 0 or 1 (`is_proportion`), and otherwise Student's t.
    With `exposures`, the mean is a rate: the bin's total outcome over its total exposure.
    """
    bin_of_row = _assign_bins(x, weights, max_bins)

    def sum_by_bin(values: Array | float) -> Array:
        """Return the weighted sum of the rows' values in each bin."""
        return np.asarray(np.bincount(bin_of_row, weights * values), dtype=np.float64)

    sizes = sum_by_bin(1.0)
    if exposures is None:
        means = sum_by_bin(outcome) / sizes
        deviations = outcome - means[bin_of_row]
    else:
        total_exposures = sum_by_bin(exposures)
        means = sum_by_bin(outcome) / total_exposures
        # These are the linearised deviations of a ratio of two means.
        mean_exposures = total_exposures / sizes
        deviations = (outcome - means[bin_of_row] * exposures) / mean_exposures[bin_of_row]
    effective_sizes = sizes.copy()
    if clusters:
        for index in range(len(sizes)):
            in_bin = bin_of_row == index
            effective_sizes[index] /= design_effect(clusters, weights * in_bin, deviations * in_bin)
    if is_proportion:
        lows, highs = wilson_interval(means * effective_sizes, effective_sizes)
    else:
        degrees_of_freedom = np.where(sizes > 1, sizes - 1, np.nan)
        variances = sum_by_bin(deviations**2) / degrees_of_freedom
        standard_errors = np.sqrt(variances / effective_sizes)
        half_widths = special.stdtrit(degrees_of_freedom, 0.975) * standard_errors
        lows, highs = means - half_widths, means + half_widths
    return BinnedMeans(bin_of_row, sum_by_bin(x) / sizes, sizes, means, lows, highs)


def _assign_bins(x: Array, weights: Array, max_bins: int) -> NDArray[np.intp]:
    """Return each row's bin: one for each value of `x` if they are few, or else quantile bins."""
    edges, value_of_row = np.unique(x, return_inverse=True)
    if len(edges) > max_bins:
        cumulative_cases = np.bincount(value_of_row, weights).cumsum()
        cases_below_edges = (cumulative_cases[-1] - 1) * np.arange(1, max_bins) / max_bins
        edges = edges[cumulative_cases.searchsorted(cases_below_edges, "right")]
    _, bin_of_row = np.unique(np.searchsorted(edges, x), return_inverse=True)  # skips empty bins
    return bin_of_row


def confusion_matrix(actual: Array, predicted: Array, weights: Array, class_count: int) -> Array:
    """Count the cases by actual class (rows) and predicted class (columns)."""
    cell_of_row = (actual * class_count + predicted).astype(np.intp)
    cells = np.bincount(cell_of_row, weights, minlength=class_count**2)
    return np.asarray(cells.reshape(class_count, class_count), dtype=np.float64)


@np.errstate(invalid="ignore")
def class_metrics(confusion: Array) -> ClassMetrics:
    """Return each class's size, precision, sensitivity and F1, from a `confusion_matrix`."""
    correct = confusion.diagonal()
    actual = confusion.sum(axis=1)
    predicted = confusion.sum(axis=0)
    return ClassMetrics(
        counts=actual.round().astype(int),
        precision=correct / predicted,
        sensitivity=correct / actual,
        f1=2 * correct / (actual + predicted),
    )


@np.errstate(over="ignore")
def worst_rows(eval_set: BlockedProblem, z: Array, limit: int) -> NDArray[np.intp]:
    """Return the indices of up to `limit` rows with the largest loss, worst first."""
    family = eval_set.loss
    losses = family.value(z, family.predict(z), eval_set.y)
    return np.argsort(-losses[:, 0], kind="stable")[:limit]


def normal_quantiles(residuals: Array, weights: Array) -> NormalQuantiles:
    """Pair the sorted residuals with the quantiles of a normal distribution fitted to them."""
    order = np.argsort(residuals)
    mean, std = weighted_mean_and_std(residuals, weights)
    probabilities = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    return NormalQuantiles(
        theoretical=mean + std * special.ndtri(probabilities),
        observed=residuals[order],
        weights=weights[order],
    )
