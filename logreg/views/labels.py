"""This module has the words for metrics, estimation methods and terms that several pages share."""

from collections.abc import Sequence

import numpy as np

from logreg.analysis.metrics import MetricValue
from logreg.common.formatting import format_number, format_percent
from logreg.fitting.families import Family, Metric
from logreg.model.fitted import FitMethod, MethodUsed

METRIC_LABELS = {
    Metric.ACCURACY: "Accuracy",
    Metric.AUC: "AUC",
    Metric.LOG_LOSS: "Log loss",
    Metric.BRIER_SCORE: "Brier score",
    Metric.CONCORDANCE: "C index",
    Metric.LEVEL_ERROR: "Mean error in levels",
    Metric.RANKED_PROBABILITY_SCORE: "Ranked probability score",
    Metric.R2: "R²",
    Metric.D2: "D²",
    Metric.MEAN_DEVIANCE: "Mean Poisson deviance",
    Metric.RMSE: "RMSE",
    Metric.MAE: "MAE",
}
METRIC_HELP = {
    Metric.ACCURACY: (
        "The share of rows classed correctly. It must beat guessing to mean anything."
    ),
    Metric.AUC: "The chance that a positive row outscores a negative one; 0.5 is a coin toss.",
    Metric.LOG_LOSS: "Punishes confident mistakes hardest. Lower is better.",
    Metric.BRIER_SCORE: "The mean squared error of the probabilities. Lower is better.",
    Metric.CONCORDANCE: (
        "The chance that, of two rows at different levels, the higher one has the higher score. "
        "0.5 is chance, and 1 is perfect."
    ),
    Metric.LEVEL_ERROR: "How many levels the prediction is from the actual level, on average.",
    Metric.RANKED_PROBABILITY_SCORE: (
        "The mean squared error of the probabilities of being above each cutpoint. Lower is better."
    ),
    Metric.D2: "The share of the deviance that is explained. It is R² for counts; 1 is perfect.",
    Metric.MEAN_DEVIANCE: (
        "The mean error, allowing for larger counts to vary more. Lower is better."
    ),
    Metric.R2: "The share of the target's variance that is explained; 1 is perfect.",
    Metric.RMSE: "The typical error in the target's units, with large errors counting more.",
    Metric.MAE: "The mean size of the errors, in the target's units.",
}
HELP_HEADER = "How to read it"
P_VALUE_HEADER = "p"
RUN_LABEL = "Ours"
BASELINE_LABEL = "scikit-learn"
NULL_MODEL_LABEL = "Guessing"


def format_metric(metric: Metric, value: float) -> str:
    """Return accuracy as a percentage, and any other metric as a number."""
    return format_percent(value) if metric is Metric.ACCURACY else format_number(value)


def format_metric_with_interval(metric: Metric, estimate: MetricValue) -> str:
    """Return text such as "0.81 (0.74 to 0.88)", or the value alone if it has no interval."""
    value = format_metric(metric, estimate.value)
    if np.isnan(estimate.low):
        return value
    low = format_metric(metric, estimate.low)
    high = format_metric(metric, estimate.high)
    return f"{value} ({low} to {high})"


def method_label(method_used: MethodUsed, family: Family) -> str:
    """Return the name of an estimation method, such as "least squares" or "Firth's method"."""
    if method_used.method is FitMethod.MLE:
        return family.wording.estimation_method
    if method_used.method is FitMethod.FIRTH:
        return "Firth's method"
    if method_used.fallback_l2 is not None:
        return f"λ = {method_used.fallback_l2:g}"
    return "a penalised fit"


def term_labels_by_class(classes: Sequence[str], term_names: Sequence[str]) -> list[str]:
    """Return "class: term" for every term of the first class, then of the second, and so on."""
    return [f"{class_name}: {term}" for class_name in classes for term in term_names]


def described_name(name: str, description: str | None) -> str:
    """Return a column's name, followed by the file's description of it if there is one."""
    return f"{name} ({description})" if description else name
