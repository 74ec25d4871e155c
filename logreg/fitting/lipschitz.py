"""The Lipschitz constant L of the gradient, on which every safe learning rate is based.

L is an upper bound on the eigenvalues of the Hessian, at any theta. With c as the loss's greatest
curvature and W as the row weights:

    L = (c · λmax(XᵀWX) + l2) / m

Ancillary parameters add a bound of their own. The curvature of some losses, such as Poisson's, has
no bound. A run takes a row's h from its starting value towards y, so the larger of the curvatures
at those two stands in for c. L is then an estimate, and `core.poisson.backtrack` keeps a run safe.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from logreg.common.progress import tick
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import DesignMatrix

MAX_EXACT_TERMS = 500  # from this many terms on, the largest eigenvalue is only estimated
LANCZOS_ITERATIONS = 40
LANCZOS_MARGIN = 1.03  # the Lanczos estimate approaches the eigenvalue from below


class CurvatureBounds(NamedTuple):
    """The most curvature that the cost can have in its flattest and its steepest direction."""

    flattest: float  # with `MAX_EXACT_TERMS` terms or more, this counts only the l2 penalty
    steepest: float  # L, or 1 if L would be 0


_cached_bounds: WeakKeyDictionary[BlockedProblem, CurvatureBounds] = WeakKeyDictionary()


def lipschitz_constant(problem: BlockedProblem) -> float:
    """Return L, which no eigenvalue of the Hessian exceeds at any theta."""
    return curvature_bounds(problem).steepest


def curvature_bounds(problem: BlockedProblem) -> CurvatureBounds:
    """Return the bounds on the Hessian's extreme eigenvalues. They are cached for each problem."""
    if problem not in _cached_bounds:
        problem.check_overflow()
        extremes = _extreme_eigenvalues(problem, problem.weights * row_curvatures(problem))
        extremes[1] += problem.loss.ancillary_curvature(problem.y, problem.weights)
        flattest, steepest = ((extremes + problem.penalty.l2) / problem.m).tolist()
        _cached_bounds[problem] = CurvatureBounds(flattest, steepest or 1.0)
    return _cached_bounds[problem]


def row_curvatures(problem: BlockedProblem) -> Array | float:
    """Return c: the loss's greatest curvature, or if it has none, an estimate for each row."""
    if problem.loss.has_bounded_curvature:
        return problem.loss.max_curvature
    family = problem.loss
    at_start = family.hessian(problem.scores(problem.initial_theta()))
    return np.asarray(np.maximum(at_start, family.hessian(family.link(problem.y)))[:, 0, 0])


def _extreme_eigenvalues(problem: BlockedProblem, weights: Array) -> Array:
    """Return the smallest and largest eigenvalue of XᵀWX, or with many terms 0 and an estimate."""
    X = problem.X
    if X.term_count >= MAX_EXACT_TERMS:
        return np.array([0.0, LANCZOS_MARGIN * _estimate_max_eigenvalue(problem.X, weights)])
    eigenvalues = np.linalg.eigvalsh(X.centred_gram(np.zeros(X.term_count + 1), weights))
    # Without an intercept the first column is all zeros, and its eigenvalue of 0 means nothing.
    return np.asarray(eigenvalues[[problem.first_used_column, -1]], dtype=np.float64)


def _estimate_max_eigenvalue(X: DesignMatrix, weights: Array) -> float:
    """Estimate the largest eigenvalue of G = XᵀWX by the Lanczos method, without forming G.

    The estimate is G's largest eigenvalue within the span of v, Gv, G²v, … for a random vector v.
    """
    basis: list[Array] = []
    images: list[Array] = []  # G times each vector of the basis
    image = np.random.default_rng(0).standard_normal(X.term_count + 1)
    for _ in range(LANCZOS_ITERATIONS):
        tick()
        basis.append(np.linalg.qr(np.column_stack([*basis, image])).Q[:, -1])
        image = (X.T @ (weights[:, None] * (X @ basis[-1][:, None])))[:, 0]
        images.append(image)
    return float(np.linalg.eigvalsh(np.inner(basis, images))[-1])
