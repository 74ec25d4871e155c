"""Find a count's exposure: the column, such as person-years, to which it is proportional.

The test is a Poisson regression of the count on the logarithm of the column, beside the other
columns. If the count is proportional to the column, the slope is 1. The less a column's name says,
the more the data must show.
"""

import re
from collections import deque
from collections.abc import Sequence
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

import numpy as np

from logreg.core import Array, solvers
from logreg.core.descent import descend
from logreg.core.poisson import PoissonLoss, PoissonProblem
from logreg.core.problem import Penalty, Problem
from logreg.data.cases import Indices
from logreg.data.guess.count_target import could_count_events, is_named_as_count
from logreg.data.guess.follow_up import is_follow_up_time
from logreg.data.guess.predictors import SAMPLE_ROWS, standardised_predictors
from logreg.data.guess.trials import find_trials, is_named_like_total
from logreg.data.guess.values import MIN_AGREEING_SHARE, has_classes, has_fractions, varies
from logreg.data.sampling import stratified_sample
from logreg.reading.table import Column
from logreg.reading.vocabulary import contains, is_one_of, matches, name_to_words, word_set

MAX_TESTED_COLUMNS = 4
MAX_COVARIATES = 40
MIN_ROWS = 5
MAX_CORRELATION = 0.99  # a covariate that follows the candidate more closely only restates it
# The share of the rows with events that may have an exposure of 0 or less. A column that is named
# as an exposure is still one if it has a few mistakes, and may lack up to half of its values.
MAX_UNEXPOSED_SHARE = 0.01
MAX_UNEXPOSED_SHARE_IF_NAMED = 0.1
MIN_KNOWN_SHARE_IF_NAMED = 0.5
RATE_TOLERANCE = 0.02  # for the rounding of a column of rates, as a share of their range
RIDGE = 1e-3  # keeps the fit finite where a level has no events
NEWTON_STEPS = 12

CONFIDENCE = 2.5  # the half-width of the slope's interval, in standard errors
PLAUSIBLE_SLOPES = (0.3, 2)  # real rates often fall as the exposure grows
CLEAR_DEVIANCE_DIFFERENCE = 4  # in units of the dispersion
POISSON_DISPERSIONS = (0.6, 3)  # the variance over the mean, where that alone shows a count
MAX_DISPERSION_IF_UNNAMED = 10
# A count that varies far less than chance allows, given a column, is only restated by that column.
MIN_DISPERSION_IF_UNNAMED = 0.4
MIN_SPREAD_IF_UNNAMED = 0.5
# Over a narrower range, any two amounts that grow together look proportional.
MIN_SPREAD_TO_SHOW_COUNT = 0.2
MIN_JOINED_WORD_LENGTH = 4  # a shorter word ends too many others by chance

_TRAILING_DIGIT_OR_YEAR = re.compile(r"(?<!\d)(\d|(19|20)\d\d)$")


class _NameEvidence(IntEnum):
    """How strongly a column's name says that it is an exposure."""

    NONE = 0
    POSSIBLE = 1  # such as "months"
    LIKELY = 2  # such as "person-years"


class ExposureCandidate(NamedTuple):
    """A column that may be the exposure."""

    column: Column
    is_certain: bool


class _Proportionality(NamedTuple):
    """How closely a count is proportional to a column."""

    slope: float
    std_error: float
    dispersion: float
    spread: float  # the standard deviation of the column's logarithm
    advantage: float  # the deviance saved by making the column an exposure instead of a feature

    @property
    def is_plausible(self) -> bool:
        """Whether the data leave room for a count that grows roughly in proportion."""
        low, high = PLAUSIBLE_SLOPES
        margin = CONFIDENCE * self.std_error
        return self.slope + margin >= low and self.slope - margin <= high

    def is_shown(self, tolerance: float) -> bool:
        """Return whether the slope is known to within `tolerance`, and agrees that well with 1."""
        is_near_one = abs(self.slope - 1) <= max(tolerance, CONFIDENCE * self.std_error)
        return is_near_one and self.std_error <= tolerance


def find_exposure_by_design(target: Column, others: Sequence[Column]) -> ExposureCandidate | None:
    """Return the target's trials or follow-up time, which a Poisson model takes as its exposure.

    Neither needs a test. An event ends its follow-up time, so that would even fail one.
    """
    trials = find_trials(others, target)
    if trials and trials.is_certain:
        return ExposureCandidate(trials.column, is_certain=True)
    times = (column for column in others if is_follow_up_time(column, target))
    time = next(times, None) if has_classes(target) else None
    return ExposureCandidate(time, is_certain=True) if time else None


