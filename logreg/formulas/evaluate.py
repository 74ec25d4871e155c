"""Compute a formula's value in every row. Where the value is not defined, it is missing (NaN)."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from logreg.common.progress import tick
from logreg.core import Array
from logreg.formulas import dates
from logreg.formulas.tree import COLUMN, CONSTANT, Node
from logreg.reading.arrays import look_up_codes
from logreg.reading.labels import label_to_number, normalize_label
from logreg.reading.table import Column

NUMBER_FUNCTIONS = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "abs": np.abs,
}
DATE_FUNCTIONS = {"year": dates.year, "month": dates.month, "weekday": dates.weekday}
# The result of each of these operations is missing wherever an operand is missing.
ELEMENTWISE_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "negative": np.negative,
    "not": np.logical_not,
    "min": np.minimum,
    "max": np.maximum,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    **NUMBER_FUNCTIONS,
    **DATE_FUNCTIONS,
}


@np.errstate(all="ignore")
def evaluate(node: Node, columns: Mapping[str, Column]) -> Column:
    """Compute a formula's tree for every row of `columns`, which are keyed by name.

    Levels are taken from `columns`, so new rows may bring levels that the training data lacked.
    A constant gives a column of one value, which NumPy broadcasts.
    """
    if node.operation == COLUMN:
        return columns[node.value]
    if node.operation == CONSTANT:
        value = 0.0 if node.levels else node.value  # text is a category with a single level
        return Column("", node.kind, np.array([value]), node.levels)
    tick()
    operands = [evaluate(operand, columns) for operand in node.operands]
    levels: tuple[str, ...] = ()
    if node.operation == "when":
        condition = operands[0].values
        levels, (if_true, if_false) = _align_levels(operands[1:], key=str)
        values = _propagate_missing(np.where(condition, if_true, if_false), condition)
    elif node.operation == "bands":
        levels = node.levels
        numbers = operands[0].values
        values = _propagate_missing(np.searchsorted(node.value, numbers, "right"), numbers)
    else:
        values = _apply_operation(node, operands)
    return Column("", node.kind, values, levels)


def comparison_key(node: Node) -> Callable[[str], str]:
    """Return the function that is applied to labels before this node compares two categories."""
    is_case_sensitive = node.value
    return str if is_case_sensitive else normalize_label


def _apply_operation(node: Node, operands: list[Column]) -> Array:
    """Apply a node's operation, which gives numbers or dates, to its evaluated operands."""
    first = operands[0]
    if node.operation == "is_missing":
        return np.isnan(first.values).astype(np.float64)
    if node.operation == "amount":
        numbers = map(label_to_number, first.levels)
        return look_up_codes(
            (np.nan if number is None else number for number in numbers), first.values
        )
    if node.operation == "in":
        if first.kind == "category":
            wanted = set(node.value)
            return look_up_codes((level in wanted for level in first.levels), first.values)
        return _propagate_missing(np.isin(first.values, node.value), first.values)

    _, values = _align_levels(operands, comparison_key(node))
    if node.operation == "and":
        return _logical_and(*values)
    if node.operation == "or":
        return _logical_or(*values)
    return _propagate_missing(ELEMENTWISE_OPERATIONS[node.operation](*values), *values)


def _logical_and(left: Array, right: Array) -> Array:
    """Return the three-valued `and` of R and SQL: false if one side is, even beside a NaN."""
    is_false = (left == 0) | (right == 0)
    return np.where(is_false, 0.0, _propagate_missing(np.array(1.0), left, right))


def _logical_or(left: Array, right: Array) -> Array:
    """Return the three-valued `or` of R and SQL: true if one side is, even beside a NaN."""
    is_true = (abs(left) > 0) | (abs(right) > 0)
    return np.where(is_true, 1.0, _propagate_missing(np.array(0.0), left, right))


def _propagate_missing(result: Any, *operands: Array) -> Array:
    """Return `result` as floats, with NaN wherever it is infinite or an operand is NaN."""
    is_defined = np.isfinite(result)
    for operand in operands:
        is_defined = is_defined & ~np.isnan(operand)
    return np.where(is_defined, result, np.nan).astype(np.float64, copy=False)


def _align_levels(
    columns: Sequence[Column], key: Callable[[str], str]
) -> tuple[tuple[str, ...], list[Array]]:
    """Return one tuple of levels for all the columns, and each column's values as codes in it.

    Levels with the same `key` get the same code. Numbers and dates are returned unchanged.
    """
    if columns[0].kind != "category":
        return (), [column.values for column in columns]
    shared_codes: dict[str, int] = {}
    values = []
    for column in columns:
        codes = [shared_codes.setdefault(key(level), len(shared_codes)) for level in column.levels]
        values.append(look_up_codes(codes, column.values))
    return tuple(shared_codes), values
