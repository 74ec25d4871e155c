"""Our run against scikit-learn and against guessing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from logreg.analysis.baseline import Baseline
from logreg.analysis.metrics import MetricValue, auc, compute_metrics
from logreg.analysis.threshold import choose_threshold
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.clusters import design_effect
from logreg.fitting.records import Run
from logreg.settings import ThresholdSettings

RARE_CLASS = 0.3  # below this share, a good model's accuracy may be no better than guessing
NEGLIGIBLE = 1e-3  # a relative difference in squared error that nobody would call a win


@dataclass(frozen=True, eq=False)
class ModelScore:
    """A contestant's accuracy or R² on training and test rows. NaN where there is none."""

    train: float
    test: float
    rmses: list[float]  # on each, as are the AUCs
    aucs: list[float]  # only where a class is rare
    threshold: float
    # Per row judged: the test rows, or the training rows if none are held out.
    errors: Array
    predictions: Array


@dataclass(frozen=True)
class ScoreDifference:
    """How far ours is ahead: in cases classed correctly, or in squared error. 0 is negligible."""

    lead: float
    p: float


def score_fit(
    fit: Run | Baseline, train: BlockedProblem, test: BlockedProblem, settings: ThresholdSettings
) -> ModelScore:
    return score_weights(fit.theta, train, test, settings)


def compute_fit_metrics(
    fit: Run | Baseline, judged: BlockedProblem, threshold: float
) -> dict[str, MetricValue]:
    return compute_metrics(judged, judged.scores(fit.theta), threshold)


def score_weights(
    theta: Array, train: BlockedProblem, test: BlockedProblem, settings: ThresholdSettings
) -> ModelScore:
    threshold = choose_threshold(train, theta, settings)
    return _entry(lambda rows: rows.scores(theta), train, test, threshold)


def score_null_model(train: BlockedProblem, test: BlockedProblem) -> ModelScore:
    """Always answering the training rows' commonest class, or their mean."""
    z = train.loss.link(train.mean_y)
    return _entry(lambda rows: np.broadcast_to(z, rows.y.shape), train, test, 0.5)


def rare_class_share(train: BlockedProblem) -> float | None:
    """The share of the rarer of two classes, if accuracy says little because of it."""
    share = float(min(train.mean_y[0], 1 - train.mean_y[0]))
    return share if train.loss.is_binary and share < RARE_CLASS else None


def are_predictions_equal(judged: BlockedProblem, ours: Array, theirs: Array) -> bool:
    """Whether these predictions differ by less than any chart would show."""
    unit = np.sqrt(judged.loss.error_scale(judged.labels, judged.weights))
    return bool(np.abs(ours - theirs).max() <= NEGLIGIBLE * unit)


def compare_scores(
    judged: BlockedProblem, ours: ModelScore, theirs: ModelScore
) -> ScoreDifference | None:
    """McNemar's exact test, or a paired t-test on squared errors. None if the fits are the same."""
    agree = not judged.loss.has_classes or (ours.errors == theirs.errors).all()
    if agree and are_predictions_equal(judged, ours.predictions, theirs.predictions):
        return None
    weights, gain = judged.weights, theirs.errors - ours.errors
    if not np.isfinite(gain).all():
        return ScoreDifference(-np.inf, 0.0)
    scaled = gain / (np.abs(gain).max() or 1)
    effect = design_effect(judged.clusters, weights, scaled - weights @ scaled / judged.m)
    if not judged.loss.has_classes:
        lead, spread = weights @ gain, judged.m * judged.loss.error_scale(judged.labels, weights)
        is_slight = abs(lead) <= NEGLIGIBLE * (weights @ theirs.errors) or abs(lead) < 1e-6 * spread
        return ScoreDifference(
            0.0 if is_slight else float(lead), _paired_p(scaled, weights / effect)
        )
    wins, losses = round(weights[gain > 0].sum()), round(weights[gain < 0].sum())
    fewer, more = sorted((wins / effect, losses / effect))
    return ScoreDifference(wins - losses, 2 * special.betainc(more, fewer + 1, 0.5))


def _paired_p(gain: Array, weights: Array) -> float:
    m, mean = weights.sum(), np.average(gain, weights=weights)
    if m < 2:
        return 1.0
    error = np.sqrt(weights @ (gain - mean) ** 2 / (m - 1) / m)
    return float(2 * special.stdtr(m - 1, -abs(mean) / error)) if error else 0.0


@np.errstate(all="ignore")
def _entry(
    score: Callable[[BlockedProblem], Array],
    train: BlockedProblem,
    test: BlockedProblem,
    threshold: float,
) -> ModelScore:
    task, scores, rmses, aucs = train.loss, [np.nan] * 2, [np.nan] * 2, [np.nan] * 2
    has_rare_class = rare_class_share(train) is not None
    for at, rows in enumerate((train, test) if len(test.y) else (train,)):
        z = score(rows)
        predictions = task.predict(z)
        errors = task.row_errors(task.predict_labels(predictions, threshold), rows.labels)
        mean = float(rows.weights @ errors) / rows.m
        scores[at], rmses[at] = 1 - mean / task.error_scale(rows.labels, rows.weights), mean**0.5
        if has_rare_class:
            aucs[at] = auc(rows.labels, z[:, 0], rows.weights).value
    return ModelScore(scores[0], scores[1], rmses, aucs, threshold, errors, predictions)
