"""Terms that add nothing: constants, and linear combinations of earlier terms."""

import numpy as np

from logreg.common.progress import tick
from logreg.core import Array
from logreg.fitting.design_matrix import DesignMatrix, IntArray
from logreg.fitting.linear_algebra import try_cholesky

# A term goes when less than this share of its length is new, as in R's lm.
TOLERANCE = 1e-7
CLEARLY_NEW = 1e-3  # XᵀX has lost half the digits, and can vouch for no smaller share
BLOCK_CELLS = 500_000


def find_collinear_columns(X: DesignMatrix) -> list[int]:
    """The columns that the ones before them (and the intercept) already span."""
    # Measuring from the first row makes a constant exactly zero and keeps the intercept apart.
    origin = X[:1].to_dense()[0] * X.offsets[0]
    gram = X.centred_gram(origin, np.broadcast_to(1.0, len(X)))
    varying = np.flatnonzero(gram.diagonal() > 0)
    kept = _by_products(X, origin, gram, varying)
    kept = _by_rotations(X, origin) if kept is None else kept
    return sorted(set(range(1, X.term_count + 1)) - set(kept.tolist()))


def _by_products(X: DesignMatrix, origin: Array, gram: Array, varying: IntArray) -> IntArray | None:
    """The columns that are clearly new, if the rows confirm that they span all the others."""
    sizes = np.sqrt(gram.diagonal()[varying])
    gram = gram[np.ix_(varying, varying)] / sizes / sizes[:, None]
    if (factor := try_cholesky(gram, ridge=1e-12)) is None:
        return None
    is_new = factor.diagonal() > CLEARLY_NEW
    new, suspects = np.flatnonzero(is_new), np.flatnonzero(~is_new)
    if not len(suspects):
        return varying
    if (factor := try_cholesky(gram[np.ix_(new, new)])) is None:
        return None
    # Each suspect, less its regression on the new columns before it.
    parts = np.linalg.solve(factor, gram[np.ix_(new, suspects)]) * (new[:, None] < suspects)
    mixes = np.zeros((X.term_count + 1, len(suspects)))
    mixes[varying[new]] = -np.linalg.solve(factor.T, parts) / sizes[new, None]
    mixes[varying[suspects]] = np.diag(1 / sizes[suspects])
    blocks = X.row_blocks(X.rows_per_block(len(suspects)))
    left = sum(((X[rows].subtract_row(origin) @ mixes) ** 2).sum(axis=0) for rows in blocks)
    return varying[new] if np.all(left <= TOLERANCE**2) else None


def _by_rotations(X: DesignMatrix, origin: Array) -> IntArray:
    """A triangular factor has the geometry of X with all its digits. Gram-Schmidt then goes from
    left to right, skipping each column that has nothing new."""
    factor = np.zeros((0, X.term_count + 1))
    for rows in X.row_blocks(max(BLOCK_CELLS // len(origin), 2 * len(origin))):
        factor = np.asarray(
            np.linalg.qr(np.vstack([factor, X[rows].to_dense() - origin]), mode="r")
        )
    basis = np.zeros((min(factor.shape), len(factor)))
    kept: list[int] = []
    for at, column in enumerate(factor.T):
        tick()
        new, known = column, basis[: len(kept)]
        for _ in range(2):  # once more removes what rounding left
            new = new - (known @ new) @ known
        length = np.linalg.norm(new)
        if len(kept) < len(basis) and length > TOLERANCE * np.linalg.norm(column):
            basis[len(kept)] = new / length
            kept.append(at)
    return np.array(kept, dtype=np.intp)
