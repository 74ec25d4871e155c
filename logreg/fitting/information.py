"""The Fisher information of a fit, and the weights that it is about."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from logreg.core import Array
from logreg.fitting.blocks import BlockedProblem
from logreg.fitting.curvature import SINGULAR, cholesky, inverted, least_eigenvalue

Z_95 = 1.959963984540054  # the standard errors in half a 95% interval

_last_hessians: WeakKeyDictionary[BlockedProblem, tuple[Array, Array]] = WeakKeyDictionary()


def free_weights(problem: BlockedProblem) -> NDArray[np.intp]:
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
        free = free_weights(problem)
        known = _last_hessians[problem] = theta.copy(), problem.hessian(theta)[np.ix_(free, free)]
    return known[1]


def inverse(information: Array) -> Array:
    """The inverse of a symmetric matrix, whatever the units of its rows."""
    sizes = np.sqrt(np.maximum(np.diag(information), 1e-300))
    scale = np.outer(sizes, sizes)
    factor = cholesky(information / scale)
    if factor is not None and least_eigenvalue(factor) > SINGULAR:
        return np.asarray(inverted(factor) / scale)
    curvatures, axes = np.linalg.eigh(information / scale)
    # A direction lost to rounding gets a huge variance, which is what the data says of it.
    return np.asarray((axes / np.maximum(curvatures, 1e-17)) @ axes.T / scale)


def inverse_information(problem: BlockedProblem, theta: Array) -> Array:
    """(m·H)⁻¹ over θ class by class, without the first of several classes."""
    free = free_weights(problem)
    result = np.zeros((theta.size, theta.size))
    result[np.ix_(free, free)] = inverse(problem.m * free_hessian(problem, theta))
    first = len(theta) if problem.output_count > 1 else 0
    return result[first:, first:]
