"""This module decides whether a column of plain whole numbers holds the codes of categories."""

import numpy as np

from logreg.reading.arrays import Floats
from logreg.reading.guess.single_column import FEW_VALUES, CodeEvidence, ColumnGuess
from logreg.reading.vocabulary import matches

MAX_NAMED_CODES = 60  # enough for the states of a country
MAX_CODE = 99
MIN_ROWS_PER_CODE = 2  # on average

# Names such as "race", "mother's occupation", "region code" and "chest pain type".
_NOMINAL_NAME = (
    "(({individual}|{nominal_qualifier}) )?({nominal}|(.* )?{nominal_ending})"
    "( ?{nominal_qualifier})?|{nominal_ending} {of} .*"
)


def find_code_evidence(guess: ColumnGuess, values: Floats) -> CodeEvidence | None:
    """Return what shows that a numeric column's `values` are categories, or None if nothing does.

    Two values give the same model either way, so they stay numbers.
    """
    is_declared = guess.declaration.is_nominal
    is_named = bool(matches(guess.name, _NOMINAL_NAME))
    if guess.column_format.unit or not (is_declared or is_named):
        return None
    known = values[~np.isnan(values)]
    codes = np.unique(known)
    if not 2 < len(codes) <= len(known) / MIN_ROWS_PER_CODE or (codes % 1).any():
        return None
    if is_declared and len(codes) <= FEW_VALUES:
        return CodeEvidence.DECLARED
    # A long list of codes starts at 0 or 1, unlike the miles per gallon in a column called "city".
    max_count = MAX_NAMED_CODES if codes[0] <= 1 else FEW_VALUES
    are_small = codes[0] >= 0 and codes[-1] <= MAX_CODE and len(codes) <= max_count
    return CodeEvidence.NAME if is_named and are_small else None
