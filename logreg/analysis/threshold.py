"""Chooses the decision threshold for two classes, and counts the errors at any threshold.

A row is predicted to be positive if its probability is above the threshold.
"""

from dataclasses import dataclass

import numpy as np

from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.model.fitted import FinalFit
from logreg.settings import ThresholdSettings

PROBABILITY_DECIMALS = 12  # probabilities that agree to this many places count as equal
TIE_TOLERANCE = 1e-12  # thresholds are equally good if their merits differ by at most this share


@dataclass(frozen=True, eq=False)
class ConfusionCounts:
    """The numbers of true and false positives and negatives, with an entry for each threshold."""

    tp: Array
    fp: Array
    fn: Array
    tn: Array

    @property
    def accuracy(self) -> Array:
        return _proportion(self.tp + self.tn, self.fp + self.fn)

    @property
    def precision(self) -> Array:
        return _proportion(self.tp, self.fp)

    @property
    def sensitivity(self) -> Array:
        return _proportion(self.tp, self.fn)

    @property
    def specificity(self) -> Array:
        return _proportion(self.tn, self.fp)

    @property
    def f1(self) -> Array:
        return _proportion(2 * self.tp, self.fp + self.fn)

    @property
    def predicted_positive_share(self) -> Array:
        return _proportion(self.tp + self.fp, self.tn + self.fn)


def confusion_counts(
    y: Array, probabilities: Array, weights: Array, thresholds: Array
) -> ConfusionCounts:
    """Count the true and false positives and negatives at every one of `thresholds`."""
    order = np.argsort(probabilities)
    rows_predicted_negative = probabilities[order].searchsorted(thresholds, side="right")
    cumulative_positives = np.append(0, (weights * y)[order].cumsum())
    cumulative_negatives = np.append(0, (weights * (1 - y))[order].cumsum())
    fn = cumulative_positives[rows_predicted_negative]
    tn = cumulative_negatives[rows_predicted_negative]
    return ConfusionCounts(
        tp=cumulative_positives[-1] - fn, fp=cumulative_negatives[-1] - tn, fn=fn, tn=tn
    )


def choose_threshold(train: BlockedProblem, theta: Array, settings: ThresholdSettings) -> float:
    """Return the threshold that the user typed, or the best on `train` by the chosen rule."""
    if not train.loss.is_binary or settings.threshold_rule == "typed":
        return settings.threshold
    return best_threshold(train.labels, train.predict(theta)[:, 0], train.weights, settings)


def choose_final_threshold(fit: FinalFit, settings: ThresholdSettings) -> float:
    """Return a final fit's threshold, chosen on the rows that it was fitted to."""
    return choose_threshold(fit.problem, fit.model.theta, settings)


def best_threshold(
    y: Array, probabilities: Array, weights: Array, settings: ThresholdSettings
) -> float:
    """Return the threshold with the best Youden's index, F1 or cost of errors, as the rule says.

    Among thresholds that are equally good, the one nearest to 0.5 is chosen.
    """
    # The candidates lie halfway between probabilities, so that rounding moves no row across one.
    distinct = np.unique(np.r_[0, probabilities.round(PROBABILITY_DECIMALS), 1])
    candidates = (distinct[:-1] + distinct[1:]) / 2
    counts = confusion_counts(y, probabilities, weights, candidates)
    if settings.threshold_rule == "youden":
        merit = counts.sensitivity + counts.specificity
    elif settings.threshold_rule == "f1":
        merit = counts.f1
    else:
        merit = -settings.false_positive_cost * counts.fp - settings.false_negative_cost * counts.fn
    best = candidates[np.isclose(merit, np.nanmax(merit), rtol=TIE_TOLERANCE, atol=0)]
    return float(best[np.abs(best - 0.5).argmin()])


def _proportion(part: Array, rest: Array) -> Array:
    """Return part / (part + rest), which is NaN where both are zero."""
    with np.errstate(invalid="ignore"):
        return part / (part + rest)
