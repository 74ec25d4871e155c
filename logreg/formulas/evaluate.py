"""What a formula is made of, and its value in each row. A value that is not defined is missing."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from logreg.common.progress import tick
from logreg.core import Array
from logreg.formulas.dates import EPOCH_WEEKDAY
from logreg.formulas.tree import COLUMN, CONSTANT, Node
from logreg.reading.arrays import look_up_codes
from logreg.reading.labels import label_to_number, normalize_label
from logreg.reading.table import Column


def _periods(days: Array, unit: str) -> Array:
    dates = np.floor(np.nan_to_num(days)).astype(np.int64).astype("datetime64[D]")
    return np.asarray(dates.astype(f"datetime64[{unit}]").astype(np.int64), np.float64)


COMPARISONS = {
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "==": np.equal, "!=": np.not_equal,
}  # fmt: skip
OF_A_NUMBER = {
    "log": np.log, "log2": np.log2, "log10": np.log10, "sqrt": np.sqrt, "exp": np.exp,
    "abs": np.abs,
}  # fmt: skip
OF_A_DATE: dict[str, Callable[[Array], Array]] = {
    "year": lambda days: _periods(days, "Y") + 1970,
    "month": lambda days: _periods(days, "M") % 12 + 1,
    "weekday": lambda days: (np.floor(days) + EPOCH_WEEKDAY) % 7,
}
# These are missing wherever a part is.
STRICT: dict[str, Callable[..., Any]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power,
    "negative": np.negative, "not": np.logical_not, "min": np.minimum, "max": np.maximum,
    **COMPARISONS, **OF_A_NUMBER, **OF_A_DATE,
}  # fmt: skip


@np.errstate(all="ignore")
def evaluate(node: Node, columns: Mapping[str, Column]) -> Column:
    """Levels are taken from `columns`, so new rows may bring ones that training lacked."""
    if node.operation == COLUMN:
        return columns[node.value]
    if node.operation == CONSTANT:
        return Column("", node.kind, np.array([0.0 if node.levels else node.value]), node.levels)
    tick()
    parts, levels = [evaluate(part, columns) for part in node.operands], tuple[str, ...]()
    if node.operation == "when":
        levels, (yes, no) = _in_common(parts[1:], str)
        values = _missing_with(np.where(parts[0].values, yes, no), parts[0].values)
    elif node.operation == "bands":
        levels, x = node.levels, parts[0].values
        values = _missing_with(np.searchsorted(node.value, x, "right"), x)
    else:
        values = _values(node, parts)
    return Column("", node.kind, values, levels)


def _values(node: Node, parts: list[Column]) -> Array:
    first, operation = parts[0], node.operation
    if operation == "is_missing":
        return 1.0 * np.isnan(first.values)
    if operation == "amount":
        amounts = (np.nan if (value := label_to_number(e)) is None else value for e in first.levels)
        return look_up_codes(amounts, first.values)
    if operation == "in":
        wanted = set(node.value)
        if first.kind == "category":
            return look_up_codes((level in wanted for level in first.levels), first.values)
        return _missing_with(np.isin(first.values, node.value), first.values)
    values = _in_common(parts, comparison_key(node))[1]
    if operation in STRICT:
        return _missing_with(STRICT[operation](*values), *values)
    # As in R and SQL, one side may settle an `and` or an `or` while the other is missing.
    settling = operation == "or"
    a, b = (abs(each) > 0 if settling else each == 0 for each in values)
    return np.where(a | b, settling, _missing_with(np.array(not settling), *values))


def comparison_key(node: Node) -> Callable[[str], str]:
    """For two texts: what must be equal of their labels."""
    return str if node.value else normalize_label


def _missing_with(result: Any, *parts: Array) -> Array:
    is_defined = np.isfinite(result)
    for part in parts:
        is_defined = is_defined & ~np.isnan(part)
    return np.where(is_defined, result, np.nan).astype(np.float64, copy=False)


def _in_common(
    columns: Sequence[Column], key: Callable[[str], str]
) -> tuple[tuple[str, ...], list[Array]]:
    """Their values, with any levels as positions in one list."""
    if columns[0].kind != "category":
        return (), [each.values for each in columns]
    places: dict[str, int] = {}
    moved = ([places.setdefault(key(level), len(places)) for level in c.levels] for c in columns)
    values = [look_up_codes(own, each.values) for own, each in zip(moved, columns, strict=True)]
    return tuple(places), values
