"""Dates, as days since 1970-01-01."""

import numpy as np
import pyarrow.compute as pc

from logreg.data.reading.arrays import Floats, Texts, floats_where, mask, matches, texts

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_YEAR = r"(?:1[6-9]|2[01])\d\d"
_TIME = (
    r"(?:(?:t|:|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt|[-+]\d\d:?(?:\d\d)?)?)?$"
)
_ENDING_YEAR = rf"(?P<year>{_YEAR}|\d\d)"
_UNAMBIGUOUS = (
    rf"^(?P<year>{_YEAR})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)日?",
    rf"^(?P<day>\d\d?)(?:st|nd|rd|th)?[-/. ]*(?P<month>{_MONTH})[-/., ]*{_ENDING_YEAR}",
    rf"^(?P<month>{_MONTH})[-. ]+(?P<day>\d\d?)(?:st|nd|rd|th)?[-, ]+{_ENDING_YEAR}",
    rf"^(?P<month>{_MONTH})[-/. ]+(?P<year>{_YEAR})",
    rf"^(?P<year>{_YEAR})-(?P<month>0[1-9]|1[0-2])",
)
_DAY_FIRST = rf"^(?P<day>\d\d?)[-/.] ?(?P<month>\d\d?)[-/.] ?{_ENDING_YEAR}"
_MONTH_FIRST = rf"^(?P<month>\d\d?)[-/.] ?(?P<day>\d\d?)[-/.] ?{_ENDING_YEAR}"
_ANY_DATE = rf"^(?:\d+[-/.年] ?\d|(?:\d\w*[-/. ]*)?{_MONTH}\W*\d)"  # a quick first look
PIVOT_YEAR = 69  # as in POSIX: 68 is 2068, and 69 is 1969


def read_dates(cells: Texts) -> tuple[Floats, bool]:
    """Each cell's date or NaN, and whether the order of day and month is certain."""
    cells = pc.utf8_lower(cells)
    days = np.full(len(cells), np.nan)
    if not matches(cells, _ANY_DATE).any():
        return days, True
    for pattern in _UNAMBIGUOUS:
        days = np.fmax(days, _read(cells, pattern))
    day_first, month_first = _read(cells, _DAY_FIRST), _read(cells, _MONTH_FIRST)
    only_day_first = (np.isnan(month_first) & ~np.isnan(day_first)).any()
    only_month_first = (np.isnan(day_first) & ~np.isnan(month_first)).any()
    either = (abs(day_first - month_first) > 0).any()
    certain = only_day_first != only_month_first or not (either or only_day_first)
    first, second = (day_first, month_first) if only_day_first else (month_first, day_first)
    return np.fmax(days, np.where(np.isnan(first), second, first)), bool(certain)


def _read(cells: Texts, pattern: str) -> Floats:
    days = np.full(len(cells), np.nan)
    found = matches(cells, pattern + _TIME)
    if not found.any():
        return days
    parts = pc.extract_regex(cells.filter(found), pattern + _TIME)

    def number(name: str, default: float) -> Floats:
        if parts.type.get_field_index(name) < 0:
            return np.full(len(parts), default)
        part = parts.field(name)
        return np.nan_to_num(floats_where(part, matches(part, r"^\d")), nan=default)

    named = pc.index_in(pc.utf8_slice_codeunits(parts.field("month"), 0, 3), texts(_MONTHS))
    month = number("month", 0) + named.fill_null(-1).to_numpy() + 1
    year, day, hour = number("year", 0), number("day", 1), number("hour", 0)
    year += np.where(year < PIVOT_YEAR, 2000, np.where(year < 100, 1900, 0))
    am, pm = (mask(pc.equal(parts.field("half"), half)) for half in ("am", "pm"))
    hour = np.where(am | pm, hour % 12 + 12 * pm, hour)

    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    start, end = (
        m.astype("datetime64[D]").astype(np.int64)
        for m in (months, months + np.timedelta64(1, "M"))
    )
    real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    time = (hour + number("minute", 0) / 60 + number("second", 0) / 3600) / 24
    days[found] = np.where(real, start + day - 1 + time, np.nan)
    return days
