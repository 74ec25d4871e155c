"""This module parses numbers as people write them, such as "1.234,5", "($5.00)" or "74 kg".

It also parses durations such as "1:08:30", which become minutes.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logreg.reading.arrays import (
    Floats,
    Mask,
    StringArray,
    factorize,
    is_in,
    matches_regex,
    string_array,
    to_floats,
    to_mask,
)
from logreg.reading.schema import PERCENT_SIGN, PERCENTAGE_UNITS
from logreg.reading.vocabulary import any_of, phrases

DECIMAL_MARKS = (".", ",")
# A failed conversion is slow, so this many cells are tried before a whole column is.
TRIAL_CELLS = 20
MULTIPLIED_DECIMALS = 3  # the decimal places that are kept after a suffix has multiplied a number

# Each unit of duration, and the notations that a column with that unit holds. A column that mixes
# 59:30 with 1:02:00 must mean minutes and seconds by the shorter notation.
DURATION_UNITS = {"h:mm:ss": ("h:mm:ss",), "h:mm": ("h:mm",), "mm:ss": ("h:mm:ss", "h:mm")}

# A currency's sign (such as $ or US$), its abbreviation, or its ISO code.
CURRENCY = rf"[A-Z]{{0,2}}[$€£¥₹₩₽₺₪₫₱₦฿]|{any_of(phrases('currency'))}"
# A censored value gives only a limit. The three groups together are the limit with its unit.
CENSORED_VALUE = (
    r"^(?:[<>≤≥]=? ?(.*\d.*)"  # <0.5
    rf"|(.*\d) ?(?:\+|{any_of(phrases('or_beyond'))})(.*))$"  # 3+, or 65 and over
)
# The factor of each suffix that may multiply a number, such as K or 万.
MULTIPLIERS = {
    suffix: float(factor)
    for suffix, _, factor in (
        entry.partition("=") for entry in phrases("multipliers", "doubtful_multipliers")
    )
}
# A unit that is a multiplier, with any currency on either side, as in $1.2K, 3 Mio. € or 5万元.
_MULTIPLIED_UNIT = re.compile(
    rf"(?P<before>{CURRENCY}|)(?P<suffix>{any_of(MULTIPLIERS)})\.? ?"
    rf"(?P<after>{CURRENCY}|[^\x00-\x7f]|)"
)

# An ASCII letter, or any other character outside ASCII that is not a digit-like sign.
_LETTER = r"[^\x00-@\[-`{-\x7f²³¹½¼¾]"
_NUMBER_PARTS = (
    r"^(?P<open>[-+(]?) ?"  # a sign or a bracket before the currency
    # A wrongly guessed code page turns £ into some letter, so any non-ASCII character may do.
    rf"(?P<before>{CURRENCY}|[^\x00-\x7f≤≥±]|) *"
    r"(?P<sign>[-+(]?)"  # a sign or a bracket after the currency
    r"(?P<digits>\d(?:[\d.,']| \d)*|[.,]\d+)"  # with any decimal and thousands marks
    r"(?P<power>[eE][-+]?\d+|)"
    r"(?P<close>[-)]?)"  # a minus or a bracket before the unit
    r"(?P<space> *)"
    # %, kg, km/h, sq ft, m² or Mio. €
    rf"(?P<after>(?:[%$]|{_LETTER}+(?:(?:[ /.]|\. ){_LETTER}+)?[$.23²³]?)?)"
    r"(?P<end>[-)]?)$"  # a minus or a bracket after the unit
)
# These are the valid ways to write the digits, for each decimal mark.
_DIGITS_BY_DECIMAL_MARK = {
    # 1234.5, 1,234.5, 1'234.5, 1 234.5, the Indian 1,23,456.5, or .5
    ".": r"^(?:(?:\d+|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?|\.\d+)$",
    # 1234,5, 1.234,5, 1'234,5, 1 234,5, or ,5
    ",": r"^(?:(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?|,\d+)$",
}
# Accountants write zero as a currency and a dash, in either order. One group is the currency.
_ACCOUNTING_ZERO = r"^([$€£¥]) *-$|^- *([$€£¥])$"
# (2) or 2-
_ACCOUNTING_NEGATIVE_INTEGER = r"^(\(\d+\)|\d+-)$"
# 1:08 or 1:08:30.5
_DURATION = (
    r"^(?P<sign>-?)(?P<first>\d{1,6}):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d(?:\.\d+)?))?$"
)
_TO_ASCII = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # full-width forms
    # Arabic, Persian and Devanagari digits
    | {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966) for digit in range(10)}
    | dict.fromkeys("\u00a0\u2007\u2009\u202f", " ")
    | {"−": "-", "–": "-", "’": "'", "٫": ".", "￥": "¥"}
)


@dataclass(frozen=True, eq=False)
class NumberParts:
    """This holds labels that were split into a number and a unit, with one entry for each label."""

    # The values under each decimal mark. NaN means that the label is invalid with that mark.
    values_by_mark: dict[str, Floats]
    units: StringArray  # as written, or ""
    has_space_before_unit: Mask
    # (2) or 2- is a negative number in accounts, but elsewhere it may be a code.
    is_accounting_integer: Mask

    @property
    def is_number(self) -> Mask:
        """Return which labels are numbers with at least one of the two decimal marks."""
        return ~np.isnan(self.values_by_mark["."]) | ~np.isnan(self.values_by_mark[","])

    @property
    def is_ambiguous(self) -> Mask:
        """Return which labels, such as 1.234, have a different value with each decimal mark."""
        return np.abs(self.values_by_mark["."] - self.values_by_mark[","]) > 0

    @property
    def has_no_unit(self) -> Mask:
        """Return which labels have no unit or currency beside their digits."""
        return is_in(self.units, [""])

    def requires_mark(self, mark: str) -> Mask:
        """Return which labels are numbers with this decimal mark, and not with the other."""
        other = other_decimal_mark(mark)
        return ~np.isnan(self.values_by_mark[mark]) & np.isnan(self.values_by_mark[other])

    def fits_unit(self, unit: str) -> Mask:
        """Return which labels can belong to a column that has this unit.

        A bare number fits any unit. A currency fits a column with no unit, because a spreadsheet
        may have added it.
        """
        fitting = [
            written
            for written in pc.unique(self.units).to_pylist()
            if _normalize_unit(written) == _normalize_unit(unit)
            or (not unit and re.fullmatch(CURRENCY, written))
        ]
        return is_in(self.units, ["", *fitting])

    def with_multipliers_applied(self) -> "NumberParts":
        """Return these numbers multiplied by any suffix such as K, which leaves the unit."""
        written_units, codes = factorize(self.units)
        suffixes, units = zip(*map(split_multiplier, written_units.to_pylist()), strict=True)
        factors = np.array([MULTIPLIERS.get(suffix, 1) for suffix in suffixes])[codes]
        # The rounding makes 1.1K exactly 1100, so that a cut-off at that value holds.
        values_by_mark = {
            mark: np.where(factors > 1, (values * factors).round(MULTIPLIED_DECIMALS), values)
            for mark, values in self.values_by_mark.items()
        }
        return replace(self, values_by_mark=values_by_mark, units=string_array(units).take(codes))

    def values_preferring(self, mark: str) -> Floats:
        """Return the values by this decimal mark, or by the other where only that one fits."""
        other = other_decimal_mark(mark)
        return np.where(
            self.requires_mark(other), self.values_by_mark[other], self.values_by_mark[mark]
        )


def other_decimal_mark(mark: str) -> str:
    """Return a comma for a point, and a point for a comma."""
    return "," if mark == "." else "."


def split_multiplier(unit: str) -> tuple[str, str]:
    """Return a unit's multiplier, or "" if it has none, and the rest: "$K" gives "K" and "$"."""
    parts = _MULTIPLIED_UNIT.fullmatch(unit)
    return (parts["suffix"], parts["before"] + parts["after"]) if parts else ("", unit)


