"""What a column's name and values suggest that it is: a count, trials or a subject."""

import re
from collections.abc import Sequence

import numpy as np

from logreg.core import Array
from logreg.data.copies import chance_matches, has_repeats, row_keys
from logreg.reading.labels import name_words
from logreg.reading.table import Column

FEW_VALUES = 12
FEWEST_SUBJECTS = 5
GLANCE = 1_000

_PEOPLE = "(patients|people|persons|subjects|participants|respondents|individuals|obs|observations)"
_NUMBER_OF = "(n|no|num|number|count|total)( of)?"
_COUNT = re.compile(
    rf"(cell |n )?(freq|freqs|frequency|frequencies|counts?|cnt)|n|num|number|n? ?cases|fweight"
    rf"|{_NUMBER_OF} ?{_PEOPLE}|anzahl|häufigkeit|effectif|frecuencia|频数"
)
_TRIALS = re.compile(
    rf"n|({_NUMBER_OF} ?)?(total|totals|tot|trials|attempts|tested|exposed|at risk)( n| count)?"
    rf"|{_NUMBER_OF} ?{_PEOPLE}|(sample|group) size|denominator"
)
_SUBJECT = (
    "(subject|subj|patient|participant|respondent|person|individual|customer|client|user|student"
    "|employee|member|animal|mouse|rat|chick)"
)
_NUMBERED = (
    rf"({_SUBJECT}|pat|pt|cust|emp|sub|child|pupil|resp|account|case|study|household|hh|family"
    "|player|driver|donor|borrower|visitor|worker|reviewer|rater)"
)
_SUBJECT_ID = re.compile(
    rf"id|[pus] ?id|mrn|u?subjid|(\w+ )?{_NUMBERED} ?(id|no|nr|nbr|num|number|code|key|#)"
    rf"|id {_NUMBERED}"
)
_BARE_SUBJECT = re.compile(rf"{_SUBJECT}( ?name)?")


def distinct(values: Array, most: int) -> Array | None:
    """The different values, if there are no more than `most`."""
    for part in (values[:GLANCE], values):  # a glance rules most columns out without a long sort
        found = np.unique(part[~np.isnan(part)])
        if len(found) > most:
            return None
    return found


def has_classes(column: Column) -> bool:
    return column.kind == "category" or distinct(column.values, 2) is not None


def find_count(columns: Sequence[Column]) -> Column | None:
    """The counts of a table that lists each combination of some categories once."""
    used = [each for each in columns if not each.left_out]
    for column in used:
        if not (_COUNT.fullmatch(name_words(column.name)) and _is_tally(column)):
            continue
        others, rows = [each for each in used if each is not column], len(column.values)
        if len(others) < 2 or not all(_is_category(each, rows) for each in others):
            continue
        # Among enough columns, the rows of individuals never repeat either.
        if not has_repeats(row_keys(others)) and rows * chance_matches(others) > 0.5:
            return column
    return None


def beside_totals(columns: Sequence[Column]) -> list[Column]:
    """Where events are written: just before or after their total."""
    places = [at for at, each in enumerate(columns) if _TRIALS.fullmatch(name_words(each.name))]
    return [each for at, each in enumerate(columns) if at - 1 in places or at + 1 in places]


def find_trials(columns: Sequence[Column], target: Column) -> Column | None:
    """A total that the target counts events out of."""
    totals = [each for each in columns if _TRIALS.fullmatch(name_words(each.name))]
    if not totals or not _is_tally(target) or (len(target.values) > 4 and has_classes(target)):
        return None
    events = target.values
    for total in totals:
        if total is target or not _is_tally(total) or (events > total.values).any():
            continue
        with np.errstate(invalid="ignore"):  # a bill is a multiple of its price and its quantity
            if (total.values % events > 0).any() or (events == 0).any():
                return total
    return None


def follows_from(column: Column, events: Column, trials: Column) -> bool:
    """Whether it holds the other cases, or the events' share of all, perhaps rounded."""
    with np.errstate(all="ignore"):
        share = events.values / trials.values
    known = ~np.isnan(column.values + share)
    values, share = column.values[known], share[known]
    if column.kind != "number" or not known.any():
        return False
    return bool((values == (trials.values - events.values)[known]).all()) or any(
        np.abs(values / whole - part).max() <= min(0.0051, np.ptp(share) / 10)
        for whole in (1, 100)
        for part in (share, 1 - share)
    )


def find_subject(columns: Sequence[Column]) -> tuple[Column, float] | None:
    """The finest identifier of subjects that repeats, and the rows that each has on average."""
    found = []
    for column in columns:
        name, values = name_words(column.name), column.values
        is_id, is_bare = _SUBJECT_ID.fullmatch(name), _BARE_SUBJECT.fullmatch(name)
        if not (is_id or is_bare) or column.kind == "date" or (values % 1 > 0).any():
            continue
        known, gaps = np.unique(values[~np.isnan(values)]), int(np.isnan(values).sum())
        # Under “subject” or “customer”, a few words are kinds and not individuals.
        has_digits = not column.levels or all(re.search(r"\d", each) for each in column.levels)
        fewest = FEWEST_SUBJECTS if is_id or has_digits else 2 * FEW_VALUES
        if fewest <= len(known) < len(values) - gaps:
            found.append((column, len(values) / (len(known) + gaps)))
    return min(found, key=lambda pair: (pair[1] < 2, pair[1]), default=None)


def _is_tally(column: Column) -> bool:
    values = column.values
    is_whole = column.kind == "number" and not ((values < 0) | (values % 1 > 0)).any()
    return is_whole and bool((values > 1).any())


def _is_category(column: Column, rows: int) -> bool:
    """Or numbers that recur as codes, doses or ages do."""
    most = max(min(FEW_VALUES, rows - 1), rows // 2 * (not (column.values % 1 > 0).any()))
    return column.kind == "category" or distinct(column.values, most) is not None
