"""Recognise matched sets, as in a case-control study in which each case has its own controls."""

from collections.abc import Sequence

import numpy as np

from logreg.data.guess.values import has_fractions
from logreg.data.stats import PROBE_ROWS, distinct_values_if_few
from logreg.reading.arrays import Mask
from logreg.reading.table import Column
from logreg.reading.vocabulary import matches

# At least this share of the sets have one case and some controls. The rest may have lost a row.
MIN_MATCHED_SHARE = 0.9
MIN_NAMED_SETS = 5
# Under any other name, there must be more sets, and this share of them must be of one size.
# Otherwise the rows may be those of one subject after another, each ending at an event.
MIN_UNNAMED_SETS = 20
MIN_SAME_SIZE_SHARE = 0.8

_MATCHED_SET_NAME = "(.* )?{matched_set}( ?({id}|{number}|{study_group}))?"


def find_matched_sets(columns: Sequence[Column], target: Column, is_outcome: bool) -> list[Column]:
    """Return the column that numbers matched sets and any others named like it, or else nothing.

    In a matched set, exactly one row is in the target's rarer class. That also holds for "before"
    and "after" in each subject's rows. So unless the target `is_outcome` for certain, the column
    must be named as matched sets are.
    """
    classes = distinct_values_if_few(target.values, 2)
    if classes is None or len(classes) < 2:
        return []
    is_case, is_control = sorted((target.values == value for value in classes), key=np.sum)
    named = [column for column in columns if matches(column.name, _MATCHED_SET_NAME)]
    for column in dict.fromkeys([*named, *columns] if is_outcome else named):
        if _numbers_matched_sets(column, is_case, is_control, is_named=column in named):
            return list(dict.fromkeys([column, *named]))
    return []


def _numbers_matched_sets(column: Column, is_case: Mask, is_control: Mask, is_named: bool) -> bool:
    """Return whether nearly every value of the column has one case and at least one control."""
    # This rules most columns out, without a long sort.
    first_cases = column.values[:PROBE_ROWS][is_case[:PROBE_ROWS]]
    if len(np.unique(first_cases)) < MIN_MATCHED_SHARE * len(first_cases):
        return False
    if column.kind == "date" or has_fractions(column):
        return False

    is_known = (is_case | is_control) & ~np.isnan(column.values)
    _, sets, sizes = np.unique(column.values[is_known], return_inverse=True, return_counts=True)
    if len(sizes) < (MIN_NAMED_SETS if is_named else MIN_UNNAMED_SETS):
        return False
    is_matched = (np.bincount(sets, is_case[is_known]) == 1) & (sizes > 1)
    have_one_size = np.bincount(sizes).max() >= MIN_SAME_SIZE_SHARE * len(sizes)
    return bool(is_matched.mean() >= MIN_MATCHED_SHARE and (is_named or have_one_size))
