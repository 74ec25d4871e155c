"""Find rows that are exact duplicates of others, and judge whether chance could explain them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from logreg.common.progress import track
from logreg.core import Array
from logreg.data.cases import Indices
from logreg.data.row_hashes import Hashes, has_repeats, hash_cells, hash_rows

# Chance is ruled out at this many times the duplicates that independent columns would give.
CHANCE_MULTIPLE = 5
# Duplicates are systematic only if they are more than this share of the rows.
SYSTEMATIC_SHARE = 1 / 5
# A row is a common pattern if it occurs in more than this share of the table, and also this many
# times as often as the median row.
COMMON_PATTERN_SHARE = 1 / 50
COMMON_PATTERN_MULTIPLE = 10
# At least this share of the table must be distinctive rows, for those to be evidence.
MIN_DISTINCTIVE_SHARE = 1 / 4


@dataclass(frozen=True, eq=False)
class Duplicates:
    """The duplicate rows of a table."""

    groups: Indices  # a code for each row, which it shares with its duplicates
    count: int  # the rows that repeat an earlier one
    are_beyond_chance: bool
    are_systematic: bool  # so many, and so distinctive, that the rows were surely copied


def find_duplicates(columns: Sequence[Array]) -> Duplicates | None:
    """Return the rows that are equal in all these columns, or None if every row is different."""
    hashes = hash_rows(columns)
    if not has_repeats(hashes):
        return None
    _, first_rows, groups, group_sizes = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    row_count = len(hashes)
    count = row_count - len(group_sizes)
    # A row is a duplicate if it matches an earlier one, and on average half its matches are
    # earlier. The number of those is taken to be Poisson.
    expected_count = row_count * -np.expm1(-expected_chance_matches(columns) / 2)
    are_beyond_chance = bool(count > CHANCE_MULTIPLE * expected_count)
    are_systematic = (
        are_beyond_chance
        and count > SYSTEMATIC_SHARE * row_count
        and _do_distinctive_rows_repeat(columns, hashes, first_rows, group_sizes)
    )
    return Duplicates(groups, count, are_beyond_chance, are_systematic)


def expected_chance_matches(columns: Sequence[Array]) -> float:
    """Return how many other rows would equal a given row if the columns were independent."""
    row_count = len(columns[0])
    matches = row_count - 1.0
    for column in track(columns):
        shares = np.unique(column, return_counts=True)[1] / row_count
        matches *= float(shares @ shares)
    return matches


def _do_distinctive_rows_repeat(
    columns: Sequence[Array], hashes: Hashes, first_rows: Indices, group_sizes: Indices
) -> bool:
    """Return whether duplicates are still frequent once two innocent causes are set aside.

    Correlated columns make rows equal, but then they also make rows that differ in a single cell.
    And one pattern may be very common, as a row of zeros is among inactive customers.

    `first_rows` and `group_sizes` give the first occurrence and the count of each distinct row.
    """
    row_count = len(hashes)
    common_size = max(
        COMMON_PATTERN_SHARE * row_count, COMMON_PATTERN_MULTIPLE * np.median(group_sizes)
    )
    is_distinctive = ~_has_near_duplicate(columns, hashes, first_rows) & (
        group_sizes <= common_size
    )
    distinctive_row_count = int(group_sizes[is_distinctive].sum())
    duplicate_count = distinctive_row_count - int(is_distinctive.sum())
    return (
        distinctive_row_count >= MIN_DISTINCTIVE_SHARE * row_count
        and duplicate_count > SYSTEMATIC_SHARE * distinctive_row_count
    )


def _has_near_duplicate(
    columns: Sequence[Array], hashes: Hashes, rows: Indices
) -> NDArray[np.bool_]:
    """Return, for each of these distinct rows, whether another differs from it in one cell only."""
    has_near_duplicate = np.zeros(len(rows), bool)
    for column_index, column in enumerate(track(columns)):
        hashes_without_column = hashes[rows] - hash_cells(column[rows], column_index)
        _, groups, sizes = np.unique(hashes_without_column, return_inverse=True, return_counts=True)
        has_near_duplicate |= sizes[groups] > 1
    return has_near_duplicate
