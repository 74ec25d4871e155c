"""This module turns a column's cells into values, and says why a cell has none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow.compute as pc

from logreg.reading.arrays import (
    WHITESPACE,
    Floats,
    Ints,
    Mask,
    StringArray,
    factorize,
    is_in,
    matches_regex,
    string_array,
    to_mask,
)
from logreg.reading.labels import LabelMatcher, label_to_number
from logreg.reading.parse.dates import parse_dates
from logreg.reading.parse.numbers import (
    CENSORED_VALUE,
    DURATION_UNITS,
    other_decimal_mark,
    parse_durations,
    parse_plain_numbers,
    split_numbers,
)
from logreg.reading.schema import FRACTION, PERCENT_SIGN, ColumnFormat
from logreg.reading.table import Column

# These mean "missing" in any column, whatever their case, unless the column's format says not.
MISSING_MARKERS = (
    "NA",
    "N/A",
    "n.a.",
    "NaN",
    "null",
    "<NA>",
    "NaT",
    "\\N",
    "?",
    ".",
    "..",
    "-",
    "--",
    "–",
    "—",
    "#N/A",
)
# A spreadsheet's error in any language, such as #DIV/0! or #NV, or the #### of a narrow column.
SPREADSHEET_ERROR = r"^#(?:[^a-z\s]{3,12}[!?]|N/?[DVB]|Н/Д|#{3,})$"

# Numbers are parsed in chunks, so that one unusual cell slows down only its own chunk.
CHUNK_ROWS = 100_000
# Among percentages, a smaller bare number is ambiguous: 0.5 may be 50%, and 1.2 may be 120%.
MIN_BARE_PERCENT = 2
# Among fractions, a larger bare number is ambiguous: 45 may be 45%.
MAX_BARE_FRACTION = 10


class CellFault(IntEnum):
    """This says why a cell that is not marked as missing has no value."""

    NONE = 0
    UNREADABLE = 1  # it is not a number, a date or a known level
    AMBIGUOUS = 2  # it could have several values
    OTHER_UNIT = 3
    CENSORED = 4  # it is a limit such as <0.5, and the format gives no value for it
    MISSING_CODE = 5  # it looks like a code such as -999, which the training rows did not have


@dataclass(frozen=True, eq=False)
class ParsedCells:
    """This is the result of parsing, with one entry for each cell."""

    values: Floats  # numbers, days since 1970-01-01, or indices of levels; NaN for no value
    faults: Ints  # each is a `CellFault`
    uses_other_decimal_mark: Mask  # the cell is a number only with the mark that the format lacks

    @property
    def has_fault(self) -> Mask:
        """Return which cells have no value although they are not marked as missing."""
        return self.faults > 0


def parse_cells(
    cells: StringArray, column_format: ColumnFormat, out: Floats | None = None
) -> ParsedCells:
    """Parse a column's cells by its format. The values are written into `out`, if it is given."""
    row_count = len(cells)
    parsed = ParsedCells(
        values=np.empty(row_count) if out is None else out,
        faults=np.zeros(row_count, np.int8),
        uses_other_decimal_mark=np.zeros(row_count, bool),
    )
    chunk_rows = CHUNK_ROWS if column_format.kind == "number" else row_count + 1
    for start in range(0, row_count, chunk_rows):
        rows = slice(start, start + chunk_rows)
        values = _parse_if_plain(cells[rows], column_format)
        if values is None:
            chunk = _parse_by_label(cells[rows], column_format)
            values = chunk.values
            parsed.faults[rows] = chunk.faults
            parsed.uses_other_decimal_mark[rows] = chunk.uses_other_decimal_mark
        parsed.values[rows] = values

    # Numeric markers are compared by value, so that -999 also covers -999.00.
    codes = [value for value in map(label_to_number, column_format.missing) if value is not None]
    if codes and column_format.kind == "number":
        parsed.values[np.isin(parsed.values, codes)] = np.nan
    return parsed


def parse_column(
    name: str, cells: StringArray, column_format: ColumnFormat
) -> tuple[Column, ParsedCells]:
    """Parse cells by a format that came from another file, and return them as a column too.

    A label that is not among the format's levels becomes a further level, after the known ones.
    """
    parsed = parse_cells(cells, column_format)
    levels = column_format.levels
    if column_format.kind == "category":
        is_new = parsed.faults == CellFault.UNREADABLE
        if is_new.any():
            new_levels, codes = factorize(cells.filter(is_new))
            parsed.values[is_new] = len(levels) + codes
            parsed.faults[is_new] = CellFault.NONE
            levels += tuple(new_levels.to_pylist())
    return Column(name, column_format.kind, parsed.values, levels), parsed


