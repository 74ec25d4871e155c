"""The Hessian, prepared for Newton steps: centred, scaled to a unit diagonal, and factorised."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from logreg.core import Array
from logreg.core.descent import State
from logreg.core.solvers import apply_inverse_hessian
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import IntArray
from logreg.fitting.lasso import lasso_step
from logreg.fitting.linear_algebra import (
    SINGULAR_EIGENVALUE,
    cholesky_solve,
    estimate_min_eigenvalue,
    try_cholesky,
)

MAX_MEAN_TO_SPREAD = 1e3  # if any column's mean is more times its spread, the columns are centred
MIN_SPREAD_TO_MEAN = 1e-13  # a column with less spread is constant, apart from rounding
RIDGES = 10.0 ** np.arange(-14, 1)  # tried in turn on the diagonal of a singular Hessian
# A BFGS update is skipped if the gradient along the step changed by less than this share.
MIN_GRADIENT_CHANGE = 0.01
MAX_SCORE_CHANGE = 0.6  # changes no row's curvature by a factor of two, because e^0.6 < 2
# Under l1, the Hessian covers twice as many terms as are non-zero, and this many more.
SPARE_WORKING_TERMS = 50
MAX_WORKING_SHARE = 0.75  # beyond this share of the terms, leaving out the others saves too little


@dataclass(frozen=True)
class FactoredHessian:
    """A Hessian that can give Newton directions at its own theta and at nearby ones.

    It covers only the coefficients that can move. That excludes those of constant columns and,
    under l1, most of those that are zero.
    """

    problem: BlockedProblem
    theta: Array  # where the Hessian was computed
    entries: IntArray  # the indices in theta.T.ravel() of the coefficients that it covers
    matrix: Array  # the Hessian for those entries, with rows and columns divided by `scales`
    factor: Array  # the Cholesky factor of `matrix`
    scales: Array
    centre: Array | None  # what was subtracted from each column of X, if anything
    is_singular: bool  # whether some direction is too flat to trust a step along it
    # For each step since `theta`, the change in θ and the change in ∇J.
    bfgs_pairs: tuple[tuple[Array, Array], ...] = ()

    @classmethod
    def at_state(cls, problem: BlockedProblem, state: State) -> Self:
        """Compute and factorise the Hessian at `state`. Under l1 it may cover only some columns."""
        columns = _choose_working_columns(problem, state)
        if columns is None:
            return cls.from_hessian(problem, state.theta, problem.hessian(state.theta))
        subproblem = problem.select_columns(columns)
        rows = np.r_[columns, problem.column_count : len(state.theta)]  # with any ancillary rows
        subtheta = state.theta[rows]
        reduced = cls.from_hessian(subproblem, subtheta, subproblem.hessian(subtheta))
        # Translate the reduced Hessian's indices back to those of the whole problem.
        full_indices = rows + len(state.theta) * np.arange(problem.output_count)[:, None]
        centre = None
        if reduced.centre is not None:
            centre = np.zeros(len(state.theta))
            centre[rows] = reduced.centre
        return replace(
            reduced,
            problem=problem,
            theta=state.theta,
            entries=full_indices.ravel()[reduced.entries],
            centre=centre,
        )

    @classmethod
    def from_hessian(cls, problem: BlockedProblem, theta: Array, hessian: Array) -> Self:
        """Centre, scale and factorise the problem's Hessian at `theta`. It may be overwritten."""
        column_count, output_count = problem.column_count, problem.output_count
        centre = None
        if problem.has_intercept:
            centre = _choose_centre(hessian[:column_count, :column_count])
        min_diagonal = np.zeros((output_count, len(theta)))
        if centre is not None:
            centred_problem = replace(problem, X=problem.X.subtract_row(centre))
            centre = np.pad(centre, (0, problem.ancillary_count))
            # Start again from the centred columns, because the first Hessian has lost digits.
            centred_theta = np.vstack([theta[0] + centre @ theta, theta[1:]])
            hessian = centred_problem.hessian(centred_theta)
            intercept_curvatures = hessian.diagonal()[:: len(theta)]
            min_diagonal = np.outer(intercept_curvatures, (MIN_SPREAD_TO_MEAN * centre) ** 2)

        diagonal = hessian.diagonal()
        (entries,) = ((diagonal > min_diagonal.ravel()) & (diagonal < np.inf)).nonzero()
        if output_count > 1:
            shift_columns = 1 if problem.penalty.l1 else column_count
            _add_curvature_to_common_shift(hessian, column_count, shift_columns)
        if len(entries) < theta.size:
            hessian = hessian[np.ix_(entries, entries)]
        scales = np.sqrt(hessian.diagonal())
        hessian /= scales
        hessian /= scales[:, None]

        matrix, factor, has_ridge = _factorise(hessian)
        free_count = theta.size if problem.has_intercept else theta.size - output_count
        return cls(
            problem=problem,
            theta=theta,
            entries=entries,
            matrix=matrix,
            factor=factor,
            scales=scales,
            centre=centre,
            is_singular=has_ridge or len(entries) != free_count,
        )

    def newton_direction(self, state: State) -> Array:
        """Return the step from `state` to the minimum of the cost's quadratic approximation."""
        if not self.problem.penalty.l1:
            return np.asarray(apply_inverse_hessian(-state.gradient, self.bfgs_pairs, self._solve))
        entry_steps = lasso_step(
            self.problem,
            state.theta,
            entries=self.entries,
            hessian=self.matrix,
            gradient=self._to_entries(state.gradient),
            scales=self.scales,
        )
        return self._to_theta_step(entry_steps)

    def with_bfgs_update(self, before: State, after: State) -> Self:
        """Return this Hessian, corrected by BFGS to match how the gradient changed over one step.

        It stays as it is if it is singular, or if the change is small enough to be mostly rounding.
        """
        step = after.theta - before.theta
        gradient_change = after.gradient - before.gradient
        min_curvature = -MIN_GRADIENT_CHANGE * np.vdot(step, before.gradient)
        if self.is_singular or not np.vdot(step, gradient_change) > min_curvature > 0:
            return self
        return replace(self, bfgs_pairs=(*self.bfgs_pairs, (step, gradient_change)))

    def is_valid_at(self, theta: Array) -> bool:
        """Return whether the true Hessian at `theta` must be within a factor of two of this one.

        If a row's score changes by d, its curvature changes by a factor of at most eᵈ, or of e²ᵈ
        with several classes.
        """
        if self.is_singular or self.problem.penalty.l1:
            return False
        score_change = self.problem.max_score_change(theta - self.theta)
        return bool(score_change * min(self.problem.y.shape[1], 2) <= MAX_SCORE_CHANGE)

    def _solve(self, gradient: Array) -> Array:
        """Return H⁻¹·gradient, shaped like theta, without any BFGS updates."""
        scaled_steps = cholesky_solve(self.factor, self._to_entries(gradient))
        return self._to_theta_step(scaled_steps / self.scales)

    def _to_entries(self, gradient: Array) -> Array:
        """Convert a gradient shaped like theta to the centred and scaled entries of `matrix`."""
        if self.centre is not None:
            gradient = gradient - np.outer(self.centre, gradient[0])
        return gradient.T.ravel()[self.entries] / self.scales

    def _to_theta_step(self, entry_steps: Array) -> Array:
        """Convert a step for each entry to a step shaped like theta, and undo the centring."""
        step = self.problem.zero_theta()
        step.T.flat[self.entries] = entry_steps
        if self.centre is not None:
            step[0] -= self.centre @ step
        return step


