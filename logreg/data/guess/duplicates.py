"""Rows that are exact copies of others, and whether chance could have made them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from logreg.common.progress import track
from logreg.core import Array
from logreg.data.cases import Indices
from logreg.data.row_hashes import Hashes, has_repeats, hash_cells, hash_rows

MANY = 1 / 5
BEYOND_CHANCE = 5  # times the copies that unrelated columns would give
COMMON = 1 / 50
FEWEST_APART = 1 / 4


@dataclass(frozen=True, eq=False)
class Duplicates:
    originals: Indices  # a code for each row, which it shares with its copies
    count: int  # the rows that repeat an earlier one
    are_unexplained: bool  # by chance
    are_many: bool  # and surely no accident


def find_duplicates(columns: Sequence[Array]) -> Duplicates | None:
    keys = hash_rows(columns)
    if not has_repeats(keys):
        return None
    _, first, originals, sizes = np.unique(keys, True, True, True)
    count = len(keys) - len(sizes)
    # Chance pairs each row with this many others, and the earlier half make it a copy.
    expected = len(keys) * -np.expm1(-expected_chance_matches(columns) / 2)
    are_unexplained = bool(count > BEYOND_CHANCE * expected)
    are_many = are_unexplained and count > MANY * len(keys)
    if are_many:
        # Related columns make rows alike too, but then also rows that differ in a single cell.
        # And one pattern may be very common, as a row of zeros is among idle customers.
        is_common = sizes > max(COMMON * len(keys), 10 * np.median(sizes))
        apart = sizes[~_has_neighbour(columns, keys, first) & ~is_common]
        rows = int(apart.sum())
        are_many = rows >= FEWEST_APART * len(keys) and rows - len(apart) > MANY * rows
    return Duplicates(originals, count, are_unexplained, are_many)


def expected_chance_matches(columns: Sequence[Array]) -> float:
    """How many other rows would equal a row, if the columns were unrelated."""
    rows = len(columns[0])
    matches = rows - 1.0
    for column in track(columns):
        shares = np.unique(column, return_counts=True)[1] / rows
        matches *= float(shares @ shares)
    return matches


def _has_neighbour(columns: Sequence[Array], keys: Hashes, rows: Indices) -> NDArray[np.bool_]:
    """For each of these different rows, whether another equals it in all columns but one."""
    found = np.zeros(len(rows), bool)
    for at, column in enumerate(track(columns)):
        without = keys[rows] - hash_cells(column[rows], at)
        _, place, sizes = np.unique(without, return_inverse=True, return_counts=True)
        found |= sizes[place] > 1
    return found
