"""This module finds columns that make poor features, such as identifiers and mostly empty ones.

The templates for names are those of `vocabulary.matches`.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from logreg.reading.arrays import Floats
from logreg.reading.exclusions import Exclusion, ExclusionReason
from logreg.reading.guess.single_column import FEW_VALUES
from logreg.reading.parse.numbers import DURATION_UNITS
from logreg.reading.schema import ColumnFormat
from logreg.reading.table import Column
from logreg.reading.vocabulary import ends_with, matches, name_to_words, starts_with

SAMPLE_SIZE = 10_000
MAX_LEVELS = 1_000
MIN_ROWS_FOR_UNIQUE = 5  # in fewer rows, real categories may well be all different
TEXT_SAMPLE_SIZE = 100
MIN_SPACES_IN_FREE_TEXT = 2  # on average, for each label
MIN_UNIQUE_SHARE = 0.9  # of the values of a numeric identifier
MIN_CONSECUTIVE = 20  # fewer consecutive numbers may well be doses or steps
MIN_DATE_NUMBER = 10_000  # a date stored as a number, such as 20240229 or 45351, is larger
# Consecutive numbers that start this high are identifiers, unless they may be years.
MIN_SERIAL_NUMBER = 100
EARLIEST_YEAR, LATEST_YEAR = 1002, 2200
# With no header, an identifier is the first of at least this many columns, and at least this large.
MIN_COLUMNS_FOR_UNNAMED_ID = 5
MIN_UNNAMED_ID = 500_000
NOON, MIDNIGHT = 12 * 60, 24 * 60  # in minutes

_ENTITY = "({individual}|{numbered_individual}|{record})"
# Names such as "id", "patient id", "userid" and "zip code".
_IDENTIFIER_NAME = "{id} .*|(.* )?({id}|{identifier})|" + _ENTITY + "id"
# Names such as "room no", "Kundennr", "número de cliente" and "subject", which mean an identifier
# only if the values hardly repeat.
_POSSIBLE_IDENTIFIER_NAME = (
    "(.* )?{number}|.*{number_suffix}|{number} ({of} )?" + _ENTITY + "|{individual}|{serial_name}"
)
# Variable labels such as "Respondent number".
_IDENTIFIER_LABEL = _ENTITY + "( s)? ({id}|{number}|{identification})"
# No name at all, or one such as "index" or the "Unnamed: 0" of pandas.
_ROW_NUMBER_NAME = r"|{row_number}|unnamed \d+( \d+)?|(index )?level 0"
# R's names for an index that it reads back. This one matches the name as it was typed.
_R_INDEX_NAME = re.compile(r"^(X|X\.\d|V1|\.\.\.1)$")
# Names of real quantities whose values are often consecutive.
_QUANTITY_NAME = "(.* )?{quantity}s?( .*)?"
# A cell such as 9:30, 9:30:05 or 9:30 pm.
_TIME_OF_DAY = re.compile(r"\d+:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?", re.IGNORECASE)


def mark_poor_features(
    columns: Sequence[Column],
    typed_names: Sequence[str | None],
    column_formats: Sequence[ColumnFormat],
) -> list[Column]:
    """Return the columns, with `exclusion` set on each that should not be a feature by default.

    `typed_names` are the names in the file: "" for a column with none, and None with no header.
    """
    exclusions = []
    value_counts = []
    for position, (column, typed_name) in enumerate(zip(columns, typed_names, strict=True)):
        is_present = ~np.isnan(column.values)
        values = column.values if is_present.all() else column.values[is_present]
        value_counts.append(len(values))
        if matches(column.description, _IDENTIFIER_LABEL):
            exclusion: Exclusion | None = Exclusion(ExclusionReason.IDENTIFIER)
        elif column.kind == "category":
            exclusion = _exclusion_for_categories(column, typed_name, len(values))
        elif column.kind == "date":
            exclusion = Exclusion(ExclusionReason.DATES)
        elif column_formats[position].unit in DURATION_UNITS:
            exclusion = _exclusion_for_durations(values)
        else:
            reason = _reason_to_exclude_numbers(
                values, typed_name, is_first=position == 0, column_count=len(columns)
            )
            exclusion = Exclusion(reason) if reason else None
        # Identifiers such as 536365 and C536379 must not be reported as numbers mixed with text.
        is_identifier = column.levels and exclusion and _is_named_as_identifier(column.name)
        exclusions.append(exclusion if is_identifier else column.exclusion or exclusion)

    # Rows that were numbered in advance and never filled in must not make the other columns look
    # empty, so the fullest real feature gives the number of records.
    pairs = zip(value_counts, exclusions, strict=True)
    record_count = max((count for count, exclusion in pairs if not exclusion), default=0)
    return [
        replace(column, exclusion=_exclusion_if_empty(column, count, record_count) or exclusion)
        for column, count, exclusion in zip(columns, value_counts, exclusions, strict=True)
    ]


def _is_named_as_identifier(name: str) -> bool:
    """Return whether a column's name certainly or possibly means an identifier."""
    return bool(matches(name, _IDENTIFIER_NAME) or matches(name, _POSSIBLE_IDENTIFIER_NAME))


