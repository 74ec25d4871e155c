"""Guess which column is the target.

Each column scores points for its name, its position and its kind of values. Only the order of the
totals matters, so each number of points is set relative to the others.
"""

from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from logreg.core import Array
from logreg.data.guess.counts import find_count, is_sampling_weight, is_share_of_count
from logreg.data.guess.exposure import find_count_of_rate
from logreg.data.guess.follow_up import is_named_as_time, is_time_until
from logreg.data.guess.groups import find_group
from logreg.data.guess.trials import (
    columns_beside_totals,
    find_outcome_pairs,
    find_rate_columns,
    find_trials,
)
from logreg.data.guess.values import has_classes, varies
from logreg.data.stats import distinct_values_if_few
from logreg.fitting.families import MAX_CLASSES
from logreg.reading.categories import BLANK_LEVEL
from logreg.reading.table import Column
from logreg.reading.vocabulary import contains, ends_with, is_one_of, matches, name_to_words


class ValueType(Enum):
    """The kind of values that a possible target holds."""

    BINARY = auto()  # at most two distinct values, of any kind
    CATEGORY = auto()
    NUMBER = auto()


# The target comes last in most files, and first in many from statistics.
LAST_COLUMN_POINTS = {ValueType.BINARY: 6.2, ValueType.CATEGORY: 4, ValueType.NUMBER: 4}
FIRST_COLUMN_POINTS = {ValueType.BINARY: 5, ValueType.CATEGORY: 1.5, ValueType.NUMBER: 2.5}
ONLY_ONE_OF_TYPE_POINTS = 1  # for example, the only category among measurements
MIN_COLUMNS_FOR_ONLY_ONE = 5
BESIDE_BINARY_POINTS = -1  # binary features often stand next to each other

# The points for a name that is a whole phrase from a list in vocabulary.toml.
TARGET_NAME_POINTS = 11
EVENT_NAME_POINTS = 8
MONEY_NAME_POINTS = 5.5
BINARY_CLASS_NAME_POINTS = 4.8
CLASS_OR_AMOUNT_NAME_POINTS = 3
TRAIT_NAME_POINTS = -6
# One word of a longer name is weaker evidence: "is_spam" may be a target, "response_time" is not.
BINARY_OUTCOME_WORD_POINTS = 5.1
MONEY_WORD_POINTS = 4.5
TARGET_SUFFIX_POINTS = 3
AMOUNT_WORD_POINTS = 1.4
OUTCOME_WORD_POINTS = 0.5

MIN_ROWS_TO_PASS_OVER = 10  # in a shorter file, the fault is its length and not the target

# The group is the name without any words that make it a question, such as 是否 (whether).
_QUESTION = "(?:{whether} )?(.*?)(?: {whether})?"
_TRAIT_NAME = "({trait}( |$))*"


class TargetRanking(NamedTuple):
    """The possible targets, likeliest first."""

    names: list[str]
    # The name of a column that would have come first, and its class that has only one case.
    passed_over: tuple[str, str] | None


