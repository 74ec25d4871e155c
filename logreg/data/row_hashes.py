from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from logreg.core import Array

Hashes = NDArray[np.uint64]


def hash_rows(columns: Sequence[Array]) -> Hashes:
    """Equal for equal rows."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for at, column in enumerate(columns):
        keys += hash_cells(column, at)
    return keys


def has_repeats(keys: Hashes) -> bool:
    return not np.diff(np.sort(keys)).all()


def hash_cells(values: Array, column: int) -> Hashes:
    """Each number's bits, stirred so that sums of different cells all but never agree."""
    bits = (values + 0.0).view(np.uint64)  # −0 becomes 0
    for multiplier in np.random.default_rng(column).integers(2**64, size=2, dtype=np.uint64):
        bits ^= bits >> np.uint64(32)
        bits *= multiplier | np.uint64(1)
    return bits ^ (bits >> np.uint64(32))
