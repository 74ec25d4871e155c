"""Recognise the follow-up time of survival data, which is part of the outcome.

It is the time until the event, or until the subject was last seen without one. So it is short
because the event happened, and is not known beforehand.
"""

import numpy as np

from logreg.data.stats import distinct_values_if_few
from logreg.reading.labels import label_to_number
from logreg.reading.table import Column
from logreg.reading.vocabulary import contains, is_one_of, matches

MAX_STATES = 3  # such as censored, transplanted and dead
MIN_DISTINCT_TIMES = 7  # fewer are the planned visits of a study, or a yes or a no
MIN_CENSORED_SHARE = 0.9  # of the subjects without the event, who were followed to the very end

# Names such as "days" and "time2", but not "t5", which may be anything.
_ELAPSED_TIME_NAME = r"(?!t ?\d){elapsed_time} ?\d?"


def is_follow_up_time(column: Column, target: Column) -> bool:
    """Return whether a column holds the time until the event that the target records."""
    if contains(column.name, "follow_up"):
        return _have_survival_values(column, target)
    return is_time_until(column, target)


def is_named_as_time(column: Column) -> bool:
    """Return whether a column has any name that a follow-up time may have."""
    return _is_named_as_elapsed(column) or is_one_of(column.name, "period")


def is_time_until(time: Column, event: Column) -> bool:
    """Return whether two columns are the time and the event of survival data.

    Either both are named so, or the times of one class are censored at the end of the study.
    """
    if not is_named_as_time(time) or not _have_survival_values(time, event):
        return False
    if _is_named_as_elapsed(time) and is_survival_event(event):
        return True
    is_at_end = time.values == np.nanmax(time.values)
    is_non_event = event.values == np.nanmin(event.values)
    is_censored = is_at_end[is_non_event].mean() >= MIN_CENSORED_SHARE
    return bool(is_censored and is_at_end[~is_non_event].mean() < 0.5)


def _is_named_as_elapsed(column: Column) -> bool:
    return contains(column.name, "follow_up") or bool(matches(column.name, _ELAPSED_TIME_NAME))


def _have_survival_values(time: Column, event: Column) -> bool:
    """Return whether the times are varied and not negative, and the event has few states."""
    states = distinct_values_if_few(event.values, MAX_STATES)
    return (
        time.kind == "number"
        and states is not None
        and len(states) > 1
        and distinct_values_if_few(time.values, MIN_DISTINCT_TIMES - 1) is None
        and not np.any(time.values < 0)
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
