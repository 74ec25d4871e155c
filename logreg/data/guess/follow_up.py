"""Recognise the follow-up time of survival data, which is part of the outcome.

It is the time until the event, or until the subject was last seen without one. So it is short
because the event happened, and is not known beforehand.
"""

import numpy as np

from logreg.data.stats import distinct_values_if_few
from logreg.reading.labels import label_to_number
from logreg.reading.table import Column
from logreg.reading.vocabulary import contains, is_one_of

MAX_STATES = 3  # such as censored, transplanted and dead
MIN_DISTINCT_TIMES = 7  # fewer are the planned visits of a study, or a yes or a no


def is_follow_up_time(column: Column, target: Column) -> bool:
    """Return whether a column holds the time until the event that the target records."""
    if column.kind != "number":
        return False
    if contains(column.name, "follow_up"):
        is_named = True
    else:
        is_named = is_one_of(column.name, "elapsed_time") and is_survival_event(target)
    return (
        is_named
        and distinct_values_if_few(target.values, MAX_STATES) is not None
        and distinct_values_if_few(column.values, MIN_DISTINCT_TIMES - 1) is None
        and not np.any(column.values < 0)
    )


def is_survival_event(column: Column) -> bool:
    """Return whether a column is named, and its classes are, as in survival data.

    A loan's "status" of good or bad is not such an event, and its "time" is the term of the loan.
    """
    has_usual_class = not column.levels or any(
        label_to_number(level) is not None or contains(level, "survival_event", "yes")
        for level in column.levels
    )
    return is_one_of(column.name, "survival_event") and has_usual_class
