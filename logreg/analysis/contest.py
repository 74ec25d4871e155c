"""Our run against scikit-learn and against guessing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from logreg.analysis.metrics import auc
from logreg.analysis.threshold import threshold_for
from logreg.core import Array
from logreg.fitting.blocks import BlockedProblem
from logreg.fitting.clusters import design_effect
from logreg.settings import Settings
from logreg.wording import counted

SIGNIFICANCE = 0.05
RARE_CLASS = 0.3  # below this share, a good model's accuracy may be no better than guessing
NEGLIGIBLE = 1e-3  # a relative difference in squared error that nobody would call a win
SAME_FIT = "Both reach the same fit."
NO_OPTIMUM = "No verdict: with no optimum, each result depends on where its solver stopped."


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


def enter(theta: Array, train: BlockedProblem, test: BlockedProblem, settings: Settings) -> Entry:
    threshold = threshold_for(train, theta, settings)
    return _entry(lambda rows: rows.scores(theta), train, test, threshold)


def enter_guess(train: BlockedProblem, test: BlockedProblem) -> Entry:
    """Always answering the training rows' commonest class, or their mean."""
    z = train.loss.scores_for(train.mean_y)
    return _entry(lambda rows: np.broadcast_to(z, rows.y.shape), train, test, 0.5)


def rare_share(train: BlockedProblem) -> float | None:
    """The share of the rarer of two classes, if accuracy says little because of it."""
    share = float(min(train.mean_y[0], 1 - train.mean_y[0]))
    return share if train.loss.is_binary and share < RARE_CLASS else None


def is_same_fit(judged: BlockedProblem, ours: Entry, theirs: Entry) -> bool:
    """Whether their predictions differ by less than any chart would show."""
    unit = np.sqrt(judged.loss.error_scale(judged.labels, judged.weights))
    return bool(np.abs(ours.predictions - theirs.predictions).max() <= NEGLIGIBLE * unit)


def verdict(
    judged: BlockedProblem, ours: Entry, theirs: Entry, held_out: bool, unit: str = "row"
) -> str:
    """Who wins: McNemar's exact test for classes, a paired t-test on squared errors otherwise."""
    agree = not judged.loss.has_classes or (ours.errors == theirs.errors).all()
    if agree and is_same_fit(judged, ours, theirs):
        return SAME_FIT
    rows, weights = f"{'test' if held_out else 'training'} {unit}", judged.weights
    gain = theirs.errors - ours.errors
    if not np.isfinite(gain).all():
        return f"scikit-learn wins on the {rows}s."
    scaled = gain / (np.abs(gain).max() or 1)
    effect = design_effect(judged.clusters, weights, scaled - weights @ scaled / judged.m)
    winner = "Ours" if weights @ gain > 0 else "scikit-learn"
    if not judged.loss.has_classes:
        ours_r2, theirs_r2 = (ours.test, theirs.test) if held_out else (ours.train, theirs.train)
        is_slight = abs(weights @ gain) <= NEGLIGIBLE * (weights @ theirs.errors)
        if is_slight or abs(ours_r2 - theirs_r2) < 1e-6:
            return f"A tie: both make the same errors on the {rows}s."
        if _paired_p(scaled, weights / effect) >= SIGNIFICANCE:
            return f"A tie: this difference on {counted(round(judged.m), rows)} may be chance."
        return f"{winner} wins: its errors on the {rows}s are smaller, by more than chance."
    wins, losses = round(weights[gain > 0].sum()), round(weights[gain < 0].sum())
    if wins == losses:
        return f"A tie: both get the same number of {rows}s right."
    lead = counted(abs(wins - losses), rows)
    fewer, more = sorted((wins / effect, losses / effect))
    if 2 * special.betainc(more, fewer + 1, 0.5) >= SIGNIFICANCE:
        return f"A tie: {winner.lower()} leads by {lead}, which may be chance."
    return f"{winner} wins by {lead}, more than chance would explain."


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
        errors = task.errors(task.decide(predictions, threshold), rows.labels)
        mean = float(rows.weights @ errors) / rows.m
        scores[at], rmses[at] = 1 - mean / task.error_scale(rows.labels, rows.weights), mean**0.5
        if has_rare_class:
            aucs[at] = auc(rows.labels, z[:, 0], rows.weights).value
    return Entry(scores[0], scores[1], rmses, aucs, threshold, errors, predictions)
