"""The Fisher information of a fit, whose inverse is the covariance of the coefficients."""

from weakref import WeakKeyDictionary

import numpy as np

from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import IntArray
from logreg.fitting.linear_algebra import invert_symmetric

Z_95 = 1.959963984540054  # a 95% interval reaches this many standard errors to each side

# For each problem, the last theta given to `free_hessian`, and the result.
_last_hessians: WeakKeyDictionary[BlockedProblem, tuple[Array, Array]] = WeakKeyDictionary()


def free_parameter_indices(problem: BlockedProblem) -> IntArray:
    """Return the indices in theta.T.ravel() of the coefficients that the data can determine.

    That leaves out the intercept of a model without one. With several classes it also leaves out
    the first class, which is held at zero because only differences between classes matter.
    """
    is_free = np.ones(problem.zero_theta().shape, dtype=bool)
    is_free[0] = problem.has_intercept
    if problem.output_count > 1:
        is_free[:, 0] = False
    return np.flatnonzero(is_free.ravel(order="F"))


def free_hessian(problem: BlockedProblem, theta: Array) -> Array:
    """Return the Hessian of the cost at `theta`, for the free parameters only.

    The last result is cached, because the check for separation and the standard errors both use it.
    """
    if problem in _last_hessians:
        cached_theta, cached_hessian = _last_hessians[problem]
        if np.array_equal(cached_theta, theta):
            return cached_hessian
    free = free_parameter_indices(problem)
    hessian = problem.hessian(theta)[np.ix_(free, free)]
    _last_hessians[problem] = theta.copy(), hessian
    return hessian


def inverse_information(problem: BlockedProblem, theta: Array) -> Array:
    """Return the inverse of the Fisher information m·H, in the order of theta.T.ravel().

    With several classes, the first class is left out. A missing intercept has zeros.
    """
    free = free_parameter_indices(problem)
    result = np.zeros((theta.size, theta.size))
    result[np.ix_(free, free)] = invert_symmetric(problem.m * free_hessian(problem, theta))
    first = len(theta) if problem.output_count > 1 else 0
    return result[first:, first:]
