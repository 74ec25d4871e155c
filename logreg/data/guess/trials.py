"""Find binomial data: a target that counts events, with their total or with the non-events.

The target may also give the events as a proportion of the total.
"""

from collections.abc import Sequence
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

from logreg.core import Array
from logreg.data.cases import Indices
from logreg.data.guess.proportions import find_proportion
from logreg.data.guess.values import (
    MIN_AGREEING_SHARE,
    could_be_counts,
    has_classes,
    has_fractions,
    varies,
)
from logreg.reading.table import Column
from logreg.reading.vocabulary import ends_with, is_one_of, matches, name_to_words

MAX_ROWS_FOR_BINARY_EVENTS = 4  # in a longer table, a column of two values is a class
MAX_SUMMED_COLUMNS = 12
MAX_EMPTY_SHARE = 0.1
RATE_TOLERANCE = 0.0051  # a rate may be rounded to two decimals, or to a whole percentage

_TRIALS_NAME = "n|({number_of}( {of})? ?)?{trials}( {number_of})?|{number_of}( {of})? ?{people}"
# Names such as "dead", "ndead", "number of dead" and "dead count".
_EVENTS_NAME = "({number_of}( {of})? ?)?{events}( {number_of})?"
_NON_EVENTS_NAME = "({number_of}( {of})? ?)?{non_events}( {number_of})?"
# A name such as "not infected" or "n_unhatched". The groups make up the name that it negates.
_NEGATED_NAME = "(?P<start>({number_of} )?)({negation} ?|{outcome_prefix})(?P<outcome>.{3,})"


class TrialsCandidate(NamedTuple):
    """A column that may hold the number of trials out of which the target counts events."""

    column: Column
    is_certain: bool  # whether every row agrees, and so does its name or some other evidence
    exceeded_rows: Indices = np.arange(0)  # where there are more events than trials


def columns_beside_totals(columns: Sequence[Column]) -> list[Column]:
    """Return the columns just before or after one named like a total, where events usually are."""
    totals = {index for index, column in enumerate(columns) if is_named_like_total(column)}
    return [
        column for index, column in enumerate(columns) if index - 1 in totals or index + 1 in totals
    ]


def find_trials(columns: Sequence[Column], target: Column) -> TrialsCandidate | None:
    """Return the total that the target most likely counts events out of, or is a proportion of."""
    return _find_total_of_proportion(columns, target) or _find_total_of_events(columns, target)


def _find_total_of_proportion(columns: Sequence[Column], target: Column) -> TrialsCandidate | None:
    """Return a column that, multiplied by the target, gives whole numbers of events."""
    candidates = []
    for total in columns:
        proportion = None if total is target else find_proportion(target, total)
        if proportion is None:
            continue
        if matches(total.name, _TRIALS_NAME):
            candidates.append(TrialsCandidate(total, proportion.is_likely))
        elif proportion.singles_out_total and not total.exclusion:
            candidates.append(TrialsCandidate(total, is_certain=True))
    return max(candidates, key=lambda candidate: candidate.is_certain, default=None)


def _find_total_of_events(columns: Sequence[Column], target: Column) -> TrialsCandidate | None:
    """Return a column that is named like a total, and is hardly ever below the target."""
    totals = [column for column in columns if is_named_like_total(column)]
    if not totals or not _could_be_events(target):
        return None
    candidates = []
    for total in totals:
        bounded_share = share_of_rows_within(total, target) if could_be_counts(total) else 0
        is_named_as_trials = bool(matches(total.name, _TRIALS_NAME))
        required_share = MIN_AGREEING_SHARE if is_named_as_trials else 1
        if bounded_share < required_share or _is_product_or_sum(total, target, columns):
            continue
        is_certain = bounded_share == 1 and (
            is_named_as_trials
            or bool(matches(target.name, _EVENTS_NAME))
            or bool(find_rate_columns(columns, target, total))
        )
        exceeded_rows = np.flatnonzero(target.values > total.values)
        candidates.append(TrialsCandidate(total, is_certain, exceeded_rows))
    return max(candidates, key=lambda candidate: candidate.is_certain, default=None)


