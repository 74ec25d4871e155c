"""The Hessian, made ready for Newton steps: centred, scaled to a unit diagonal and invertible."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from logreg.core import Array
from logreg.core.descent import State
from logreg.core.solvers import apply_inverse_hessian
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.lasso import lasso_step
from logreg.fitting.linear_algebra import (
    SINGULAR_EIGENVALUE,
    cholesky_solve,
    estimate_min_eigenvalue,
    try_cholesky,
)

FAR_FROM_ZERO = 1e3  # a column's mean over its spread, beyond which it is centred
CONSTANT = 1e-13  # its spread over its mean, below which the spread is only rounding
RIDGES = 10.0 ** np.arange(-14, 1)
SPARE_COLUMNS = 50
SAME_GROUND = 0.6  # a change in scores that leaves every curvature within a factor of two


@dataclass(frozen=True)
class FactoredHessian:
    problem: BlockedProblem
    theta: Array  # where it was made
    matrix: Array  # over the entries that move, each divided by its size
    factor: Array  # its Cholesky factor
    entries: NDArray[np.intp]  # their places in theta.T
    scales: Array
    centre: Array | None
    is_singular: bool  # whether some direction is too flat to trust a step along it
    bfgs_pairs: tuple[tuple[Array, Array], ...] = ()  # the moves since, and how each changed ∇J

    @classmethod
    def at_state(cls, problem: BlockedProblem, state: State) -> Self:
        terms = _terms_in_play(problem, state)
        if terms is None:
            return cls.from_hessian(problem, state.theta, problem.hessian(state.theta))
        part = problem.select_columns(terms)
        few = cls.from_hessian(part, state.theta[terms], part.hessian(state.theta[terms]))
        places = terms + len(state.theta) * np.arange(problem.output_count)[:, None]
        centre = None
        if few.centre is not None:
            centre = np.zeros(len(state.theta))
            centre[terms] = few.centre
        return replace(
            few,
            problem=problem,
            theta=state.theta,
            entries=places.ravel()[few.entries],
            centre=centre,
        )

    @classmethod
    def from_hessian(cls, problem: BlockedProblem, theta: Array, hessian: Array) -> Self:
        """From the Hessian at theta, which this overwrites."""
        terms, classes = theta.shape
        centre = _centre(hessian[:terms, :terms]) if problem.has_intercept else None
        least = np.zeros((classes, terms))
        if centre is not None:
            shifted = np.vstack([theta[0] + centre @ theta, theta[1:]])
            hessian = replace(problem, X=problem.X.subtract_row(centre)).hessian(shifted)
            least = np.outer(hessian.diagonal()[::terms], (CONSTANT * centre) ** 2)
        diagonal = hessian.diagonal()
        (entries,) = ((diagonal > least.ravel()) & (diagonal < np.inf)).nonzero()
        if classes > 1:
            _stiffen_common_shift(hessian, terms, 1 if problem.penalty.l1 else terms)
        if len(entries) < theta.size:
            hessian = hessian[np.ix_(entries, entries)]
        sizes = np.sqrt(hessian.diagonal())
        hessian /= sizes
        hessian /= sizes[:, None]
        factor = try_cholesky(hessian)
        firm = factor is not None and estimate_min_eigenvalue(factor) > SINGULAR_EIGENVALUE
        if factor is None or not firm:
            ridge = next((r for r in RIDGES if try_cholesky(hessian, r / 2) is not None), None)
            hessian = (
                np.eye(len(entries)) if ridge is None else hessian + ridge * np.eye(len(entries))
            )
            factor = np.asarray(np.linalg.cholesky(hessian))
        complete = len(entries) == theta.size - classes * (not problem.has_intercept)
        return cls(problem, theta, hessian, factor, entries, sizes, centre, not (firm and complete))

    def newton_direction(self, state: State) -> Array:
        """The step to the lowest point of the bowl that matches the cost at `state`."""
        if not self.problem.penalty.l1:
            return np.asarray(apply_inverse_hessian(-state.gradient, self.bfgs_pairs, self._divide))
        gradient = self._scaled(state.gradient)
        return self._placed(
            lasso_step(self.problem, state.theta, self.entries, self.matrix, gradient, self.scales)
        )

    def with_bfgs_update(self, before: State, after: State) -> Self:
        """BFGS then explains how the gradient just changed, unless rounding would swamp that."""
        pair = after.theta - before.theta, after.gradient - before.gradient
        if self.is_singular or not np.vdot(*pair) > -0.01 * np.vdot(pair[0], before.gradient) > 0:
            return self
        return replace(self, bfgs_pairs=(*self.bfgs_pairs, pair))

    def is_valid_at(self, theta: Array) -> bool:
        """A row's curvature changes by no more than the exponential of the change in its scores."""
        if self.is_singular or self.problem.penalty.l1:
            return False
        change = self.problem.scores(theta - self.theta)
        return bool(np.abs(change).max() * min(self.problem.output_count, 2) <= SAME_GROUND)

    def _divide(self, gradient: Array) -> Array:
        return self._placed(cholesky_solve(self.factor, self._scaled(gradient)) / self.scales)

    def _scaled(self, gradient: Array) -> Array:
        if self.centre is not None:
            gradient = gradient - np.outer(self.centre, gradient[0])
        return gradient.T.ravel()[self.entries] / self.scales

    def _placed(self, moves: Array) -> Array:
        step = self.problem.zero_theta()
        step.T.flat[self.entries] = moves
        if self.centre is not None:
            step[0] -= self.centre @ step
        return step


def _centre(hessian: Array) -> Array | None:
    """The columns' weighted means, if any column is so far from zero that it needs centring."""
    means: Array = np.append(0, hessian[0, 1:] / hessian[0, 0])
    far = means * hessian[0] > (1 - FAR_FROM_ZERO**-2) * hessian.diagonal()
    return means if far.any() else None


def _stiffen_common_shift(hessian: Array, terms: int, stiffened: int) -> None:
    """Softmax ignores what is added to every class alike, so give that direction some curvature.

    The gradient has no part along it, and steps stay as they were. Under l1 that holds for the
    intercept alone.
    """
    classes = len(hessian) // terms
    blocks, term = hessian.reshape(classes, terms, classes, terms), np.arange(stiffened)
    softest = hessian.diagonal().reshape(classes, terms).min(axis=0)
    blocks[:, term, :, term] += softest[term, None, None]


def _terms_in_play(problem: BlockedProblem, state: State) -> NDArray[np.intp] | None:
    """Under l1 most weights stay zero. Keep those that are not, and those most pulled to leave."""
    if not problem.penalty.l1:
        return None
    nonzero = state.theta[1:].any(axis=1)
    count = 2 * np.count_nonzero(nonzero) + SPARE_COLUMNS
    if count > 0.75 * problem.X.term_count:
        return None
    pull = np.where(nonzero, np.inf, np.abs(state.gradient[1:]).max(axis=1))
    return np.append(0, np.sort(np.argsort(-pull)[:count]) + 1)
