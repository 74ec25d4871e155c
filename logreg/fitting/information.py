"""The Fisher information of a fit, and the weights that it is about."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.linear_algebra import invert_symmetric

Z_95 = 1.959963984540054  # the standard errors in half a 95% interval

_last_hessians: WeakKeyDictionary[BlockedProblem, tuple[Array, Array]] = WeakKeyDictionary()


def free_parameter_indices(problem: BlockedProblem) -> NDArray[np.intp]:
    """Positions in θ, class by class, that the data can determine.

    With several classes only differences count, so the first class is held at zero.
    """
    free = np.ones(problem.zero_theta().shape, dtype=bool)
    free[0] = problem.has_intercept
    if problem.output_count > 1:
        free[:, 0] = False
    return np.flatnonzero(free.ravel(order="F"))


def free_hessian(problem: BlockedProblem, theta: Array) -> Array:
    """Over the free weights. The last is kept: the check for separation and the errors share it."""
    known = _last_hessians.get(problem)
    if known is None or not np.array_equal(known[0], theta):
        free = free_parameter_indices(problem)
        known = _last_hessians[problem] = theta.copy(), problem.hessian(theta)[np.ix_(free, free)]
    return known[1]


def inverse_information(problem: BlockedProblem, theta: Array) -> Array:
    """(m·H)⁻¹ over θ class by class, without the first of several classes."""
    free = free_parameter_indices(problem)
    result = np.zeros((theta.size, theta.size))
    result[np.ix_(free, free)] = invert_symmetric(problem.m * free_hessian(problem, theta))
    first = len(theta) if problem.output_count > 1 else 0
    return result[first:, first:]
