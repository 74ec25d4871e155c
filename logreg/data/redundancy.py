"""Terms that add nothing: constants, and linear combinations of earlier terms."""

import numpy as np

from logreg.core import Array

# A term goes when less than this share of its length is new, as in R's lm.
TOLERANCE = 1e-7
BLOCK_CELLS = 500_000


def redundant_columns(X: Array, intercept: bool) -> list[int]:
    """The columns that the ones before them (and the intercept) already span."""
    rows, columns = X.shape
    # Measuring from the first row makes a constant exactly zero and keeps the intercept apart.
    origin = X[0] if intercept else np.zeros(columns)
    step = max(BLOCK_CELLS // max(columns, 1), 2 * columns)
    starts = range(0, rows, step)

    gram = np.zeros((columns, columns))
    for start in starts:
        block = X[start : start + step] - origin
        gram += block.T @ block
    if _clearly_independent(gram):
        return []

    # The Gram matrix has lost half the digits; a triangular factor has the same geometry with all.
    factor = np.zeros((0, columns))
    for start in starts:
        stacked = np.vstack([factor, X[start : start + step] - origin])
        factor = np.asarray(np.linalg.qr(stacked, mode="r"))
    return _dependent(factor)


def _clearly_independent(gram: Array) -> bool:
    try:
        new_parts = np.diag(np.linalg.cholesky(gram)) ** 2
    except np.linalg.LinAlgError:
        return False
    return bool((new_parts > 1e-6 * np.diag(gram)).all())


def _dependent(factor: Array) -> list[int]:
    """Gram-Schmidt from left to right, skipping each column that has nothing new."""
    basis = np.zeros((min(factor.shape), len(factor)))
    found = 0
    dependent = []
    for at, column in enumerate(factor.T):
        new = column
        for _ in range(2):  # once more removes what rounding left
            new = new - (basis[:found] @ new) @ basis[:found]
        length = np.linalg.norm(new)
        if found == len(basis) or length <= TOLERANCE * np.linalg.norm(column):
            dependent.append(at)
        else:
            basis[found] = new / length
            found += 1
    return dependent
