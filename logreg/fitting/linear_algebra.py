"""Cholesky factors of symmetric matrices, and the solutions and inverses that follow from them.

A `factor` here is always the lower triangular matrix L for which H = L·Lᵀ.
"""

import numpy as np
from scipy.linalg import lapack

from logreg.core import Array

# If a matrix with a unit diagonal has an eigenvalue below this, it is treated as singular, because
# a solution would have too few correct digits.
SINGULAR_EIGENVALUE = 1e-10
MIN_EIGENVALUE = 1e-17  # stands in for an eigenvalue that rounding has made smaller, or negative
MIN_DIVISOR = 1e-300  # stands in for zero, to avoid a division by it
MIN_SIZE_TO_SPLIT = 48  # a smaller triangular matrix is inverted directly


def try_cholesky(matrix: Array, ridge: float = 0.0) -> Array | None:
    """Return the Cholesky factor of matrix + ridge·I, or None if that is not positive definite."""
    if ridge:
        matrix = matrix + ridge * np.eye(len(matrix))
    try:
        factor = np.linalg.cholesky(matrix.T)  # the same matrix, in the order that LAPACK reads
    except np.linalg.LinAlgError:
        return None
    return np.asarray(factor) if np.isfinite(factor.diagonal()).all() else None


def cholesky_solve(factor: Array, right_side: Array) -> Array:
    """Return H⁻¹·right_side, given the Cholesky factor of H."""
    return np.asarray(lapack.dpotrs(factor.T, right_side)[0]) if len(factor) else right_side


def cholesky_inverse(factor: Array) -> Array:
    """Return H⁻¹, given the Cholesky factor of H."""
    inverse_factor = _invert_lower_triangle(factor)
    return inverse_factor.T @ inverse_factor


def _invert_lower_triangle(lower: Array) -> Array:
    """Invert a lower triangular matrix by splitting it recursively into 2 × 2 blocks.

    SciPy has a routine for this, but it would wake a second pool of threads, which stalls NumPy's.
    """
    if len(lower) < MIN_SIZE_TO_SPLIT:
        return np.asarray(np.linalg.inv(lower))
    first, second = slice(len(lower) // 2), slice(len(lower) // 2, None)
    result = np.zeros(lower.shape)
    for half in (first, second):
        result[half, half] = _invert_lower_triangle(lower[half, half])
    result[second, first] = -result[second, second] @ lower[second, first] @ result[first, first]
    return result


def estimate_min_eigenvalue(factor: Array) -> float:
    """Return a cheap estimate of the smallest eigenvalue of H, given its Cholesky factor."""
    # With the norm of H given as 1, LAPACK's reciprocal condition number is 1 / ‖H⁻¹‖₁.
    return float(lapack.dpocon(factor.T, 1.0)[0]) if len(factor) else 1.0


def invert_symmetric(matrix: Array) -> Array:
    """Invert a positive semi-definite matrix, even if it is badly scaled or singular.

    A singular direction gets a huge finite value. In a covariance matrix, that correctly says that
    the data do not determine this direction.
    """
    scales = np.sqrt(np.maximum(np.diag(matrix), MIN_DIVISOR))
    entry_scales = np.outer(scales, scales)
    factor = try_cholesky(matrix / entry_scales)
    if factor is not None and estimate_min_eigenvalue(factor) > SINGULAR_EIGENVALUE:
        return np.asarray(cholesky_inverse(factor) / entry_scales)
    eigenvalues, eigenvectors = np.linalg.eigh(matrix / entry_scales)
    inverse = (eigenvectors / np.maximum(eigenvalues, MIN_EIGENVALUE)) @ eigenvectors.T
    return np.asarray(inverse / entry_scales)