def is_missing(labels: StringArray, column_format: ColumnFormat) -> Mask:
    """Return which labels are empty or are missing markers in a column of this format."""
    keys = _marker_keys(labels)

    def is_among(markers: Sequence[str]) -> Mask:
        if not markers:
            return np.zeros(len(keys), bool)
        return to_mask(pc.is_in(keys, _marker_keys(string_array(markers))))

    is_standard = is_among(MISSING_MARKERS) | matches_regex(labels, SPREADSHEET_ERROR)
    is_column_marker = is_in(keys, [""]) | is_among(column_format.missing)
    return is_column_marker | (is_standard & ~is_among(column_format.not_missing))


def _marker_keys(texts: StringArray) -> StringArray:
    """Return the texts without their letter case, a final ".0", and outer or repeated spaces."""
    lower_case = pc.utf8_lower(pc.utf8_trim(texts, WHITESPACE))
    return pc.replace_substring_regex(lower_case, r"(\d)\.0$|( ) +", r"\1\2")


def fill_blanks(labels: StringArray, column_format: ColumnFormat) -> StringArray:
    """Replace each empty label with the text that the format reads it as, if it has one."""
    if column_format.blank is None:
        return labels
    return pc.if_else(pc.equal(labels, ""), column_format.blank, labels)


def apply_spellings(labels: StringArray, column_format: ColumnFormat) -> StringArray:
    """Replace each label that the format's spellings list with the text to read it as."""
    return _replace_labels(labels, dict(column_format.spellings))


def _replace_codes(labels: StringArray, column_format: ColumnFormat) -> StringArray:
    """Replace each stored code, written as 2 or as 2.0, with its label, unless it is a marker."""
    label_by_code = {
        written: label
        for code, label in column_format.codes
        if code not in column_format.missing
        for written in (code, f"{code}.0")
    }
    return _replace_labels(labels, label_by_code)


def _replace_labels(labels: StringArray, replacements: Mapping[str, str]) -> StringArray:
    """Return `replacements.get(label, label)` for each label."""
    positions = pc.index_in(labels, string_array(list(replacements)))
    return pc.coalesce(string_array(list(replacements.values())).take(positions), labels)


def _parse_if_plain(cells: StringArray, column_format: ColumnFormat) -> Floats | None:
    """Take the fast path for bare numbers and standard missing markers, or else return None."""
    has_special_unit = column_format.unit in (PERCENT_SIGN, FRACTION, *DURATION_UNITS)
    has_special_cells = column_format.spellings or column_format.blank is not None
    if not column_format.decimal or has_special_unit or has_special_cells:
        return None
    values = parse_plain_numbers(cells, column_format.decimal)
    if values is None and not column_format.not_missing:
        trimmed = pc.ascii_trim_whitespace(cells)
        is_marker = is_in(trimmed, ["", *MISSING_MARKERS])
        values = parse_plain_numbers(pc.if_else(is_marker, None, trimmed), column_format.decimal)
    return values


def _parse_by_label(cells: StringArray, column_format: ColumnFormat) -> ParsedCells:
    """Parse cells of any kind, working on each distinct label only once."""
    written, codes = factorize(cells)
    decoded = _replace_codes(fill_blanks(written, column_format), column_format)
    labels = apply_spellings(decoded, column_format)
    missing = is_missing(decoded, column_format) | is_missing(labels, column_format)
    faults = np.zeros(len(labels), np.int8)
    uses_other_mark = np.zeros(len(labels), bool)
    if column_format.kind == "category":
        values = _level_indices(labels, missing, column_format, faults)
    elif column_format.kind == "date":
        values = _date_values(labels, column_format, faults)
    elif column_format.unit in DURATION_UNITS:
        values = _duration_values(labels, column_format, faults)
    else:
        values, uses_other_mark = _number_values(labels, column_format, faults)
    faults[np.isnan(values) & (faults == CellFault.NONE)] = CellFault.UNREADABLE
    faults[missing] = CellFault.NONE
    values[missing | (faults != CellFault.NONE)] = np.nan
    return ParsedCells(values[codes], faults[codes], uses_other_mark[codes])