def find_exposure(
    target: Column, others: Sequence[Column], case_counts: Array, is_count: bool
) -> ExposureCandidate | None:
    """Return the column among `others` that the target is most likely proportional to, if any.

    Unless `is_count` is known, the data must also show that the target is a count, because a weight
    may be proportional to a length as well. Each row stands for its entry of `case_counts` cases.
    """
    known_rows = np.flatnonzero((target.values >= 0) & (case_counts > 0))
    rows = known_rows[stratified_sample(target.values[known_rows], SAMPLE_ROWS, by_class=False)]
    candidates = [column for column in others if _could_be_exposure(column, target, rows)]
    candidates.sort(key=lambda column: (-_name_evidence(column), _misfit(column, target, rows)))
    found = []
    for column in candidates[:MAX_TESTED_COLUMNS]:
        covariates = [
            other
            for other in others
            if other is not column and not restates_rate(other, target, column)
        ]
        exposed_rows = rows[column.values[rows] > 0]
        test = _test_proportionality(target, column, covariates, case_counts, exposed_rows)
        is_named = _name_evidence(column) is not _NameEvidence.NONE
        if not is_named and test.dispersion < MIN_DISPERSION_IF_UNNAMED:
            continue
        if _is_certain(test, column, target, is_count):
            return ExposureCandidate(column, is_certain=True)
        if is_count and _is_worth_suggesting(test, column):
            found.append(ExposureCandidate(column, is_certain=False))
    return found[0] if found else None


def find_count_of_rate(rate: Column, columns: Sequence[Column]) -> Column | None:
    """Return the count that gives `rate` when it is divided by a column named as an exposure."""
    others = [column for column in columns if column is not rate and column.kind == "number"]
    for exposure in others:
        if _name_evidence(exposure) is not _NameEvidence.LIKELY:
            continue
        for count in others:
            is_count = is_named_as_count(count) and could_count_events(count)
            if is_count and restates_rate(rate, count, exposure):
                return count
    return None


