"""Guess which column is the target, which family of model suits it, and its positive class.

Each column scores points for its name, its position and its kind of values. Only the order of the
totals matters, so each number of points is set relative to the others.
"""

import re
from collections.abc import Collection, Sequence
from enum import Enum, auto

from logreg.core import Array
from logreg.data.guess.roles import (
    columns_beside_totals,
    find_count,
    find_group,
    find_rate_columns,
    find_trials,
    is_sampling_weight,
    is_share_of_count,
)
from logreg.data.stats import distinct_values_if_few
from logreg.fitting.families import LINEAR, LOGISTIC, MAX_CLASSES, MULTINOMIAL, Family
from logreg.reading.labels import LabelMatcher, normalize_label
from logreg.reading.names import name_to_words
from logreg.reading.table import Column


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

# The points for a name that is a single word from one of the lists below.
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

MAX_CLASS_CODES = 10  # a numeric target with so few whole values may be meant as classes
MIN_STEM_LENGTH = 3  # of a label once a negating prefix is removed
MIN_ECHOED_WORD_LENGTH = 4  # of a word in the column's name that a label starts with


def _word_set(text: str) -> frozenset[str]:
    """Return the set of the words in a text, split at white space."""
    return frozenset(text.split())


# What people call the column to predict, whatever it is about.
TARGET_WORDS = _word_set("y target label labels outcome response resp dependent depvar dv")
# Things that happen or not, and so are seldom features.
EVENT_WORDS = _word_set(
    """event result survive survived survival died death deaths dead killed mortality churn churned
    exited left attrition diagnosis disease relapse remission admit admitted admission pass passed
    default defaulted fraud spam approve approved approval accept accepted deny denied hired won
    purchase purchased buy bought clicked converted subscribed readmitted success successes
    failure failed canceled cancelled cancer"""
)
# "y" and "left" have other meanings inside a longer name or as a label: "y_position", "left arm".
OUTCOME_WORDS = (TARGET_WORDS | EVENT_WORDS) - {"y", "left"}
EVENT_LABELS = EVENT_WORDS - {"left"}
# These three are often the target, but also often a feature.
CLASS_WORDS = _word_set("class type species category status choice decision grade risk case")
MONEY_WORDS = _word_set(
    "price prices sales salary wage wages earnings charges profit revenue rent value"
)
AMOUNT_WORDS = _word_set(
    """cost amount quantity demand sold quality rating yield mpg tip strength count cnt clicks
    conversions"""
)
# These describe a case or the design of a study, and so are seldom the target.
TRAIT_WORDS = _word_set(
    """sex gender male female age race ethnicity minority married education smoke smoker year month
    day days date time period visit group arm treatment trt dose region country state city site"""
)
DIAGNOSIS_LABELS = _word_set("case normal healthy")

# Words in the labels of classes.
YES_WORDS = _word_set(
    """yes y true t ja oui sí si sì sim tak да 是 はい 예 evet kyllä igen ano wahr vrai verdadero
    vero verdadeiro waar истина"""
)
USUAL_STATE_WORDS = _word_set("control controls ctrl normal healthy")
NON_EVENT_WORDS = _word_set("negative neg absent benign none stayed retained existing")
NEGATION_WORDS = _word_set("no not non without never didn t")
_NEGATING_PREFIX = re.compile("^(not?|non|un|in|im|ir|il|dis|ab?)")


def rank_targets(columns: Sequence[Column], taken: Collection[str]) -> list[str]:
    """Return the names of the possible targets, likeliest first.

    Columns that are `taken` by another role, or are excluded, are omitted unless no other is left.
    """
    available = [column for column in columns if column.name not in taken] or list(columns)
    usable = [column for column in available if not column.exclusion] or available
    row_role_columns = _find_row_role_columns(columns, usable)
    candidates = [
        column for column in usable if column not in row_role_columns and _can_be_fitted(column)
    ] or usable
    value_types = [_value_type(column) for column in candidates]

    def sort_key(index: int) -> tuple[float, bool]:
        """Order candidates by most points. On a tie, a binary column comes first."""
        points = _score_candidate(candidates[index], index, value_types)
        return -points, value_types[index] is not ValueType.BINARY

    ranked = [candidates[index] for index in sorted(range(len(candidates)), key=sort_key)]
    others = [column for column in usable if column not in candidates]
    return [column.name for column in ranked + others]


def _can_be_fitted(column: Column) -> bool:
    """Return whether a column varies, and has no more levels than a model can have classes."""
    return distinct_values_if_few(column.values, 1) is None and len(column.levels) <= MAX_CLASSES


def _value_type(column: Column) -> ValueType:
    """Classify a column as binary, a category of more levels, or a number of more values."""
    if distinct_values_if_few(column.values, 2) is not None:
        return ValueType.BINARY
    return ValueType.CATEGORY if column.kind == "category" else ValueType.NUMBER


def _score_candidate(column: Column, index: int, value_types: Sequence[ValueType]) -> float:
    """Return the points of the candidate at `index`, given all the candidates' value types."""
    value_type = value_types[index]
    last_index = len(value_types) - 1
    words = _name_words(column, value_type)
    if 0 < index < last_index:
        is_coordinate = words == ["y"] and value_type is ValueType.NUMBER  # as in x, y, z
        return 0 if is_coordinate else _score_name(words, value_type)

    position_points = LAST_COLUMN_POINTS if index == last_index else FIRST_COLUMN_POINTS
    points = _score_name(words, value_type) + position_points[value_type]
    is_only_one = value_type is not ValueType.NUMBER and value_types.count(value_type) == 1
    if is_only_one and len(value_types) >= MIN_COLUMNS_FOR_ONLY_ONE:
        points += ONLY_ONE_OF_TYPE_POINTS
    if len(value_types) > 2:
        neighbour_type = value_types[1] if index == 0 else value_types[index - 1]
        if value_type is ValueType.BINARY and neighbour_type is ValueType.BINARY:
            points += BESIDE_BINARY_POINTS
    return points


