"""This module writes a value that a file stores, such as a number or a date, as text.

The text is what a spreadsheet would show, as far as that affects the meaning: 0.07 with a
percentage format is "7%". So a workbook is read in the same way as a CSV file exported from it.
"""

import datetime
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple, TypeAlias

from logreg.reading.labels import number_label

# It takes a cell's value and its Excel format code, and returns the cell's text.
CellFormatter: TypeAlias = Callable[[object, str], str]

# A number such as 1.234, whose point could be taken for a thousands mark.
AMBIGUOUS_DECIMAL = r"^-?[1-9]\d{0,2}\.\d{3}$"

# The following patterns match parts of an Excel format code, such as #,##0.00 "kg".
# Quoted text, [colours and locales], and any character after a backslash, _ or *.
_DECORATION = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].')
# The placeholders for digits. Each comma after them divides the number by 1,000.
_PLACEHOLDERS = re.compile(r"(?:[#0?,]*[#0?]|General)(?:\.(?P<decimals>0*)[#?]*)?(?P<commas>,*)")
# Text that is shown: "quoted", a currency as in [$€-407], an escaped character, or a currency sign.
_SHOWN_TEXT = re.compile(r'"([^"]*)"|\[\$([^]-]*)|\\(.)|([$€£¥])')
# A currency or a percent sign, or a word such as kg, °C or km/h.
_UNIT = re.compile(r"[^\W\d]*[$€£¥%]|°?[^\W\d_][\w/]*")


class _NumberFormat(NamedTuple):
    """This holds the parts of an Excel format code that affect what a number means."""

    scale: float = 1  # the factor from the stored number to the shown one
    min_digits: int = 0  # a whole number is padded with zeros to this length, as a postcode is
    min_decimals: int = 0
    template: str = "#"  # the unit, with # where the number goes


def format_cell(value: object, format_code: str = "") -> str:
    """Return a stored value as text, following its Excel format code but never rounding it."""
    match value:
        case bool():
            return "TRUE" if value else "FALSE"
        case int() | float():
            return _format_number(value, format_code)
        case datetime.datetime() if value.time() == datetime.time():
            return str(value.date())
        case datetime.time():
            moment = datetime.datetime.combine(datetime.date.min, value)
            return _format_duration(moment - datetime.datetime.min, format_code)
        case datetime.timedelta():
            return _format_duration(value, format_code)
    return "" if value is None else str(value)


def _format_number(value: float, format_code: str) -> str:
    """Return a number with the scale, the zeros and the unit of its format.

    1.234 is written as 1.2340, so that its point cannot later be taken for a thousands mark.
    """
    scale, min_digits, min_decimals, template = _parse_number_format(format_code)
    # Fifteen digits are all that Excel keeps, and they hide the rounding error of the scaling.
    shown = value if scale == 1 and not min_decimals else float(f"{value * scale:.15g}")
    text = str(shown) if isinstance(shown, int) else number_label(shown)
    if min_decimals and float(padded := f"{shown:.{min_decimals}f}") == shown:
        text = padded
    if text[-4:-3] == "." and re.match(AMBIGUOUS_DECIMAL, text):  # the first test is for speed
        text += "0"
    if value % 1 == 0:
        text = text.zfill(min_digits)
    return template.replace("#", text, 1)


def _format_duration(duration: datetime.timedelta, format_code: str) -> str:
    """Return a duration as h:mm:ss, or as m:ss or h:mm if its format has no hours or no seconds."""
    sign = "-" if duration.days < 0 else ""
    minutes, seconds = divmod(round(abs(duration.total_seconds()), 6), 60)
    seconds_text = f"0{seconds:g}" if seconds < 10 else f"{seconds:g}"
    if format_code and "h" not in format_code.lower():
        return f"{sign}{minutes:.0f}:{seconds_text}"
    hours_and_minutes = f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}"
    if format_code and "s" not in format_code.lower() and not seconds:
        return hours_and_minutes
    return f"{hours_and_minutes}:{seconds_text}"


@cache
def _parse_number_format(format_code: str) -> _NumberFormat:
    """Extract the scale, the zeros and the unit from an Excel format code."""
    positive_section = format_code.partition(";")[0]
    undecorated = _DECORATION.sub("", positive_section)
    if "%" in undecorated:
        return _NumberFormat(scale=100, template="#%")
    placeholders = _PLACEHOLDERS.search(undecorated)
    if not placeholders:
        return _NumberFormat()
    shown_text = "".join("".join(groups) for groups in _SHOWN_TEXT.findall(positive_section))
    unit_match = _UNIT.search(shown_text)
    unit = unit_match[0] if unit_match else ""
    return _NumberFormat(
        scale=1000 ** -len(placeholders["commas"]),
        min_digits=len(undecorated) if set(undecorated) == {"0"} else 0,
        min_decimals=len(placeholders["decimals"] or ""),
        template=f"{unit}#" if unit in ("$", "£", "¥") else f"# {unit}".strip(),
    )
