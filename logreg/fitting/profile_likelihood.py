"""Confidence intervals and tests for a Firth fit, from the profile of its penalised likelihood ℓ*.

A *contrast* is a linear combination of the coefficients, such as one coefficient in the file's
units. Its profile is the maximum of ℓ* with the contrast held at each value. The 95% interval holds
the values at which twice the drop from the overall maximum is below 1.96².

Profiling one contrast refits the model dozens of times. If that is too slow for all of them, only
those that need it are profiled: those for which one standard error changes some row's score a lot,
as with a rare level. Such a contrast affects few rows. So the refits use those rows exactly, and
replace all other rows by a quadratic approximation.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from logreg.common import progress
from logreg.core import Array
from logreg.core.problem import Problem
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import DesignMatrix, IntArray
from logreg.fitting.firth import COARSE_TOL, TEST_TOL, LikelihoodPoint, PenalisedLikelihood
from logreg.fitting.information import Z_95
from logreg.fitting.linear_algebra import MIN_DIVISOR

# The way to a point of the profile is taken in stages of at most these lengths, in standard errors.
STAGE_LENGTHS = 4 * 1.5 ** np.arange(20)
MIN_STAGE_SHARE = 1e-6  # of the remaining way; if ℓ* is −∞ even this close, the way ends
STAGE_TOL = 1e-2  # in ℓ*, for the refit after each stage but the last
LAST_STAGE_TOL = 1e-7
MIN_PEAK_DIFFERENCE = 1e-4  # in ℓ*; a maximum that is higher by less is the same maximum

# The search for an end of an interval works on the root, √(2·drop in ℓ*), which should equal Z_95.
MAX_BOUND_ITERATIONS = 50
ROOT_TOL = 1e-5
BRACKET_TOL = 1e-6  # the search also ends when its bracket is this share of the distance
MIN_SQUARED_ROOT = 1e-12  # avoids a division by zero at the maximum itself
MAX_RESTART_ROOT = 1.5 * Z_95  # a point further out is a poor start for the next refit
MAX_DISTANCE_GROWTH = 3  # a Newton step may go this many times as far as is known to be inside

# These are changes in a row's score, for a change of one standard error in a contrast.
MAX_WALD_SCORE_CHANGE = 0.6  # with a larger change, the Wald interval is too poor to use
MAX_IGNORED_SCORE_CHANGE = 0.05  # a row with no larger change joins the quadratic approximation

# Work is estimated in units of about a nanosecond. It is never timed, so that results repeat.
WORK_BUDGET = 1.2e9
WORK_BUDGET_PER_ROW = 2e4  # added to the budget, because a long table takes a while in any case
MIN_CONTRASTS_PER_BUDGET = 6  # one contrast or test may use at most a sixth of the budget
EVALUATIONS_PER_PROFILE = 100  # of ℓ*, roughly
EVALUATIONS_PER_LOCAL_PROFILE = 40  # the same, for a profile on only the affected rows


class ProfileResult(NamedTuple):
    """The test and the 95% confidence interval of one contrast."""

    chi_squared: float  # the likelihood-ratio statistic, with one degree of freedom
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class ProfileLikelihood:
    """Computes tests and intervals by refitting ℓ* under constraints.

    A contrast is a vector over the free coefficients. `constraints` has a contrast in each row.
    """

    likelihood: PenalisedLikelihood
    maximum: LikelihoodPoint

    @staticmethod
    def from_fit(problem: BlockedProblem, theta: Array) -> "ProfileLikelihood":
        """Prepare to profile a problem, given the `theta` that `fit_firth` found for it."""
        likelihood = PenalisedLikelihood.from_problem(problem)
        return ProfileLikelihood(likelihood, likelihood.evaluate(likelihood.free_part(theta)))

    def profile(self, contrast: Array, null_value: float = 0.0) -> ProfileResult:
        """Return the contrast's 95% interval, and the test of whether it equals `null_value`."""
        return ProfileResult(
            chi_squared=self.likelihood_ratio_statistic(contrast[None], null_value),
            low=self._find_bound(contrast, side=-1),
            high=self._find_bound(contrast, side=1),
        )

    def statistic_at_zero(self, constraints: Array) -> float:
        """Return the likelihood-ratio statistic for the hypothesis that these contrasts are zero.

        On a large problem it refits directly from theta = 0, and not in stages from the maximum.
        """
        work = _full_profile_work(self.likelihood.problem.X, contrast_count=1)
        if work <= WORK_BUDGET / MIN_CONTRASTS_PER_BUDGET:
            return self.likelihood_ratio_statistic(constraints)
        restricted = self.likelihood.maximise(self.likelihood.origin, constraints, TEST_TOL)
        return max(self._twice_the_drop(restricted), 0.0)

    def likelihood_ratio_statistic(self, constraints: Array, value: float = 0.0) -> float:
        """Return twice the drop in ℓ* when each of these contrasts is held at `value`.

        It has a χ² distribution, with one degree of freedom for each contrast.
        """
        values = np.full(len(constraints), value)
        restricted = self._maximise_at_values(self.maximum, constraints, values)
        restricted = self._prefer_higher_peak(restricted, constraints)
        return max(self._twice_the_drop(restricted), 0.0)

    def _twice_the_drop(self, point: LikelihoodPoint) -> float:
        """Return twice the amount by which ℓ* at `point` is below its maximum."""
        return 2 * (self.maximum.value - point.value)

    def _maximise_at_values(
        self, point: LikelihoodPoint, constraints: Array, values: Array
    ) -> LikelihoodPoint:
        """Return the maximum of ℓ* subject to `constraints @ free_theta == values`.

        It moves there from `point` in stages, with a refit after each. One long jump could land
        where every probability is 0 or 1, and the refit could not recover from that.
        """
        for max_length in STAGE_LENGTHS:
            move = _cheapest_move(point, constraints, values - constraints @ point.free_theta)
            length = float(np.sqrt(abs(move @ point.information @ move)))
            share = min(1.0, max_length / max(length, MIN_DIVISOR))
            start = self.likelihood.evaluate(point.free_theta + share * move)
            while start.value == -np.inf:
                share /= 2
                if not share > MIN_STAGE_SHARE:
                    return point
                start = self.likelihood.evaluate(point.free_theta + share * move)
            if share == 1:
                return self.likelihood.maximise(start, constraints, LAST_STAGE_TOL)
            point = self.likelihood.maximise(start, constraints, STAGE_TOL)
        return point

    def _prefer_higher_peak(self, point: LikelihoodPoint, constraints: Array) -> LikelihoodPoint:
        """Return `point`, unless a refit from near zero finds a higher constrained maximum."""
        if isinstance(self.likelihood, _LocalLikelihood):  # it is only valid near the maximum
            return point
        values = constraints @ point.free_theta
        other = self.likelihood.evaluate(
            _cheapest_move(self.likelihood.origin, constraints, values)
        )
        if other.value != -np.inf:
            other = self.likelihood.maximise(other, constraints, COARSE_TOL)
        return other if other.value > point.value + MIN_PEAK_DIFFERENCE else point

    def _find_bound(self, contrast: Array, side: int) -> float:
        """Return the lower (`side` = −1) or upper (`side` = 1) end of the contrast's 95% interval.

        It solves √(2·drop in ℓ*) = 1.96 for the distance from the estimate. It uses Newton's
        method, starting from the Wald interval, and bisects when a step leaves the bracket.
        """
        constraints = contrast[None]
        estimate = float(contrast @ self.maximum.free_theta)
        distance = Z_95 * float(np.sqrt(contrast @ self.maximum.covariance @ contrast))
        # The bracket holds distances that are known to be inside and outside the interval.
        inside, outside = 0.0, np.inf
        start = self.maximum
        for _ in range(MAX_BOUND_ITERATIONS):
            value = np.array([estimate + side * distance])
            point = self._maximise_at_values(start, constraints, value)
            root = np.sqrt(max(self._twice_the_drop(point), MIN_SQUARED_ROOT))
            if abs(root - Z_95) < ROOT_TOL or outside - inside < BRACKET_TOL * distance:
                start = self._prefer_higher_peak(point, constraints)
                if start is point:
                    break
                inside, outside = 0.0, np.inf  # search again, along the higher peak
                continue

            if root < Z_95:
                inside = distance
            else:
                outside = distance
            if root < MAX_RESTART_ROOT:
                start = point
            direction = point.covariance @ contrast
            derivative = -side * float(direction @ point.gradient / (direction @ contrast)) / root
            distance += (Z_95 - root) / derivative if derivative > 0 else np.inf
            max_distance = min(outside, MAX_DISTANCE_GROWTH * inside) if inside else outside
            if not inside < distance < max_distance:
                distance = (inside + outside) / 2 if np.isfinite(outside) else 2 * inside
        return float(estimate + side * distance)


