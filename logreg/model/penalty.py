"""Choose the L2 penalty of a fit that has more terms than rows, and so no single optimum."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from logreg.common.notes import Note
from logreg.data.dataset import Dataset
from logreg.data.row_hashes import hash_rows
from logreg.encoding.adjustments import FitKind
from logreg.encoding.learn import count_terms
from logreg.encoding.levels import learn_levels
from logreg.settings import PenaltySettings

FALLBACK_L2 = 1.0  # used where the rows alone do not determine an optimum
# Fewer distinct rows than this are the cells of a designed experiment, whose features repeat each
# other. Dropping the collinear terms suits those better than a penalty does.
MIN_DISTINCT_ROWS = 10
QUICK_CHECK_ROWS_PER_FEATURE = 10


class RowUnit(Enum):
    """What was counted, to compare with the number of terms."""

    ROWS = auto()
    CASES = auto()  # each row stands for several cases
    DISTINCT_ROWS = auto()


_EXCESS_TERMS_TEMPLATES = {
    (FitKind.RUN, RowUnit.ROWS): (
        "The run has more terms ({terms:,}) than rows ({rows:,}), so many fits are equally good."
    ),
    (FitKind.RUN, RowUnit.CASES): (
        "The run has more terms ({terms:,}) than cases ({rows:,}), so many fits are equally good."
    ),
    (FitKind.RUN, RowUnit.DISTINCT_ROWS): (
        "The run has more terms ({terms:,}) than different rows ({rows:,}), so many fits are "
        "equally good."
    ),
    (FitKind.FINAL_FIT, RowUnit.ROWS): (
        "The final fit has more terms ({terms:,}) than rows ({rows:,}), so many fits are equally "
        "good."
    ),
    (FitKind.FINAL_FIT, RowUnit.CASES): (
        "The final fit has more terms ({terms:,}) than cases ({rows:,}), so many fits are equally "
        "good."
    ),
    (FitKind.FINAL_FIT, RowUnit.DISTINCT_ROWS): (
        "The final fit has more terms ({terms:,}) than different rows ({rows:,}), so many fits are "
        "equally good."
    ),
}


class ExcessTerms(NamedTuple):
    """The size of an unpenalised fit that has more terms than rows."""

    term_count: int  # with the intercept
    row_count: int
    unit: RowUnit


class L2Choice(NamedTuple):
    """The λ that a fit uses, and its size if it has more terms than rows."""

    l2: float
    excess_terms: ExcessTerms | None = None

    def notes(self, fit_kind: FitKind) -> list[Note]:
        """Return a note on how the fit deals with having too many terms, if it has."""
        if self.excess_terms is None:
            return []
        term_count, row_count, unit = self.excess_terms
        cause = Note(_EXCESS_TERMS_TEMPLATES[fit_kind, unit], terms=term_count, rows=row_count)
        if self.l2:
            remedy = Note("It keeps every term, and uses λ = {l2:g} to choose.", l2=self.l2)
        else:
            remedy = Note("With λ = 0 it keeps only the first terms; any larger λ keeps them all.")
        return [Note.join(cause, remedy)]


def resolve_l2(dataset: Dataset, settings: PenaltySettings) -> L2Choice:
    """Return the user's λ, or `FALLBACK_L2` if they gave none and terms outnumber the rows."""
    excess_terms = None if settings.is_penalised else _find_excess_terms(dataset, settings)
    if excess_terms is not None and settings.l2 is None:
        return L2Choice(FALLBACK_L2, excess_terms)
    return L2Choice(settings.l2 or 0.0, excess_terms)


def _find_excess_terms(dataset: Dataset, settings: PenaltySettings) -> ExcessTerms | None:
    """Return the numbers of terms and rows if there are more terms than rows, or else None."""
    cases = dataset.cases
    row_count = _count_distinct_rows_if_few(dataset) or cases.case_count
    # Pooling levels only takes terms away, so this first count spares most files the second one.
    if count_terms(dataset, dataset.features, settings) + settings.intercept <= row_count:
        return None
    pooled_features = learn_levels(dataset, settings).features
    term_count = count_terms(dataset, pooled_features, settings) + settings.intercept
    if term_count <= row_count:
        return None
    if row_count < cases.case_count:
        unit = RowUnit.DISTINCT_ROWS
    elif cases.has_counts:
        unit = RowUnit.CASES
    else:
        unit = RowUnit.ROWS
    return ExcessTerms(term_count, row_count, unit)


def _count_distinct_rows_if_few(dataset: Dataset) -> int | None:
    """Return the number of distinct rows if it is below the number of features, or else None.

    Such a file has too few rows however often they are repeated. The result is also None below
    `MIN_DISTINCT_ROWS`.
    """
    feature_count = len(dataset.features)
    all_rows = dataset.cases.rows
    first_rows = all_rows[: QUICK_CHECK_ROWS_PER_FEATURE * feature_count]  # usually enough to tell
    for rows in (first_rows, all_rows):
        hashes = hash_rows([column[rows] for column in dataset.row_values.T])
        distinct_count = len(np.unique(hashes))
        if distinct_count >= feature_count:
            return None
    return distinct_count if distinct_count >= MIN_DISTINCT_ROWS else None
