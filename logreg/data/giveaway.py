"""Features that predict the target almost perfectly alone, which usually means a leak."""

import numpy as np

from logreg.core import Array
from logreg.data.sampling import stratified_sample
from logreg.tasks import Task

FEWEST_ROWS = 20  # on fewer, a perfect predictor is often luck
ROWS_EXAMINED = 5000
# The share of the errors (or of the variance) of a blind guess that a giveaway may leave.
ERRORS_LEFT = 0.02
VARIANCE_LEFT = 0.001


def gives_away(values: Array, is_category: list[bool], y: Array, task: Task) -> list[int]:
    """The positions of the columns of `values` that give `y` away."""
    rows = stratified_sample(y, ROWS_EXAMINED, by_class=task.has_classes)
    found = []
    for at, categorical in enumerate(is_category):
        x = values[rows, at]
        x, known = x[~np.isnan(x)], y[rows][~np.isnan(x)]
        if len(x) < FEWEST_ROWS or np.ptp(x) == 0 or np.ptp(known) == 0:
            continue
        if categorical and len(np.unique(x)) > len(x) / 4:
            continue  # levels with a row or two each "predict" anything
        if task.has_classes:
            telling = _errors_left(x, known, categorical) <= ERRORS_LEFT
        else:
            telling = _variance_left(x, known, categorical) <= VARIANCE_LEFT
        if telling:
            found.append(at)
    return found


def _variance_left(x: Array, y: Array, categorical: bool) -> float:
    if not categorical:
        return float(1 - np.corrcoef(x / np.ptp(x), y / np.ptp(y))[0, 1] ** 2)
    _, level = np.unique(x, return_inverse=True)
    means = np.bincount(level, y) / np.bincount(level)
    return float(np.var((y - means[level]) / np.ptp(y)) / np.var(y / np.ptp(y)))


def _errors_left(x: Array, y: Array, categorical: bool) -> float:
    """Errors of the best rule on `x`, as a share of those of guessing the commonest class."""
    _, value = np.unique(x, return_inverse=True)
    _, label = np.unique(y, return_inverse=True)
    counts = np.zeros((value.max() + 1, label.max() + 1))
    np.add.at(counts, (value, label), 1)
    if categorical:
        right = counts.max(axis=1).sum()
    else:
        # Each class gets one stretch of the number line, in the order of the classes' means.
        order = np.argsort(np.bincount(label, value) / np.bincount(label))
        best = np.zeros(len(counts) + 1)
        for column in order:
            below = np.concatenate([[0], np.cumsum(counts[:, column])])
            best = below + np.maximum.accumulate(best - below)
        right = best[-1]
    return float((len(x) - right) / (len(x) - counts.sum(axis=0).max()))
