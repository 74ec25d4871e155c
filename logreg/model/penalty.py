import numpy as np

from logreg.data.dataset import Dataset
from logreg.data.row_hashes import hash_rows
from logreg.encoding.learn import count_terms
from logreg.encoding.levels import learn_levels
from logreg.settings import PenaltySettings

FALLBACK_L2 = 1.0  # where the rows alone settle no optimum
MIN_DISTINCT_ROWS = 10  # fewer rows are the cells of a design, with features that repeat each other


def resolve_l2(dataset: Dataset, settings: PenaltySettings) -> tuple[float, list[str]]:
    """λ for a fit to these cases, and a note without its subject if they are too few for none."""
    cases, asked = dataset.cases, settings.l2 or 0.0
    if settings.is_penalised:
        return asked, []
    rows = _different_rows(dataset) or cases.case_count
    # Pooling only takes terms away, so the first count spares most files the work of the second.
    if count_terms(dataset, dataset.features, settings) + settings.intercept <= rows:
        return asked, []
    terms = count_terms(dataset, learn_levels(dataset, settings)[0], settings) + settings.intercept
    if terms <= rows:
        return asked, []
    unit = "different row" if rows < cases.case_count else cases.unit
    why = f"has more terms ({terms:,}) than {unit}s ({rows:,}), so many fits are equally good."
    if settings.l2 is None:
        return FALLBACK_L2, [f"{why} It keeps every term, and uses λ = {FALLBACK_L2:g} to choose."]
    return asked, [f"{why} With λ = 0 it keeps only the first terms; any larger λ keeps them all."]


def _different_rows(dataset: Dataset) -> int | None:
    """Their number, if repeating rows only hides that there are more features."""
    features = len(dataset.features)
    for rows in (dataset.cases.rows[: 10 * features], dataset.cases.rows):  # a glance will often do
        different = len(np.unique(hash_rows([column[rows] for column in dataset.row_values.T])))
        if different >= features:
            return None
    return different if different >= MIN_DISTINCT_ROWS else None
