"""What a column's name and values suggest that it is: a count, trials, a weight or a subject."""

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

MOST_CODES = 12
FEWEST_SUBJECTS = 5
MOSTLY = 0.85  # of the rows: where only these bear a role out, it is mentioned and not taken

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
_PERHAPS_TRIALS = re.compile("size|visitors|visits|sessions|impressions|sent|shots|applicants")
_WEIGHT = re.compile("(survey|sampling|design|probability|prob|p) ?(weight|wgt|wt)s?|ipw")
_SHARE = re.compile(r"(cum\w* )?(percent|percentage|pct|perc|prop|proportion|share)")
_MEASURED = re.compile(r"\b(scores?|marks?|points|tips?|yield|price|cost|amount|tax|sales|age)$")
_SUBJECT = (
    "(subject|subj|patient|participant|respondent|person|individual|customer|client|user|student"
    "|employee|member|animal|mouse|rat|chick)"
)
_NUMBERED = (
    rf"({_SUBJECT}|pat|pt|cust|emp|sub|child|pupil|resp|account|case|study|household|hh|family"
    "|player|driver|donor|borrower|visitor|worker|reviewer|rater)"
)
_SUBJECT_ID = re.compile(
    rf"id ?(no|nr|num|number)?|[pus] ?id|mrn|u?subjid|id ?{_NUMBERED}e?"
    rf"|(\w+ )?{_NUMBERED} ?(unique )?(id|uuid|guid|identifier|no|nr|nbr|num|number|code|key|#)"
)
_PERHAPS_SUBJECT = re.compile("name|pt|household|litter|herd|clinic|hospital|school")
_BARE_SUBJECT = re.compile(rf"{_SUBJECT}( ?name)?")


def has_classes(column: Column) -> bool:
    return column.kind == "category" or distinct_values_if_few(column.values, 2) is not None


class CountCandidate(NamedTuple):
    column: Column
    keys: list[Column]  # the categories whose combinations are counted
    is_full: bool  # whether most of the combinations that there could be are listed
    is_clear: bool  # whether none is listed twice

    def divides_by(self, key: Column) -> bool:
        """Whether rows differ in it alone. If not, it may be a mean over each row's cases."""
        return has_repeats(hash_rows([each.values for each in self.keys if each is not key]))


def find_count(columns: Sequence[Column]) -> CountCandidate | None:
    """The counts of a table that lists combinations of some categories about once each."""
    for column in columns:
        if not (_COUNT.fullmatch(name_to_words(column.name)) and _is_tally(column)):
            continue
        rows = len(column.values)
        others = [each for each in columns if each is not column and not is_share(each, column)]
        used = [each for each in others if not each.exclusion]
        is_numbering = any((np.diff(column.values) == step).all() for step in (1, -1))
        if is_numbering or len(used) < 2 or not all(_is_category(c, rows) for c in used):
            continue
        count = _counted_by(column, used)
        if not (count and count.is_clear):
            count = _counted_with_labels(column, used, others) or count
        if count:
            return count
    return None


def _counted_by(column: Column, keys: list[Column]) -> CountCandidate | None:
    values, rows = [each.values for each in keys], len(column.values)
    different = len(np.unique(hash_rows(values)))
    # Among enough columns, the rows of individuals never repeat either.
    if different >= MOSTLY * rows and rows * (matches := expected_chance_matches(values)) > 0.5:
        return CountCandidate(column, keys, matches > 0.6, different == rows)
    return None


def _counted_with_labels(
    column: Column, used: list[Column], others: list[Column]
) -> CountCandidate | None:
    """Dates and identifiers that recur are no features, but may tell the rows apart."""
    most = len(column.values) // 2
    labels = [
        c for c in others if c.exclusion and distinct_values_if_few(c.values, most) is not None
    ]
    if not labels or all(distinct_values_if_few(each.values, 2) is None for each in used):
        return None
    count = _counted_by(column, used + labels)
    # A panel's rows never repeat either, but it has no outcome crossed with everything else.
    return count if count and all(map(count.divides_by, used)) else None


def is_share(column: Column, count: Column) -> bool:
    """A count's percentage: named so, and cumulative, of each group's cases, or of all."""
    name = name_to_words(column.name)
    if column.kind != "number" or not _SHARE.fullmatch(name):
        return False
    values, counts = np.nan_to_num(column.values), np.nan_to_num(count.values)
    wholes = values.sum() / (100 if values.max() > 1 else 1)
    return (
        name.startswith("cum")
        or abs(wholes - round(wholes)) <= 0.03
        or np.allclose(values / values.sum(), counts / (counts.sum() or 1), atol=0.1 / len(values))
    )