def rank_targets(columns: Sequence[Column], taken: Collection[str]) -> TargetRanking:
    """Rank the columns as targets. One that cannot be fitted comes after all that can.

    The exception is a column whose name leaves no doubt, such as "outcome". To predict something
    else would mislead, so it comes first, and the attempt to fit it says what is wrong.

    Columns that are `taken` by another role, or are excluded, are omitted unless no other is left.
    """
    available = [column for column in columns if column.name not in taken] or list(columns)
    usable = [column for column in available if not column.exclusion] or available
    count = find_count(columns)
    counts = count.column if count and count.is_certain else None
    row_role_columns = _find_row_role_columns(usable, counts)
    possible = [
        column
        for column in usable
        if column not in row_role_columns
        and len(column.levels) <= MAX_CLASSES
        and (_has_decisive_name(column) or (varies(column.values) and not _is_remark(column)))
    ] or usable

    events = _find_event_columns(usable)
    ranked = _sort_by_points(possible, events)
    best = ranked[0]
    passed_over = None
    may_pass_over = len(best.values) >= MIN_ROWS_TO_PASS_OVER and not _has_decisive_name(best)
    single_case = _find_single_case(best, counts) if may_pass_over else None
    if single_case is not None:
        fittable = [
            column
            for column in possible
            if not column.exclusion
            and varies(column.values)
            and _find_single_case(column, counts) is None
        ]
        if fittable:
            passed_over = best.name, best.label_of(single_case)
            ranked = _sort_by_points(fittable, events)
    # A rate would be predicted from its own parts, whereas its count has a model that suits it.
    if not _has_decisive_name(ranked[0]) and (numerator := find_count_of_rate(ranked[0], usable)):
        ranked = list(dict.fromkeys([numerator, *ranked]))
    others = [column for column in usable if column not in ranked]
    return TargetRanking([column.name for column in ranked + others], passed_over)


def _find_single_case(column: Column, counts: Column | None) -> float | None:
    """Return a class of the column that has only one case, or None if it has no such class."""
    if not has_classes(column):
        return None
    classes, sizes = count_cases_by_value(column, counts)
    return float(classes[sizes == 1][0]) if (sizes == 1).any() else None


def is_named_as_outcome(column: Column) -> bool:
    """Return whether a column's name counts in favour of its being the target."""
    return _score_name(column, _value_type(column)) > 0


def count_cases_by_value(column: Column, counts: Column | None) -> tuple[Array, Array]:
    """Return a column's distinct values, and the number of cases that have each."""
    is_known = ~np.isnan(column.values)
    values, codes = np.unique(column.values[is_known], return_inverse=True)
    weights = None if counts is None else np.nan_to_num(counts.values[is_known])
    return values, np.bincount(codes, weights).astype(np.float64)


def _find_event_columns(columns: list[Column]) -> set[Column]:
    """Return the columns that stand next to their non-events, or have a follow-up time."""
    times = list(filter(is_named_as_time, columns))
    events = {
        events
        for events, non_events in find_outcome_pairs(columns)
        if abs(columns.index(events) - columns.index(non_events)) == 1
    }
    return events | {column for column in columns for time in times if is_time_until(time, column)}


def _sort_by_points(candidates: list[Column], events: Collection[Column]) -> list[Column]:
    """Return the candidates with the most points first. On a tie, a binary column comes first.

    `events` are the columns that count as outcomes whatever they are called.
    """
    value_types = [_value_type(column) for column in candidates]

    def sort_key(index: int) -> tuple[float, bool]:
        points = _score_candidate(candidates[index], index, value_types, events)
        return -points, value_types[index] is not ValueType.BINARY

    return [candidates[index] for index in sorted(range(len(candidates)), key=sort_key)]


def _is_remark(column: Column) -> bool:
    """Return whether a column is empty but for one recurring text that is not a tick or event."""
    if column.levels[:1] != (BLANK_LEVEL,):
        return False
    text = column.levels[-1]
    return len(text) > 1 and not is_one_of(text, "yes", "event", "adverse")


def _has_decisive_name(column: Column) -> bool:
    """Return whether a column's name means a target or an event, and can hardly mean much else."""
    return is_one_of(_subject_of_name(column), "target", "event")


def _value_type(column: Column) -> ValueType:
    """Classify a column as binary, a category of more levels, or a number of more values."""
    if distinct_values_if_few(column.values, 2) is not None:
        return ValueType.BINARY
    return ValueType.CATEGORY if column.kind == "category" else ValueType.NUMBER


