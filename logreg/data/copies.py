"""Rows that are exact copies of others, and whether chance could have made them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from logreg.core import Array
from logreg.data.cases import Rows
from logreg.fitting.progress import each

Keys = NDArray[np.uint64]
MANY = 1 / 5
BEYOND_CHANCE = 5  # times the copies that unrelated columns would give
COMMON = 1 / 50
FEWEST_APART = 1 / 4


@dataclass(frozen=True, eq=False)
class Copies:
    originals: Rows  # a code for each row, which it shares with its copies
    count: int  # the rows that repeat an earlier one
    are_unexplained: bool  # by chance
    are_many: bool  # and surely no accident


def find_copies(columns: Sequence[Array]) -> Copies | None:
    keys = row_keys(columns)
    if not has_repeats(keys):
        return None
    _, first, originals, sizes = np.unique(keys, True, True, True)
    count = len(keys) - len(sizes)
    # Chance pairs each row with this many others, and the earlier half make it a copy.
    expected = len(keys) * -np.expm1(-chance_matches(columns) / 2)
    are_unexplained = bool(count > BEYOND_CHANCE * expected)
    are_many = are_unexplained and count > MANY * len(keys)
    if are_many:
        # Related columns make rows alike too, but then also rows that differ in a single cell.
        # And one pattern may be very common, as a row of zeros is among idle customers.
        is_common = sizes > max(COMMON * len(keys), 10 * np.median(sizes))
        apart = sizes[~_has_neighbour(columns, keys, first) & ~is_common]
        rows = int(apart.sum())
        are_many = rows >= FEWEST_APART * len(keys) and rows - len(apart) > MANY * rows
    return Copies(originals, count, are_unexplained, are_many)


def row_keys(columns: Sequence[Array]) -> Keys:
    """Equal for equal rows."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for at, column in enumerate(columns):
        keys += _cell_keys(column, at)
    return keys


def has_repeats(keys: Keys) -> bool:
    return not np.diff(np.sort(keys)).all()


def chance_matches(columns: Sequence[Array]) -> float:
    """How many other rows would equal a row, if the columns were unrelated."""
    rows = len(columns[0])
    matches = rows - 1.0
    for column in each(columns):
        shares = np.unique(column, return_counts=True)[1] / rows
        matches *= float(shares @ shares)
    return matches


def _has_neighbour(columns: Sequence[Array], keys: Keys, rows: Rows) -> NDArray[np.bool_]:
    """For each of these different rows, whether another equals it in all columns but one."""
    found = np.zeros(len(rows), bool)
    for at, column in enumerate(each(columns)):
        without = keys[rows] - _cell_keys(column[rows], at)
        _, place, sizes = np.unique(without, return_inverse=True, return_counts=True)
        found |= sizes[place] > 1
    return found


def _cell_keys(values: Array, column: int) -> Keys:
    """Each number's bits, stirred so that sums of different cells all but never agree."""
    bits = (values + 0.0).view(np.uint64)  # −0 becomes 0
    for multiplier in np.random.default_rng(column).integers(2**64, size=2, dtype=np.uint64):
        bits ^= bits >> np.uint64(32)
        bits *= multiplier | np.uint64(1)
    return bits ^ (bits >> np.uint64(32))
