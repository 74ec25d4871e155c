"""Cells into values, by a column's reading. Nothing here guesses or looks at other cells."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow.compute as pc

from logreg.reading.arrays import (
    Floats,
    Ints,
    Mask,
    StringArray,
    factorize,
    is_in,
    matches_regex,
    string_array,
)
from logreg.reading.labels import LabelMatcher, label_to_number, normalize_label
from logreg.reading.parse.dates import parse_dates
from logreg.reading.parse.numbers import (
    DURATION_UNITS,
    LIMIT,
    other_mark,
    read_clock,
    read_plain,
    split_numbers,
)
from logreg.reading.schema import FRACTION, PERCENT_SIGN, ColumnFormat
from logreg.reading.table import Column

MISSING_MARKERS = (
    "NA", "N/A", "n.a.", "NaN", "null", "<NA>", "NaT", "\\N", "?", ".", "..", "-", "--", "–", "—",
    "#N/A",
)  # fmt: skip
# Spreadsheets' errors in any language, and the number signs of a column that is too narrow.
SHEET_ERROR = r"^#(?:[^a-z\s]{3,12}[!?]|N/?[DVB]|Н/Д|#{3,})$"
STRETCH = 100_000
LEAST_BARE_PERCENT = 2  # 0.5 among percentages may be 50%, and 1.2 may be 120%
LARGEST_FRACTION = 10


class CellFault(IntEnum):
    """Why a cell that is not missing has no value."""

    NONE = 0
    UNREADABLE = 1
    AMBIGUOUS = 2
    OTHER_UNIT = 3
    CENSORED = 4  # like <0.5, but with no value set for it
    MISSING_CODE = 5  # like -999, but not met in training


@dataclass(frozen=True, eq=False)
class ParsedCells:
    values: Floats  # numbers, days since 1970-01-01 or positions among the levels; NaN for none
    faults: Ints
    uses_other_decimal_mark: Mask  # numbers that can be read only with the other decimal mark


def parse_cells(
    cells: StringArray, reading: ColumnFormat, room: Floats | None = None
) -> ParsedCells:
    """The values go into `room`, if it is given."""
    rows = len(cells)
    parsed = ParsedCells(
        np.empty(rows) if room is None else room, np.zeros(rows, np.int8), np.zeros(rows, bool)
    )
    # Numbers go in stretches, so that one odd cell takes only its own off the quick way.
    step = STRETCH if reading.kind == "number" else rows + 1
    for start in range(0, rows, step):
        part = slice(start, start + step)
        if (values := _plain(cells[part], reading)) is None:
            values, parsed.faults[part], parsed.uses_other_decimal_mark[part] = _by_label(
                cells[part], reading
            )
        parsed.values[part] = values
    codes = [value for value in map(label_to_number, reading.missing) if value is not None]
    if codes and reading.kind == "number":
        parsed.values[np.isin(parsed.values, codes)] = np.nan  # -999 is also -999.0
    return parsed


def is_missing(labels: StringArray, reading: ColumnFormat) -> Mask:
    def keys(markers: tuple[str, ...]) -> set[str]:
        return {normalize_label(marker).removesuffix(".0") for marker in markers}

    found = pc.replace_substring_regex(pc.utf8_lower(labels), r"(\d)\.0$|( ) +", r"\1\2")
    usual = is_in(found, keys(MISSING_MARKERS)) | matches_regex(labels, SHEET_ERROR)
    own = is_in(found, {"", *keys(reading.missing)})
    return own | (usual & ~is_in(found, keys(reading.not_missing)))


def respelled(labels: StringArray, reading: ColumnFormat) -> StringArray:
    cells, meant = (string_array([pair[at] for pair in reading.spellings]) for at in (0, 1))
    return pc.coalesce(meant.take(pc.index_in(labels, cells)), labels)


def _plain(cells: StringArray, reading: ColumnFormat) -> Floats | None:
    if (
        not reading.decimal
        or reading.unit in (PERCENT_SIGN, FRACTION, *DURATION_UNITS)
        or reading.spellings
    ):
        return None
    values = read_plain(cells, reading.decimal)
    if values is None and not reading.not_missing:
        trimmed = pc.ascii_trim_whitespace(cells)
        gaps = is_in(trimmed, ["", *MISSING_MARKERS])
        values = read_plain(pc.if_else(gaps, None, trimmed), reading.decimal)
    return values


def _by_label(cells: StringArray, reading: ColumnFormat) -> tuple[Floats, Ints, Mask]:
    typed, codes = factorize(cells)
    labels = respelled(typed, reading)
    missing = is_missing(typed, reading) | is_missing(labels, reading)
    faults, foreign = np.zeros(len(labels), np.int8), np.zeros(len(labels), bool)
    if reading.kind == "category":
        values = _levels(labels, missing, reading, faults)
    elif reading.kind == "date":
        values = _dates(labels, reading, faults)
    elif reading.unit in DURATION_UNITS:
        values = _durations(labels, reading, faults)
    else:
        values, foreign = _numbers(labels, reading, faults)
    faults[np.isnan(values) & (faults == CellFault.NONE)] = CellFault.UNREADABLE
    faults[missing] = CellFault.NONE
    values[missing | (faults != CellFault.NONE)] = np.nan
    return values[codes], faults[codes], foreign[codes]


def _levels(labels: StringArray, missing: Mask, reading: ColumnFormat, faults: Ints) -> Floats:
    found = pc.index_in(labels, string_array(reading.levels))
    values = np.array(found.to_numpy(zero_copy_only=False), float)
    if len(unknown := np.flatnonzero(np.isnan(values) & ~missing)):
        level_of = {level: level for level in reading.levels} | dict(reading.spellings)
        likeness, places = (
            LabelMatcher(list(level_of)),
            {v: at for at, v in enumerate(reading.levels)},
        )
        for at, label in zip(unknown, labels.take(unknown).to_pylist(), strict=True):
            alike = {level_of[each] for each in likeness.find(label)}
            if len(alike) > 1:
                faults[at] = CellFault.AMBIGUOUS
            elif alike:
                values[at] = places.get(alike.pop(), np.nan)
    return values


def _dates(labels: StringArray, reading: ColumnFormat, faults: Ints) -> Floats:
    by_order = parse_dates(labels)
    if reading.order:
        return by_order[reading.order]
    faults[abs(by_order["day"] - by_order["month"]) > 0] = CellFault.AMBIGUOUS
    return np.fmax(by_order["day"], by_order["month"])


def _durations(labels: StringArray, reading: ColumnFormat, faults: Ints) -> Floats:
    forms = read_clock(labels)
    if reading.unit == "mm:ss":
        return np.fmax(forms["h:mm:ss"], forms["h:mm"] / 60)
    faults[np.isnan(forms[reading.unit]) & ~np.isnan(np.fmax(*forms.values()))] = (
        CellFault.AMBIGUOUS
    )
    return forms[reading.unit]


def _numbers(labels: StringArray, reading: ColumnFormat, faults: Ints) -> tuple[Floats, Mask]:
    written, mark = split_numbers(labels), reading.decimal or "."
    values = written.values_preferring(mark)
    for word, value in (("true", 1), ("false", 0)):
        values[is_in(pc.utf8_lower(labels), [word])] = value

    doubtful = written.twofold
    if reading.decimal:
        is_grouped = np.abs(values) > np.abs(written.by_mark[other_mark(mark)])
        doubtful &= is_grouped & (not reading.thousands)
    doubtful |= written.like_codes & (not reading.accounting)
    if reading.unit == PERCENT_SIGN:
        doubtful |= is_in(written.units, [""]) & (values != 0) & (abs(values) < LEAST_BARE_PERCENT)
    if reading.unit == FRACTION:
        doubtful |= is_in(written.units, [""]) & (abs(values) > LARGEST_FRACTION)
        values[~is_in(written.units, [""])] /= 100
    faults[doubtful] = CellFault.AMBIGUOUS

    faults[~written.valid & matches_regex(labels, LIMIT)] = CellFault.CENSORED
    faults[written.valid & ~written.in_unit(reading.unit)] = CellFault.OTHER_UNIT
    return values, written.proves(other_mark(mark))


def parse_column(
    name: str, cells: StringArray, reading: ColumnFormat
) -> tuple[Column, ParsedCells]:
    """Labels that the first file lacks become further levels."""
    parsed, levels = parse_cells(cells, reading), reading.levels
    if reading.kind == "category" and (is_new := parsed.faults == CellFault.UNREADABLE).any():
        labels, codes = factorize(cells.filter(is_new))
        parsed.values[is_new], parsed.faults[is_new] = len(levels) + codes, CellFault.NONE
        levels += tuple(labels.to_pylist())
    return Column(name, reading.kind, parsed.values, levels), parsed
