"""Our run against scikit-learn and against guessing."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from logreg.analysis.threshold import choose_threshold
from logreg.core import Array, Problem
from logreg.model.fitted import decide, hypothesis
from logreg.settings import Settings
from logreg.wording import counted

SIGNIFICANCE = 0.05
NEGLIGIBLE = 1e-3  # a relative difference in squared error that nobody would call a win


@dataclass(frozen=True, eq=False)
class Entry:
    """A contestant's accuracy or R² on training and test rows. NaN where there is none."""

    train: float
    test: float
    train_rmse: float
    test_rmse: float
    threshold: float
    errors: Array  # per row judged: the test rows, or the training rows if none are held out


def enter(task: str, theta: Array, train: Problem, test: Problem, settings: Settings) -> Entry:
    fitted = hypothesis(task, train.X, theta)
    threshold = settings.threshold
    if task == "logistic":
        threshold = choose_threshold(train.y, fitted[:, 0], settings)
    on_test = decide(task, hypothesis(task, test.X, theta), threshold)
    return _entry(task, decide(task, fitted, threshold), on_test, train, test, threshold)


def enter_guess(task: str, train: Problem, test: Problem) -> Entry:
    """Always answering the training rows' commonest class, or their mean."""
    guess = train.y.mean() if task == "linear" else np.bincount(train.y.astype(int)).argmax()
    on_train, on_test = np.full(len(train.y), guess), np.full(len(test.y), guess)
    return _entry(task, on_train, on_test, train, test, np.nan)


def score(task: str, answers: Array, y: Array) -> float:
    """Accuracy, or R² for a linear task."""
    if len(y) == 0 or (task == "linear" and np.ptp(y) == 0):
        return np.nan
    errors = float(_errors(task, answers, y).mean())
    return 1 - errors / float(y.var()) if task == "linear" else 1 - errors


def verdict(task: str, ours: Entry, theirs: Entry, held_out: bool) -> str:
    """Who wins: McNemar's exact test for classes, a paired t-test on squared errors otherwise."""
    rows = "test" if held_out else "training"
    gain = theirs.errors - ours.errors
    winner = "Ours" if gain.sum() > 0 else "scikit-learn"
    if task == "linear":
        if not np.isfinite(gain).all():
            return f"scikit-learn wins on the {rows} rows."
        ours_r2, theirs_r2 = (ours.test, theirs.test) if held_out else (ours.train, theirs.train)
        if abs(gain.mean()) <= NEGLIGIBLE * theirs.errors.mean() or abs(ours_r2 - theirs_r2) < 1e-6:
            return f"A tie: both make the same errors on the {rows} rows."
        if _paired_p(gain / np.abs(gain).max()) >= SIGNIFICANCE:
            return f"A tie: this difference on {counted(len(gain), rows + ' row')} may be chance."
        return f"{winner} wins: its errors on the {rows} rows are smaller, by more than chance."
    wins, losses = int((gain > 0).sum()), int((gain < 0).sum())
    if wins == losses:
        return f"A tie: both get the same number of {rows} rows right."
    lead = counted(abs(wins - losses), f"{rows} row")
    if 2 * special.bdtr(min(wins, losses), wins + losses, 0.5) >= SIGNIFICANCE:
        return f"A tie: {winner.lower()} leads by {lead}, which may be chance."
    return f"{winner} wins by {lead}, more than chance would explain."


def _paired_p(gain: Array) -> float:
    if len(gain) < 2:
        return 1.0
    error = gain.std(ddof=1) / np.sqrt(len(gain))
    return float(2 * special.stdtr(len(gain) - 1, -abs(gain.mean()) / error)) if error else 0.0


def _errors(task: str, answers: Array, y: Array) -> Array:
    with np.errstate(over="ignore"):
        return (answers - y) ** 2 if task == "linear" else 1.0 * (answers != y)


def _entry(
    task: str, on_train: Array, on_test: Array, train: Problem, test: Problem, threshold: float
) -> Entry:
    train_errors, test_errors = _errors(task, on_train, train.y), _errors(task, on_test, test.y)
    held_out = len(test.y) > 0
    return Entry(
        train=score(task, on_train, train.y),
        test=score(task, on_test, test.y),
        train_rmse=float(np.sqrt(train_errors.mean())),
        test_rmse=float(np.sqrt(test_errors.mean())) if held_out else np.nan,
        threshold=threshold,
        errors=test_errors if held_out else train_errors,
    )
