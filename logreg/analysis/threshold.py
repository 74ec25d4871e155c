"""The probability above which a row is called positive, and what follows from it."""

from dataclasses import dataclass

import numpy as np

from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.model.fitted import FinalFit
from logreg.settings import ThresholdSettings


@dataclass(frozen=True, eq=False)
class ConfusionCounts:
    """Counts of true and false positives and negatives, with an entry per threshold."""

    tp: Array
    fp: Array
    fn: Array
    tn: Array

    @property
    def accuracy(self) -> Array:
        return _share(self.tp + self.tn, self.fp + self.fn)

    @property
    def precision(self) -> Array:
        return _share(self.tp, self.fp)

    @property
    def sensitivity(self) -> Array:
        return _share(self.tp, self.fn)

    @property
    def specificity(self) -> Array:
        return _share(self.tn, self.fp)

    @property
    def f1(self) -> Array:
        return _share(2 * self.tp, self.fp + self.fn)

    @property
    def predicted_positive_share(self) -> Array:
        return _share(self.tp + self.fp, self.tn + self.fn)


def confusion_counts(
    y: Array, probabilities: Array, weights: Array, thresholds: Array
) -> ConfusionCounts:
    order = np.argsort(probabilities)
    below = probabilities[order].searchsorted(thresholds, side="right")
    positives, negatives = (np.append(0, (weights * own)[order].cumsum()) for own in (y, 1 - y))
    fn, tn = positives[below], negatives[below]
    return ConfusionCounts(tp=positives[-1] - fn, fp=negatives[-1] - tn, fn=fn, tn=tn)


def choose_threshold(fitted: BlockedProblem, theta: Array, settings: ThresholdSettings) -> float:
    """The typed threshold, or the rule's best on the rows that the model was fitted to."""
    if not fitted.loss.is_binary or settings.threshold_rule == "typed":
        return settings.threshold
    return best_threshold(fitted.labels, fitted.predict(theta)[:, 0], fitted.weights, settings)


def choose_final_threshold(fit: FinalFit, settings: ThresholdSettings) -> float:
    return choose_threshold(fit.problem, fit.model.theta, settings)


def best_threshold(
    y: Array, probabilities: Array, weights: Array, settings: ThresholdSettings
) -> float:
    # Halfway between neighbours, so that no row sits on the line and rounding moves none across.
    distinct = np.unique(np.r_[0, probabilities.round(12), 1])
    candidates = (distinct[:-1] + distinct[1:]) / 2
    counts = confusion_counts(y, probabilities, weights, candidates)
    if settings.threshold_rule == "youden":
        merit = counts.sensitivity + counts.specificity
    elif settings.threshold_rule == "f1":
        merit = counts.f1
    else:
        merit = -settings.false_positive_cost * counts.fp - settings.false_negative_cost * counts.fn
    best = candidates[np.isclose(merit, np.nanmax(merit), rtol=1e-12, atol=0)]
    return float(best[np.abs(best - 0.5).argmin()])


def _share(part: Array, rest: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return part / (part + rest)
