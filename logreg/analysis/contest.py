"""Our run against scikit-learn and against guessing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from logreg.analysis.baseline import Baseline
from logreg.analysis.metrics import Measure, auc, measure
from logreg.analysis.threshold import threshold_for
from logreg.core import Array
from logreg.fitting.blocks import BlockedProblem
from logreg.fitting.clusters import design_effect
from logreg.fitting.records import Run
from logreg.settings import ThresholdSettings

RARE_CLASS = 0.3  # below this share, a good model's accuracy may be no better than guessing
NEGLIGIBLE = 1e-3  # a relative difference in squared error that nobody would call a win


@dataclass(frozen=True, eq=False)
class Entry:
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
class Margin:
    """How far ours is ahead: in cases classed correctly, or in squared error. 0 is negligible."""

    lead: float
    p: float


def enter_fit(
    fit: Run | Baseline, train: BlockedProblem, test: BlockedProblem, settings: ThresholdSettings
) -> Entry:
    return enter(fit.theta, train, test, settings)


def measure_fit(
    fit: Run | Baseline, judged: BlockedProblem, threshold: float
) -> dict[str, Measure]:
    return measure(judged, judged.scores(fit.theta), threshold)


def enter(
    theta: Array, train: BlockedProblem, test: BlockedProblem, settings: ThresholdSettings
) -> Entry:
    threshold = threshold_for(train, theta, settings)
    return _entry(lambda rows: rows.scores(theta), train, test, threshold)


def enter_guess(train: BlockedProblem, test: BlockedProblem) -> Entry:
    """Always answering the training rows' commonest class, or their mean."""
    z = train.loss.link(train.mean_y)
    return _entry(lambda rows: np.broadcast_to(z, rows.y.shape), train, test, 0.5)


def rare_share(train: BlockedProblem) -> float | None:
    """The share of the rarer of two classes, if accuracy says little because of it."""
    share = float(min(train.mean_y[0], 1 - train.mean_y[0]))
    return share if train.loss.is_binary and share < RARE_CLASS else None


def is_same_fit(judged: BlockedProblem, ours: Array, theirs: Array) -> bool:
    """Whether these predictions differ by less than any chart would show."""
    unit = np.sqrt(judged.loss.error_scale(judged.labels, judged.weights))
    return bool(np.abs(ours - theirs).max() <= NEGLIGIBLE * unit)


def margin(judged: BlockedProblem, ours: Entry, theirs: Entry) -> Margin | None:
    """McNemar's exact test, or a paired t-test on squared errors. None if the fits are the same."""
    agree = not judged.loss.has_classes or (ours.errors == theirs.errors).all()
    if agree and is_same_fit(judged, ours.predictions, theirs.predictions):
        return None
    weights, gain = judged.weights, theirs.errors - ours.errors
    if not np.isfinite(gain).all():
        return Margin(-np.inf, 0.0)
    scaled = gain / (np.abs(gain).max() or 1)
    effect = design_effect(judged.clusters, weights, scaled - weights @ scaled / judged.m)
    if not judged.loss.has_classes:
        lead, spread = weights @ gain, judged.m * judged.loss.error_scale(judged.labels, weights)
        is_slight = abs(lead) <= NEGLIGIBLE * (weights @ theirs.errors) or abs(lead) < 1e-6 * spread
        return Margin(0.0 if is_slight else float(lead), _paired_p(scaled, weights / effect))
    wins, losses = round(weights[gain > 0].sum()), round(weights[gain < 0].sum())
    fewer, more = sorted((wins / effect, losses / effect))
    return Margin(wins - losses, 2 * special.betainc(more, fewer + 1, 0.5))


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
) -> Entry:
    task, scores, rmses, aucs = train.loss, [np.nan] * 2, [np.nan] * 2, [np.nan] * 2
    has_rare_class = rare_share(train) is not None
    for at, rows in enumerate((train, test) if len(test.y) else (train,)):
        z = score(rows)
        predictions = task.predict(z)
        errors = task.row_errors(task.predict_labels(predictions, threshold), rows.labels)
        mean = float(rows.weights @ errors) / rows.m
        scores[at], rmses[at] = 1 - mean / task.error_scale(rows.labels, rows.weights), mean**0.5
        if has_rare_class:
            aucs[at] = auc(rows.labels, z[:, 0], rows.weights).value
    return Entry(scores[0], scores[1], rmses, aucs, threshold, errors, predictions)
