"""Turn columns into predictors for the small, quick models by which some guesses are tested."""

from collections.abc import Sequence

import numpy as np

from logreg.core import Array
from logreg.data.cases import Indices
from logreg.reading.table import Column

SAMPLE_ROWS = 2_000
MAX_PREDICTORS = 200
MAX_INDICATED_LEVELS = 10  # a category with more levels is not used


def standardised_predictors(columns: Sequence[Column], rows: Indices) -> Array:
    """Return these rows of the columns, with indicators for levels and the mean for a gap."""
    predictors: list[Array] = [np.zeros(len(rows))]
    for column in columns[:: len(columns) // MAX_PREDICTORS + 1]:
        values = column.values[rows]
        if column.kind == "number":
            predictors.append(values)
        elif len(column.levels) <= MAX_INDICATED_LEVELS:
            predictors += [1.0 * (values == code) for code in range(1, len(column.levels))]
    masked = np.ma.masked_invalid(np.column_stack(predictors[:MAX_PREDICTORS]))
    with np.errstate(all="ignore"):  # a masked array also masks what overflows or is constant
        standardised: Array = ((masked - masked.mean(axis=0)) / masked.std(axis=0)).filled(0)
    return standardised[:, standardised.any(axis=0)]
