"""Find the counts of a frequency table, and recognise a sampling weight."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logreg.data.guess.duplicates import expected_chance_matches
from logreg.data.guess.trials import find_non_events
from logreg.data.guess.values import MIN_AGREEING_SHARE, could_be_counts, has_fractions
from logreg.data.row_hashes import has_repeats, hash_rows
from logreg.data.stats import distinct_values_if_few
from logreg.reading.table import Column
from logreg.reading.vocabulary import matches, starts_with

MAX_CODED_VALUES = 12  # any column with so few distinct numbers may be a category
# Rows that never repeat suggest a frequency table only if individuals would repeat by chance.
MIN_CHANCE_REPEATS = 0.5
# A frequency table that lists most combinations has more than this many chance matches for a row.
MIN_MATCHES_IF_COMPLETE = 0.6
SHARE_SUM_TOLERANCE = 0.03  # rounded shares of a group may add up to this much more or less than 1

_COUNT_NAME = "(n )?{count}|{number_of}( {of})? ?{people}"
_WEIGHT_NAME = "{sampling} ?{weight}|{sampling_weight}"
_SHARE_NAME = "({cumulative} )?{proportion}"


class CountCandidate(NamedTuple):
    """A column that may hold the counts of a frequency table."""

    column: Column
    keys: list[Column]  # the categories whose combinations are counted
    is_complete: bool  # whether most of the possible combinations are listed
    is_certain: bool  # whether no combination is listed twice

    def is_crossed_with(self, key: Column) -> bool:
        """Return whether some rows differ in `key` alone. If none do, it may be a row's mean."""
        other_keys = [column.values for column in self.keys if column is not key]
        return has_repeats(hash_rows(other_keys))


def is_sampling_weight(column: Column) -> bool:
    """Return whether a column is named or labelled as a survey's weight, and not as a mass."""
    is_labelled = matches(column.description, f"(.* )?({_WEIGHT_NAME})( .*)?")
    return column.kind == "number" and bool(is_labelled or matches(column.name, _WEIGHT_NAME))


def find_count(columns: Sequence[Column]) -> CountCandidate | None:
    """Return the counts, if this is a frequency table: one row for each combination of levels."""
    for column in columns:
        if not (matches(column.name, _COUNT_NAME) and could_be_counts(column)):
            continue
        if find_non_events(columns, column):  # "cases" beside "controls" counts only one outcome
            continue
        others = [
            other
            for other in columns
            if other is not column and not is_share_of_count(other, column)
        ]
        keys = [other for other in others if not other.exclusion]
        if _is_serial_number(column) or len(keys) < 2 or not all(map(_could_be_category, keys)):
            continue
        candidate = _count_with_keys(column, keys)
        if candidate is None or not candidate.is_certain:
            excluded = [other for other in others if other.exclusion]
            candidate = _count_with_excluded_keys(column, keys, excluded) or candidate
        if candidate is not None:
            return candidate
    return None


def _count_with_keys(column: Column, keys: list[Column]) -> CountCandidate | None:
    """Return `column` as the counts, if the rows hardly ever repeat a combination of `keys`."""
    key_values = [key.values for key in keys]
    row_count = len(column.values)
    distinct_count = len(np.unique(hash_rows(key_values)))
    if distinct_count < MIN_AGREEING_SHARE * row_count:
        return None
    # With enough columns, the rows of individuals never repeat either.
    chance_matches = expected_chance_matches(key_values)
    if row_count * chance_matches <= MIN_CHANCE_REPEATS:
        return None
    return CountCandidate(
        column,
        keys,
        is_complete=chance_matches > MIN_MATCHES_IF_COMPLETE,
        is_certain=distinct_count == row_count,
    )


def _count_with_excluded_keys(
    column: Column, keys: list[Column], excluded: list[Column]
) -> CountCandidate | None:
    """Try `_count_with_keys` again, with any `excluded` dates or identifiers that recur as keys.

    Such columns are not features, but they may be what tells the rows apart.
    """
    max_distinct = len(column.values) // 2
    recurring = [
        other
        for other in excluded
        if distinct_values_if_few(other.values, max_distinct) is not None
    ]
    if not recurring or all(distinct_values_if_few(key.values, 2) is None for key in keys):
        return None
    candidate = _count_with_keys(column, keys + recurring)
    # The rows of panel data never repeat either, but its outcome is not crossed with the rest.
    if candidate is not None and all(map(candidate.is_crossed_with, keys)):
        return candidate
    return None


def is_share_of_count(column: Column, count: Column) -> bool:
    """Return whether a column restates the counts as proportions or percentages.

    It must be named as one, and be cumulative, or a share of each group, or a share of all cases.
    """
    if column.kind != "number" or not matches(column.name, _SHARE_NAME):
        return False
    if starts_with(column.name, "cumulative"):
        return True
    shares = np.nan_to_num(column.values)
    counts = np.nan_to_num(count.values)
    group_count = shares.sum() / (100 if shares.max() > 1 else 1)  # each group's shares add to 1
    if abs(group_count - round(group_count)) <= SHARE_SUM_TOLERANCE:
        return True
    tolerance = 0.1 / len(shares)  # a tenth of the average share
    return np.allclose(shares / shares.sum(), counts / (counts.sum() or 1), atol=tolerance)


def _is_serial_number(column: Column) -> bool:
    """Return whether a column rises or falls by exactly 1 from each row to the next."""
    differences = np.diff(column.values)
    return bool((differences == 1).all() or (differences == -1).all())


def _could_be_category(column: Column) -> bool:
    """Return whether a column is a category, or numbers that recur as codes, doses or ages do."""
    if column.kind == "category":
        return True
    row_count = len(column.values)
    max_distinct = min(MAX_CODED_VALUES, row_count - 1)
    if not has_fractions(column):
        max_distinct = max(max_distinct, row_count // 2)
    return distinct_values_if_few(column.values, max_distinct) is not None
