"""This module writes a model's predictions as expressions, from the expressions for its columns."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

from logreg.core import Array
from logreg.core.ordinal import cutpoints
from logreg.data.feature import level_codes
from logreg.encoding.bases import SplineBasis
from logreg.encoding.terms import Factor
from logreg.export.scoring_code.expressions import (
    ExpressionTooLong,
    ExpressionWriter,
    always,
    literal,
)
from logreg.export.scoring_code.languages import MAX_CHARACTERS
from logreg.fitting.families import LINEAR, LOGISTIC, MULTINOMIAL, ORDINAL, POISSON, Family
from logreg.reading.categories import OTHER_LEVEL
from logreg.reading.labels import number_label

MAX_SUMMANDS = 200  # SQLite refuses a sum of 1,000 parts, but accepts a sum of smaller sums


def write_predictions(writer: ExpressionWriter, plus: str) -> dict[str, str]:
    """Return an expression for each output column, under the name that the Predict page gives it.

    The outputs are the predicted number, the expected count, or the probabilities of the classes.
    `plus` is the plus sign between terms, with any line break and indentation around it.
    """
    target = writer.saved.model.target
    names = target.family.probability_column_names(target.classes) or ["prediction"]
    outputs = {}
    for name, output in zip(names, _OUTPUT_WRITERS[target.family](writer, plus), strict=True):
        outputs[name] = output
        if sum(map(len, outputs.values())) > MAX_CHARACTERS:
            raise ExpressionTooLong.for_limit(MAX_CHARACTERS)
    return outputs


def _write_number(writer: ExpressionWriter, plus: str) -> Iterator[str]:
    """Yield the prediction of a linear model, which is the linear predictor itself."""
    yield _write_linear_predictor(writer, writer.saved.model.theta[:, 0], plus)


def _write_expected_count(writer: ExpressionWriter, plus: str) -> Iterator[str]:
    """Yield the rate times any exposure. A negative exposure gives no prediction."""
    model = writer.saved.model
    rate = writer.apply("exp", _write_linear_predictor(writer, model.theta[:, 0], plus))
    if model.target.exposure is None:
        yield rate
        return
    exposure = writer.numeric_columns[model.target.exposure]
    is_valid = writer.apply(">=", exposure, "0")
    yield writer.apply("*", writer.apply("when", is_valid, exposure, writer.language.missing), rate)


def _write_positive_probability(writer: ExpressionWriter, plus: str) -> Iterator[str]:
    """Yield the probability of the second of two classes."""
    yield _write_probability(writer, [writer.saved.model.theta[:, 0]], plus)


def _write_softmax_probabilities(writer: ExpressionWriter, plus: str) -> Iterator[str]:
    """Yield the probability of each class of a multinomial model."""
    class_weights = writer.saved.model.theta.T
    for index, weights in enumerate(class_weights):
        yield _write_probability(writer, weights - np.delete(class_weights, index, axis=0), plus)


def _write_ordered_probabilities(writer: ExpressionWriter, plus: str) -> Iterator[str]:
    """Yield each level's probability: that of being above the level before, less above itself."""
    model = writer.saved.model
    above_previous = "1"
    for cutpoint in cutpoints(model.ancillary_theta)[:, 0]:
        weights = model.term_theta[:, 0].copy()
        weights[0] -= cutpoint
        above = _write_probability(writer, [weights], plus)
        yield f"{above_previous} - {above}"
        above_previous = above
    yield above_previous


_OUTPUT_WRITERS: dict[Family, Callable[[ExpressionWriter, str], Iterator[str]]] = {
    LINEAR: _write_number,
    POISSON: _write_expected_count,
    LOGISTIC: _write_positive_probability,
    MULTINOMIAL: _write_softmax_probabilities,
    ORDINAL: _write_ordered_probabilities,
}


def _write_probability(writer: ExpressionWriter, log_odds: Iterable[Array], plus: str) -> str:
    """Return an outcome's probability, which is 1 / (1 + the odds of each other one against it).

    `log_odds` has, for each other outcome, the weights that give this one's log-odds against it.
    """
    odds = [
        writer.apply("odds", f"-({_write_linear_predictor(writer, weights, plus)})")
        for weights in log_odds
    ]
    return f"1.0 / (1 + {' + '.join(odds)})"


def _write_linear_predictor(writer: ExpressionWriter, weights: Array, plus: str) -> str:
    """Return the weighted sum of the model's terms, which is missing if any check fails."""
    try:
        summands = [*_write_summands(writer, weights), *writer.checks]
    except RecursionError as error:  # a category passes through very many formulas
        raise ExpressionTooLong.for_limit(writer.language.max_characters) from error
    partial_sums = (
        f"({plus.join(summands[start : start + MAX_SUMMANDS])})"
        for start in range(0, len(summands), MAX_SUMMANDS)
    )
    return writer.check_length(plus.join(partial_sums))


