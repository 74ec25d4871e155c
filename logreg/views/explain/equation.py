"""The model as an equation that reproduces its predictions from the file's values."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.encoding.encoding import Encoding
from logreg.fitting.design_matrix import compute_scores
from logreg.model.fitted import FinalFit, Model

TOLERANCE = 1e-3  # in log-odds, or in standard deviations of a linear model's predictions
ROWS_CHECKED = 500


def format_equation(fit: FinalFit, dataset: Dataset) -> str:
    return "\n".join([_scores(fit, dataset), *_bends(fit.model.encoding)])


def _scores(fit: FinalFit, dataset: Dataset) -> str:
    """With as few digits as reproduce the scores of the rows that were fitted."""
    model, encoding = fit.model, fit.model.encoding
    values = encoding.feature_values(dataset)
    values = values[:: max(len(values) // ROWS_CHECKED, 1)]
    wanted = compute_scores(encoding.design_matrix(values), model.relative_theta)
    unit = 1.0 if model.target.family.has_classes else float(wanted.std()) or 1.0
    columns = encoding.unscaled_design_matrix(values)
    with np.errstate(over="ignore", invalid="ignore"):
        for digits in range(4, 18):
            rounded = np.char.mod(f"%.{digits}g", model.coefficients).astype(float)
            if np.abs(columns @ rounded - wanted).max() <= TOLERANCE * unit:
                return _written(model, rounded, encoding.term_names[1:], digits)
    return _in_scaled_columns(model)


def _in_scaled_columns(model: Model) -> str:
    """High powers of values far from zero cancel beyond any precision, so centre them first."""
    encoding = model.encoding
    centres, spreads = np.array([(term.centre, term.spread) for term in encoding.terms]).T
    weights = model.relative_theta[1:] / spreads[:, None]
    intercept = model.relative_theta[0] - centres @ weights
    symbols = {factor: f"u{at}" for at, factor in enumerate(encoding.factors, start=1)}
    names = [
        "*".join(symbols[f] + f"^{n}" * (n > 1) for f, n in Counter(term.factors).items())
        for term in encoding.terms
    ]
    definitions = [
        f"{symbol} = ({encoding.format_term(factor)} {_signed(-factor.centre)}) / {factor.spread:.15g}"
        for factor, symbol in symbols.items()
    ]
    return "\n".join([_written(model, np.vstack([intercept, weights]), names, 12), *definitions])


def _bends(encoding: Encoding) -> Iterator[str]:
    for spline in encoding.splines.values():
        x, *bends = spline.column_names
        for place, name in enumerate(bends, start=1):
            parts = (
                f"{_signed(weight)} × max({x} {_signed(-knot)}, 0)^3"
                for knot, weight in spline.cubic_pieces(place)
            )
            yield f"{name} = {' '.join(parts).removeprefix('+ ')}"


def _signed(value: float, digits: int = 15) -> str:
    return f"{'-' if value < 0 else '+'} {abs(value):.{digits}g}"


def _written(model: Model, coefficients: Array, names: Sequence[str], digits: int) -> str:
    target = model.target
    sides = target.family.equation_left_sides(target.name, target.classes)
    lines = []
    for side, (intercept, *weights) in zip(sides, coefficients.T, strict=True):
        parts = [
            f"{_signed(weight, digits)} × {name}"
            for weight, name in zip(weights, names, strict=True)
            if weight
        ]
        lines.append(" ".join([f"{side} = {intercept:.{digits}g}", *parts]))
    return "\n".join(lines)
