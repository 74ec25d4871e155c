"""Reports from long work, at intervals, to a caller who may stop it."""

import time
from collections.abc import Callable

from logreg.core.run import Run

INTERVAL = 0.02  # seconds

# Given a function that builds the run so far. Returns True to stop there, or raises to cancel.
OnProgress = Callable[[Callable[[], Run]], bool | None]


class Stopped(Exception):
    """The caller asked for the run to end where it stands."""


class Clock:
    """Times a piece of work, and calls `report` from `tick` whenever one is due."""

    def __init__(self, report: Callable[[], object] | None) -> None:
        self._report = report
        self._started = time.perf_counter()
        self._due = self._started + INTERVAL

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def tick(self) -> None:
        if self._report is not None and time.perf_counter() >= self._due:
            if self._report() is True:
                raise Stopped
            self._due = time.perf_counter() + INTERVAL
