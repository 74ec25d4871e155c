"""The fast path over all rows: the mean loss and its gradient in one pass.

The textbook reads X from memory twice, for Xw and for Xᵀ(h − y), and makes several arrays as long
as y. Here each block of rows serves both products while it is still in the cache.
"""

import time
from collections.abc import Callable, Iterator

import numpy as np

from logreg.core.kernels import KERNELS
from logreg.core.losses import Array, Loss

SMALL_CELLS = 20_000  # below this, calling NumPy costs more than the arithmetic does
BLOCK_PRODUCTS = 250_000  # multiplications in a block's product: too few for BLAS to use threads
THREADED_BLOCK_CELLS = 640_000  # enough for them, and still few enough for the cache
THREADED_FROM_CELLS = 8_000_000
BLOCK_SCORES = 40_000
LEAST_BLOCK_ROWS = 128
STALL = 0.002  # seconds, several times what a block takes

# theta, or a stack of them -> the mean loss of each, and its gradient
Pass = Callable[[Array], tuple[Array, Array]]


def row_blocks(rows: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, rows, size)]


def block_scores(X: Array, theta: Array) -> Array:
    """Scores as (..., k, rows), by one matrix product however many thetas are stacked."""
    columns = theta.mT.reshape(-1, theta.shape[-2])
    z = columns[:, 1:] @ X.T
    z += columns[:, :1]
    return z.reshape(*theta.shape[:-2], -1, len(X))


def make_pass(X: Array, y: Array, loss: Loss, intercept: bool) -> Pass:
    small = X.size + len(y) <= SMALL_CELLS
    return (_small_pass if small else _blocked_pass)(X, y, loss, intercept)


def mean_losses(X: Array, y: Array, loss: Loss, thetas: Array) -> Array:
    """The mean loss of each theta in a stack (p, n + 1, k), with no gradient."""
    kernel, means = KERNELS[loss.name], np.zeros(len(thetas))
    for group in row_blocks(len(thetas), 256):
        stack = thetas[group]
        for rows in _blocks_for(X, stack):
            losses = kernel.apply(block_scores(X[rows], stack), kernel.labels(y[rows]))
            means[group] += losses.sum(axis=(1, 2)) / len(y)
    return means


def _blocks_for(X: Array, theta: Array) -> Iterator[slice]:
    """Blocks that BLAS shares among its threads where X is huge, and smaller ones otherwise.

    Those threads wait for each other after every product. With no core to spare that is many
    times slower than one thread, so the first block that stalls ends the attempt.
    """
    terms, start = theta.shape[-2], 0
    most = BLOCK_SCORES * terms // theta.size
    threaded = X.size >= THREADED_FROM_CELLS
    while start < len(X):
        size = THREADED_BLOCK_CELLS // terms if threaded else BLOCK_PRODUCTS // theta.size
        stop, began = start + max(LEAST_BLOCK_ROWS, min(size, most)), time.perf_counter()
        yield slice(start, stop)
        start, threaded = stop, threaded and time.perf_counter() - began < STALL


def _blocked_pass(X: Array, y: Array, loss: Loss, intercept: bool) -> Pass:
    kernel = KERNELS[loss.name]
    labels = kernel.labels(y)

    def run(theta: Array) -> tuple[Array, Array]:
        total, gradient = np.zeros(theta.shape[:-2]), np.zeros(theta.mT.shape)
        flat = gradient.reshape(-1, theta.shape[-2])
        for rows in _blocks_for(X, theta):
            block = X[rows]
            z = block_scores(block, theta)
            total += kernel.apply(z, labels[rows]).sum(axis=(-2, -1))
            errors = z.reshape(-1, len(block))
            flat[:, 1:] += errors @ block
            if intercept:
                flat[:, 0] += errors.sum(axis=1)
        return total / len(y), gradient.mT / len(y)

    return run


def _small_pass(X: Array, y: Array, loss: Loss, intercept: bool) -> Pass:
    """As few calls as can be: the column of ones and the 1 / m are built into small matrices."""
    kernel, m = KERNELS[loss.name].apply, len(y)
    labels = KERNELS[loss.name].labels(y)[None]
    design = np.vstack([np.ones(m), X.T])
    averager = design / m
    averager[0] *= intercept
    shares = np.full(m, 1 / m)

    def run(theta: Array) -> tuple[Array, Array]:
        if theta.ndim == 2:
            z = theta.T.dot(design)
            return kernel(z, labels).dot(shares)[0], averager.dot(z.T)
        z = theta.mT.reshape(-1, len(design)) @ design
        losses = kernel(z.reshape(len(theta), -1, m), labels)
        return losses[:, 0] @ shares, (z @ averager.T).reshape(theta.mT.shape).mT

    return run
