"""The model as an equation that reproduces its predictions from the file's values."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.fitting.design import scores
from logreg.model.fitted import FinalFit, Model

TOLERANCE = 1e-3  # in log-odds, or in standard deviations of a linear model's predictions
ROWS_CHECKED = 500


def equation(fit: FinalFit, dataset: Dataset) -> str:
    """With as few digits as reproduce the scores of the rows that were fitted."""
    model, encoding = fit.model, fit.model.encoding
    values = encoding.values_of(dataset)
    values = values[:: max(len(values) // ROWS_CHECKED, 1)]
    wanted = scores(encoding.design(values), model.differences)
    unit = 1.0 if model.target.task.has_classes else float(wanted.std()) or 1.0
    base = np.column_stack([encoding.base_values(values, at) for at in range(len(encoding.bases))])
    with np.errstate(over="ignore", invalid="ignore"):
        columns = np.column_stack([base[:, list(t)].prod(axis=1) for t in encoding.file_terms])
        for digits in range(4, 18):
            rounded = np.char.mod(f"%.{digits}g", model.coefficients).astype(float)
            if np.abs(columns @ rounded - wanted).max() <= TOLERANCE * unit:
                return _written(model, rounded, encoding.names[1:], digits)
    return _in_scaled_columns(model)


def _in_scaled_columns(model: Model) -> str:
    """High powers of values far from zero cancel beyond any precision, so centre them first."""
    encoding = model.encoding
    weights = model.differences[1:] / encoding.term_spreads[:, None]
    intercept = model.differences[0] - encoding.term_centres @ weights
    names = [
        "*".join(f"u{at + 1}" + f"^{power}" * (power > 1) for at, power in Counter(term).items())
        for term in encoding.terms
    ]
    definitions = [
        f"u{at + 1} = ({encoding.spell((at,))} {'+' if centre < 0 else '-'} {abs(centre):.15g})"
        f" / {spread:.15g}"
        for at, (centre, spread) in enumerate(zip(encoding.centres, encoding.spreads, strict=True))
    ]
    return "\n".join([_written(model, np.vstack([intercept, weights]), names, 12), *definitions])


def _written(model: Model, coefficients: Array, names: Sequence[str], digits: int) -> str:
    target = model.target
    sides = target.task.left_sides(target.name, target.classes)
    lines = []
    for side, (intercept, *weights) in zip(sides, coefficients.T, strict=True):
        parts = [
            f"{'-' if weight < 0 else '+'} {abs(weight):.{digits}g} × {name}"
            for weight, name in zip(weights, names, strict=True)
            if weight
        ]
        lines.append(" ".join([f"{side} = {intercept:.{digits}g}", *parts]))
    return "\n".join(lines)
