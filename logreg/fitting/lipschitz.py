"""The Lipschitz constant L of the gradient, on which every safe learning rate is based.

L is an upper bound on the eigenvalues of the Hessian, at any theta. With c as the loss's greatest
curvature and W as the row weights:

    L = (c · λmax(XᵀWX) + l2) / m
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from logreg.common.progress import tick
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem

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
        flattest, steepest = (
            (problem.loss.max_curvature * eigenvalue + problem.penalty.l2) / problem.m
            for eigenvalue in _extreme_eigenvalues(problem)
        )
        _cached_bounds[problem] = CurvatureBounds(flattest, steepest or 1.0)
    return _cached_bounds[problem]


def _extreme_eigenvalues(problem: BlockedProblem) -> tuple[float, float]:
    """Return the smallest and largest eigenvalue of XᵀWX, or with many terms 0 and an estimate."""
    X = problem.X
    if X.term_count >= MAX_EXACT_TERMS:
        return 0.0, LANCZOS_MARGIN * _estimate_max_eigenvalue(problem)
    eigenvalues = np.linalg.eigvalsh(X.centred_gram(np.zeros(X.term_count + 1), problem.weights))
    # Without an intercept the first column is all zeros, and its eigenvalue of 0 means nothing.
    smallest = eigenvalues[problem.first_used_column]
    return float(smallest), float(eigenvalues[-1])


def _estimate_max_eigenvalue(problem: BlockedProblem) -> float:
    """Estimate the largest eigenvalue of G = XᵀWX by the Lanczos method, without forming G.

    The estimate is G's largest eigenvalue within the span of v, Gv, G²v, … for a random vector v.
    """
    X = problem.X
    basis: list[Array] = []
    images: list[Array] = []  # G times each vector of the basis
    image = np.random.default_rng(0).standard_normal(X.term_count + 1)
    for _ in range(LANCZOS_ITERATIONS):
        tick()
        basis.append(np.linalg.qr(np.column_stack([*basis, image])).Q[:, -1])
        image = (X.T @ (problem.weights[:, None] * (X @ basis[-1][:, None])))[:, 0]
        images.append(image)
    return float(np.linalg.eigvalsh(np.inner(basis, images))[-1])
