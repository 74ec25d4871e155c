"""Choose and draw the charts of the run's predictions that suit the model's family."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from logreg.analysis import metrics
from logreg.analysis.baseline import Baseline
from logreg.analysis.baseline_comparison import are_predictions_equal
from logreg.analysis.count_distribution import count_frequencies
from logreg.charts import performance as charts
from logreg.charts.figure import Figure
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.families import LINEAR, LOGISTIC, MULTINOMIAL, ORDINAL, POISSON, Family
from logreg.fitting.records import Run

CASES_PER_CALIBRATION_BIN = 12
MIN_CALIBRATION_BINS = 3
MAX_CALIBRATION_BINS = 10
MAX_CALIBRATED_CUTPOINTS = 6
CHART_CAPTIONS = {
    "roc": "ROC: the nearer the curve comes to the top left corner, the better the ranking.",
    "precision": "Precision and recall: what finding more of the positives costs in false alarms.",
    "gains": "Gains: how many positives you find by taking the likeliest rows first.",
    "distribution": "The less the two classes overlap, the easier a threshold is to choose.",
    "calibration": "Calibration: on the diagonal, a predicted 70% comes true 70% of the time.",
    "confusion": "Correct rows lie on the diagonal; the rest show which classes get mixed up.",
    "ordered-confusion": (
        "Correct rows lie on the diagonal, and the worst mistakes are furthest from it. Each row "
        "gets its likeliest level, so a middle level may never be predicted."
    ),
    "cutpoint-calibration": (
        "Calibration at the cutpoints, with 95% intervals: on the diagonal, a predicted 70% of "
        "being above a level comes true 70% of the time."
    ),
    "residuals": "A shapeless band around zero is good; a bend or a funnel is something missed.",
    "quantiles": "Q-Q: points along the line mean normal errors, which the intervals assume.",
    "predicted-counts": "Counts should scatter around the diagonal, more widely as they grow.",
    "pearson-residuals": (
        "About 95% of Poisson counts have residuals between −2 and 2. A wider band is "
        "overdispersion, and a bend is something missed."
    ),
    "count-frequencies": (
        "How often each count occurs, and how often a Poisson model expects it. Extra zeros and "
        "extra large counts mean overdispersion."
    ),
}
# A report that must not reveal single rows leaves these out.
SINGLE_ROW_CHARTS = {"residuals", "quantiles", "predicted-counts", "pearson-residuals"}


class _PredictedRows(NamedTuple):
    """The evaluation set with the run's scores and predictions, and scikit-learn's fit."""

    dataset: Dataset
    eval_set: BlockedProblem
    scores: Array
    predictions: Array
    baseline: Baseline


def make_figures(
    dataset: Dataset, eval_set: BlockedProblem, run: Run, baseline: Baseline
) -> dict[str, Figure]:
    """Return the family's charts, by their keys in `CHART_CAPTIONS`."""
    scores = eval_set.scores(run.theta)
    with np.errstate(all="ignore"):  # the run may have diverged
        predictions = eval_set.loss.predict(scores)
    rows = _PredictedRows(dataset, eval_set, scores, predictions, baseline)
    return _FIGURE_MAKERS[eval_set.loss](rows)


def _linear_figures(rows: _PredictedRows) -> dict[str, Figure]:
    predicted, weights = rows.predictions[:, 0], rows.eval_set.weights
    residuals = rows.eval_set.labels - predicted
    return {
        "residuals": charts.residual_figure(predicted, residuals, weights),
        "quantiles": charts.qq_figure(residuals, weights),
    }


@np.errstate(all="ignore")  # the run may have diverged
def _poisson_figures(rows: _PredictedRows) -> dict[str, Figure]:
    eval_set = rows.eval_set
    counts, predicted, weights = eval_set.labels, rows.predictions[:, 0], eval_set.weights
    residuals = eval_set.loss.pearson_residuals(predicted, counts)
    frequencies = count_frequencies(counts, predicted, weights)
    return {
        "predicted-counts": charts.predicted_counts_figure(predicted, counts, weights),
        "pearson-residuals": charts.pearson_residual_figure(predicted, residuals, weights),
        "count-frequencies": charts.count_frequency_figure(
            frequencies, rows.dataset.target.name, rows.dataset.cases.unit
        ),
    }


