"""Dates, as days since 1970-01-01."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from logreg.reading.arrays import Floats, StringArray, factorize, is_in, matches_regex

_MONTH = (
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|ust|t?ember|ober|[eyt])?"
)
_DATE_AND_TIME = (
    r"^(?P<date>.{6,30}?)\.?"
    r"(?:(?:t|:|,? +)(?P<time>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?|\d{6})"
    r" ?(?:z|utc|gmt|[-+]\d\d:?(?:\d\d)?)?)?$"
)
# Each label is first brought to parts with single spaces between, and months of three letters.
_TO_PARTS = (
    (_MONTH, r" \1 "),
    (r"(\d)(?:st|nd|rd|th)", r"\1"),
    (r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3"),
    (r"^(\d{4})-(\d\d)$", r"\1 \2 01"),
    (r"[-/., 年月日]+", " "),
    (r"^ | $", ""),
)
_EITHER_ORDER = ("%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y", "%b %Y", "%Y %b %d")
ORDERS = {"day": ("%d %m %Y", "%d %m %y"), "month": ("%m %d %Y", "%m %d %y")}
_TIMES = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M%p", "%I:%M:%S%p", "%I:%M:%S.%f%p", "%H%M%S")
EARLIEST, LATEST = -135_140, 84_006  # 1600 and 2200
TIMES_START = -25_567  # 1900, where a time without a date is put


def parse_dates(labels: StringArray) -> dict[str, Floats]:
    """Each label's date or NaN: with the day first, and with the month first."""
    found = pc.extract_regex(pc.utf8_lower(labels), _DATE_AND_TIME)
    # Apart, there are far fewer different dates and times than there are pairs.
    dates, date_of = factorize(pc.struct_field(found, "date").fill_null(""))
    times, time_of = factorize(pc.struct_field(found, "time").fill_null(""))
    for pattern, replacement in _TO_PARTS:
        dates = pc.replace_substring_regex(dates, pattern, replacement)
    hours = _days(pc.replace_substring(times, " ", ""), _TIMES) - TIMES_START
    hours[is_in(times, [""])] = 0
    certain = _days(dates, _EITHER_ORDER)
    by_order = {}
    for order, formats in ORDERS.items():
        days = np.where(np.isnan(certain), _days(dates, formats), certain)
        days[(days < EARLIEST) | (days > LATEST)] = np.nan
        by_order[order] = days[date_of] + hours[time_of]
    return by_order


def _days(labels: StringArray, formats: Sequence[str]) -> Floats:
    """By the first format that fits."""
    days, untried = np.full(len(labels), np.nan), matches_regex(labels, r"\d[ :]\w|\w \d|^\d{6}$")
    for format in formats:
        if (left := untried & np.isnan(days)).any():
            import pandas as pd  # slow to import, and most files have no dates

            found = pd.to_datetime(labels.filter(left).to_pylist(), format=format, errors="coerce")
            days[left] = (found.as_unit("us") - pd.Timestamp(0).as_unit("us")) / pd.Timedelta(
                days=1
            )
    return days
