"""Calendar arithmetic on dates, which columns hold as days since 1970-01-01 (the epoch)."""

import numpy as np
from numpy.typing import ArrayLike

from logreg.core import Array

EPOCH_YEAR = 1970
EPOCH_WEEKDAY = 3  # 1970 began on a Thursday, and Monday is 0
MINUTES_PER_DAY = 1440


def days_to_datetimes(days: ArrayLike) -> np.ndarray:
    """Convert days since 1970 to NumPy datetimes, rounded to the minute."""
    minutes = np.rint(np.multiply(days, MINUTES_PER_DAY))
    return np.asarray(minutes, np.int64).astype("datetime64[m]")


def format_date(days: float) -> str:
    """Write a date in ISO 8601 form, with its time unless that is midnight."""
    return str(days_to_datetimes(days)).removesuffix("T00:00")


def year(days: Array) -> Array:
    """Return the calendar year of each date."""
    return _periods_since_epoch(days, "Y") + EPOCH_YEAR


def month(days: Array) -> Array:
    """Return the month of each date, from 1 to 12."""
    return _periods_since_epoch(days, "M") % 12 + 1


def weekday(days: Array) -> Array:
    """Return the day of the week of each date, from 0 for Monday to 6 for Sunday."""
    return np.asarray((np.floor(days) + EPOCH_WEEKDAY) % 7)


def _periods_since_epoch(days: Array, unit: str) -> Array:
    """Count the whole years ("Y") or months ("M") from 1970 to each date. NaN gives 0."""
    dates = np.floor(np.nan_to_num(days)).astype(np.int64).astype("datetime64[D]")
    return np.asarray(dates.astype(f"datetime64[{unit}]").astype(np.int64), np.float64)
