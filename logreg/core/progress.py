"""Reports from long work, at intervals, to a caller who may stop it."""

import time
from collections.abc import Callable

from logreg.core.run import Run

INTERVAL = 0.02  # seconds

# Given a function that builds the run so far. Returns True to stop there, or raises to cancel.
Tick = Callable[[], None]  # long work calls this now and then, and it raises to cancel
OnProgress = Callable[[Callable[[], Run]], bool | None]


class _Stopped(Exception):
    """The caller asked for the run to end where it stands."""


class Clock:
    """Times a piece of work, and calls `report` from `tick` whenever one is due.

    If that returns True, the work leaves the clock's `with` block.
    """

    def __init__(self, report: Callable[[], object] | None) -> None:
        self._report = report
        self._started = time.perf_counter()
        self._due = self._started + INTERVAL

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        # Work may nest, and an inner clock must let an outer one's stop pass through.
        return isinstance(error, _Stopped) and error.args[0] is self

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def tick(self) -> None:
        if self._report is not None and (now := time.perf_counter()) >= self._due:
            if self._report() is True:
                raise _Stopped(self)
            self._started += time.perf_counter() - now  # drawing and waiting are not the work's
            self._due = time.perf_counter() + INTERVAL
