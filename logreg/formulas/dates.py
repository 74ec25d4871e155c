import numpy as np
from numpy.typing import ArrayLike

MINUTES_PER_DAY = 1440


def days_to_datetimes(days: ArrayLike) -> np.ndarray:
    """Days since 1970, to the minute."""
    minutes = np.rint(np.multiply(days, MINUTES_PER_DAY))
    return np.asarray(minutes, np.int64).astype("datetime64[m]")


EPOCH_WEEKDAY = 3  # 1970 began on a Thursday, and Monday is 0
