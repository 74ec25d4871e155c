"""Detect possible data leakage: features that alone predict the target suspiciously well.

Each feature is scored by the share of the target's deviance (for numbers, its variance) that is
still *unexplained* when the target is predicted from that feature alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from logreg.common.notes import Action, Count, Listing, Note
from logreg.common.progress import track
from logreg.core import Array
from logreg.data.cases import Cases, Indices
from logreg.data.feature import Feature
from logreg.data.sampling import stratified_sample
from logreg.data.stats import distinct_values_if_few

SAMPLE_ROWS = 5000
MIN_CASES = 20  # on fewer, a perfect predictor is often luck
MIN_CASES_PER_LEVEL = 4  # on average; levels with a row or two each can "predict" anything
MAX_BINS_PER_CLASS = 4
MAX_DOMINANT_FEATURES = 3
DOMINANCE_RATIO = 2  # any other feature leaves this many times as much unexplained
MAX_NAMES_IN_SUMMARY = 3


class _Thresholds(NamedTuple):
    """The largest unexplained share at which a feature is suspected in each way."""

    near_perfect: float
    dominant: float


REGRESSION_THRESHOLDS = _Thresholds(near_perfect=0.001, dominant=0.15)
CLASSIFICATION_THRESHOLDS = _Thresholds(near_perfect=0.05, dominant=0.45)


def describe_leakage(
    features: Sequence[Feature], values: Array, cases: Cases, has_classes: bool
) -> list[Note]:
    """Return a warning about the features that may leak the target, or no note if none may.

    A feature is suspected if it predicts the target almost perfectly. Failing that, the few that
    predict it far better than all the others are suspected. `values` is (rows, features).
    """
    thresholds = CLASSIFICATION_THRESHOLDS if has_classes else REGRESSION_THRESHOLDS
    sample = cases.take(stratified_sample(cases.y, SAMPLE_ROWS, by_class=has_classes))
    sample = _as_rates(sample)
    unexplained = np.array(
        [
            _unexplained_share(
                values[sample.rows, index],
                sample,
                is_category=bool(feature.levels),
                has_classes=has_classes,
            )
            for index, feature in enumerate(track(features))
        ]
    )
    near_perfect = np.flatnonzero(unexplained <= thresholds.near_perfect).tolist()
    suspects = near_perfect or _find_dominant(features, values, unexplained, thresholds.dominant)
    if not suspects:
        return []
    names = [features[index].name for index in suspects]
    actions = []
    if len(names) < len(features):
        label = Note("Leave it out") if len(names) == 1 else Note("Leave them out")
        actions.append(Action(label, {"excluded": names}))
    describe = _describe_near_perfect if near_perfect else _describe_dominant
    advice = Note("Leave out whatever is not known at prediction time.")
    finding, summary = describe(names)
    return [Note.join(finding, advice, actions=actions, summary=summary)]


def _as_rates(cases: Cases) -> Cases:
    """Return cases that have an exposure as rates, each weighted by the exposure that it is of."""
    if cases.exposures is None:
        return cases
    weights = cases.exposures * (1 if cases.sampling_weights is None else cases.sampling_weights)
    return replace(cases, y=cases.rates, sampling_weights=weights, exposures=None)


def _describe_near_perfect(names: list[str]) -> tuple[Note, Note]:
    """Return the full and the short sentence on features that predict almost perfectly."""
    finding = Note(
        "{names} {count:gives|each give} the target away alone, which may be a leak.",
        names=Listing.quoted(names),
        count=Count(len(names)),
    )
    summary = Note(
        "{names} {count:gives|each give} the target away alone: a possible leak.",
        names=Listing.quoted(names, MAX_NAMES_IN_SUMMARY),
        count=Count(len(names)),
    )
    return finding, summary


def _describe_dominant(names: list[str]) -> tuple[Note, Note]:
    """Return the full and the short sentence on features that account for most of the fit."""
    finding = Note(
        "{names} {count:alone accounts|each account} for most of the fit, which may be a leak.",
        names=Listing.quoted(names),
        count=Count(len(names)),
    )
    summary = Note(
        "{names} {count:alone accounts|each account} for most of the fit: a possible leak.",
        names=Listing.quoted(names, MAX_NAMES_IN_SUMMARY),
        count=Count(len(names)),
    )
    return finding, summary


def _find_dominant(
    features: Sequence[Feature], values: Array, unexplained: Array, threshold: float
) -> list[int]:
    """Return the indices of the few features that predict far better than the rest, if any do."""

    def is_discrete(index: int) -> bool:
        """Return whether this feature is a category, or has at most two distinct values."""
        is_category = bool(features[index].levels)
        return is_category or distinct_values_if_few(values[:, index], 2) is not None

    best_first = np.argsort(unexplained)
    for count in range(1, min(MAX_DOMINANT_FEATURES + 1, len(features))):
        best = best_first[:count].tolist()
        runner_up = best_first[count]
        is_ahead = unexplained[best[-1]] <= min(threshold, unexplained[runner_up] / DOMINANCE_RATIO)
        # Several measurements that agree, as a petal's length and width do, are not suspicious.
        if is_ahead and (count == 1 or all(map(is_discrete, best))):
            return list(best)
    return []


def _unexplained_share(x: Array, cases: Cases, is_category: bool, has_classes: bool) -> float:
    """Return the share of the deviance that feature `x` leaves, or 1 if that cannot be judged."""
    is_known = ~np.isnan(x)
    known_cases = cases.take(np.flatnonzero(is_known))
    x = x[is_known]
    is_mostly_missing = 2 * len(x) < len(cases.y)
    if is_mostly_missing or known_cases.case_count < MIN_CASES:
        return 1.0
    if np.ptp(x) == 0 or np.ptp(known_cases.y) == 0:
        return 1.0
    if is_category and len(np.unique(x)) > known_cases.case_count / MIN_CASES_PER_LEVEL:
        return 1.0
    if has_classes:
        return _unexplained_deviance(x, known_cases, is_category)
    return _unexplained_variance(x, known_cases, is_category)


def _unexplained_variance(x: Array, cases: Cases, is_category: bool) -> float:
    """Return 1 − R² for a line through `x`, or 1 − adjusted R² for the means of its levels."""
    y = cases.y / np.ptp(cases.y)  # so that its squares cannot overflow
    weights = cases.weights
    if not is_category:
        covariance = np.cov(x / np.ptp(x), y, aweights=weights, ddof=0)
        return float(1 - covariance[0, 1] ** 2 / covariance[0, 0] / covariance[1, 1])
    _, codes = np.unique(x, return_inverse=True)
    level_means = np.bincount(codes, weights * y) / np.bincount(codes, weights)
    total_squares = weights @ (y - np.average(y, weights=weights)) ** 2
    residual_squares = weights @ (y - level_means[codes]) ** 2
    adjustment = (cases.case_count - 1) / (cases.case_count - len(level_means))
    return float(residual_squares / total_squares * adjustment)


def _unexplained_deviance(x: Array, cases: Cases, is_category: bool) -> float:
    """Return the deviance of the classes within each level or bin of `x`, over that without `x`."""
    _, class_codes = np.unique(cases.y, return_inverse=True)
    bins = x if is_category else _bin_by_class_quantiles(x, class_codes, cases.case_count)
    _, bin_codes = np.unique(bins, return_inverse=True)
    counts = np.zeros((bin_codes.max() + 1, class_codes.max() + 1))
    np.add.at(counts, (bin_codes, class_codes), cases.weights)
    return _half_deviance(counts) / _half_deviance(counts.sum(axis=0))


def _bin_by_class_quantiles(x: Array, class_codes: Indices, case_count: int) -> Indices:
    """Return each value's bin, with edges at the minimum, quantiles and maximum of each class.

    Classes that do not overlap in `x` therefore never share a bin.
    """
    values_by_class = [x[class_codes == code] for code in range(class_codes.max() + 1)]
    mean_class_size = case_count / len(values_by_class)
    bins_per_class = int(np.clip(mean_class_size // MIN_CASES, 1, MAX_BINS_PER_CLASS))
    probabilities = np.arange(bins_per_class) / bins_per_class
    starts = np.sort(np.concatenate([np.quantile(part, probabilities) for part in values_by_class]))
    ends = np.sort([part.max() for part in values_by_class])
    return starts.searchsorted(x, "right") + ends.searchsorted(x, "left")


def _half_deviance(counts: Array) -> float:
    """Return half the deviance of predicting each row of class counts by its own proportions."""
    return float(-xlogy(counts, counts / counts.sum(axis=-1, keepdims=True)).sum())