@dataclass(frozen=True, eq=False)
class _LocalLikelihood(PenalisedLikelihood):
    """ℓ* near its maximum, exact for a few rows and with a quadratic in place of all the others.

    X is a plain array. Its first column holds the scores at the maximum, and has a fixed
    coefficient of 1. So the free coefficients measure the distance from the maximum.
    """

    other_information: Array  # of the other rows
    other_gradient: Array  # of the other rows, at the maximum

    def evaluate(self, free_theta: Array) -> LikelihoodPoint:
        """Return ℓ* and its gradient for the exact rows plus the quadratic approximation."""
        exact = super().evaluate(free_theta)
        gradient_change = self.other_information @ free_theta
        other_value = float(free_theta @ (self.other_gradient - gradient_change / 2))
        return replace(
            exact,
            value=exact.value + other_value,
            gradient=exact.gradient + self.other_gradient - gradient_change,
        )

    def information(self, problem: Problem, theta: Array) -> Array:
        """Return the Fisher information of the exact rows plus that of the other rows."""
        return super().information(problem, theta) + self.other_information

    def score_variances(self, covariance: Array) -> Any:
        """Return the variance of each exact row's score, xᵀ·covariance·x."""
        return np.vecdot(self.problem.X[:, 1:] @ covariance, self.problem.X[:, 1:])