def _score_candidate(
    column: Column, index: int, value_types: Sequence[ValueType], events: Collection[Column]
) -> float:
    """Return the points of the candidate at `index`, given all the candidates' value types."""
    value_type = value_types[index]
    last_index = len(value_types) - 1
    points = _score_name(column, value_type)
    if column in events:
        points = max(points, EVENT_NAME_POINTS)
    if 0 < index < last_index:
        is_coordinate = name_to_words(column.name) == "y" and value_type is ValueType.NUMBER
        return 0 if is_coordinate else points  # as in x, y, z

    position_points = LAST_COLUMN_POINTS if index == last_index else FIRST_COLUMN_POINTS
    points += position_points[value_type]
    is_only_one = value_type is not ValueType.NUMBER and value_types.count(value_type) == 1
    if is_only_one and len(value_types) >= MIN_COLUMNS_FOR_ONLY_ONE:
        points += ONLY_ONE_OF_TYPE_POINTS
    if len(value_types) > 2:
        neighbour_type = value_types[1] if index == 0 else value_types[index - 1]
        if value_type is ValueType.BINARY and neighbour_type is ValueType.BINARY:
            points += BESIDE_BINARY_POINTS
    return points


def _subject_of_name(column: Column) -> str:
    """Return the words of a column's name, without any that only make it a question."""
    question = matches(column.name, _QUESTION)
    return question[1] if question else column.name


def _score_name(column: Column, value_type: ValueType) -> float:
    """Return the points that a column earns by the words of its name."""
    name = _subject_of_name(column)
    is_binary = value_type is ValueType.BINARY
    if not name:
        return 0
    if is_one_of(name, "target", "whole_target"):
        return TARGET_NAME_POINTS
    if is_one_of(name, "event", "whole_event") or (is_binary and _has_outcome_classes(column)):
        return EVENT_NAME_POINTS
    if matches(name, _TRAIT_NAME):
        return TRAIT_NAME_POINTS
    if contains(name, "target", "event"):
        if is_binary:
            return BINARY_OUTCOME_WORD_POINTS
        return TARGET_SUFFIX_POINTS if ends_with(name, "target_ending") else OUTCOME_WORD_POINTS
    if value_type is ValueType.NUMBER and ends_with(name, "money"):
        return MONEY_NAME_POINTS if is_one_of(name, "money") else MONEY_WORD_POINTS
    if is_binary:
        is_class_name = ends_with(name, "status") or is_one_of(name, "kind")
        return BINARY_CLASS_NAME_POINTS if is_class_name else 0
    if is_one_of(name, "kind", "amount"):
        return CLASS_OR_AMOUNT_NAME_POINTS
    return AMOUNT_WORD_POINTS if ends_with(name, "amount") else 0


def _has_outcome_classes(column: Column) -> bool:
    """Return whether a "group" has a class such as "healthy", or a "status" one such as "dead"."""
    if is_one_of(column.name, "study_group"):
        return any(is_one_of(level, "diagnosis_class") for level in column.levels)
    is_status = is_one_of(column.name, "status")
    return is_status and any(is_one_of(level, "event", "adverse") for level in column.levels)


def _find_row_role_columns(usable: list[Column], counts: Column | None) -> list[Column]:
    """Return the columns that look like subjects, weights, trials, counts or their rates.

    These describe the rows, so they are unlikely to be the target. `counts` is the column of
    counts, if this is a frequency table.
    """
    role_columns = [column for column in usable if is_sampling_weight(column)]
    if group := find_group(usable):
        role_columns.append(group.column)
    for events in columns_beside_totals(usable):
        trials = find_trials(usable, events)
        if trials and trials.is_certain:
            role_columns += [trials.column, *find_rate_columns(usable, events, trials.column)]
    role_columns += [non_events for _, non_events in find_outcome_pairs(usable)]

    # If there is nothing else to predict, as in counts by year and region, they are the target.
    if counts and any(_could_be_outcome(column) for column in usable if column is not counts):
        role_columns.append(counts)
        role_columns += [column for column in usable if is_share_of_count(column, counts)]
    return role_columns


def _could_be_outcome(column: Column) -> bool:
    """Return whether a column is binary, or is named as something other than a trait."""
    return _value_type(column) is ValueType.BINARY or not matches(column.name, _TRAIT_NAME)
