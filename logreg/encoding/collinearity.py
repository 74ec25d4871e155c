"""Find the terms that add nothing: constants, and linear combinations of earlier terms."""

import numpy as np

from logreg.common.progress import tick
from logreg.core import Array
from logreg.fitting.design_matrix import DesignMatrix, IntArray
from logreg.fitting.linear_algebra import try_cholesky

# A column is collinear if its residual on the earlier columns is under this share of its length.
# R's lm has the same rule.
TOLERANCE = 1e-7
# Forming XᵀX loses half the digits, so it can prove only a residual above this share.
GRAM_TOLERANCE = 1e-3
GRAM_RIDGE = 1e-12  # lets the Cholesky factorisation continue past a collinear column
QR_BLOCK_CELLS = 500_000


def find_collinear_columns(X: DesignMatrix) -> list[int]:
    """Return the columns of `X` that the intercept and the columns before them already span.

    A fast test on XᵀX is tried first. If it is not conclusive, a QR decomposition decides.
    """
    # Subtracting the first row makes a constant column exactly zero, and removes the intercept.
    origin = X[:1].to_dense()[0] * X.offsets[0]
    independent = _find_independent_by_cholesky(X, origin)
    if independent is None:
        independent = _find_independent_by_qr(X, origin)
    return sorted(set(range(1, X.term_count + 1)) - set(independent.tolist()))


def _find_independent_by_cholesky(X: DesignMatrix, origin: Array) -> IntArray | None:
    """Return the linearly independent columns of `X − origin`, or None if XᵀX cannot tell.

    The Cholesky factor shows which columns are clearly independent. Each of the others is then
    regressed on those before it, and its residual is checked on the rows themselves.
    """
    gram = X.centred_gram(origin, np.broadcast_to(1.0, len(X)))
    varying = np.flatnonzero(gram.diagonal() > 0)
    lengths = np.sqrt(gram.diagonal()[varying])
    gram = gram[np.ix_(varying, varying)] / lengths / lengths[:, None]
    factor = try_cholesky(gram, ridge=GRAM_RIDGE)
    if factor is None:
        return None
    is_independent = factor.diagonal() > GRAM_TOLERANCE
    independent = np.flatnonzero(is_independent)
    suspects = np.flatnonzero(~is_independent)
    if not len(suspects):
        return varying

    factor = try_cholesky(gram[np.ix_(independent, independent)])
    if factor is None:
        return None
    is_earlier = independent[:, None] < suspects
    projections = np.linalg.solve(factor, gram[np.ix_(independent, suspects)]) * is_earlier
    coefficients = np.linalg.solve(factor.T, projections)
    # Multiplying the rows by this matrix gives each suspect's residual, relative to its length.
    to_residuals = np.zeros((X.term_count + 1, len(suspects)))
    to_residuals[varying[independent]] = -coefficients / lengths[independent, None]
    to_residuals[varying[suspects]] = np.diag(1 / lengths[suspects])
    residual_squares = sum(
        ((X[rows].subtract_row(origin) @ to_residuals) ** 2).sum(axis=0)
        for rows in X.row_blocks(X.rows_per_block(len(suspects)))
    )
    return varying[independent] if np.all(residual_squares <= TOLERANCE**2) else None


def _find_independent_by_qr(X: DesignMatrix, origin: Array) -> IntArray:
    """Return the linearly independent columns of `X − origin`, at full precision.

    The triangular factor R of a blockwise QR decomposition has the same lengths and angles as X.
    Gram-Schmidt then goes through R from left to right, skipping each column that adds nothing.
    """
    r_factor = np.zeros((0, X.term_count + 1))
    for rows in X.row_blocks(max(QR_BLOCK_CELLS // len(origin), 2 * len(origin))):
        stacked = np.vstack([r_factor, X[rows].to_dense() - origin])
        r_factor = np.asarray(np.linalg.qr(stacked, mode="r"))

    orthonormal = np.zeros((min(r_factor.shape), len(r_factor)))
    independent: list[int] = []
    for index, column in enumerate(r_factor.T):
        tick()
        earlier = orthonormal[: len(independent)]
        residual = column
        for _ in range(2):  # the second pass removes the first one's rounding errors
            residual = residual - (earlier @ residual) @ earlier
        length = np.linalg.norm(residual)
        if len(independent) < len(orthonormal) and length > TOLERANCE * np.linalg.norm(column):
            orthonormal[len(independent)] = residual / length
            independent.append(index)
    return np.array(independent, dtype=np.intp)