def find_outcome_pairs(columns: Sequence[Column]) -> list[tuple[Column, Column]]:
    """Return the pairs of columns that count events and non-events, as "dead" and "alive" do."""
    by_words = {name_to_words(column.name): column for column in columns}
    events = [column for column in columns if matches(column.name, _EVENTS_NAME)]
    pairs = []
    for other in columns:
        negated = matches(other.name, _NEGATED_NAME)
        if negated and (opposite := by_words.get(negated["start"] + negated["outcome"])):
            # Counts that are often both 0 are not the two outcomes of any trials.
            if np.mean(opposite.values + other.values == 0) <= MAX_EMPTY_SHARE:
                pairs.append((opposite, other))
        elif matches(other.name, _NON_EVENTS_NAME):
            # Of several sets of counts, the nearest belong together.
            position = columns.index(other)
            nearest = sorted(events, key=lambda column: abs(columns.index(column) - position))
            pairs += [(column, other) for column in nearest[:1] if _are_opposites(column, other)]
    return [pair for pair in pairs if all(map(_could_be_events, pair))]


def _are_opposites(events: Column, non_events: Column) -> bool:
    """Return whether columns that are named like events and non-events belong together.

    A column called "No" counts non-events only beside one called "Yes". Otherwise its name is more
    likely short for "number".
    """
    is_yes_with_no = is_one_of(events.name, "yes") == is_one_of(non_events.name, "no")
    return events is not non_events and not non_events.exclusion and is_yes_with_no


def find_non_events(columns: Sequence[Column], target: Column) -> Column | None:
    """Return the column that counts the opposite of the outcome that the target counts, if any."""
    for first, second in find_outcome_pairs(columns):
        if target in (first, second):
            return second if target is first else first
    return None


def share_of_rows_within(total: Column, events: Column) -> float:
    """Return the share of rows in which `events` could be a count or a share of `total`."""
    if total is events:
        return 0.0
    if not could_be_counts(events):
        return float(find_proportion(events, total) is not None)
    return 1 - float(np.mean(events.values > total.values))


def find_rate_columns(columns: Sequence[Column], events: Column, total: Column) -> list[Column]:
    """Return the columns that hold the events, or the non-events, as a share of the total."""
    return [
        column
        for column in columns
        if column is not events
        and has_fractions(column)
        and restates_events(column, events.values, total.values)
    ]


def restates_events(column: Column, events: Array, trials: Array) -> bool:
    """Return whether a column holds the events, the non-events, or the rate of either.

    A rate may be a proportion or a percentage, and may be rounded.
    """
    with np.errstate(all="ignore"):
        rates = events / trials
    is_known = ~np.isnan(column.values + rates)
    if column.kind != "number" or not is_known.any():
        return False
    values = column.values[is_known]
    rates = rates[is_known]
    if any((values == counts[is_known]).all() for counts in (events, trials - events)):
        return True
    tolerance = min(RATE_TOLERANCE, np.ptp(rates) / 10)  # tighter if the rates hardly vary
    return any(
        np.abs(values / scale - expected).max() <= tolerance
        for scale in (1, 100)
        for expected in (rates, 1 - rates)
    )


def is_named_like_total(column: Column) -> bool:
    """Return whether a column's name certainly or possibly means a number of trials."""
    return bool(matches(column.name, _TRIALS_NAME)) or is_one_of(column.name, "possible_trials")


def _could_be_events(column: Column) -> bool:
    """Return whether a column could count events: it holds counts, not classes or measurements."""
    if not could_be_counts(column):
        return False
    if len(column.values) > MAX_ROWS_FOR_BINARY_EVENTS and has_classes(column):
        return False
    return not ends_with(column.name, "measurement", "proportion")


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
    return bool(is_multiple) and varies(total.values)
