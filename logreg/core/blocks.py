"""How rows are cut into blocks that fit the cache, and shared among the cores.

BLAS splits a product on narrow rows poorly, so there we run threads of our own, on blocks too
small for it to split. On wide rows it splits well, and its threads hold the cores in any case.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from logreg.core.losses import Array

# Multiplications in the largest product, by a vector and by a matrix, that BLAS keeps whole.
VECTOR_PRODUCTS, MATRIX_PRODUCTS = 420_000, 250_000
BLOCK_SCORES = 40_000
LEAST_BLOCK_ROWS = 128
THREADS = min(os.cpu_count() or 1, 4)
THREADED_FROM_CELLS = 6_000_000
WIDE_COLUMNS = 47  # from here on, the Hessian wakes BLAS's threads
WIDE_BLOCK_CELLS = 640_000
STALL = 0.002  # seconds, several times what a block takes

T = TypeVar("T")


def row_blocks(rows: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, rows, size)]


def blocks_for(X: Array, theta: Array) -> Iterator[slice]:
    """Blocks of X for its product with theta, or with a stack of thetas.

    BLAS's threads wait for each other after every product. With no core to spare that is many
    times slower than one thread, so the first block that stalls ends their use.
    """
    terms, start = theta.shape[-2], 0
    unsplit = (VECTOR_PRODUCTS if theta.size == terms else MATRIX_PRODUCTS) // theta.size
    split = X.size >= THREADED_FROM_CELLS and X.shape[1] >= WIDE_COLUMNS
    while start < len(X):
        size = min(
            WIDE_BLOCK_CELLS // terms if split else unsplit, BLOCK_SCORES * terms // theta.size
        )
        stop, began = start + max(size, LEAST_BLOCK_ROWS), time.perf_counter()
        yield slice(start, stop)
        start, split = stop, split and time.perf_counter() - began < STALL


def share_out(work: Callable[[Iterable[slice]], T], X: Array, theta: Array) -> list[T]:
    """The result of `work` on each thread's blocks. No pool is kept, so forking is safe."""
    if THREADS < 2 or X.size < THREADED_FROM_CELLS or X.shape[1] >= WIDE_COLUMNS:
        return [work(blocks_for(X, theta))]
    blocks = list(blocks_for(X, theta))
    mine, *theirs = (blocks[part] for part in row_blocks(len(blocks), -(-len(blocks) // THREADS)))
    with ThreadPoolExecutor(THREADS - 1) as pool:
        # The context carries NumPy's settings for overflow.
        futures = [pool.submit(copy_context().run, work, share) for share in theirs]
        return [work(mine), *(future.result() for future in futures)]
