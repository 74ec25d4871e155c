"""What one setting may be, and the check that a value is that."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from logreg.common.errors import UserError, error_context
from logreg.common.number_input import parse_number_list

ITEMS = {1: "names", 2: "pairs", 3: "triples"}
LARGEST_WEIGHT, MOST_ITEMS = 1e100, 20_000


@dataclass(frozen=True)
class SettingSpec:
    """What a setting is called, what it means and which values it takes."""

    label: str
    help: str
    type: type = str  # a tuple is of numbers, and is written as one text: 1,2,3
    arity: int = 0  # 0: one value; 1: a list of values; 2 or 3: a list of pairs or triples
    low: float | None = None
    high: float | None = None
    choices: Mapping[str, str] | None = None  # value -> label; in a pair, for its second
    about_file: bool = False  # it names columns or levels, and so is kept out of links to uploads
    parts: tuple[str, ...] = ()  # what those of each item are called
    option: str | None = None  # on the command line, where it is not the setting's name


def check_value(spec: SettingSpec, value: Any) -> Any:
    """The value in its one hashable form, or a message that says what is allowed."""
    if spec.arity:
        if not isinstance(value, list | tuple) or len(value) > MOST_ITEMS:
            raise UserError(f"{spec.label} must be a list, of {MOST_ITEMS:,} items at most.")
        items = [tuple(item) if isinstance(item, list) else item for item in value]
        if not all(_is_item(item, spec.arity) for item in items):
            raise UserError(f"{spec.label} must list {ITEMS[spec.arity]}.")
        if spec.choices and not all(item[1] in spec.choices for item in items):
            raise UserError(f"{spec.label} must be one of: {', '.join(spec.choices)}.")
        return tuple(dict.fromkeys(items))
    if spec.type is tuple:
        return _checked_numbers(spec, value)
    if spec.low is not None and spec.high is not None:
        return _checked_number(spec, value, spec.low, spec.high)
    if not isinstance(value, spec.type):
        raise UserError(f"{spec.label} cannot be “{value}”.")
    if spec.choices and value not in spec.choices:
        raise UserError(f"{spec.label} must be one of: {', '.join(spec.choices)}.")
    return value


def _checked_number(spec: SettingSpec, value: Any, low: float, high: float) -> Any:
    is_in_range = isinstance(value, int | float) and low <= value <= high
    if not is_in_range or (spec.type is int and value != int(value)):
        raise UserError(describe_allowed_numbers(spec))
    return spec.type(value)


def _checked_numbers(spec: SettingSpec, value: Any) -> tuple[float, ...]:
    with error_context(f"{spec.label} cannot be used."):
        items = parse_number_list(value) if isinstance(value, str) else value
    is_list = isinstance(items, list | tuple) and 0 < len(items) <= MOST_ITEMS
    if not is_list or not all(
        isinstance(n, int | float) and abs(n) <= LARGEST_WEIGHT for n in items
    ):
        raise UserError(
            f"{spec.label} must list numbers, each of size {LARGEST_WEIGHT:g} at most, and no "
            f"more than {MOST_ITEMS:,}."
        )
    return tuple(map(float, items))


def describe_allowed_numbers(spec: SettingSpec) -> str:
    kind = "a whole number" if spec.type is int else "a number"
    start = "above 0, up" if spec.low and spec.low < 1e-9 else f"from {spec.low:g}"
    return f"{spec.label} must be {kind} {start} to {spec.high:,.13g}."


def _is_item(item: Any, arity: int) -> bool:
    parts = (item,) if arity == 1 else item
    is_whole = isinstance(parts, tuple) and len(parts) == arity
    return is_whole and all(isinstance(part, str) for part in parts)
