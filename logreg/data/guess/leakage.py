"""Features that predict the target so well alone that they may be leaks."""

import numpy as np
from scipy.special import xlogy

from logreg.common.progress import track
from logreg.core import Array
from logreg.data.cases import Cases
from logreg.data.sampling import stratified_sample
from logreg.data.stats import distinct_values_if_few

FEWEST_CASES = 20  # on fewer, a perfect predictor is often luck
ROWS_EXAMINED = 5000
# The share of a blind guess's deviance that a feature may leave, for numbers and for classes.
GIVEAWAY = 0.001, 0.05
DOMINANT = 0.15, 0.45
MOST_DOMINANT = 3
LEAD = 2  # any other feature leaves so many times as much as a dominant one


def find_leaks(
    values: Array, is_category: list[bool], cases: Cases, has_classes: bool
) -> tuple[list[int], list[int]]:
    """The columns of `values` that give the target away, and those that do most of the work."""
    cases = cases.take(stratified_sample(cases.y, ROWS_EXAMINED, by_class=has_classes))
    left = np.ones(len(is_category))
    for at, categorical in enumerate(track(is_category)):
        x = values[cases.rows, at]
        known = cases.take(np.flatnonzero(~np.isnan(x)))
        x = x[~np.isnan(x)]
        if known.case_count < FEWEST_CASES or np.ptp(x) == 0 or np.ptp(known.y) == 0:
            continue
        if categorical and len(np.unique(x)) > known.case_count / 4:
            continue  # levels with a row or two each "predict" anything
        share = (_deviance_left if has_classes else _variance_left)(x, known, categorical)
        left[at] = share if 2 * len(x) >= len(cases.y) else 1
    giveaways = np.flatnonzero(left <= GIVEAWAY[has_classes]).tolist()
    order = np.argsort(left)
    for count in range(1, min(MOST_DOMINANT + 1, len(left))):
        leaders, worst = order[:count].tolist(), left[order[count - 1]]
        # Measurements that agree, as a petal's length and width do, are no cause for alarm.
        are_marks = all(
            is_category[at] or distinct_values_if_few(values[:, at], 2) is not None
            for at in leaders
        )
        is_ahead = worst <= min(DOMINANT[has_classes], left[order[count]] / LEAD)
        if is_ahead and (count == 1 or are_marks):
            return giveaways, leaders
    return giveaways, []


def _variance_left(x: Array, cases: Cases, categorical: bool) -> float:
    y, weights = cases.y / np.ptp(cases.y), cases.weights
    if not categorical:
        (xx, xy), (_, yy) = np.cov(x / np.ptp(x), y, aweights=weights, ddof=0)
        return float(1 - xy**2 / xx / yy)
    _, level = np.unique(x, return_inverse=True)
    means = np.bincount(level, weights * y) / np.bincount(level, weights)
    spread = weights @ (y - np.average(y, weights=weights)) ** 2
    allowance = (cases.case_count - 1) / (
        cases.case_count - len(means)
    )  # many levels fit something by chance
    return float(weights @ (y - means[level]) ** 2 / spread * allowance)


def _deviance_left(x: Array, cases: Cases, categorical: bool) -> float:
    """Of the classes' shares in each level, or between the quantiles of each class's numbers."""
    _, label = np.unique(cases.y, return_inverse=True)
    if not categorical:
        owns = [x[label == at] for at in range(label.max() + 1)]
        parts = int(np.clip(cases.case_count / len(owns) // FEWEST_CASES, 1, 4))
        starts = np.sort(
            np.concatenate([np.quantile(own, np.arange(parts) / parts) for own in owns])
        )
        ends = np.sort([own.max() for own in owns])
        x = starts.searchsorted(x, "right") + ends.searchsorted(x, "left")  # type: ignore[assignment]
    _, level = np.unique(x, return_inverse=True)
    table = np.zeros((level.max() + 1, label.max() + 1))
    np.add.at(table, (level, label), cases.weights)

    def deviance(counts: Array) -> float:
        return float(-xlogy(counts, counts / counts.sum(axis=-1, keepdims=True)).sum())

    return deviance(table) / deviance(table.sum(axis=0))
