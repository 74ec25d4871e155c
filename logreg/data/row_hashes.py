"""Hash each row of a table to 64 bits, so that equal rows can be found with one sort."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from logreg.core import Array

Hashes = NDArray[np.uint64]


def hash_rows(columns: Sequence[Array]) -> Hashes:
    """Return a hash of each row. It is the sum of the cells' hashes, so one can be taken out."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column_index, column in enumerate(columns):
        hashes += hash_cells(column, column_index)
    return hashes


def hash_cells(values: Array, column_index: int) -> Hashes:
    """Hash each number by two rounds of xor-shift and multiply, differently for each column.

    The bits are mixed so well that the sums for two different rows almost never agree.
    """
    bits = (values + 0.0).view(np.uint64)  # adding 0 makes a copy, and turns −0 into 0
    for multiplier in np.random.default_rng(column_index).integers(2**64, size=2, dtype=np.uint64):
        bits ^= bits >> np.uint64(32)
        bits *= multiplier | np.uint64(1)  # an odd multiplier loses no bits
    return bits ^ (bits >> np.uint64(32))


def has_repeats(hashes: Hashes) -> bool:
    """Return whether any hash occurs more than once."""
    return not np.diff(np.sort(hashes)).all()
