"""Find the columns whose names and values suggest a count, trials, a weight or a subject's group.

A candidate is *certain* if the evidence is strong enough to use it without asking. Otherwise it
is only suggested to the user. The patterns match names as `name_to_words` writes them.
"""

import re
from collections.abc import Sequence
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

from logreg.data.guess.duplicates import expected_chance_matches
from logreg.data.row_hashes import has_repeats, hash_rows
from logreg.data.stats import distinct_values_if_few
from logreg.reading.names import name_to_words
from logreg.reading.table import Column

# A role is suggested if at least this share of the rows agree with it, and is certain if all do.
MIN_AGREEING_SHARE = 0.85

MAX_CODED_VALUES = 12  # any column with so few distinct numbers may be a category
# Rows that never repeat suggest a frequency table only if individuals would repeat by chance.
MIN_CHANCE_REPEATS = 0.5
# A frequency table that lists most combinations has more than this many chance matches for a row.
MIN_MATCHES_IF_COMPLETE = 0.6
SHARE_SUM_TOLERANCE = 0.03  # rounded shares of a group may add up to this much more or less than 1

MAX_ROWS_FOR_BINARY_EVENTS = 4  # in a longer table, a column of two values is a class
MAX_SUMMED_COLUMNS = 12
RATE_TOLERANCE = 0.0051  # a rate may be rounded to two decimals, or to a whole percentage

MIN_SUBJECTS = 5
MIN_NAMED_SUBJECTS = 24  # under "subject" or "customer", fewer words are kinds and not individuals
MIN_ROWS_PER_SUBJECT = 2  # on average
# An "identifier" with fewer values than this, and more rows than this for each, may be a scale.
SCALE_VALUE_LIMIT = 10
SCALE_ROWS_PER_VALUE = 50

_PEOPLE = "(patients|people|persons|subjects|participants|respondents|individuals|obs|observations)"
_NUMBER_OF = "(n|no|num|number|count|total)( of)?"
_COUNT_NAME = re.compile(
    rf"(cell |n )?(freq|freqs|frequency|frequencies|counts?|cnt)|n|num|number|n? ?cases|fweight"
    rf"|{_NUMBER_OF} ?{_PEOPLE}|anzahl|häufigkeit|effectif|frecuencia|频数"
)
_TRIALS_NAME = re.compile(
    rf"n|({_NUMBER_OF} ?)?(total|totals|tot|trials|attempts|tested|exposed|at risk)( n| count)?"
    rf"|{_NUMBER_OF} ?{_PEOPLE}|(sample|group) size|denominator"
)
_POSSIBLE_TRIALS_NAME = re.compile(
    "size|visitors|visits|sessions|impressions|sent|shots|applicants"
)
_WEIGHT_NAME = re.compile("(survey|sampling|design|probability|prob|p) ?(weight|wgt|wt)s?|ipw")
_SHARE_NAME = re.compile(r"(cum\w* )?(percent|percentage|pct|perc|prop|proportion|share)")
_MEASUREMENT_NAME = re.compile(
    r"\b(scores?|marks?|points|tips?|yield|price|cost|amount|tax|sales|age)$"
)
_SUBJECT = (
    "(subject|subj|patient|participant|respondent|person|individual|customer|client|user|student"
    "|employee|member|animal|mouse|rat|chick)"
)
# These words name a subject only beside a word such as "id" or "number".
_NUMBERED_SUBJECT = (
    rf"({_SUBJECT}|pat|pt|cust|emp|sub|child|pupil|resp|account|case|study|household|hh|family"
    "|player|driver|donor|borrower|visitor|worker|reviewer|rater)"
)
_SUBJECT_ID_NAME = re.compile(
    rf"id ?(no|nr|num|number)?|[pus] ?id|mrn|u?subjid|id ?{_NUMBERED_SUBJECT}e?"
    rf"|(\w+ )?{_NUMBERED_SUBJECT} ?(unique )?"
    r"(id|uuid|guid|identifier|no|nr|nbr|num|number|code|key|#)"
)
_SUBJECT_NAME = re.compile(rf"{_SUBJECT}( ?name)?")
_POSSIBLE_SUBJECT_NAME = re.compile("name|pt|household|litter|herd|clinic|hospital|school")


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


