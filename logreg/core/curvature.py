"""The Hessian, made ready for Newton steps: centred, scaled to a unit diagonal and invertible."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from logreg.core.lasso import lasso_minimum
from logreg.core.losses import Array
from logreg.core.problem import Problem
from logreg.core.state import State

FAR_FROM_ZERO = 1e3  # a column's mean over its spread, beyond which it is centred
CONSTANT = 1e-13  # its spread over its mean, below which the spread is only rounding
SINGULAR = 1e-10  # an eigenvalue below this leaves a step too few correct digits
RIDGES = 10.0 ** np.arange(-14, 1)
SPARE_COLUMNS = 50


@dataclass(frozen=True)
class Curvature:
    problem: Problem
    matrix: Array  # over the entries that move, each divided by its size
    entries: NDArray[np.intp]  # their places in theta.ravel(order="F")
    sizes: Array
    centre: Array | None
    singular: bool  # whether some direction is too flat to trust a step along it

    @classmethod
    def at(cls, problem: Problem, state: State) -> Self:
        columns = _columns_in_play(problem, state)
        if columns is None:
            return cls.of(problem, state.theta, problem.hessian(state.theta))
        terms = np.append(0, columns + 1)
        part = problem.with_columns(columns)
        few = cls.of(part, state.theta[terms], part.hessian(state.theta[terms]))
        places = terms + len(state.theta) * np.arange(problem.classes)[:, None]
        centre = None
        if few.centre is not None:
            centre = np.zeros(problem.X.shape[1])
            centre[columns] = few.centre
        return replace(few, problem=problem, entries=places.ravel()[few.entries], centre=centre)

    @classmethod
    def of(cls, problem: Problem, theta: Array, hessian: Array) -> Self:
        """From the Hessian at theta, which this overwrites."""
        terms, classes = theta.shape
        centre = _centre(hessian[:terms, :terms]) if problem.intercept else None
        least = np.zeros((classes, terms))
        if centre is not None:
            hessian = problem.hessian(theta, centre)
            least[:, 1:] = np.outer(hessian.diagonal()[::terms], (CONSTANT * centre) ** 2)
        if not problem.intercept:
            least[:, 0] = np.inf
        diagonal = hessian.diagonal()
        (entries,) = ((diagonal > least.ravel()) & (diagonal < np.inf)).nonzero()
        if classes > 1:
            _stiffen_common_shift(hessian, terms, 1 if problem.l1 else terms)
        if len(entries) < theta.size:
            hessian = hessian[np.ix_(entries, entries)]
        sizes = np.sqrt(hessian.diagonal())
        hessian /= sizes
        hessian /= sizes[:, None]
        firm = is_positive_definite(hessian, -SINGULAR)
        if not firm:
            ridge = next((r for r in RIDGES if is_positive_definite(hessian, r / 2)), 1.0)
            hessian.flat[:: len(entries) + 1] += ridge
        complete = len(entries) == theta.size - classes * (not problem.intercept)
        return cls(problem, hessian, entries, sizes, centre, singular=not (firm and complete))

    def direction(self, state: State) -> Array:
        """The step to the lowest point of the bowl that matches the cost at `state`."""
        problem, theta = self.problem, state.theta
        gradient = self._scaled_gradient(state.gradient)
        flat = np.zeros(theta.size)
        if problem.l1:
            now = theta.ravel(order="F")[self.entries]
            penalty = (self.entries % len(theta) > 0) * problem.l1 / len(problem.y) / self.sizes
            start = now * self.sizes
            end = lasso_minimum(self.matrix, gradient, start, penalty)
            flat[self.entries] = np.where(end == 0, -now, (end - start) / self.sizes)
        else:
            flat[self.entries] = np.linalg.solve(self.matrix, -gradient) / self.sizes
        step = flat.reshape(theta.shape, order="F")
        if self.centre is not None:
            step[0] -= self.centre @ step[1:]
        return step

    def updated(self, before: State, after: State) -> Self:
        """BFGS: the least change that makes the matrix explain how the gradient just changed."""
        step = after.theta - before.theta
        if self.centre is not None:
            step[0] += self.centre @ step[1:]
        moved = step.ravel(order="F")[self.entries] * self.sizes
        change = self._scaled_gradient(after.gradient - before.gradient)
        expected = self.matrix @ moved
        bend, expected_bend = moved @ change, moved @ expected
        # In a matrix that is nearly singular already, the update's rounding could finish the job.
        # So could an update that dwarfs the unit diagonal.
        if self.singular or not bend > 0.01 * expected_bend > 0 or change @ change > 1e6 * bend:
            return self
        matrix = self.matrix + change[:, None] * (change / bend)
        matrix -= expected[:, None] * (expected / expected_bend)
        return replace(self, matrix=matrix)

    def _scaled_gradient(self, gradient: Array) -> Array:
        if self.centre is not None:
            gradient = gradient - np.outer(np.append(0, self.centre), gradient[0])
        return gradient.ravel(order="F")[self.entries] / self.sizes


def is_positive_definite(matrix: Array, ridge: float = 0.0) -> bool:
    shifted = matrix.copy()
    shifted.flat[:: len(matrix) + 1] += ridge
    try:
        np.linalg.cholesky(shifted)
    except np.linalg.LinAlgError:
        return False
    return True


def _centre(hessian: Array) -> Array | None:
    """The columns' weighted means, if any column is so far from zero that it needs centring."""
    means: Array = hessian[0, 1:] / hessian[0, 0]
    far = means * hessian[0, 1:] > (1 - FAR_FROM_ZERO**-2) * hessian.diagonal()[1:]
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


def _columns_in_play(problem: Problem, state: State) -> NDArray[np.intp] | None:
    """Under l1 most weights stay zero. Keep those that are not, and those most pulled to leave."""
    if not problem.l1:
        return None
    nonzero = state.theta[1:].any(axis=1)
    count = 2 * np.count_nonzero(nonzero) + SPARE_COLUMNS
    if count > 0.75 * problem.X.shape[1]:
        return None
    pull = np.where(nonzero, np.inf, np.abs(state.gradient[1:]).max(axis=1))
    return np.sort(np.argsort(-pull)[:count])
