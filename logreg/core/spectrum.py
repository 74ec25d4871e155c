"""The largest eigenvalue of AᵀA / m, for A = [1, X], on which every safe learning rate rests."""

import numpy as np

from logreg.core.hessians import loss_hessian
from logreg.core.losses import LOSSES, Array

MOST_EXACT_TERMS = 500
LANCZOS_STEPS = 40
LANCZOS_MARGIN = 1.03  # Lanczos approaches the eigenvalue from below


def largest_eigenvalue(X: Array, intercept: bool) -> float:
    terms = X.shape[1] + 1
    if terms > MOST_EXACT_TERMS:
        return LANCZOS_MARGIN * _lanczos(X, intercept)
    gram = loss_hessian(X, LOSSES["linear"], np.zeros((terms, 1)))
    if not intercept:
        gram[0] = gram[:, 0] = 0
    return float(np.linalg.eigvalsh(gram)[-1])


def _lanczos(X: Array, intercept: bool) -> float:
    """The largest eigenvalue within the span of v, Gv, G²v, …, which needs no G = AᵀA / m."""
    basis: list[Array] = []
    images: list[Array] = []
    image = np.random.default_rng(0).standard_normal(X.shape[1] + 1)
    for _ in range(LANCZOS_STEPS):
        basis.append(np.linalg.qr(np.column_stack([*basis, image])).Q[:, -1])
        z = (X @ basis[-1][1:] + intercept * basis[-1][0]) / len(X)
        image = np.append(intercept * z.sum(), z @ X)
        images.append(image)
    return float(np.linalg.eigvalsh(np.inner(basis, images))[-1])
