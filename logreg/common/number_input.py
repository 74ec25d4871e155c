"""Numbers as someone types or pastes them: in a line, a column, or as Python prints an array."""

import re
from typing import NamedTuple

from logreg.common.errors import UserError
from logreg.common.formatting import quote_excerpt

MAX_CHARACTERS = 2_000_000
WRAPPERS = re.compile(r"\b(?:np\.float\d+|array|tensor)\(|[][()]")
LONE_COMMA = re.compile(r"(?<=\S) +,(?=\s)")
NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,3})?|inf|nan)", re.I | re.A)
WITH_DECIMAL_COMMA = re.compile(r"[-+]?\d+(?:,\d+)?(?:e[-+]?\d+)?", re.I)
WITH_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")


class EnteredNumber(NamedTuple):
    value: float
    precision: float  # of its last digit


def parse_number_lines(text: str) -> list[list[EnteredNumber]]:
    """The numbers on each line that has any."""
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"That is past the limit of {MAX_CHARACTERS:,} characters.")
    text = WRAPPERS.sub(" ", LONE_COMMA.sub(",", text)).replace("−", "-").replace(";", " ")
    lines = text.replace(",", _comma_means(text)).splitlines()
    return [list(map(_typed, line.split())) for line in lines if line.strip()]


def parse_number_list(text: str) -> list[float]:
    return [each.value for line in parse_number_lines(text) for each in line]


def _comma_means(text: str) -> str:
    """A decimal point, nothing between thousands, or a gap between numbers."""
    words = text.split()
    inner = [word.rstrip(",") for word in words if "," in word.rstrip(",")]
    if len(words) < 2 or not inner:
        return " "
    may_be_decimal = all(map(WITH_DECIMAL_COMMA.fullmatch, words))
    may_be_thousands = all(map(WITH_THOUSANDS.fullmatch, inner))
    is_list = all(WITH_DECIMAL_COMMA.fullmatch(word.removesuffix(",")) for word in words)
    if is_list and not (may_be_decimal or may_be_thousands):
        raise UserError(
            f"The comma in {quote_excerpt(inner[0])} may mark decimals, or a gap between numbers. Use a "
            "point for decimals, and a space between numbers."
        )
    if may_be_thousands and (may_be_decimal or _may_be_steps(text)):
        raise UserError(
            f"The comma in {quote_excerpt(inner[0])} may mark thousands, or something else. Use a point "
            "for decimals, a space between numbers, and nothing for thousands."
        )
    return "." if may_be_decimal else "" if may_be_thousands else " "


def _may_be_steps(text: str) -> bool:
    """Whether each line may be a step, a comma and a cost."""
    lines = [line.split(",") for line in text.strip().splitlines()]
    steps = [
        int(line[0])
        for line in lines
        if len(line) == 2 and line[0].isdecimal() and len(line[0]) < 4
    ]
    return len(steps) == len(lines) and steps == sorted(set(steps))


def _typed(word: str) -> EnteredNumber:
    if word == "...":
        raise UserError("NumPy has left numbers out, as “...”. Print the array's .tolist().")
    if not NUMBER.fullmatch(word):
        raise UserError(f"{quote_excerpt(word)} is not a number. Give numbers only.")
    digits, _, power = word.lower().partition("e")
    return EnteredNumber(float(word), float(f"1e{int(power or 0) - len(digits.partition('.')[2])}"))