def _name_words(column: Column, value_type: ValueType) -> list[str]:
    """Return the words of a column's name. A "group" of the ill and the healthy is a diagnosis."""
    words = name_to_words(column.name).split()
    is_two_groups = words == ["group"] and value_type is ValueType.BINARY
    if is_two_groups and DIAGNOSIS_LABELS & set(map(name_to_words, column.levels)):
        return ["diagnosis"]
    return words


def _score_name(words: list[str], value_type: ValueType) -> float:
    """Return the points that a column earns by the words of its name."""
    if not words:
        return 0
    is_one_word = len(words) == 1
    last_word = words[-1]
    if is_one_word and last_word in TARGET_WORDS:
        return TARGET_NAME_POINTS
    if is_one_word and last_word in EVENT_WORDS:
        return EVENT_NAME_POINTS
    if set(words) <= TRAIT_WORDS:
        return TRAIT_NAME_POINTS
    if set(words) & OUTCOME_WORDS:
        if value_type is ValueType.BINARY:
            return BINARY_OUTCOME_WORD_POINTS
        return TARGET_SUFFIX_POINTS if last_word in ("target", "label") else OUTCOME_WORD_POINTS
    if value_type is ValueType.NUMBER and last_word in MONEY_WORDS:
        return MONEY_NAME_POINTS if is_one_word else MONEY_WORD_POINTS
    if value_type is ValueType.BINARY:
        is_class_name = last_word == "status" or (is_one_word and last_word in CLASS_WORDS)
        return BINARY_CLASS_NAME_POINTS if is_class_name else 0
    if is_one_word and last_word in CLASS_WORDS | AMOUNT_WORDS:
        return CLASS_OR_AMOUNT_NAME_POINTS
    return AMOUNT_WORD_POINTS if last_word in AMOUNT_WORDS else 0


def _find_row_role_columns(columns: Sequence[Column], usable: list[Column]) -> list[Column]:
    """Return the `usable` columns that look like subjects, weights, trials, counts or their rates.

    These describe the rows, so they are unlikely to be the target.
    """
    role_columns = [column for column in usable if is_sampling_weight(column)]
    if group := find_group(usable):
        role_columns.append(group.column)
    for events in columns_beside_totals(usable):
        trials = find_trials(usable, events)
        if trials and trials.is_certain:
            role_columns += [trials.column, *find_rate_columns(usable, events, trials.column)]

    count = find_count(columns)
    if count and count.is_certain:
        # If there is nothing else to predict, as in counts by year and region, it is the target.
        others = [column for column in usable if column is not count.column]
        if any(map(_could_be_outcome, others)):
            role_columns.append(count.column)
            role_columns += [column for column in usable if is_share_of_count(column, count.column)]
    return role_columns


def _could_be_outcome(column: Column) -> bool:
    """Return whether a column is binary, or is named as something other than a trait."""
    is_trait = set(name_to_words(column.name).split()) <= TRAIT_WORDS
    return _value_type(column) is ValueType.BINARY or not is_trait


def guess_family(target: Column, distinct_count: int, chosen_positive: str | None) -> Family:
    """Return the family of model for a target with `distinct_count` distinct usable values."""
    if distinct_count == 2 or chosen_positive is not None:
        return LOGISTIC
    return MULTINOMIAL if target.kind == "category" else LINEAR


def looks_like_class_codes(distinct: Array, row_count: int) -> bool:
    """Return whether a numeric target's `distinct` values are a few whole numbers that recur."""
    return len(distinct) <= min(MAX_CLASS_CODES, row_count / 2) and not (distinct % 1).any()


def guess_positive_class(classes: Sequence[str], column_name: str) -> int:
    """Return the index of the class that is most likely the event of interest.

    The preferences, in order, are: a word for "yes"; not a usual state such as "healthy"; not a
    negation; not a non-event such as "benign"; an event, or named like the column; the last class.
    """
    label_words = [name_to_words(label).split() for label in classes]
    joined_labels = ["".join(words) for words in label_words]
    labels_like_yes = LabelMatcher(classes).find("yes")
    column_words = name_to_words(column_name).split()

    def preference(index: int) -> tuple[int, ...]:
        """Return a key that is larger for a class that is more likely the positive one."""
        words = set(label_words[index])
        joined = joined_labels[index]
        is_negation = bool(words & NEGATION_WORDS) or _negates_another(joined, joined_labels)
        is_usual_state = bool(words & USUAL_STATE_WORDS) and not is_negation  # "not healthy" is not
        echoes_column = any(
            len(word) >= MIN_ECHOED_WORD_LENGTH and joined.startswith(word) for word in column_words
        )
        return (
            normalize_label(classes[index]) in YES_WORDS,
            classes[index] in labels_like_yes,
            not is_usual_state,
            not is_negation,
            not words & NON_EVENT_WORDS,
            joined in EVENT_LABELS or echoes_column,
            index,
        )

    return max(range(len(classes)), key=preference)


def _negates_another(label: str, labels: Sequence[str]) -> bool:
    """Return whether `label` is one of `labels` after a negating prefix, as "unemployed" may be."""
    stem = _NEGATING_PREFIX.sub("", label)
    return len(stem) >= MIN_STEM_LENGTH and stem != label and stem in labels