def _exclusion_if_empty(column: Column, value_count: int, record_count: int) -> Exclusion | None:
    """Return an exclusion if a column has values for fewer than half of the records."""
    if column.unusable_note:  # its values are missing only until the user settles its format
        return None
    if value_count == 0:
        return Exclusion(ExclusionReason.EMPTY)
    if 2 * value_count < record_count:
        row_count = len(column.values)
        return Exclusion(
            ExclusionReason.MOSTLY_EMPTY, missing_count=row_count - value_count, row_count=row_count
        )
    return None


def _exclusion_for_categories(
    column: Column, typed_name: str | None, value_count: int
) -> Exclusion | None:
    """Return an exclusion if a column holds times, identifiers, free text or too many levels."""
    level_count = len(column.levels)
    has_many_levels = level_count > FEW_VALUES
    if has_many_levels and all(map(_TIME_OF_DAY.fullmatch, column.levels[:SAMPLE_SIZE])):
        return Exclusion(ExclusionReason.TIMES_OF_DAY)
    is_all_unique = level_count == value_count >= MIN_ROWS_FOR_UNIQUE
    is_mostly_unique = has_many_levels and 2 * level_count > value_count
    is_named_as_id = has_many_levels and matches(typed_name or "", _IDENTIFIER_NAME)
    if is_all_unique or is_mostly_unique or is_named_as_id:
        sample = column.levels[:: level_count // TEXT_SAMPLE_SIZE + 1]
        spaces = sum(level.count(" ") for level in sample)
        if spaces >= MIN_SPACES_IN_FREE_TEXT * len(sample):
            return Exclusion(ExclusionReason.FREE_TEXT)
        return Exclusion(ExclusionReason.IDENTIFIER)
    if level_count > MAX_LEVELS:
        return Exclusion(ExclusionReason.TOO_MANY_LEVELS, level_count=level_count)
    return None


def _exclusion_for_durations(minutes: Floats) -> Exclusion | None:
    """Return an exclusion if values such as 14:30 are probably times of day and not durations."""
    if NOON <= minutes.max(initial=0) < MIDNIGHT:
        return Exclusion(ExclusionReason.TIMES_OF_DAY)
    return None


def _reason_to_exclude_numbers(
    values: Floats, typed_name: str | None, is_first: bool, column_count: int
) -> ExclusionReason | None:
    """Return a reason if a column of whole numbers holds dates, identifiers or row numbers.

    `is_first` says whether it is the first of the table's `column_count` columns.
    """
    sample = values[:: len(values) // SAMPLE_SIZE + 1]
    if len(values) < 3 or (sample != np.floor(sample)).any():
        return None
    name = typed_name or ""
    distinct_count = len(np.unique(sample))
    if distinct_count > 2:  # a column such as "has_id" has only two values
        is_named_as_date = starts_with(name, "date") or ends_with(name, "date")
        if is_named_as_date and sample.min() > MIN_DATE_NUMBER:
            return ExclusionReason.DATES
        if matches(name, _IDENTIFIER_NAME):
            return ExclusionReason.IDENTIFIER

    if distinct_count <= MIN_UNIQUE_SHARE * len(sample):
        return None
    is_named_as_row_number = typed_name is not None and matches(name, _ROW_NUMBER_NAME)
    if is_named_as_row_number and (name_to_words(name) or is_first):
        return ExclusionReason.ROW_NUMBERS
    if matches(name, _POSSIBLE_IDENTIFIER_NAME):
        return ExclusionReason.IDENTIFIER
    if column_count <= 2:  # beside the target, it is the only possible feature
        return None
    if typed_name is None and is_first and column_count >= MIN_COLUMNS_FOR_UNNAMED_ID:
        are_round = np.median(sample % 10) == 0  # as prices are
        if np.median(sample) > MIN_UNNAMED_ID and not are_round:
            return ExclusionReason.IDENTIFIER
    return _reason_to_exclude_sequence(values, name, is_first)


def _reason_to_exclude_sequence(
    values: Floats, typed_name: str, is_first: bool
) -> ExclusionReason | None:
    """Return a reason if the values are a long run of consecutive numbers that measure nothing."""
    low, high = values.min(), values.max()
    if high - low != len(values) - 1 or len(values) < MIN_CONSECUTIVE:
        return None
    counts_from_start = low in (0, 1)
    if is_first and counts_from_start and _R_INDEX_NAME.match(typed_name):
        return ExclusionReason.ROW_NUMBERS
    if matches(typed_name, _QUANTITY_NAME):
        return None
    if counts_from_start and (is_first or (np.diff(values) == 1).all()):
        return ExclusionReason.ROW_NUMBERS
    may_be_years = low >= EARLIEST_YEAR and high <= LATEST_YEAR
    if is_first and low >= MIN_SERIAL_NUMBER and not may_be_years:
        return ExclusionReason.IDENTIFIER
    return None
