"""The fast path over all rows: the mean loss and its gradient in one pass.

The textbook reads X from memory twice, for Xw and for Xᵀ(h − y), and makes several arrays as long
as y. Here each block of rows serves both products while it is still in the cache.
"""

from collections.abc import Callable, Iterable

import numpy as np

from logreg.core.blocks import blocks_for, row_blocks, share_out
from logreg.core.kernels import KERNELS
from logreg.core.losses import Array, Loss

SMALL_CELLS = 20_000  # below this, calling NumPy costs more than the arithmetic does

# theta, or a stack of them -> the mean loss of each, and its gradient
Pass = Callable[[Array], tuple[Array, Array]]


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
        for rows in blocks_for(X, stack):
            losses = kernel.apply(block_scores(X[rows], stack), kernel.labels(y[rows]))
            means[group] += losses.sum(axis=(1, 2)) / len(y)
    return means


def _blocked_pass(X: Array, y: Array, loss: Loss, intercept: bool) -> Pass:
    kernel = KERNELS[loss.name]
    labels = kernel.labels(y)
    # On a narrow product `dot` lets other threads run and `matmul` does not, but `dot` would copy
    # a block that is not contiguous.
    product = np.dot if X.flags.c_contiguous else np.matmul

    def run(theta: Array) -> tuple[Array, Array]:
        def add_up(blocks: Iterable[slice]) -> tuple[Array, Array]:
            total, gradient = np.zeros(theta.shape[:-2]), np.zeros(theta.mT.shape)
            flat = gradient.reshape(-1, theta.shape[-2])
            for rows in blocks:
                block = X[rows]
                z = block_scores(block, theta)
                total += kernel.apply(z, labels[rows]).sum(axis=(-2, -1))
                errors = z.reshape(-1, len(block))
                flat[:, 1:] += product(errors, block)
                if intercept:
                    flat[:, 0] += errors.sum(axis=1)
            return total, gradient.mT

        totals, gradients = zip(*share_out(add_up, X, theta), strict=True)
        return np.sum(totals, axis=0) / len(y), np.sum(gradients, axis=0) / len(y)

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
