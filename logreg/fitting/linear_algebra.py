import numpy as np
from scipy.linalg import lapack

from logreg.core import Array


def invert_symmetric(information: Array) -> Array:
    """The inverse of a symmetric matrix, whatever the units of its rows."""
    sizes = np.sqrt(np.maximum(np.diag(information), 1e-300))
    scale = np.outer(sizes, sizes)
    factor = try_cholesky(information / scale)
    if factor is not None and estimate_min_eigenvalue(factor) > SINGULAR_EIGENVALUE:
        return np.asarray(cholesky_inverse(factor) / scale)
    curvatures, axes = np.linalg.eigh(information / scale)
    # A direction lost to rounding gets a huge variance, which is what the data says of it.
    return np.asarray((axes / np.maximum(curvatures, 1e-17)) @ axes.T / scale)


SINGULAR_EIGENVALUE = 1e-10  # an eigenvalue below this leaves a step too few correct digits


def try_cholesky(matrix: Array, ridge: float = 0.0) -> Array | None:
    """None unless the matrix, with the ridge on its diagonal, is positive definite."""
    matrix = matrix + ridge * np.eye(len(matrix)) if ridge else matrix
    try:
        factor = np.linalg.cholesky(matrix.T)  # the same matrix, in the order that LAPACK reads
    except np.linalg.LinAlgError:
        return None
    return np.asarray(factor) if np.isfinite(factor.diagonal()).all() else None


def cholesky_solve(factor: Array, right: Array) -> Array:
    """H⁻¹·right, from H's Cholesky factor."""
    return np.asarray(lapack.dpotrs(factor.T, right)[0]) if len(factor) else right


def cholesky_inverse(factor: Array) -> Array:
    """H⁻¹, from H's Cholesky factor."""
    root = _invert_lower_triangle(factor)
    return root.T @ root


def _invert_lower_triangle(lower: Array) -> Array:
    """By halves. SciPy's routine would wake a second pool of threads, which stalls NumPy's."""
    if len(lower) < 48:
        return np.asarray(np.linalg.inv(lower))
    first, second = slice(len(lower) // 2), slice(len(lower) // 2, None)
    result = np.zeros(lower.shape)
    for half in (first, second):
        result[half, half] = _invert_lower_triangle(lower[half, half])
    result[second, first] = -result[second, second] @ lower[second, first] @ result[first, first]
    return result


def estimate_min_eigenvalue(factor: Array) -> float:
    """Of H, roughly, from its Cholesky factor."""
    return float(lapack.dpocon(factor.T, 1.0)[0]) if len(factor) else 1.0
