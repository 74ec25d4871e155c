"""This module parses dates, which may include a time of day, into days since 1970-01-01."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from logreg.reading.arrays import Floats, StringArray, factorize, is_in, matches_regex
from logreg.reading.schema import DEFAULT_LATEST_YEAR
from logreg.reading.vocabulary import any_of, phrases, phrases_by_language

# A date outside the years 1600 to 2200 is more likely to be some other number.
EARLIEST_DAY = -135_140
LATEST_DAY = 84_006
# pandas puts a time that has no date on 1900-01-01, which is this day.
DAY_OF_BARE_TIMES = -25_567

# This splits a lower-case label into its date and its time, which may be absent.
_DATE_AND_TIME = (
    r"^(?P<date>.{6,30}?)\.?"
    r"(?:(?:t|:|,? +)"  # what separates the time from the date
    r"(?P<time>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?|\d{6})"  # 9:30, 9:30:05.2 pm or 093005
    r" ?(?:z|utc|gmt|[-+]\d\d:?(?:\d\d)?)?)?$"  # a time zone, which is ignored
)
# For each month, its spellings in every language. The first is its English name.
_MONTH_SPELLINGS = [
    "/".join(month).split("/") for month in zip(*phrases_by_language("months"), strict=True)
]
# A whole word. The groups are the separators or digits before and after it.
_WORD = r"(^|[-/., \d])%s([-/., \d]|$)"
# These substitutions, in order, turn a date's words into those that `strptime` knows.
_WORD_SUBSTITUTIONS = (
    *((_WORD % any_of(spellings), rf"\1 {spellings[0][:3]} \2") for spellings in _MONTH_SPELLINGS),
    (_WORD % any_of(phrases("date_filler")), r"\1 \2"),  # 29 de febrero de 2024
)
# These then reduce it to parts with single spaces, such as "29 feb 2024".
_DATE_SUBSTITUTIONS = (
    (rf"(\d) ?{any_of(phrases('date_suffix'))}", r"\1 "),  # 29th, or 2024年2月29日
    (r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3"),  # 20240229
    (r"^(\d{4})-(\d\d)$", r"\1 \2 01"),  # 2024-02 is the first of the month
    (r"[-/., ]+", " "),
    (r"^ | $", ""),
)
# This quick test passes any text that one of the formats below could fit.
_MAY_BE_DATE_OR_TIME = r"\d[ :]\w|\w \d|^\d{6}$"

_UNAMBIGUOUS_FORMATS = (
    "%Y %m %d",
    "%d %b %Y",
    "%d %b %y",
    "%b %d %Y",
    "%b %d %y",
    "%b %Y",
    "%Y %b %d",
)
# The keys are the values of `ColumnFormat.order`, and say which part comes first.
FORMATS_BY_ORDER = {"day": ("%d %m %Y", "%d %m %y"), "month": ("%m %d %Y", "%m %d %y")}
_TIME_FORMATS = (
    "%H:%M:%S",
    "%H:%M",
    "%H:%M:%S.%f",
    "%I:%M%p",
    "%I:%M:%S%p",
    "%I:%M:%S.%f%p",
    "%H%M%S",
)


def parse_dates(labels: StringArray, latest_year: int = DEFAULT_LATEST_YEAR) -> dict[str, Floats]:
    """Return each label as days since 1970, or NaN, under both orders of day and month.

    The key "day" has the values if the day comes first, and "month" if the month does. A
    two-digit year is one of the hundred that end with `latest_year`.
    """
    parts = pc.extract_regex(pc.utf8_lower(labels), _DATE_AND_TIME)
    # There are far fewer distinct dates and distinct times than there are distinct pairs.
    dates, date_codes = factorize(pc.struct_field(parts, "date").fill_null(""))
    times, time_codes = factorize(pc.struct_field(parts, "time").fill_null(""))
    for pattern, replacement in (*_WORD_SUBSTITUTIONS, *_DATE_SUBSTITUTIONS):
        dates = pc.replace_substring_regex(dates, pattern, replacement)

    compact_times = pc.replace_substring(times, " ", "")
    day_fractions = _parse_with_formats(compact_times, _TIME_FORMATS) - DAY_OF_BARE_TIMES
    day_fractions[is_in(times, [""])] = 0

    unambiguous = _parse_with_formats(dates, _UNAMBIGUOUS_FORMATS, latest_year)
    days_by_order = {}
    for order, formats in FORMATS_BY_ORDER.items():
        in_this_order = _parse_with_formats(dates, formats, latest_year)
        days = np.where(np.isnan(unambiguous), in_this_order, unambiguous)
        days[(days < EARLIEST_DAY) | (days > LATEST_DAY)] = np.nan
        days_by_order[order] = days[date_codes] + day_fractions[time_codes]
    return days_by_order


def _parse_with_formats(
    labels: StringArray, formats: Sequence[str], latest_year: int = DEFAULT_LATEST_YEAR
) -> Floats:
    """Return each label as days since 1970 by the first `strptime` format that fits, or NaN."""
    days = np.full(len(labels), np.nan)
    is_candidate = matches_regex(labels, _MAY_BE_DATE_OR_TIME)
    for date_format in formats:
        is_pending = is_candidate & np.isnan(days)
        if is_pending.any():
            import pandas as pd  # slow to import, and most files have no dates

            pending = labels.filter(is_pending).to_pylist()
            moments = pd.to_datetime(pending, format=date_format, errors="coerce")
            moments = moments.as_unit("us")
            if "%y" in date_format:
                shifts = (latest_year - moments.year) // 100 * 100
                for years in shifts.dropna().unique():
                    shifted = moments + pd.DateOffset(years=int(years))
                    moments = moments.where(shifts != years, shifted)
            since_epoch = moments - pd.Timestamp(0).as_unit("us")
            days[is_pending] = since_epoch / pd.Timedelta(days=1)
    return days
