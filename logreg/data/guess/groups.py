"""Find a column that identifies subjects who have several rows each."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logreg.data.guess.values import has_fractions
from logreg.reading.table import Column
from logreg.reading.vocabulary import is_one_of, matches

MIN_SUBJECTS = 5
MIN_NAMED_SUBJECTS = 24  # under "subject" or "customer", fewer words are kinds and not individuals
MIN_ROWS_PER_SUBJECT = 2  # on average
# An "identifier" with fewer values than this, and more rows than this for each, may be a scale.
SCALE_VALUE_LIMIT = 10
SCALE_ROWS_PER_VALUE = 50

# Names such as "id", "id no", "patient_nbr", "Kundennummer" and "número de cliente".
_SUBJECT_ID_NAME = (
    r"{individual_id}|id ?{number}|({id}|{number}) ?({of} )?({individual}|{numbered_individual})e?"
    r"|(\w+ )?({individual}|{numbered_individual}) ?(unique )?({id}|{number})"
)
_SUBJECT_NAME = "{individual}( ?{name})?"


class GroupCandidate(NamedTuple):
    """A column that may identify subjects who have several rows each."""

    column: Column
    is_certain: bool
    rows_per_subject: float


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
    name = column.name
    is_named_as_id = bool(matches(name, _SUBJECT_ID_NAME))
    is_named_as_subject = is_named_as_id or bool(matches(name, _SUBJECT_NAME))
    if not (is_named_as_subject or is_one_of(name, "possible_group")):
        return None
    if column.kind == "date" or has_fractions(column):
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
