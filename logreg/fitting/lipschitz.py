"""L, the most that the cost can bend in any direction, on which every safe learning rate rests."""

from weakref import WeakKeyDictionary

import numpy as np

from logreg.common.progress import tick
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem

MAX_EXACT_TERMS = 500
LANCZOS_STEPS = 40
LANCZOS_MARGIN = 1.03  # Lanczos approaches the eigenvalue from below

_known: WeakKeyDictionary[BlockedProblem, tuple[float, float]] = WeakKeyDictionary()


def lipschitz_constant(problem: BlockedProblem) -> float:
    """No eigenvalue of the Hessian exceeds it, at any theta."""
    return curvature_bounds(problem)[1]


def curvature_bounds(problem: BlockedProblem) -> tuple[float, float]:
    """How much the cost can bend along its flattest direction, if known, and its steepest."""
    if problem not in _known:
        problem.check_overflow()
        least, most = (
            (problem.loss.max_curvature * each + problem.penalty.l2) / problem.m
            for each in _extreme_eigenvalues(problem)
        )
        _known[problem] = least, most or 1.0
    return _known[problem]


def _extreme_eigenvalues(problem: BlockedProblem) -> tuple[float, float]:
    """Of G = XᵀWX. With many terms, 0 and the largest within the span of v, Gv, G²v, …"""
    X = problem.X
    if X.term_count < MAX_EXACT_TERMS:
        values = np.linalg.eigvalsh(X.centred_gram(np.zeros(X.term_count + 1), problem.weights))
        return float(values[0 if problem.has_intercept else 1]), float(values[-1])
    basis: list[Array] = []
    images: list[Array] = []
    image = np.random.default_rng(0).standard_normal(X.term_count + 1)
    for _ in range(LANCZOS_STEPS):
        tick()
        basis.append(np.linalg.qr(np.column_stack([*basis, image])).Q[:, -1])
        image = (X.T @ (problem.weights[:, None] * (X @ basis[-1][:, None])))[:, 0]
        images.append(image)
    return 0.0, LANCZOS_MARGIN * float(np.linalg.eigvalsh(np.inner(basis, images))[-1])
