"""Write the final fit as an equation that reproduces its predictions from the file's values."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.encoding.encoding import Encoding
from logreg.model.fitted import FinalFit, Model

TOLERANCE = 1e-3  # in the score, or with an identity link in its standard deviations
ROWS_CHECKED = 500
MIN_DIGITS = 4
MAX_DIGITS = 17  # enough to write any float exactly
SCALED_COEFFICIENT_DIGITS = 12
CONSTANT_DIGITS = 15
LINEAR_PREDICTOR = "xβ"  # the sum that the equations of all the cutpoints share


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
    family = model.target.family
    linear_predictor = encoding.design_matrix(values) @ model.relative_theta
    exact_scores = family.to_scores(linear_predictor, model.ancillary_theta)
    score_unit = (float(exact_scores.std()) or 1.0) if family.has_identity_link else 1.0
    coefficients = _coefficients_by_score(model, model.coefficients)
    terms = encoding.unscaled_design_matrix(values)
    with np.errstate(over="ignore", invalid="ignore"):
        for digits in range(MIN_DIGITS, MAX_DIGITS + 1):
            rounded = np.char.mod(f"%.{digits}g", coefficients).astype(float)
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
    coefficients = _coefficients_by_score(model, np.vstack([intercept, weights]))
    lines = _score_lines(model, coefficients, term_names, SCALED_COEFFICIENT_DIGITS)
    for factor, symbol in symbols.items():
        centred = f"{encoding.format_term(factor)} {_format_signed(-factor.centre)}"
        lines.append(f"{symbol} = ({centred}) / {factor.spread:.{CONSTANT_DIGITS}g}")
    return lines


def _coefficients_by_score(model: Model, coefficients: Array) -> Array:
    """Return a column of coefficients for each score. Cutpoints differ only in the intercept."""
    intercepts = model.target.family.to_scores(coefficients[:1], model.ancillary_theta)
    slopes = np.broadcast_to(coefficients[1:], (len(coefficients) - 1, intercepts.shape[1]))
    return np.vstack([intercepts, slopes])


def _spline_definitions(encoding: Encoding) -> Iterator[str]:
    """Yield a line that defines each non-linear column of each spline, as truncated cubics."""
    for spline in encoding.splines.values():
        variable, *nonlinear_names = spline.column_names
        for column_index, name in enumerate(nonlinear_names, start=1):
            cubics = " ".join(
                f"{_format_signed(weight)} × max({variable} {_format_signed(-knot)}, 0)^3"
                for knot, weight in spline.cubic_pieces(column_index)
            )
            yield f"{name} = {_without_leading_operator(cubics)}"


def _score_lines(
    model: Model, coefficients: Array, term_names: Sequence[str], digits: int
) -> list[str]:
    """Return an equation for each column of `coefficients`, whose first row is the intercept."""
    target = model.target
    left_sides = target.family.equation_left_sides(target.name, target.classes)
    equations = zip(left_sides, coefficients.T, strict=True)
    if target.family.has_ordered_classes:
        # A score is for being above a cutpoint, but R's polr writes the equation for being below.
        lines = [
            f"{left_side} = {-intercept:.{digits}g} - {LINEAR_PREDICTOR}"
            for left_side, (intercept, *_slopes) in equations
        ]
        total = " ".join(_format_products(coefficients[1:, 0], term_names, digits))
        return [*lines, f"{LINEAR_PREDICTOR} = {_without_leading_operator(total) or 0}"]
    offset = [] if target.exposure is None else [f"+ log({target.exposure})"]
    lines = []
    for left_side, column in equations:
        products = _format_products(column[1:], term_names, digits)
        lines.append(" ".join([f"{left_side} = {column[0]:.{digits}g}", *products, *offset]))
    return lines


def _format_products(slopes: Array, term_names: Sequence[str], digits: int) -> list[str]:
    """Return a part of a sum, such as "+ 2.5 × age", for each slope that is not 0."""
    return [
        f"{_format_signed(slope, digits)} × {name}"
        for slope, name in zip(slopes, term_names, strict=True)
        if slope
    ]


def _without_leading_operator(total: str) -> str:
    """Turn "+ 2 × a + ..." into "2 × a + ...", and "- 2 × a + ..." into "-2 × a + ..."."""
    return f"-{total[2:]}" if total.startswith("- ") else total.removeprefix("+ ")


def _format_signed(value: float, digits: int = CONSTANT_DIGITS) -> str:
    """Return a number as the next part of a sum, such as "+ 2.5" or "- 0.3"."""
    sign = "-" if value < 0 else "+"
    return f"{sign} {abs(value):.{digits}g}"