class _Factorisation(NamedTuple):
    """A matrix, its Cholesky factor, and whether the matrix was altered to make it invertible."""

    matrix: Array
    factor: Array
    has_ridge: bool


def _factorise(hessian: Array) -> _Factorisation:
    """Factorise a Hessian with a unit diagonal. If it is singular, add a small ridge first."""
    factor = try_cholesky(hessian)
    if factor is not None and estimate_min_eigenvalue(factor) > SINGULAR_EIGENVALUE:
        return _Factorisation(hessian, factor, has_ridge=False)
    matrix = np.eye(len(hessian))  # if no ridge works, steps simply follow the gradient
    for ridge in RIDGES:
        if try_cholesky(hessian, ridge / 2) is not None:  # half of it, to leave a margin
            matrix = hessian + ridge * matrix
            break
    return _Factorisation(matrix, np.asarray(np.linalg.cholesky(matrix)), has_ridge=True)


def _choose_centre(hessian: Array) -> Array | None:
    """Return the columns' weighted means, or None if no column needs to be centred.

    `hessian` is the block XᵀWX of one output. The intercept's mean is given as 0.
    """
    means: Array = np.append(0, hessian[0, 1:] / hessian[0, 0])
    # A column is far from zero if its squared mean makes up nearly all of its mean square.
    is_far = means * hessian[0] > (1 - MAX_MEAN_TO_SPREAD**-2) * hessian.diagonal()
    return means if is_far.any() else None


def _add_curvature_to_common_shift(hessian: Array, column_count: int, shift_columns: int) -> None:
    """Make a multinomial Hessian invertible, by changing it in place.

    Softmax ignores a value that is added to every class, so that direction has no curvature. This
    gives it some, for the first `shift_columns` columns of X. The gradient has no component in that
    direction, so the steps do not change. Under l1, that is true only for the intercept.
    """
    class_count = len(hessian) // column_count
    blocks = hessian.reshape(class_count, column_count, class_count, column_count)
    columns = np.arange(shift_columns)
    min_curvatures = hessian.diagonal().reshape(class_count, column_count).min(axis=0)
    blocks[:, columns, :, columns] += min_curvatures[columns, None, None]


def _choose_working_columns(problem: BlockedProblem, state: State) -> IntArray | None:
    """Return the columns of X that the Hessian needs to cover, or None for all of them.

    Under l1 most coefficients stay zero. The working set is the intercept, the terms that are not
    zero, and the zero terms with the largest gradients.
    """
    if not problem.penalty.l1:
        return None
    terms = slice(1, problem.column_count)
    is_nonzero = state.theta[terms].any(axis=1)
    count = 2 * np.count_nonzero(is_nonzero) + SPARE_WORKING_TERMS
    if count > MAX_WORKING_SHARE * problem.X.term_count:
        return None
    priorities = np.where(is_nonzero, np.inf, np.abs(state.gradient[terms]).max(axis=1))
    return np.append(0, np.sort(np.argsort(-priorities)[:count]) + 1)