def _multinomial_figures(rows: _PredictedRows) -> dict[str, Figure]:
    return {"confusion": _confusion_figure(rows)}


def _ordinal_figures(rows: _PredictedRows) -> dict[str, Figure]:
    eval_set = rows.eval_set
    probabilities_above = eval_set.loss.to_response_scale(rows.scores)
    cutpoint_count = probabilities_above.shape[1]
    shown = np.linspace(0, cutpoint_count - 1, min(cutpoint_count, MAX_CALIBRATED_CUTPOINTS))
    bins_by_cutpoint = {
        cutpoint: _calibration_bins(
            eval_set, probabilities_above[:, cutpoint], 1.0 * (eval_set.labels > cutpoint)
        )
        for cutpoint in map(round, shown)
    }
    calibration = charts.cutpoint_calibration_figure(rows.dataset.target, bins_by_cutpoint)
    return {"ordered-confusion": _confusion_figure(rows), "cutpoint-calibration": calibration}


def _logistic_figures(rows: _PredictedRows) -> dict[str, Figure]:
    dataset, eval_set = rows.dataset, rows.eval_set
    labels, probabilities = eval_set.labels, rows.predictions[:, 0]
    return _ranking_figures(rows) | {
        "distribution": charts.probability_histogram_figure(
            labels, probabilities, eval_set.weights, dataset.target.classes, dataset.cases.unit
        ),
        "calibration": charts.calibration_figure(
            _calibration_bins(eval_set, probabilities, labels)
        ),
    }


_FIGURE_MAKERS: dict[Family, Callable[[_PredictedRows], dict[str, Figure]]] = {
    LOGISTIC: _logistic_figures,
    MULTINOMIAL: _multinomial_figures,
    ORDINAL: _ordinal_figures,
    LINEAR: _linear_figures,
    POISSON: _poisson_figures,
}


def _confusion_figure(rows: _PredictedRows) -> Figure:
    """Draw the confusion matrix of predicting each row's likeliest class."""
    eval_set, classes = rows.eval_set, rows.dataset.target.classes
    predicted = eval_set.loss.y_to_labels(rows.predictions)
    counts = metrics.confusion_matrix(eval_set.labels, predicted, eval_set.weights, len(classes))
    return charts.confusion_figure(counts, classes)


def _calibration_bins(
    eval_set: BlockedProblem, probabilities: Array, outcomes: Array
) -> metrics.BinnedMeans:
    """Return the share of `outcomes` that are 1, in bins of the probabilities of that."""
    bin_count = np.clip(
        eval_set.m // CASES_PER_CALIBRATION_BIN, MIN_CALIBRATION_BINS, MAX_CALIBRATION_BINS
    )
    return metrics.binned_means(
        probabilities, outcomes, eval_set.weights, int(bin_count), clusters=eval_set.clusters
    )


def _ranking_figures(rows: _PredictedRows) -> dict[str, Figure]:
    """Return the ROC, precision-recall and gains charts, or none if the rows have one class.

    scikit-learn gets its own curves only if its predictions differ from the run's.
    """
    eval_set = rows.eval_set
    labels = eval_set.labels
    if not np.ptp(labels):
        return {}
    run_curves = metrics.ranking_curves(labels, rows.scores[:, 0], eval_set.weights)
    baseline_scores = rows.baseline.scores(eval_set)
    baseline_predictions = eval_set.loss.predict(baseline_scores)
    baseline_curves = None
    if not are_predictions_equal(eval_set, rows.predictions, baseline_predictions):
        baseline_curves = metrics.ranking_curves(labels, baseline_scores[:, 0], eval_set.weights)
    return charts.ranking_figures(run_curves, baseline_curves, float(eval_set.mean_y[0]))
