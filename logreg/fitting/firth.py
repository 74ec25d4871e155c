"""Firth's logistic regression: the maximum of ℓ*(θ) = ℓ(θ) + ½·log det I(θ), which is finite."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property, partial
from typing import Any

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
LEAST_CURVATURE = 1e-13
NEAR_TOP = 0.1  # the gain below which one Hessian, corrected by BFGS, will do
OTHER_STARTS = (1, 0.01)  # the λ of penalised optima, from which to look for another peak
RIVAL = 1.92  # a peak lower by more than this lies outside every 95% interval
SAME_SCORE = 0.1  # a difference between two peaks, in log-odds
SAME_WEIGHT = 0.2  # the same, in standard errors
FEW_ROWS = 0.02  # two peaks that differ in no more than this share of the rows are one fit


@dataclass(frozen=True, eq=False)
class LikelihoodPoint:
    """ℓ* at the free weights `at`. Where it is −∞, the rest means nothing."""

    free_theta: Array
    value: float
    gradient: Array
    information: Array
    covariance: Array
    score_variances: Array  # of each row's score


@dataclass(frozen=True, eq=False)
class PenalisedLikelihood:
    problem: Problem
    fixed_theta: Array  # the first entries of theta, which are not free

    @staticmethod
    def from_problem(problem: BlockedProblem) -> "PenalisedLikelihood":
        return PenalisedLikelihood(problem, np.zeros(0 if problem.has_intercept else 1))

    def full_theta(self, at: Array) -> Array:
        return np.concatenate([self.fixed_theta, at])[:, None]

    def evaluate(self, at: Array) -> LikelihoodPoint:
        """The penalty pulls as if each row gained half its leverage of each outcome."""
        tick()
        problem, theta = self.problem, self.full_theta(at)
        information = self.information(problem, theta)
        if (factor := try_cholesky(information)) is None:
            return LikelihoodPoint(at, -np.inf, at, information, information, problem.weights)
        covariance, z = cholesky_inverse(factor), problem.X @ theta
        variances = self.score_variances(covariance)
        leverages = problem.weights * problem.loss.hessian(z)[:, 0, 0] * variances
        total, gradient = problem.total_loss(theta)
        pull = problem.X.T @ (
            leverages[:, None] * problem.loss.gradient(problem.loss.predict(z), np.array(0.5))
        )
        value = float(np.log(factor.diagonal()).sum() - total)
        slope = -(gradient + pull)[len(self.fixed_theta) :, 0]
        return LikelihoodPoint(at, value, slope, information, covariance, variances)

    def information(self, problem: Problem, theta: Array) -> Array:
        return problem.total_hessian(theta)[len(self.fixed_theta) :, len(self.fixed_theta) :]

    def score_variances(self, covariance: Array) -> Any:
        """Of each row's score."""
        X, whole = self.problem.X, np.pad(covariance, (len(self.fixed_theta), 0))
        return np.concatenate(
            [X[rows].quadratic_forms(whole) for rows in X.row_blocks(X.rows_per_gram_block())]
        )

    def maximise(
        self, point: LikelihoodPoint, held: Array, tolerance: float = 1e-9
    ) -> LikelihoodPoint:
        """Climbs from `point` without changing `held @ at`."""
        pairs: list[tuple[Array, Array]] = []
        guess = self._newton(point, held)
        for _ in range(MAX_ITERATIONS):
            step = apply_inverse_hessian(point.gradient, pairs[-30:], guess)
            gain = float(step @ point.gradient)
            if gain <= tolerance or (higher := self._climb(point, step)) is None:
                break
            pair = higher.free_theta - point.free_theta, point.gradient - higher.gradient
            pairs = [*pairs, pair] if np.vdot(*pair) > 0 else []
            if gain > NEAR_TOP or not pairs:
                guess, pairs = self._newton(higher, held), pairs[-1:]
            point = higher
        return point

    @cached_property
    def origin(self) -> LikelihoodPoint:
        return self.evaluate(np.zeros(self.problem.X.term_count + 1 - len(self.fixed_theta)))

    def _newton(self, point: LikelihoodPoint, held: Array) -> Callable[[Array], Array]:
        """H⁻¹ within the constraints, for the H of the rows with their added halves.

        Far out these hardly bend, and a step would fly off. So they get the curvature of a bowl
        that has their slope and its lowest point near a score of zero.
        """
        z = self.problem.X @ self.full_theta(point.free_theta)
        added = point.score_variances / (4 + 2 * np.abs(z[:, 0]))
        heavier = replace(self.problem, weights=self.problem.weights * (1 + added))
        factor = try_cholesky(self.information(heavier, self.full_theta(point.free_theta)))
        divide = (
            partial(np.matmul, point.covariance)
            if factor is None
            else partial(cholesky_solve, factor)
        )
        if not len(held):
            return divide
        along = divide(held.T)
        undo = np.linalg.solve(held @ along, along.T)
        return lambda gradient: divide(gradient) - along @ (undo @ gradient)

    def _climb(self, point: LikelihoodPoint, step: Array) -> LikelihoodPoint | None:
        rounding = 1e-14 * (abs(point.value) + 1)
        for halvings in range(30):
            higher = self.evaluate(point.free_theta + step / 2**halvings)
            if higher.value >= point.value - rounding:
                return higher
        return None


class FirthFailure(Enum):
    """The reason why Firth's method gives no usable estimate."""

    COLLINEAR_TERMS = auto()  # the information matrix is singular, or nearly so
    SEVERAL_MAXIMA = auto()  # ℓ* has local maxima of similar height that differ in many rows


class FirthFitError(Exception):
    """Firth's method gives no usable estimate for this problem."""

    def __init__(self, reason: FirthFailure, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def fit_firth(problem: BlockedProblem) -> tuple[Array, tuple[int, ...]]:
    """θ at the top of ℓ*, and the terms that a few rows leave with a second peak."""
    likelihood = PenalisedLikelihood.from_problem(problem)
    start = likelihood.origin
    sizes = np.sqrt(start.information.diagonal())
    factor = try_cholesky(start.information / np.outer(sizes, sizes)) if sizes.all() else None
    if factor is None or estimate_min_eigenvalue(factor) < LEAST_CURVATURE:
        raise FirthFitError(FirthFailure.COLLINEAR_TERMS, "some terms are nearly alike")
    nothing = np.empty((0, len(sizes)))
    top = likelihood.maximise(start, nothing, 1e-8)
    unsettled = np.zeros((problem.X.term_count + 1, 1), dtype=bool)
    for l2 in OTHER_STARTS:
        ridge = solve(replace(problem, penalty=Penalty(l2)), tol=1e-6).theta
        if (other := likelihood.evaluate(ridge[len(likelihood.fixed_theta) :, 0])).value > -np.inf:
            other = likelihood.maximise(other, nothing, 1e-6)
        if other.value > top.value - RIVAL:
            apart = likelihood.full_theta(other.free_theta - top.free_theta)
            moved = np.abs(problem.scores(apart)[:, 0]) > SAME_SCORE
            if problem.weights[moved].sum() > FEW_ROWS * problem.m:
                raise FirthFitError(
                    FirthFailure.SEVERAL_MAXIMA, "its likelihood has several peaks here"
                )
            errors = likelihood.full_theta(np.sqrt(top.covariance.diagonal()))
            unsettled |= np.abs(apart) > SAME_WEIGHT * errors
            top = max(top, other, key=lambda point: point.value)
    theta = likelihood.full_theta(likelihood.maximise(top, nothing, 1e-18).free_theta)
    return theta, tuple(np.flatnonzero(unsettled[1:]).tolist())
