"""Firth's logistic regression, whose coefficients are finite even if the classes are separated.

It maximises the log-likelihood ℓ with a penalty (Jeffreys' prior), where I is the Fisher
information:

    ℓ*(θ) = ℓ(θ) + ½·log det I(θ)

Unlike ℓ, the penalised log-likelihood ℓ* can have more than one local maximum.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from logreg.common.progress import tick
from logreg.core import Array
from logreg.core.problem import Penalty, Problem
from logreg.core.solvers import apply_inverse_hessian
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.linear_algebra import (
    cholesky_inverse,
    cholesky_solve,
    estimate_min_eigenvalue,
    try_cholesky,
)
from logreg.fitting.optimum import solve

MAX_ITERATIONS = 500
MAX_STEP_HALVINGS = 30
MAX_BFGS_PAIRS = 30
MAX_GAIN_TO_REUSE_HESSIAN = 0.1  # closer to the maximum, one Hessian with BFGS updates is enough
RELATIVE_ROUNDING = 1e-14  # a fall in ℓ* by less than this share of it is only rounding
MIN_INFORMATION_EIGENVALUE = 1e-13  # with a unit diagonal; below this, the terms are collinear

# A climb stops when the next step predicts a rise in ℓ* of no more than its tolerance.
COARSE_TOL = 1e-6  # enough to compare one local maximum with another
FIRST_FIT_TOL = 1e-8  # for the first maximum, with which the others are compared
TEST_TOL = 1e-9  # for a constrained maximum that gives a test statistic
FINAL_TOL = 1e-18  # leaves only rounding errors in theta

# The search for another local maximum starts from the optima with these l2 penalties.
RESTART_L2_PENALTIES = (1, 0.01)
RESTART_TOL = 1e-6  # the relative gap in cost to which those optima are found
MAX_COMPETING_DROP = 1.92  # half of χ²(1) at 95%: a lower maximum is outside every 95% interval
# Two maxima differ in a row if its score differs by more than this, in log-odds.
MAX_SCORE_DIFFERENCE = 0.1
# They differ in a term if its coefficient differs by more than this, in standard errors.
MAX_COEFFICIENT_DIFFERENCE = 0.2
MAX_DIFFERING_ROW_SHARE = 0.02  # two maxima that differ in no more rows still count as one fit


@dataclass(frozen=True, eq=False)
class LikelihoodPoint:
    """ℓ* and related quantities at one theta. If `value` is −∞, the later fields mean nothing."""

    free_theta: Array  # the coefficients that are not fixed, as a vector
    value: float
    gradient: Array
    information: Array
    covariance: Array  # the inverse of the information
    score_variances: Array  # for each row, the variance of its score


@dataclass(frozen=True, eq=False)
class PenalisedLikelihood:
    """Firth's penalised log-likelihood ℓ* for a problem with two classes."""

    problem: Problem
    fixed_theta: Array  # the first entries of theta, which are constants and are not estimated

    @staticmethod
    def from_problem(problem: BlockedProblem) -> "PenalisedLikelihood":
        """Return ℓ* for the problem. If it has no intercept, that entry is fixed at zero."""
        return PenalisedLikelihood(problem, np.zeros(problem.first_used_column))

    def full_theta(self, free_theta: Array) -> Array:
        """Return the core's theta, shaped (n + 1, 1): the fixed entries and then the free ones."""
        return np.concatenate([self.fixed_theta, free_theta])[:, None]

    def free_part(self, theta: Array) -> Array:
        """Return the free entries of an array that is shaped like the core's theta, as a vector."""
        return theta[len(self.fixed_theta) :, 0]

    def evaluate(self, free_theta: Array) -> LikelihoodPoint:
        """Return ℓ* and its gradient. The value is −∞ where the information is singular."""
        tick()
        problem = self.problem
        theta = self.full_theta(free_theta)
        information = self.information(problem, theta)
        factor = try_cholesky(information)
        if factor is None:
            return LikelihoodPoint(
                free_theta=free_theta,
                value=-np.inf,
                gradient=free_theta,
                information=information,
                covariance=information,
                score_variances=problem.weights,
            )
        covariance = cholesky_inverse(factor)
        z = problem.X @ theta
        score_variances = self.score_variances(covariance)
        leverages = problem.weights * problem.loss.hessian(z)[:, 0, 0] * score_variances
        total_loss, loss_gradient = problem.total_loss(theta)
        # The penalty acts like a copy of each row, with y = ½ and the leverage as its weight.
        extra_residuals = problem.loss.gradient(problem.loss.predict(z), np.array(0.5))
        penalty_gradient = problem.X.T @ (leverages[:, None] * extra_residuals)
        half_log_determinant = np.log(factor.diagonal()).sum()
        return LikelihoodPoint(
            free_theta=free_theta,
            value=float(half_log_determinant - total_loss),
            gradient=-self.free_part(loss_gradient + penalty_gradient),
            information=information,
            covariance=covariance,
            score_variances=score_variances,
        )

    def information(self, problem: Problem, theta: Array) -> Array:
        """Return the Fisher information XᵀWX of `problem` at `theta`, for the free entries."""
        fixed_count = len(self.fixed_theta)
        return problem.total_hessian(theta)[fixed_count:, fixed_count:]

    def score_variances(self, covariance: Array) -> Any:
        """Return the variance of each row's score, xᵀ·covariance·x."""
        X = self.problem.X
        full_covariance = np.pad(covariance, (len(self.fixed_theta), 0))
        blocks = X.row_blocks(X.rows_per_gram_block())
        return np.concatenate([X[rows].quadratic_forms(full_covariance) for rows in blocks])

    def maximise(
        self, point: LikelihoodPoint, constraints: Array, tolerance: float
    ) -> LikelihoodPoint:
        """Climb from `point` to a local maximum by a quasi-Newton (BFGS) method, and return it.

        `constraints @ free_theta` keeps its starting value; a matrix with no rows constrains
        nothing. The climb stops when a step predicts a rise in ℓ* of at most `tolerance`.
        """
        pairs: list[tuple[Array, Array]] = []
        initial_inverse = self._constrained_inverse_hessian(point, constraints)
        for _ in range(MAX_ITERATIONS):
            step = apply_inverse_hessian(point.gradient, pairs[-MAX_BFGS_PAIRS:], initial_inverse)
            gain = float(step @ point.gradient)
            if gain <= tolerance:
                break
            higher = self._line_search(point, step)
            if higher is None:
                break
            pair = higher.free_theta - point.free_theta, point.gradient - higher.gradient
            pairs = [*pairs, pair] if np.vdot(*pair) > 0 else []
            if gain > MAX_GAIN_TO_REUSE_HESSIAN or not pairs:
                initial_inverse = self._constrained_inverse_hessian(higher, constraints)
                pairs = pairs[-1:]
            point = higher
        return point

    @cached_property
    def origin(self) -> LikelihoodPoint:
        """The point at which all free coefficients are zero."""
        return self.evaluate(np.zeros(self.problem.X.term_count + 1 - len(self.fixed_theta)))

    def _constrained_inverse_hessian(
        self, point: LikelihoodPoint, constraints: Array
    ) -> Callable[[Array], Array]:
        """Return a function that turns a gradient into a Newton step that obeys the constraints.

        The Hessian is that of the rows together with the penalty's extra rows. At large scores
        those have almost no curvature, and a step would go much too far. So they are given the
        curvature of a parabola that has their gradient and has its minimum near a score of zero.
        """
        theta = self.full_theta(point.free_theta)
        z = self.problem.X @ theta
        extra_weights = point.score_variances / (4 + 2 * np.abs(z[:, 0]))
        augmented = replace(self.problem, weights=self.problem.weights * (1 + extra_weights))
        factor = try_cholesky(self.information(augmented, theta))
        apply_inverse: Callable[[Array], Array]
        if factor is None:
            apply_inverse = partial(np.matmul, point.covariance)
        else:
            apply_inverse = partial(cholesky_solve, factor)
        if not len(constraints):
            return apply_inverse
        # Remove the part of the step that would change the constraints, by Lagrange multipliers.
        directions = apply_inverse(constraints.T)
        to_multipliers = np.linalg.solve(constraints @ directions, directions.T)
        return lambda gradient: apply_inverse(gradient) - directions @ (to_multipliers @ gradient)

    def _line_search(self, point: LikelihoodPoint, step: Array) -> LikelihoodPoint | None:
        """Halve the step until ℓ* does not fall. Return the new point, or None if there is none."""
        rounding = RELATIVE_ROUNDING * (abs(point.value) + 1)
        for halvings in range(MAX_STEP_HALVINGS):
            trial = self.evaluate(point.free_theta + step / 2**halvings)
            if trial.value >= point.value - rounding:
                return trial
        return None