def is_weight(column: Column) -> bool:
    """By its name, a survey's. A bare “weight” is far more often a mass."""
    return column.kind == "number" and bool(_WEIGHT.fullmatch(name_to_words(column.name)))


def _may_be_total(column: Column) -> bool:
    return any(each.fullmatch(name_to_words(column.name)) for each in (_TRIALS, _PERHAPS_TRIALS))


def beside_totals(columns: Sequence[Column]) -> list[Column]:
    """Where events are written: just before or after their total."""
    places = [at for at, each in enumerate(columns) if _may_be_total(each)]
    return [each for at, each in enumerate(columns) if at - 1 in places or at + 1 in places]


class TrialsCandidate(NamedTuple):
    column: Column
    is_clear: bool  # whether it bounds every row, and its name or a column of rates bears it out


def find_trials(columns: Sequence[Column], target: Column) -> TrialsCandidate | None:
    """A total that the target may count events out of."""
    totals = list(filter(_may_be_total, columns))
    if not totals or not _is_tally(target) or (len(target.values) > 4 and has_classes(target)):
        return None
    if _MEASURED.search(name_to_words(target.name)):
        return None
    found = []
    for total in totals:
        within = share_within(total, target) if _is_tally(total) else 0
        is_named = _TRIALS.fullmatch(name_to_words(total.name))
        if within >= (MOSTLY if is_named else 1) and not _is_arithmetic(total, target, columns):
            is_clear = within == 1 and bool(is_named or rates(columns, target, total))
            found.append(TrialsCandidate(total, is_clear))
    return max(found, key=lambda each: each.is_clear, default=None)


def share_within(total: Column, events: Column) -> float:
    """The share of the rows in which `events` could be counted out of `total`."""
    if total is events or not _is_tally(events):
        return 0.0
    return 1 - float(np.mean(events.values > total.values))


def rates(columns: Sequence[Column], events: Column, total: Column) -> list[Column]:
    """Those that hold the events' share of the total."""
    return [c for c in columns if (c.values % 1 > 0).any() and follows_from(c, events, total)]


@np.errstate(invalid="ignore")
def _is_arithmetic(total: Column, part: Column, columns: Sequence[Column]) -> bool:
    """A bill is a multiple of its price, and a score the sum of several columns beside it."""
    is_product = part.values.all() and not (total.values % part.values > 0).any()
    at = columns.index(total)
    for side in (columns[:at][::-1], columns[at + 1 :]):
        sums = accumulate(each.values for each in side[:MOST_CODES])
        if any((each == total.values).all() for each in islice(sums, 2, None)):
            return True
    return bool(is_product) and distinct_values_if_few(total.values, 1) is None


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


def find_subject(columns: Sequence[Column]) -> tuple[Column, bool] | None:
    """The finest identifier of subjects that repeats, and whether it is clearly the group."""
    found = []
    for column in columns:
        name, values = name_to_words(column.name), column.values
        is_id, is_bare = _SUBJECT_ID.fullmatch(name), _BARE_SUBJECT.fullmatch(name)
        is_named = bool(is_id or is_bare)
        if not (is_named or _PERHAPS_SUBJECT.fullmatch(name)):
            continue
        if column.kind == "date" or (values % 1 > 0).any():
            continue
        known, gaps = np.unique(values[~np.isnan(values)]), int(np.isnan(values).sum())
        # Under “subject” or “customer”, a few words are kinds and not individuals.
        has_digits = not column.levels or all(re.search(r"\d", each) for each in column.levels)
        fewest = FEWEST_SUBJECTS if is_id or has_digits else 2 * MOST_CODES
        if fewest <= len(known) < len(values) - gaps:
            rows_each = len(values) / (len(known) + gaps)
            is_code = len(known) < 10 and rows_each > 50  # such as a point on a scale
            if is_named or rows_each >= 2:
                found.append((is_named and rows_each >= 2 and not is_code, -rows_each, column))
    best = max(found, key=lambda each: each[:2], default=None)
    return best and (best[2], best[0])


def _is_tally(column: Column) -> bool:
    values = column.values
    is_whole = column.kind == "number" and not ((values < 0) | (values % 1 > 0)).any()
    return is_whole and bool((values > 1).any())


def _is_category(column: Column, rows: int) -> bool:
    """Or numbers that recur as codes, doses or ages do."""
    most = max(min(MOST_CODES, rows - 1), rows // 2 * (not (column.values % 1 > 0).any()))
    return column.kind == "category" or distinct_values_if_few(column.values, most) is not None
