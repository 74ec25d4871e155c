"""Columns that make poor features: identifiers, row numbers, free text and mostly empty ones."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from logreg.reading.arrays import Floats
from logreg.reading.guess.columns import FEW_VALUES
from logreg.reading.names import name_to_words
from logreg.reading.parse.numbers import DURATION_UNITS
from logreg.reading.schema import ColumnFormat
from logreg.reading.table import Column

IDENTIFIER = "it looks like an identifier"
ROW_NUMBERS = "it looks like row numbers"
DATES = "it holds dates"
TIMES = "it holds times of day"

MANY_LEVELS = 1_000
LONG_RUN = 20  # fewer consecutive numbers may well be doses or steps
PROBE = 10_000

_ID = re.compile(
    r"^id\b|\b(id|ids|uuid|guid|identifier|identifiant|mrn|ssn|seqn|zip|zipcode|postcode)$"
    r"|^(user|customer|cust|client|patient|pat|passenger|subject|subj|record|case|row|order|item"
    r"|product|employee|emp|student|member|account|person|sample|study|respondent|p|u)id$"
    r"|\b(zip|postal|post) code$|编号|编码|学号|工号"
)
# These name an identifier only where the values hardly repeat.
_PERHAPS_ID = re.compile(
    r"\b(no|nr|num|number|nummer|numero|número|numéro|code|key|ref|serial)$|(nummer|\wnr)$|#$"
    r"|^(n°|nº|№|subject|patient|participant|respondent|case|record|customer|client|user|student"
    r"|employee|account|sample|phone|ticket|sno|slno|empno|clientnum)$"
)
_ROW_NAME = re.compile(
    r"^(|row|rows|row ?names?|index|idx|obs|observation|unnamed \d+(.\d+)?|(index )?level 0"
    r"|序号|номер)$"
)
_R_INDEX = re.compile(r"^(X|X\.\d|V1|\.\.\.1)$")  # R's names for an index that it reads back
_STEPS = re.compile(
    r"\b(x|t|n|y|time|year|yr|month|week|day|hour|minute|second|period|quarter|trend|age|dose"
    r"|step|trial|round|rank|level|size|count|temperature|temp|experience|distance)s?\b"
)
_TIME = re.compile(r"\d+:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?", re.IGNORECASE)
_DATE_NAME = re.compile(r"^(date|datum|fecha|dob|timestamp)\b|\b(date|datum|timestamp)$")


def with_reasons(
    columns: Sequence[Column], typed_names: Sequence[str | None], readings: Sequence[ColumnFormat]
) -> list[Column]:
    """`typed_names` are those in the file: "" for a column without, None if there is no header."""
    reasons, counts = [], []
    for position, (column, name) in enumerate(zip(columns, typed_names, strict=True)):
        present = ~np.isnan(column.values)
        values = column.values if present.all() else column.values[present]
        counts.append(len(values))
        if column.kind == "category":
            reason = _why_text(column, name_to_words(name or ""), len(values))
        elif column.kind == "date":
            reason = DATES
        elif readings[position].unit in DURATION_UNITS:
            reason = TIMES if 12 * 60 <= values.max(initial=0) < 24 * 60 else None
        else:
            reason = _why_numbers(values, name, position == 0, len(columns))
        reasons.append(column.exclusion or reason)

    # Rows that were numbered in advance and never filled in do not make a column empty.
    records = max((n for n, why in zip(counts, reasons, strict=True) if not why), default=0)
    rows = len(columns[0].values)
    for position, count in enumerate(counts):
        if columns[position].unusable_note:
            continue
        if count == 0:
            reasons[position] = "it is empty"
        elif 2 * count < records:
            reasons[position] = f"it is mostly empty ({rows - count:,} of {rows:,} rows)"
    return [replace(each, exclusion=why) for each, why in zip(columns, reasons, strict=True)]


def _why_text(column: Column, name: str, rows: int) -> str | None:
    levels = len(column.levels)
    if levels > FEW_VALUES and all(map(_TIME.fullmatch, column.levels[:PROBE])):
        return TIMES
    unique = levels == rows > 4 or (levels > FEW_VALUES and 2 * levels > rows)
    if unique or (levels > FEW_VALUES and _ID.search(name)):
        sample = column.levels[:: levels // 100 + 1]
        wordy = sum(level.count(" ") for level in sample) >= 2 * len(sample)
        return "it looks like free text" if wordy else IDENTIFIER
    if levels > MANY_LEVELS:
        return f"it has too many different values ({levels:,}) to be categories"
    return None


def _why_numbers(values: Floats, typed_name: str | None, first: bool, width: int) -> str | None:
    probe = values[:: len(values) // PROBE + 1]
    if len(values) < 3 or (probe != np.floor(probe)).any():
        return None
    name = name_to_words(typed_name or "")
    different = len(np.unique(probe))
    unique = different > 0.9 * len(probe)
    if different > 2 and _DATE_NAME.search(name) and probe.min() > 10_000:
        return DATES
    if different > 2 and _ID.search(name):
        return IDENTIFIER
    if not unique:
        return None
    if _PERHAPS_ID.search(name):
        return IDENTIFIER
    if typed_name is not None and _ROW_NAME.match(name) and (name or first):
        return ROW_NUMBERS
    if width <= 2:
        return None
    # Without a header: long numbers that open each row, and are not round as prices are.
    opens_row = typed_name is None and first and width > 4
    if opens_row and np.median(probe) > 500_000 and np.median(probe % 10) > 0:
        return IDENTIFIER
    low, high = values.min(), values.max()
    consecutive = high - low == len(values) - 1
    if first and consecutive and low in (0, 1) and _R_INDEX.match(typed_name or ""):
        return ROW_NUMBERS if len(values) >= LONG_RUN else None
    if consecutive and len(values) >= LONG_RUN and not _STEPS.search(name):
        years = low > 1001 and high <= 2200
        in_order = bool((np.diff(values) == 1).all())
        if low in (0, 1) and (first or in_order):
            return ROW_NUMBERS
        if first and low >= 100 and not years:
            return IDENTIFIER
    return None