@np.errstate(all="ignore")
def restates_rate(column: Column, target: Column, exposure: Column) -> bool:
    """Return whether a column holds the rate itself, perhaps rounded, as "per 100,000" does."""
    if column.kind != "number":
        return False
    rows = slice(None, None, len(target.values) // SAMPLE_ROWS + 1)
    rates, values = target.values[rows] / exposure.values[rows], column.values[rows]
    is_known = np.isfinite(rates + values)
    rates, values = rates[is_known], values[is_known]
    if not varies(rates):
        return False
    scale = 10 ** np.round(np.log10(values.sum() / rates.sum()))
    return bool(np.abs(values / scale - rates).max() <= RATE_TOLERANCE * np.ptp(rates))


def _is_certain(test: _Proportionality, column: Column, target: Column, is_count: bool) -> bool:
    """Return whether the test and the column's name together leave little doubt."""
    low, high = POISSON_DISPERSIONS
    name_evidence = _name_evidence(column)
    if not is_count and test.spread < MIN_SPREAD_TO_SHOW_COUNT:
        return False
    if name_evidence is _NameEvidence.LIKELY:
        return test.is_plausible if is_count else test.is_shown(tolerance=0.25)
    if not is_count and not low <= test.dispersion <= high:
        return False
    if name_evidence is _NameEvidence.POSSIBLE:
        return test.is_shown(tolerance=0.25) and test.advantage > -CLEAR_DEVIANCE_DIFFERENCE
    # Whole numbers of the target's own size are more likely a part of it, or last year's count.
    is_other_quantity = has_fractions(column) or not np.any(column.values < target.values)
    return (
        test.is_shown(tolerance=0.1)
        and test.advantage > CLEAR_DEVIANCE_DIFFERENCE
        and test.spread >= MIN_SPREAD_IF_UNNAMED
        and test.dispersion <= MAX_DISPERSION_IF_UNNAMED
        and is_other_quantity
    )


def _is_worth_suggesting(test: _Proportionality, column: Column) -> bool:
    """Return whether the data favour an exposure, or allow one that is named for its unit."""
    if is_one_of(column.name, "extent_unit"):
        return test.slope > 0 and test.is_plausible
    return test.is_shown(tolerance=0.25) and test.advantage > 0


def _name_evidence(column: Column) -> _NameEvidence:
    """Return how strongly a column's name says that it is an exposure."""
    name = _TRAILING_DIGIT_OR_YEAR.sub("", column.name)
    words = name_to_words(name).split()
    is_exposure_alone = matches(name, "({total} )?{exposure_alone}( (in )?{possible_exposure})?")
    joined_phrases = {phrase.replace(" ", "") for phrase in word_set("exposure")}
    if is_exposure_alone or contains(name, "exposure") or joined_phrases.intersection(words):
        return _NameEvidence.LIKELY

    endings = tuple(
        word for word in word_set("possible_exposure") if len(word) >= MIN_JOINED_WORD_LENGTH
    )
    is_possible = (
        is_named_like_total(column)
        or is_one_of(name, "people", "extent_unit")
        or contains(name, "possible_exposure", "exposure_alone", "follow_up")
        or any(word.endswith(endings) for word in words)
    )
    return _NameEvidence.POSSIBLE if is_possible else _NameEvidence.NONE


def _could_be_exposure(column: Column, target: Column, rows: Indices) -> bool:
    """Return whether a column holds varied amounts that are above 0 wherever there are events."""
    if column.kind != "number" or has_classes(column):
        return False
    if contains(column.name, "transformed", "proportion", "rate"):  # such as "population density"
        return False
    amounts, events = column.values[rows], target.values[rows]
    is_exposed = amounts > 0
    if _name_evidence(column) is not _NameEvidence.NONE:
        min_known_share, max_unexposed_share = (
            MIN_KNOWN_SHARE_IF_NAMED,
            MAX_UNEXPOSED_SHARE_IF_NAMED,
        )
    elif np.any(column.values < 0):
        return False
    else:
        min_known_share, max_unexposed_share = MIN_AGREEING_SHARE, MAX_UNEXPOSED_SHARE
    return bool(
        is_exposed.sum() >= MIN_ROWS
        and np.mean(~np.isnan(amounts)) >= min_known_share
        and np.sum(amounts[events > 0] <= 0) <= max_unexposed_share * np.sum(events > 0)
        and varies(amounts[is_exposed])
        and varies(events[is_exposed])
    )


@np.errstate(all="ignore")
def _misfit(column: Column, target: Column, rows: Indices) -> float:
    """Return half the mean deviance of a single rate for all rows, with this column as exposure."""
    rows = rows[column.values[rows] > 0]
    amounts, events = column.values[rows], target.values[rows]
    expected = amounts * (events.sum() / amounts.sum())
    return float(PoissonLoss().value(np.log(expected), expected, events).mean())


@np.errstate(all="ignore")
def _test_proportionality(
    target: Column, column: Column, others: Sequence[Column], case_counts: Array, rows: Indices
) -> _Proportionality:
    """Fit the target with the column as a logarithm, as an exposure and as an ordinary feature."""
    events, weights = target.values[rows], case_counts[rows]
    amounts = column.values[rows] / column.values[rows].max()
    log_amounts = np.log(amounts) - np.log(amounts).mean()
    covariates = standardised_predictors(others, rows)
    correlations = np.abs(log_amounts @ covariates) / (len(rows) * log_amounts.std())
    covariates = covariates[:, correlations < MAX_CORRELATION]
    max_covariates = min(MAX_COVARIATES, len(rows) // 2)
    X = np.column_stack([np.ones(len(rows)), covariates[:, :max_covariates]])

    free, theta = _fit(np.column_stack([X, log_amounts]), events, weights)
    expected = np.exp(free.X @ theta)[:, 0]
    dispersion = weights @ ((events - expected) ** 2 / expected) / (weights.sum() - len(theta))
    variance = np.linalg.pinv(np.nan_to_num(free.hessian(theta) * free.m))[-1, -1]
    as_exposure = _deviance(*_fit(X, events, weights, offset=log_amounts))
    as_feature = _deviance(*_fit(np.column_stack([X, amounts / amounts.std()]), events, weights))
    scale = max(dispersion, 1)
    return _Proportionality(
        slope=float(theta[-1, 0]),
        std_error=float(np.sqrt(variance * scale)),
        dispersion=float(dispersion),
        spread=float(log_amounts.std()),
        advantage=float((as_feature - as_exposure) / scale),
    )


def _fit(X: Array, y: Array, weights: Array, offset: Array | float = 0.0) -> tuple[Problem, Array]:
    """Fit a Poisson regression by Newton's method, and return its problem and its theta."""
    offsets = np.broadcast_to(offset, y.shape)[:, None]
    problem = PoissonProblem(X, y[:, None], weights, PoissonLoss(), Penalty(l2=RIDGE), offsets)
    start = np.zeros((X.shape[1], 1))
    start[0] = np.log(weights @ y / (weights @ np.exp(offsets)))
    (last,) = deque(islice(descend(problem, solvers.newton, start), NEWTON_STEPS), maxlen=1)
    return problem, last.theta


def _deviance(problem: Problem, theta: Array) -> float:
    return float(2 * problem.total_loss(theta)[0])