def _normalize_unit(unit: str) -> str:
    """Return a key that is equal for Kg and kg, or for years and year, but not for mW and MW."""
    if unit in PERCENTAGE_UNITS:
        return PERCENT_SIGN
    may_be_milli_or_mega = re.fullmatch("[mM][a-zA-Z]", unit)
    key = unit[0] + unit[1:].lower() if may_be_milli_or_mega else unit.lower()
    return key.rstrip(".").removesuffix("s") if len(key) > 2 else key


def split_numbers(labels: StringArray) -> NumberParts:
    """Split each label into its unit and its value under each of the two decimal marks."""
    needs_translation = matches_regex(labels, r"[^\x00-\x7f€£]")
    if needs_translation.any():
        originals = labels.filter(needs_translation).to_pylist()
        translated = string_array([label.translate(_TO_ASCII) for label in originals])
        labels = pc.replace_with_mask(labels, needs_translation, translated)
    labels = pc.replace_substring_regex(labels, _ACCOUNTING_ZERO, r"0\1\2")
    groups = pc.extract_regex(labels, _NUMBER_PARTS)

    def join_groups(*names: str) -> StringArray:
        """Return the text of the named groups, joined for each label, or "" with no match."""
        parts = (pc.struct_field(groups, name).fill_null("") for name in names)
        return pc.binary_join_element_wise(*parts, "")

    signs = join_groups("open", "sign", "close", "end")
    factors = np.select([is_in(signs, ["", "+"]), is_in(signs, ["-", "()"])], [1, -1], np.nan)
    digits = join_groups("digits")
    values_by_mark = {}
    for mark, valid_digits in _DIGITS_BY_DECIMAL_MARK.items():
        plain = pc.if_else(
            matches_regex(digits, valid_digits), join_groups("digits", "power"), None
        )
        for thousands_mark in (other_decimal_mark(mark), "'", " "):
            plain = pc.replace_substring(plain, thousands_mark, "")
        values = factors * to_floats(pc.replace_substring(plain, ",", "."))
        values_by_mark[mark] = np.where(np.isinf(values), np.nan, values)
    return NumberParts(
        values_by_mark=values_by_mark,
        units=join_groups("before", "after"),
        has_space_before_unit=~is_in(join_groups("space"), [""]),
        is_accounting_integer=matches_regex(labels, _ACCOUNTING_NEGATIVE_INTEGER),
    )