def profile_contrasts(
    problem: BlockedProblem, theta: Array, contrasts: sparse.csr_array
) -> dict[int, ProfileResult | None]:
    """Profile the rows of `contrasts` at the Firth estimate `theta`, and return them by row index.

    All contrasts are profiled if that fits in the work budget. Otherwise a contrast is left out of
    the result if its Wald interval is good enough, and maps to None if it needed a profile that the
    budget did not allow.
    """
    profiler = ProfileLikelihood.from_fit(problem, theta)
    free_contrasts = contrasts.toarray()[:, len(profiler.likelihood.fixed_theta) :]
    indices = np.flatnonzero(free_contrasts.any(axis=1))
    if _full_profile_work(problem.X, len(indices)) <= WORK_BUDGET:
        return {
            index: profiler.profile(free_contrasts[index])
            for index in progress.track(indices.tolist())
        }
    return _profile_locally(problem, theta, profiler, contrasts, indices)


def _profile_locally(
    problem: BlockedProblem,
    theta: Array,
    profiler: ProfileLikelihood,
    contrasts: sparse.csr_array,
    indices: IntArray,
) -> dict[int, ProfileResult | None]:
    """Profile those of `contrasts[indices]` that need it, each on only the rows that it affects.

    The contrasts with the worst Wald intervals come first. Those beyond the budget map to None.
    """
    X = problem.X
    fixed_count = len(profiler.likelihood.fixed_theta)
    # The columns of `basis` are uncorrelated changes in theta, each of one standard error.
    basis = np.pad(np.linalg.cholesky(profiler.maximum.covariance), ((fixed_count, 0), (0, 0)))
    estimates = (contrasts @ theta)[indices, 0]
    directions = (contrasts @ basis)[indices].T  # a column for each contrast, in that basis
    standard_errors = np.linalg.norm(directions, axis=0)
    directions /= standard_errors
    moves = basis @ directions  # the change in theta for one standard error of each contrast
    z = problem.scores(theta)

    # No contrast can change a row's score by more than the standard error of that score.
    uncertain_rows = X[profiler.maximum.score_variances > MAX_WALD_SCORE_CHANGE**2]
    score_changes = _max_score_changes(uncertain_rows, moves)
    needed_count = np.count_nonzero(score_changes > MAX_WALD_SCORE_CHANGE)
    needed = np.argsort(-score_changes)[:needed_count]

    results: dict[int, ProfileResult | None] = dict.fromkeys(indices[needed].tolist())
    budget = WORK_BUDGET + WORK_BUDGET_PER_ROW * len(X)
    max_work_per_contrast = budget / MIN_CONTRASTS_PER_BUDGET
    for position in progress.track(needed):
        rows = np.flatnonzero(np.abs(X @ moves[:, [position]]) > MAX_IGNORED_SCORE_CHANGE)
        budget -= _preparation_work(X, len(rows))
        if budget < 0:
            break
        columns = _local_columns(X[rows].to_dense() @ basis, directions[:, [position]])
        width = columns.shape[1]
        work = EVALUATIONS_PER_LOCAL_PROFILE * _evaluation_work(len(rows), width, width)
        budget -= min(work, max_work_per_contrast)
        if work > max_work_per_contrast:
            continue
        local_problem = replace(problem.take(rows), X=np.hstack([z[rows], columns]))
        results[int(indices[position])] = _profile_first_coefficient(
            local_problem, estimates[position], standard_errors[position]
        )
    return results