class TrialsCandidate(NamedTuple):
    """A column that may hold the number of trials out of which the target counts events."""

    column: Column
    is_certain: bool  # whether no row has more events, and its name or a column of rates agrees


class GroupCandidate(NamedTuple):
    """A column that may identify subjects who have several rows each."""

    column: Column
    is_certain: bool
    rows_per_subject: float


def has_classes(column: Column) -> bool:
    """Return whether a column is a category, or has at most two distinct values."""
    return column.kind == "category" or distinct_values_if_few(column.values, 2) is not None


def is_sampling_weight(column: Column) -> bool:
    """Return whether a column is named as a survey's weight. Plain "weight" is usually a mass."""
    return column.kind == "number" and bool(_WEIGHT_NAME.fullmatch(name_to_words(column.name)))


def find_count(columns: Sequence[Column]) -> CountCandidate | None:
    """Return the counts, if this is a frequency table: one row for each combination of levels."""
    for column in columns:
        if not (_COUNT_NAME.fullmatch(name_to_words(column.name)) and _could_be_counts(column)):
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
    name = name_to_words(column.name)
    if column.kind != "number" or not _SHARE_NAME.fullmatch(name):
        return False
    if name.startswith("cum"):
        return True
    shares = np.nan_to_num(column.values)
    counts = np.nan_to_num(count.values)
    group_count = shares.sum() / (100 if shares.max() > 1 else 1)  # each group's shares add to 1
    if abs(group_count - round(group_count)) <= SHARE_SUM_TOLERANCE:
        return True
    tolerance = 0.1 / len(shares)  # a tenth of the average share
    return np.allclose(shares / shares.sum(), counts / (counts.sum() or 1), atol=tolerance)


def columns_beside_totals(columns: Sequence[Column]) -> list[Column]:
    """Return the columns just before or after one named like a total, where events usually are."""
    totals = {index for index, column in enumerate(columns) if _is_named_like_total(column)}
    return [
        column for index, column in enumerate(columns) if index - 1 in totals or index + 1 in totals
    ]


def find_trials(columns: Sequence[Column], target: Column) -> TrialsCandidate | None:
    """Return the total that the target most likely counts events out of, if there is one."""
    totals = [column for column in columns if _is_named_like_total(column)]
    if not totals or not _could_be_events(target):
        return None
    candidates = []
    for total in totals:
        bounded_share = share_of_rows_within(total, target) if _could_be_counts(total) else 0
        is_named_as_trials = bool(_TRIALS_NAME.fullmatch(name_to_words(total.name)))
        required_share = MIN_AGREEING_SHARE if is_named_as_trials else 1
        if bounded_share < required_share or _is_product_or_sum(total, target, columns):
            continue
        is_certain = bounded_share == 1 and (
            is_named_as_trials or bool(find_rate_columns(columns, target, total))
        )
        candidates.append(TrialsCandidate(total, is_certain))
    return max(candidates, key=lambda candidate: candidate.is_certain, default=None)


def share_of_rows_within(total: Column, events: Column) -> float:
    """Return the share of the rows in which `events` could be a count out of `total`."""
    if total is events or not _could_be_counts(events):
        return 0.0
    return 1 - float(np.mean(events.values > total.values))


def find_rate_columns(columns: Sequence[Column], events: Column, total: Column) -> list[Column]:
    """Return the columns that hold the events, or the non-events, as a share of the total."""
    return [
        column
        for column in columns
        if _has_fractions(column) and restates_events(column, events, total)
    ]


def restates_events(column: Column, events: Column, trials: Column) -> bool:
    """Return whether a column holds the non-events, or the rate of events or of non-events.

    A rate may be a proportion or a percentage, and may be rounded.
    """
    with np.errstate(all="ignore"):
        rates = events.values / trials.values
    is_known = ~np.isnan(column.values + rates)
    if column.kind != "number" or not is_known.any():
        return False
    values = column.values[is_known]
    rates = rates[is_known]
    if (values == (trials.values - events.values)[is_known]).all():
        return True
    tolerance = min(RATE_TOLERANCE, np.ptp(rates) / 10)  # tighter if the rates hardly vary
    return any(
        np.abs(values / scale - expected).max() <= tolerance
        for scale in (1, 100)
        for expected in (rates, 1 - rates)
    )


