"""This module guesses which century a column's two-digit years are in."""

import datetime

import numpy as np

from logreg.reading.arrays import StringArray, matches_regex
from logreg.reading.parse.dates import parse_dates
from logreg.reading.schema import DEFAULT_LATEST_YEAR
from logreg.reading.vocabulary import contains

CENTURY = 100

_FOUR_DIGIT_YEAR = r"\b\d{4}\b"


def guess_latest_year(name: str, labels: StringArray, today: datetime.date) -> int:
    """Return the last year that a two-digit year means among these dates.

    The usual reading stays unless it puts some date in the future. Such dates move back a century
    if they are births, or if the column's years then lie closer together.
    """
    labels = labels.filter(~matches_regex(labels, _FOUR_DIGIT_YEAR))
    if not len(labels):
        return DEFAULT_LATEST_YEAR
    days, days_a_century_earlier = (
        np.fmin(*parse_dates(labels, year).values())
        for year in (DEFAULT_LATEST_YEAR, DEFAULT_LATEST_YEAR - CENTURY)
    )
    has_two_digit_year = days > days_a_century_earlier
    dates = days[has_two_digit_year].astype("int64").astype("datetime64[D]")
    is_future = dates > np.datetime64(today)
    if not is_future.any():
        return DEFAULT_LATEST_YEAR
    years = dates.astype("datetime64[Y]").astype(int) + 1970
    latest_year = min(int(years[is_future].min()) - 1, today.year)
    moved_years = np.where(years > latest_year, years - CENTURY, years)
    are_past = contains(name, "birth") or np.ptp(moved_years) < np.ptp(years)
    return latest_year if are_past else DEFAULT_LATEST_YEAR
