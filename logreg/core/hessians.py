"""The second derivatives of the mean loss, XᵀWX / m, summed over blocks of rows.

Each function reads the columns as X − centre where a centre is given, which keeps the digits of
a column that lies far from zero, such as a timestamp.
"""

import numpy as np

from logreg.core.blocks import row_blocks
from logreg.core.losses import Array, Loss, softmax
from logreg.core.passes import block_scores

BLOCK_CELLS = 160_000
LEAST_BLOCK_ROWS = 1_000  # with fewer, adding up the blocks' products outweighs making them
UNTHREADED_PRODUCTS, LEAST_PIECE_ROWS = 220_000, 100
LARGEST_SCORE = 200  # keeps every weight above zero, so that a Newton step always exists


def loss_hessian(X: Array, loss: Loss, theta: Array, centre: Array | None = None) -> Array:
    """Square over theta.ravel(order="F"): class by class, each with its intercept first."""
    total = np.zeros((theta.size, theta.size))
    for rows in row_blocks(len(X), max(BLOCK_CELLS // theta.size, LEAST_BLOCK_ROWS)):
        block = X[rows]
        columns = block if centre is None else block - centre
        if loss.name == "linear":
            _add_gram(total, columns, np.ones(len(block)))
        elif loss.name == "logistic":
            z = np.minimum(np.abs(block_scores(block, theta)[0]), LARGEST_SCORE)
            root = 0.5 / np.cosh(z / 2)  # √(h(1 − h)), accurate in both tails
            _add_gram(total, columns * root[:, None], root)
        else:
            total -= _class_products(columns, block_scores(block, theta))
    if loss.name == "multinomial":
        _fill_own_class_blocks(total, *theta.shape)
    total /= len(X)
    return total


def _add_gram(total: Array, columns: Array, first: Array) -> None:
    """Add AᵀA for A = [first, columns], without building A."""
    total[0, 0] += first @ first
    total[0, 1:] += first @ columns
    total[1:, 0] = total[0, 1:]
    total[1:, 1:] += _gram(columns)


def _gram(A: Array) -> Array:
    """AᵀA. Threads gain nothing on a narrow A and can stall, so it goes in small pieces."""
    m, n = A.shape
    rows = UNTHREADED_PRODUCTS // (n * (n + 1) or 1)
    if not LEAST_PIECE_ROWS <= rows < m:
        return A.T @ A
    whole = m - m % rows
    pieces, rest = A[:whole].reshape(whole // rows, rows, n), A[whole:]
    gram: Array = (pieces.mT @ pieces).sum(axis=0) + rest.T @ rest
    return gram


def _class_products(columns: Array, z: Array) -> Array:
    """Σ hₐ·h_b·xxᵀ for every pair of classes a and b, as one matrix product."""
    h = np.maximum(softmax(z.T).T, np.exp(-LARGEST_SCORE))
    design = np.ones((columns.shape[1] + 1, len(columns)))
    design[1:] = columns.T
    weighted: Array = (h[:, None] * design).reshape(-1, len(columns))
    return _gram(weighted.T)


def _fill_own_class_blocks(total: Array, terms: int, classes: int) -> None:
    """hₐ(1 − hₐ) is the sum of hₐ·h_b over the other classes, in which no digits cancel."""
    blocks = total.reshape(classes, terms, classes, terms)
    for own in range(classes):
        blocks[own, :, own] = 0
        blocks[own, :, own] = -blocks[own].sum(axis=1)