def _is_named_like_total(column: Column) -> bool:
    """Return whether a column's name certainly or possibly means a number of trials."""
    name = name_to_words(column.name)
    return bool(_TRIALS_NAME.fullmatch(name) or _POSSIBLE_TRIALS_NAME.fullmatch(name))


def _could_be_events(column: Column) -> bool:
    """Return whether a column could count events: it holds counts, not classes or measurements."""
    if not _could_be_counts(column):
        return False
    if len(column.values) > MAX_ROWS_FOR_BINARY_EVENTS and has_classes(column):
        return False
    return not _MEASUREMENT_NAME.search(name_to_words(column.name))


@np.errstate(invalid="ignore")
def _is_product_or_sum(total: Column, part: Column, columns: Sequence[Column]) -> bool:
    """Return whether `total` is computed from other columns, and so is not a number of trials.

    It may be a multiple of `part`, as a bill is of a price, or the sum of three or more columns
    next to it, as a total score is.
    """
    index = columns.index(total)
    for nearest_first in (columns[:index][::-1], columns[index + 1 :]):
        running_sums = accumulate(column.values for column in nearest_first[:MAX_SUMMED_COLUMNS])
        if any((sums == total.values).all() for sums in islice(running_sums, 2, None)):
            return True
    is_multiple = part.values.all() and not (total.values % part.values > 0).any()
    return bool(is_multiple) and distinct_values_if_few(total.values, 1) is None


def find_group(columns: Sequence[Column]) -> GroupCandidate | None:
    """Return the best identifier of subjects that repeat: a certain one, and then the finest."""
    candidates = filter(None, map(_as_group_candidate, columns))
    return max(
        candidates,
        key=lambda candidate: (candidate.is_certain, -candidate.rows_per_subject),
        default=None,
    )


def _as_group_candidate(column: Column) -> GroupCandidate | None:
    """Return the column as a candidate, if it is named like subjects and its values repeat."""
    name = name_to_words(column.name)
    is_named_as_id = bool(_SUBJECT_ID_NAME.fullmatch(name))
    is_named_as_subject = is_named_as_id or bool(_SUBJECT_NAME.fullmatch(name))
    if not (is_named_as_subject or _POSSIBLE_SUBJECT_NAME.fullmatch(name)):
        return None
    if column.kind == "date" or _has_fractions(column):
        return None

    known = column.values[~np.isnan(column.values)]
    subject_count = len(np.unique(known))
    are_numbered = all(re.search(r"\d", level) for level in column.levels)
    min_subjects = MIN_SUBJECTS if is_named_as_id or are_numbered else MIN_NAMED_SUBJECTS
    if not min_subjects <= subject_count < len(known):
        return None

    missing_count = len(column.values) - len(known)  # each such row is a subject of its own
    rows_per_subject = len(column.values) / (subject_count + missing_count)
    repeats_often = rows_per_subject >= MIN_ROWS_PER_SUBJECT
    if not (is_named_as_subject or repeats_often):
        return None
    may_be_scale = subject_count < SCALE_VALUE_LIMIT and rows_per_subject > SCALE_ROWS_PER_VALUE
    is_certain = is_named_as_subject and repeats_often and not may_be_scale
    return GroupCandidate(column, is_certain, rows_per_subject)


def _has_fractions(column: Column) -> bool:
    """Return whether any value in the column is not a whole number."""
    return bool((column.values % 1 > 0).any())


def _could_be_counts(column: Column) -> bool:
    """Return whether a column holds whole numbers from 0 up, and not only 0 and 1."""
    if column.kind != "number" or (column.values < 0).any() or _has_fractions(column):
        return False
    return bool((column.values > 1).any())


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
    if not _has_fractions(column):
        max_distinct = max(max_distinct, row_count // 2)
    return distinct_values_if_few(column.values, max_distinct) is not None