def _level_indices(
    labels: StringArray, missing: Mask, column_format: ColumnFormat, faults: Ints
) -> Floats:
    """Return the index of each label's level, or NaN. A new spelling of a level is accepted.

    A label that could be several levels is marked as ambiguous in `faults`.
    """
    levels = column_format.levels
    exact_matches = pc.index_in(labels, string_array(levels))
    values = np.array(exact_matches.to_numpy(zero_copy_only=False), float)
    unknown = np.flatnonzero(np.isnan(values) & ~missing)
    if not len(unknown):
        return values
    level_by_spelling = {level: level for level in levels} | dict(column_format.spellings)
    matcher = LabelMatcher(list(level_by_spelling))
    index_by_level = {level: index for index, level in enumerate(levels)}
    for position, label in zip(unknown, labels.take(unknown).to_pylist(), strict=True):
        candidates = {level_by_spelling[spelling] for spelling in matcher.find(label)}
        if len(candidates) > 1:
            faults[position] = CellFault.AMBIGUOUS
        elif candidates:
            values[position] = index_by_level.get(candidates.pop(), np.nan)
    return values


def _date_values(labels: StringArray, column_format: ColumnFormat, faults: Ints) -> Floats:
    """Return each label as days since 1970, or NaN.

    If the format has no order of day and month, a date that needs one is marked in `faults`.
    """
    days_by_order = parse_dates(labels, column_format.latest_year)
    if column_format.order:
        return days_by_order[column_format.order]
    day_first, month_first = days_by_order["day"], days_by_order["month"]
    faults[abs(day_first - month_first) > 0] = CellFault.AMBIGUOUS
    return np.fmax(day_first, month_first)  # fmax takes whichever is not NaN


def _duration_values(labels: StringArray, column_format: ColumnFormat, faults: Ints) -> Floats:
    """Return each label in minutes, or NaN. One in the wrong notation is marked in `faults`."""
    minutes_by_notation = parse_durations(labels)
    if column_format.unit == "mm:ss":
        return np.fmax(minutes_by_notation["h:mm:ss"], minutes_by_notation["h:mm"] / 60)
    minutes = minutes_by_notation[column_format.unit]
    is_duration = ~np.isnan(np.fmax(*minutes_by_notation.values()))
    faults[is_duration & np.isnan(minutes)] = CellFault.AMBIGUOUS
    return minutes


def _number_values(
    labels: StringArray, column_format: ColumnFormat, faults: Ints
) -> tuple[Floats, Mask]:
    """Return each label as a number or NaN, and which labels use the other decimal mark.

    Labels that are ambiguous, censored or in another unit are marked in `faults`.
    """
    numbers = split_numbers(labels)
    if column_format.multipliers:
        numbers = numbers.with_multipliers_applied()
    mark = column_format.decimal or "."
    values = numbers.values_preferring(mark)
    for word, value in (("true", 1), ("false", 0)):
        values[is_in(pc.utf8_lower(labels), [word])] = value

    is_ambiguous = numbers.is_ambiguous
    if column_format.decimal and column_format.thousands:
        is_ambiguous[:] = False
    elif column_format.decimal:
        # With a decimal point, 1.234 is clear. 1,234 is not, in a column with no thousands marks.
        is_ambiguous &= np.abs(values) > np.abs(numbers.values_by_mark[other_decimal_mark(mark)])
    if not column_format.accounting:
        is_ambiguous |= numbers.is_accounting_integer
    if column_format.unit == PERCENT_SIGN:
        is_ambiguous |= numbers.has_no_unit & (values != 0) & (abs(values) < MIN_BARE_PERCENT)
    if column_format.unit == FRACTION:
        is_ambiguous |= numbers.has_no_unit & (abs(values) > MAX_BARE_FRACTION)
        values[~numbers.has_no_unit] /= 100
    faults[is_ambiguous] = CellFault.AMBIGUOUS

    faults[~numbers.is_number & matches_regex(labels, CENSORED_VALUE)] = CellFault.CENSORED
    faults[numbers.is_number & ~numbers.fits_unit(column_format.unit)] = CellFault.OTHER_UNIT
    return values, numbers.requires_mark(other_decimal_mark(mark))
