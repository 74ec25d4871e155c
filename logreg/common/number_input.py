"""Parses numbers that a user types or pastes: on a line, in a column, or as NumPy prints them."""

import re
from typing import NamedTuple

from logreg.common.errors import UserError
from logreg.common.formatting import quote_excerpt

MAX_CHARACTERS = 2_000_000
# A longer number before a comma cannot be the start of a number with thousands separators.
MAX_LEADING_DIGITS = 3

# What Python prints around numbers: brackets, and "np.float64(", "array(" or "tensor(".
WRAPPERS = re.compile(r"\b(?:np\.float\d+|array|tensor)\(|[][()]")
# NumPy pads short numbers with spaces before the comma, as in "1.  , 2.25".
PADDED_COMMA = re.compile(r"(?<=\S) +,(?=\s)")
NUMBER = re.compile(
    r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,3})?|inf|nan)", re.IGNORECASE | re.ASCII
)
WITH_DECIMAL_COMMA = re.compile(r"[-+]?\d+(?:,\d+)?(?:e[-+]?\d+)?", re.IGNORECASE)
WITH_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")


class EnteredNumber(NamedTuple):
    """A number, and the place value of its last digit: "0.25" has a precision of 0.01."""

    value: float
    precision: float


def parse_number_lines(text: str) -> list[list[EnteredNumber]]:
    """Return the numbers on each line that is not blank."""
    if len(text) > MAX_CHARACTERS:
        raise UserError("That is past the limit of {limit:,} characters.", limit=MAX_CHARACTERS)
    text = WRAPPERS.sub(" ", PADDED_COMMA.sub(",", text))
    text = text.replace("−", "-").replace(";", " ")
    lines = text.replace(",", _comma_replacement(text)).splitlines()
    return [[_parse_number(word) for word in line.split()] for line in lines if line.strip()]


def parse_number_list(text: str) -> list[float]:
    """Return all the numbers in the text as one flat list."""
    return [number.value for line in parse_number_lines(text) for number in line]


def _comma_replacement(text: str) -> str:
    """Decide what the commas in the text mean, and return what to replace them with.

    That is "." for decimal commas, "" for thousands separators, and " " for commas between
    numbers. If they could mean two things, raise a `UserError`.
    """
    words = text.split()
    words_with_comma = [word.rstrip(",") for word in words if "," in word.rstrip(",")]
    if len(words) < 2 or not words_with_comma:
        return " "
    may_be_decimal = all(map(WITH_DECIMAL_COMMA.fullmatch, words))
    may_be_thousands = all(map(WITH_THOUSANDS.fullmatch, words_with_comma))
    # As in "1,5, 2,5", which may be two numbers or four.
    may_be_list_of_decimals = all(
        WITH_DECIMAL_COMMA.fullmatch(word.removesuffix(",")) for word in words
    )
    if may_be_list_of_decimals and not (may_be_decimal or may_be_thousands):
        raise UserError(
            "The comma in {example} may mark decimals, or a gap between numbers. Use a point for "
            "decimals, and a space between numbers.",
            example=quote_excerpt(words_with_comma[0]),
        )
    if may_be_thousands and (may_be_decimal or _may_be_iterations_and_costs(text)):
        raise UserError(
            "The comma in {example} may mark thousands, or something else. Use a point for "
            "decimals, a space between numbers, and nothing for thousands.",
            example=quote_excerpt(words_with_comma[0]),
        )
    if may_be_decimal:
        return "."
    return "" if may_be_thousands else " "


def _may_be_iterations_and_costs(text: str) -> bool:
    """Return whether every line could be "iteration,cost", with the iterations increasing."""
    lines = [line.split(",") for line in text.strip().splitlines()]
    iterations = [
        int(parts[0])
        for parts in lines
        if len(parts) == 2 and parts[0].isdecimal() and len(parts[0]) <= MAX_LEADING_DIGITS
    ]
    return len(iterations) == len(lines) and iterations == sorted(set(iterations))


def _parse_number(word: str) -> EnteredNumber:
    if word == "...":
        raise UserError("NumPy has left numbers out, as “...”. Print the array's .tolist().")
    if not NUMBER.fullmatch(word):
        raise UserError("{word} is not a number. Give numbers only.", word=quote_excerpt(word))
    mantissa, _, exponent = word.lower().partition("e")
    decimal_places = len(mantissa.partition(".")[2])
    precision = float(f"1e{int(exponent or 0) - decimal_places}")
    return EnteredNumber(float(word), precision)