def _max_score_changes(X: DesignMatrix, moves: Array) -> Array:
    """Return the largest change in a row's score for each column of `moves`, a change in theta."""
    largest = np.zeros(moves.shape[1])
    for rows in X.row_blocks(X.rows_per_block(moves.shape[1])):
        largest = np.maximum(largest, np.abs(X[rows] @ moves).max(axis=0))
    return largest


def _local_columns(rows: Array, direction: Array) -> Array:
    """Reduce the affected rows to a few columns, of which the first belongs to the contrast.

    `rows` and the contrast's unit `direction` are in the basis of standard errors. The other
    columns are the principal components of what remains, as far as they noticeably change some
    row's score.
    """
    contrast_column = rows @ direction
    remainder = rows - contrast_column @ direction.T
    left_vectors, singular_values, _ = np.linalg.svd(remainder, full_matrices=False)
    components = left_vectors * singular_values
    is_noticeable = np.abs(components).max(axis=0) > MAX_IGNORED_SCORE_CHANGE
    return np.hstack([contrast_column, components[:, is_noticeable]])


def _profile_first_coefficient(
    local_problem: Problem, estimate: float, standard_error: float
) -> ProfileResult:
    """Profile a contrast on its affected rows, and return the result in the contrast's own units.

    The first free coefficient of `local_problem` is the contrast's distance from `estimate`, in
    standard errors. `_LocalLikelihood` describes the form of its X.
    """
    free_count = local_problem.X.shape[1] - 1
    zero = np.zeros(free_count)
    fixed_theta = np.ones(1)
    # The other rows supply whatever gives all rows together unit information and a maximum at zero.
    exact = PenalisedLikelihood(local_problem, fixed_theta)
    other_information = np.eye(free_count) - exact.information(
        local_problem, exact.full_theta(zero)
    )
    likelihood = _LocalLikelihood(
        local_problem, fixed_theta, other_information, other_gradient=zero
    )
    likelihood = replace(likelihood, other_gradient=-likelihood.evaluate(zero).gradient)

    profiler = ProfileLikelihood(likelihood, maximum=likelihood.evaluate(zero))
    result = profiler.profile(np.eye(free_count)[0], null_value=-estimate / standard_error)
    return ProfileResult(
        chi_squared=result.chi_squared,
        low=estimate + standard_error * result.low,
        high=estimate + standard_error * result.high,
    )


def _full_profile_work(X: DesignMatrix, contrast_count: int) -> float:
    """Estimate the work of profiling this many contrasts on all rows, in nanoseconds."""
    evaluations = EVALUATIONS_PER_PROFILE * contrast_count
    return evaluations * _evaluation_work(len(X), X.stored_width, X.term_count)


def _evaluation_work(row_count: int, stored_width: int, term_count: int) -> float:
    """Estimate the work of one evaluation of ℓ*, in nanoseconds.

    The three parts are a fixed overhead, the passes over the rows, and inverting the information.
    """
    return 1.5e5 + row_count * (100 + stored_width**2 / 4) + term_count**3 / 5


def _preparation_work(X: DesignMatrix, affected_rows: int) -> int:
    """Estimate the work of finding a contrast's affected rows and their SVD, in nanoseconds."""
    search_work = len(X) * (X.stored_width + 5)
    return search_work + affected_rows * X.term_count * min(affected_rows, X.term_count)


def _cheapest_move(point: LikelihoodPoint, constraints: Array, change: Array) -> Array:
    """Return the change in theta that alters the contrasts by `change` and lowers ℓ* the least.

    It uses the quadratic approximation of ℓ* at `point`.
    """
    directions = point.covariance @ constraints.T
    return np.asarray(directions @ np.linalg.solve(constraints @ directions, change))
