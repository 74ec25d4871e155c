"""How good predictions are. Each function takes the truth, y, and the model's scores, z."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn import metrics

from logreg.core import LOSSES, Array
from logreg.model.fitted import decide

Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Figure:
    """A measure with its 95% interval. NaN stands for what cannot be worked out."""

    value: float
    low: float = np.nan
    high: float = np.nan
    error: float = 0.0  # the standard error of an AUC


@dataclass(frozen=True, eq=False)
class Groups:
    """Rows in groups: each group's mean position, size, and mean outcome with its interval."""

    member: NDArray[np.intp]  # each row's group
    centres: Array
    sizes: Array
    means: Array
    lows: Array
    highs: Array


def measure(task: str, y: Array, z: Array, threshold: float) -> dict[str, Figure]:
    """The headline measures of a task, by name."""
    if task == "linear":
        with np.errstate(over="ignore"):
            squared = float(np.mean((y - z[:, 0]) ** 2))
        return {
            "R²": Figure(1 - squared / float(y.var()) if np.ptp(y) else np.nan),
            "RMSE": Figure(float(np.sqrt(squared))),
            "MAE": Figure(float(np.abs(y - z[:, 0]).mean())),
        }
    probabilities = LOSSES[task].predict(z)
    right = float(np.sum(decide(task, probabilities, threshold) == y))
    low, high = wilson(np.array(right), np.array(len(y)))
    figures = {"Accuracy": Figure(right / len(y), float(low), float(high))}
    if task == "logistic":
        figures["AUC"] = auc(y, z[:, 0])
    figures["Log loss"] = Figure(LOSSES[task].value(z, y))
    errors = LOSSES[task].errors(z, y)
    figures["Brier score"] = Figure(float(np.mean(np.sum(errors**2, axis=1))))
    return figures


def measure_guess(task: str, fitted_y: Array, y: Array, outputs: int) -> dict[str, Figure]:
    """The same measures for always answering with the fitted rows' mean or class shares."""
    if task == "linear":
        z = np.array([fitted_y.mean()])
    else:
        z = np.log(np.maximum(np.bincount(fitted_y.astype(np.intp), minlength=outputs), 1e-9))
        z = z[1:] - z[0] if task == "logistic" else z
    return measure(task, y, np.tile(z, (len(y), 1)), threshold=0.5)


def wilson(successes: Array, trials: Array) -> tuple[Array, Array]:
    """Wilson's 95% interval for a proportion."""
    centre = (successes + Z_95**2 / 2) / (trials + Z_95**2)
    spread = np.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4)
    half = Z_95 * spread / (trials + Z_95**2)
    return np.maximum(centre - half, 0), np.minimum(centre + half, 1)


def untied(z: Array) -> Array:
    """Scores without the last digits, in which a matrix product can tell identical rows apart."""
    unit = 1e-10 * (float(np.median(np.abs(z))) or 1.0)
    return np.round(z / unit) * unit


def auc(y: Array, z: Array) -> Figure:
    """The chance that a positive row outscores a negative one, with DeLong's interval."""
    z = untied(z)
    positives, negatives = np.sort(z[y == 1]), np.sort(z[y == 0])
    if not (len(positives) and len(negatives)):
        return Figure(np.nan)

    def share_below(others: Array, own: Array) -> Array:
        below, up_to = others.searchsorted(own, "left"), others.searchsorted(own, "right")
        return (below + up_to) / (2 * len(others))

    placements = share_below(negatives, positives), share_below(positives, negatives)
    value = float(placements[0].mean())
    if min(len(positives), len(negatives)) < 2:
        return Figure(value)
    return around(value, float(np.sqrt(sum(each.var(ddof=1) / len(each) for each in placements))))


def around(share: float, error: float) -> Figure:
    """An error of zero claims a certainty that no finite sample gives, so it gets no interval."""
    low, high = max(share - Z_95 * error, 0), min(share + Z_95 * error, 1)
    return Figure(share, low, high, error) if error else Figure(share)


def ranking_curves(y: Array, z: Array) -> dict[str, tuple[Array, Array]]:
    """The ROC, precision-recall and cumulative gains curves, each as (x, y)."""
    false, true, _ = metrics.roc_curve(y, untied(z), drop_intermediate=False)
    found, flagged = true * y.sum(), true * y.sum() + false * (len(y) - y.sum())
    precision = found[1:] / flagged[1:]
    return {
        "roc": (false, true),
        "precision": (true, np.r_[precision[0], precision]),
        "gains": (flagged / len(y), true),
    }


def grouped(x: Array, outcome: Array, most: int = 10, is_rate: bool = True) -> Groups:
    """By each value of `x` if it has at most `most`, else in that many groups of equal size."""
    distinct = np.unique(x)
    edges = distinct if len(distinct) <= most else np.quantile(x, np.arange(1, most) / most)
    _, member = np.unique(np.searchsorted(edges, x), return_inverse=True)
    sizes, totals = (np.bincount(member, each).astype(np.float64) for each in (None, outcome))
    means = totals / sizes
    if is_rate:
        lows, highs = wilson(totals, sizes)
    else:
        freedom = np.where(sizes > 1, sizes - 1, np.nan)
        variances = np.bincount(member, (outcome - means[member]) ** 2) / freedom
        half = stats.t.ppf(0.975, freedom) * np.sqrt(variances / sizes)
        lows, highs = means - half, means + half
    return Groups(member, np.bincount(member, x) / sizes, sizes, means, lows, highs)


def confusion_matrix(y: Array, answers: Array, classes: int) -> Array:
    """Rows are actual classes and columns predicted ones."""
    return np.asarray(metrics.confusion_matrix(y, answers, labels=np.arange(classes)), dtype=float)


def per_class(y: Array, answers: Array, classes: int) -> dict[str, Array]:
    precision, sensitivity, f1, rows = metrics.precision_recall_fscore_support(
        y, answers, labels=np.arange(classes), average=None, zero_division=np.nan
    )
    return {"Rows": rows.astype(int), "Precision": precision, "Sensitivity": sensitivity, "F1": f1}


def worst_rows(task: str, y: Array, z: Array, most: int) -> NDArray[np.intp]:
    """The rows with the largest loss, worst first."""
    if task == "linear":
        badness = np.abs(y - z[:, 0])
    elif task == "logistic":
        badness = np.where(y == 1, -z[:, 0], z[:, 0])
    else:
        badness = -LOSSES[task].predict(z)[np.arange(len(y)), y.astype(np.intp)]
    return np.argsort(-badness, kind="stable")[:most]


def normal_quantiles(residuals: Array) -> tuple[Array, Array]:
    """What normal errors of the same mean and spread would be, and the residuals in order."""
    positions = (np.arange(len(residuals)) + 0.5) / len(residuals)
    return residuals.mean() + residuals.std() * stats.norm.ppf(positions), np.sort(residuals)