class FirthFailure(Enum):
    """The reason why Firth's method gives no usable estimate."""

    COLLINEAR_TERMS = auto()  # the information matrix is singular, or nearly so
    SEVERAL_MAXIMA = auto()  # ℓ* has local maxima of similar height that differ in many rows


class FirthFitError(Exception):
    """Firth's method gives no usable estimate for this problem."""

    def __init__(self, reason: FirthFailure) -> None:
        super().__init__(reason)
        self.reason = reason


class FirthEstimate(NamedTuple):
    """The result of `fit_firth`."""

    theta: Array
    unstable_terms: tuple[int, ...]


def fit_firth(problem: BlockedProblem) -> FirthEstimate:
    """Return the theta that maximises ℓ*, and the indices of any terms that are unstable.

    A term is unstable if a second local maximum of similar height, which differs in only a few
    rows, gives it a different coefficient. Terms are numbered from 0, without the intercept.

    Raises:
        FirthFitError: If the terms are collinear, or a second maximum differs in many rows.
    """
    likelihood = PenalisedLikelihood.from_problem(problem)
    if _is_nearly_singular(likelihood.origin.information):
        raise FirthFitError(FirthFailure.COLLINEAR_TERMS)
    no_constraints = np.empty((0, len(likelihood.origin.free_theta)))
    best = likelihood.maximise(likelihood.origin, no_constraints, FIRST_FIT_TOL)

    is_unstable = np.zeros((problem.X.term_count + 1, 1), dtype=bool)
    for l2 in RESTART_L2_PENALTIES:
        ridge_theta = solve(replace(problem, penalty=Penalty(l2=l2)), tol=RESTART_TOL).theta
        other = likelihood.evaluate(likelihood.free_part(ridge_theta))
        if other.value > -np.inf:
            other = likelihood.maximise(other, no_constraints, COARSE_TOL)
        if other.value > best.value - MAX_COMPETING_DROP:
            difference = likelihood.full_theta(other.free_theta - best.free_theta)
            row_differs = np.abs(problem.scores(difference)[:, 0]) > MAX_SCORE_DIFFERENCE
            if problem.weights[row_differs].sum() > MAX_DIFFERING_ROW_SHARE * problem.m:
                raise FirthFitError(FirthFailure.SEVERAL_MAXIMA)
            standard_errors = likelihood.full_theta(np.sqrt(best.covariance.diagonal()))
            is_unstable |= np.abs(difference) > MAX_COEFFICIENT_DIFFERENCE * standard_errors
            if other.value > best.value:
                best = other

    best = likelihood.maximise(best, no_constraints, FINAL_TOL)
    return FirthEstimate(
        theta=likelihood.full_theta(best.free_theta),
        unstable_terms=tuple(np.flatnonzero(is_unstable[1:]).tolist()),
    )


def _is_nearly_singular(information: Array) -> bool:
    """Return whether the matrix, scaled to a unit diagonal, has an eigenvalue close to zero."""
    scales = np.sqrt(information.diagonal())
    if not scales.all():
        return True
    factor = try_cholesky(information / np.outer(scales, scales))
    return factor is None or estimate_min_eigenvalue(factor) < MIN_INFORMATION_EIGENVALUE
