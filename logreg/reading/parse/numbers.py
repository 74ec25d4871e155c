"""Numbers as people write them: either decimal mark, thousands marks, signs and units."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logreg.reading.arrays import (
    Floats,
    Mask,
    StringArray,
    is_in,
    matches_regex,
    string_array,
    to_floats,
    to_mask,
)
from logreg.reading.schema import PERCENT_SIGN, PERCENTAGE_UNITS

# Durations, which are counted in minutes, and the forms that each is written in.
DURATION_UNITS = {"h:mm:ss": ("h:mm:ss",), "h:mm": ("h:mm",), "mm:ss": ("h:mm:ss", "h:mm")}
CURRENCY = (
    r"[A-Z]{0,2}[$€£¥₹₩₽₺₪₫₱₦฿元円]|zł|Kč|Ft|kr\.?|Rs\.?|Fr\.|руб\.?"
    r"|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|BRL|SEK|NOK|DKK|PLN"
)
LIMIT = r"^(?:[<>≤≥]=? ?(.*\d.*)|(.*\d) ?(?:\+|(?:or|and) (?:more|less|over|under|older))(.*))$"
_LETTER = r"[^\x00-@\[-`{-\x7f²³¹½¼¾]"
# A wrongly guessed code page turns £ into some letter, which is no less a currency.
_WRITTEN = (
    rf"^(?P<open>[-+(]?) ?(?P<before>{CURRENCY}|[^\x00-\x7f≤≥±]|) *(?P<sign>[-+(]?)"
    r"(?P<digits>\d(?:[\d.,']| \d)*|[.,]\d+)(?P<power>[eE][-+]?\d+|)(?P<close>[-)]?)"
    rf"(?P<space> *)(?P<after>(?:[%$]|{_LETTER}+(?:[ /.]{_LETTER}+)?[$.23²³]?)?)(?P<end>[-)]?)$"
)
_DIGITS = {
    ".": r"^(?:(?:\d+|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?|\.\d+)$",
    ",": r"^(?:(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?|,\d+)$",
}
_CLOCK = r"^(?P<sign>-?)(?P<first>\d{1,6}):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d(?:\.\d+)?))?$"
_TO_ASCII = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # full-width forms
    | {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966) for digit in range(10)}
    | dict.fromkeys("\u00a0\u2007\u2009\u202f", " ")
    | {"−": "-", "–": "-", "’": "'", "٫": ".", "￥": "¥"}
)


@dataclass(frozen=True, eq=False)
class NumberParts:
    """Some labels, taken apart. A value is NaN where the label is no number with that mark."""

    by_mark: dict[str, Floats]
    units: StringArray  # as written, or ""
    spaced: Mask  # a space stands before the unit
    like_codes: Mask  # (2) or 2-, which are negative only in accounts

    @property
    def valid(self) -> Mask:
        return ~np.isnan(self.by_mark["."]) | ~np.isnan(self.by_mark[","])

    @property
    def twofold(self) -> Mask:
        """1.234 may be more than a thousand, or less than 2."""
        return np.abs(self.by_mark["."] - self.by_mark[","]) > 0

    def proves(self, mark: str) -> Mask:
        return ~np.isnan(self.by_mark[mark]) & np.isnan(self.by_mark[other_mark(mark)])

    def in_unit(self, unit: str) -> Mask:
        """Bare numbers are in any unit, and a spreadsheet may add a currency to those of none."""
        fitting = [
            each
            for each in pc.unique(self.units).to_pylist()
            if _unit_key(each) == _unit_key(unit) or (not unit and re.fullmatch(CURRENCY, each))
        ]
        return is_in(self.units, ["", *fitting])

    def values_preferring(self, mark: str) -> Floats:
        other = other_mark(mark)
        return np.where(self.proves(other), self.by_mark[other], self.by_mark[mark])


def other_mark(mark: str) -> str:
    return "," if mark == "." else "."


def _unit_key(unit: str) -> str:
    """Kg is kg and years are year, but mW are not MW."""
    if unit in PERCENTAGE_UNITS:
        return PERCENT_SIGN
    key = unit[0] + unit[1:].lower() if re.fullmatch("[mM][a-zA-Z]", unit) else unit.lower()
    return key.rstrip(".").removesuffix("s") if len(key) > 2 else key


def split_numbers(labels: StringArray) -> NumberParts:
    foreign = matches_regex(labels, r"[^\x00-\x7f€£]")
    if foreign.any():
        plain = [label.translate(_TO_ASCII) for label in labels.filter(foreign).to_pylist()]
        labels = pc.replace_with_mask(labels, foreign, string_array(plain))
    # Accountants write a dash for zero.
    labels = pc.replace_substring_regex(labels, r"^([$€£¥]) *-$|^- *([$€£¥])$", r"0\1\2")
    found = pc.extract_regex(labels, _WRITTEN)

    def part(*names: str) -> StringArray:
        parts = (pc.struct_field(found, name).fill_null("") for name in names)
        return pc.binary_join_element_wise(*parts, "")

    signs, digits = part("open", "sign", "close", "end"), part("digits")
    factor = np.select([is_in(signs, ["", "+"]), is_in(signs, ["-", "()"])], [1, -1], np.nan)
    by_mark = {}
    for mark, grammar in _DIGITS.items():
        bare = pc.if_else(matches_regex(digits, grammar), part("digits", "power"), None)
        for old, new in ((other_mark(mark), ""), ("'", ""), (" ", ""), (",", ".")):
            bare = pc.replace_substring(bare, old, new)
        values = factor * to_floats(bare)
        by_mark[mark] = np.where(np.isinf(values), np.nan, values)
    like_codes = matches_regex(labels, r"^(\(\d+\)|\d+-)$")
    return NumberParts(by_mark, part("before", "after"), ~is_in(part("space"), [""]), like_codes)


def read_plain(cells: StringArray, mark: str) -> Floats | None:
    """The quick way through bare numbers and nulls. None if any cell needs a closer look."""
    if mark == "," and to_mask(pc.match_substring(cells, ".").fill_null(False)).any():
        return None
    try:
        pc.cast(pc.replace_substring(cells[:20], mark, "."), pa.float64())  # failing is slow
        values = to_floats(cells if mark == "." else pc.replace_substring(cells, ",", "."))
    except pa.ArrowInvalid:
        return None
    return values if np.isfinite(values).sum() == len(values) - cells.null_count else None


def read_clock(labels: StringArray) -> dict[str, Floats]:
    """Minutes, for the labels written in each of the two forms."""
    found = pc.extract_regex(labels, _CLOCK)
    parts = [pc.struct_field(found, name) for name in ("first", "second", "third")]
    first, second, third = (to_floats(pc.if_else(pc.equal(p, ""), None, p)) for p in parts)
    sign = np.where(is_in(pc.struct_field(found, "sign"), ["-"]), -1, 1)
    short = np.where(np.isnan(third), sign * (60 * first + second), np.nan)
    return {"h:mm:ss": sign * (60 * first + second + third / 60), "h:mm": short}