def parse_plain_numbers(cells: StringArray, mark: str) -> Floats | None:
    """Convert cells that are all bare numbers or nulls, which is much faster than `split_numbers`.

    `mark` is the decimal mark. Return None if any cell is something else, or is not finite.
    """
    if mark == "," and to_mask(pc.match_substring(cells, ".").fill_null(False)).any():
        return None
    try:
        pc.cast(pc.replace_substring(cells[:TRIAL_CELLS], mark, "."), pa.float64())
        values = to_floats(cells if mark == "." else pc.replace_substring(cells, ",", "."))
    except pa.ArrowInvalid:
        return None
    return values if np.isfinite(values).sum() == len(values) - cells.null_count else None


def parse_durations(labels: StringArray) -> dict[str, Floats]:
    """Return each label in minutes under the notations "h:mm:ss" and "h:mm", by notation.

    A value is NaN where the label is not written in that notation.
    """
    groups = pc.extract_regex(labels, _DURATION)
    parts = [pc.struct_field(groups, name) for name in ("first", "second", "third")]
    hours, minutes, seconds = (
        to_floats(pc.if_else(pc.equal(part, ""), None, part)) for part in parts
    )
    signs = np.where(is_in(pc.struct_field(groups, "sign"), ["-"]), -1, 1)
    return {
        "h:mm:ss": signs * (60 * hours + minutes + seconds / 60),
        "h:mm": np.where(np.isnan(seconds), signs * (60 * hours + minutes), np.nan),
    }