def _write_summands(writer: ExpressionWriter, weights: Array) -> list[str]:
    """Return the parts of the linear predictor, starting with the constant.

    The scaling is folded into the weights. Terms that differ only in a level of one feature, or
    in a column of one spline, are combined into one part.
    """
    encoding = writer.saved.model.encoding

    def basis_size(factor: Factor) -> int:
        """Return how many columns encode the factor's feature."""
        return len(encoding.bases[factor.feature_index].column_names)

    constant = weights[0]
    # Each term's factor with the largest basis is combined. The key is the term's other factors
    # and the combined factor's feature.
    groups: dict[tuple[tuple[Factor, ...], int], dict[Factor, float]] = defaultdict(dict)
    for term, weight in zip(encoding.terms, weights[1:], strict=True):
        *others, combined = sorted(term.factors, key=basis_size)
        constant -= weight * term.centre / term.spread
        weight /= term.spread * np.prod([factor.spread for factor in term.factors])
        if not others:  # products stay centred, because high powers would lose precision
            constant -= weight * combined.centre
            combined = combined._replace(centre=0.0)
        groups[tuple(others), combined.feature_index][combined] = weight

    summands = [number_label(constant)]
    for (other_factors, _), weight_by_factor in groups.items():
        multiplicands = [_write_feature_sum(writer, weight_by_factor)]
        multiplicands += [_write_feature_sum(writer, {factor: 1}) for factor in other_factors]
        summands.append(" * ".join(multiplicands))
    return summands


def _write_feature_sum(writer: ExpressionWriter, weight_by_factor: Mapping[Factor, float]) -> str:
    """Return the sum of weight × (column − centre) over some basis columns of a single feature."""
    encoding = writer.saved.model.encoding
    feature_index = next(iter(weight_by_factor)).feature_index
    feature = encoding.features[feature_index]
    offset = -sum(weight * factor.centre for factor, weight in weight_by_factor.items())
    weight_by_column = {factor.column_index: weight for factor, weight in weight_by_factor.items()}
    if feature.levels:
        return _write_level_weights(writer, feature_index, weight_by_column, offset)

    value = writer.numeric_columns[feature.name]
    if encoding.fill:
        value = writer.apply("fill", value, literal(encoding.typical[feature_index]))
    if feature_index in encoding.splines:
        spline = encoding.splines[feature_index]
        return _write_spline(writer, spline, value, weight_by_column, offset)
    ((factor, weight),) = weight_by_factor.items()
    if factor.centre:
        value = writer.apply("-", value, literal(factor.centre))
    return value if weight == 1 else f"{literal(weight)} * {value}"


def _write_level_weights(
    writer: ExpressionWriter,
    feature_index: int,
    weight_by_column: Mapping[int, float],
    offset: float,
) -> str:
    """Return a lookup that gives `offset` plus the weight of a categorical feature's level."""
    encoding, missing = writer.saved.model.encoding, writer.language.missing
    feature = encoding.features[feature_index]
    # The first level is the reference and has no column, so level k has the column k - 1.
    results = [
        number_label(weight_by_column.get(code - 1, 0) + offset)
        for code in range(len(feature.levels))
    ]
    # The file's column may have more levels than the feature, in which rare ones are pooled.
    file_levels = writer.saved.column_formats[feature.name].levels
    fill_code = encoding.fill_value(feature_index)
    codes = level_codes(file_levels, feature, fill_code)
    result_by_level = {
        level: results[int(code)]
        for level, code in zip(file_levels, codes, strict=True)
        if not np.isnan(code)
    }
    unseen_result = dict(zip(feature.levels, results, strict=True)).get(OTHER_LEVEL, missing)
    return writer.map_levels(
        writer.column_node(feature.name),
        result_by_level,
        if_missing=missing if fill_code is None else results[int(fill_code)],
        if_unseen=always(unseen_result),
    )


def _write_spline(
    writer: ExpressionWriter,
    spline: SplineBasis,
    value: str,
    weight_by_column: Mapping[int, float],
    offset: float,
) -> str:
    """Return `offset` plus a weighted sum of a spline's columns at `value`.

    It is written as truncated powers: a linear part, and weight × max(x − knot, 0)³ for each knot.
    """
    weight_by_knot: dict[float, float] = defaultdict(float)
    for column in weight_by_column.keys() - {0}:  # column 0 is the linear part
        for knot, share in spline.cubic_pieces(column):
            weight_by_knot[knot] += weight_by_column[column] * share
    summands = [f"{literal(weight_by_column.get(0, 0))} * {value}"]
    if offset:
        summands.append(literal(offset))
    for knot, weight in sorted(weight_by_knot.items()):
        cubic = writer.apply("ramp", writer.apply("-", value, literal(knot)))
        summands.append(f"{literal(weight)} * {cubic}")
    return f"({' + '.join(summands)})"
