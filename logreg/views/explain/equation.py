"""Write the final fit as an equation that reproduces its predictions from the file's values."""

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
MIN_DIGITS = 4
MAX_DIGITS = 17  # enough to write any float exactly
SCALED_COEFFICIENT_DIGITS = 12
CONSTANT_DIGITS = 15


def format_equation(fit: FinalFit, dataset: Dataset) -> str:
    """Return a line for each of the model's scores, and then a line for each symbol in those."""
    lines = _lines_in_file_units(fit.model, dataset) or _lines_in_scaled_units(fit.model)
    return "\n".join([*lines, *_spline_definitions(fit.model.encoding)])


def _lines_in_file_units(model: Model, dataset: Dataset) -> list[str] | None:
    """Write the equations with the fewest digits that reproduce the scores of a sample of rows.

    The result is None if no number of digits does. That happens with high powers of values that
    are far from zero, whose terms almost cancel.
    """
    encoding = model.encoding
    values = encoding.feature_values(dataset)
    values = values[:: max(len(values) // ROWS_CHECKED, 1)]
    exact_scores = compute_scores(encoding.design_matrix(values), model.relative_theta)
    score_unit = 1.0 if model.target.family.has_classes else (float(exact_scores.std()) or 1.0)
    terms = encoding.unscaled_design_matrix(values)
    with np.errstate(over="ignore", invalid="ignore"):
        for digits in range(MIN_DIGITS, MAX_DIGITS + 1):
            rounded = np.char.mod(f"%.{digits}g", model.coefficients).astype(float)
            if np.abs(terms @ rounded - exact_scores).max() <= TOLERANCE * score_unit:
                return _score_lines(model, rounded, encoding.term_names[1:], digits)
    return None


def _lines_in_scaled_units(model: Model) -> list[str]:
    """Write the equations in centred and scaled variables u1, u2, ..., and then define those."""
    encoding = model.encoding
    centres, spreads = np.array([(term.centre, term.spread) for term in encoding.terms]).T
    weights = model.relative_theta[1:] / spreads[:, None]
    intercept = model.relative_theta[0] - centres @ weights
    symbols = {factor: f"u{number}" for number, factor in enumerate(encoding.factors, start=1)}
    term_names = []
    for term in encoding.terms:
        powers = [
            symbols[factor] if power == 1 else f"{symbols[factor]}^{power}"
            for factor, power in Counter(term.factors).items()
        ]
        term_names.append("*".join(powers))
    coefficients = np.vstack([intercept, weights])
    lines = _score_lines(model, coefficients, term_names, SCALED_COEFFICIENT_DIGITS)
    for factor, symbol in symbols.items():
        centred = f"{encoding.format_term(factor)} {_format_signed(-factor.centre)}"
        lines.append(f"{symbol} = ({centred}) / {factor.spread:.{CONSTANT_DIGITS}g}")
    return lines


def _spline_definitions(encoding: Encoding) -> Iterator[str]:
    """Yield a line that defines each non-linear column of each spline, as truncated cubics."""
    for spline in encoding.splines.values():
        variable, *nonlinear_names = spline.column_names
        for column_index, name in enumerate(nonlinear_names, start=1):
            cubics = " ".join(
                f"{_format_signed(weight)} × max({variable} {_format_signed(-knot)}, 0)^3"
                for knot, weight in spline.cubic_pieces(column_index)
            )
            yield f"{name} = {cubics.removeprefix('+ ')}"


def _score_lines(
    model: Model, coefficients: Array, term_names: Sequence[str], digits: int
) -> list[str]:
    """Return an equation for each column of `coefficients`, whose first row is the intercept."""
    target = model.target
    left_sides = target.family.equation_left_sides(target.name, target.classes)
    lines = []
    for left_side, (intercept, *weights) in zip(left_sides, coefficients.T, strict=True):
        products = [
            f"{_format_signed(weight, digits)} × {name}"
            for weight, name in zip(weights, term_names, strict=True)
            if weight
        ]
        lines.append(" ".join([f"{left_side} = {intercept:.{digits}g}", *products]))
    return lines


def _format_signed(value: float, digits: int = CONSTANT_DIGITS) -> str:
    """Return a number as the next part of a sum, such as "+ 2.5" or "- 0.3"."""
    sign = "-" if value < 0 else "+"
    return f"{sign} {abs(value):.{digits}g}"
