"""A workspace runs stages with a cache, a time limit and a display of progress."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, TypeVar

from logreg.common import progress
from logreg.common.cache import Cache, Stage
from logreg.common.errors import OutOfTime
from logreg.common.limits import LOCAL, Limits

T = TypeVar("T")
RUN_TIME_SHARE = 0.75  # of the time that is left; the rest is for scoring and drawing the run


class Workspace:
    """Runs stages as jobs that report their progress and share one time limit, and caches them.

    This base class shows no progress. The command line has a subclass, and the dashboard makes an
    instance of its own subclass for each change that a user makes. `shared_cache`, if there is one,
    holds results that other sessions use too.
    """

    def __init__(
        self, limits: Limits = LOCAL, cache: Cache | None = None, shared_cache: Cache | None = None
    ) -> None:
        self.limits = limits
        self.cache = cache or Cache()
        self.shared_cache = shared_cache
        self._start_time = time.monotonic()

    @property
    def seconds_worked(self) -> float:
        """The time so far that counts against the time limit."""
        return time.monotonic() - self._start_time

    def get_or_compute(
        self, stage: Stage, arguments: tuple[Any, ...], compute: Callable[[], T], doing: str
    ) -> T:
        """Return the cached result of `stage` for `arguments`, or run `compute` as a job to get it.

        `doing` is the label of the progress indicator. Only `logreg.experiment` may call this.
        """

        def compute_as_job() -> T:
            with self.job(doing):
                return compute()

        waiting = partial(self.waiting, doing)
        get_own = partial(self.cache.get_or_compute, stage, arguments, compute_as_job, waiting)
        if self.shared_cache is None:
            return get_own()
        result = self.shared_cache.get_or_compute(stage, arguments, get_own, waiting)
        # After changing a setting, the session leaves the shared cache but still needs this result.
        self.cache.put(stage, arguments, result)
        return result

    def job(self, doing: str) -> AbstractContextManager[None]:
        """Return a context in which long work shows progress, can be cancelled and can time out."""
        limit = math.inf if self.limits.seconds is None else self.limits.seconds
        run_deadline = self.seconds_worked + RUN_TIME_SHARE * (limit - self.seconds_worked)

        def on_tick(job: progress.Job) -> bool:
            """Report the job's progress, and return whether it is a run that must stop early."""
            if job.build_partial_result is not None:
                self.report_training(job.build_partial_result, job.fraction)
                return self.seconds_worked > run_deadline
            self.report_progress(doing, job.fraction)
            if self.seconds_worked > limit:
                raise OutOfTime(
                    "This takes longer than the limit of {limit:g} seconds on a shared server. "
                    "Use fewer rows or terms, or run logreg on your own computer.",
                    limit=limit,
                )
            return False

        self.report_progress(doing, None)
        return progress.report_to(on_tick, partial(self.waiting, doing))

    def waiting(self, doing: str) -> AbstractContextManager[None]:
        """Return the context in which this workspace waits for another thread's job."""
        return nullcontext()

    def report_progress(self, doing: str, fraction: float | None) -> None:
        """Show that a job has begun or is still going. A subclass may raise here to cancel it."""

    def report_training(self, run_so_far: Callable[[], Any], fraction: float | None) -> None:
        """Show the progress of a solver. `run_so_far()` builds its unfinished `Run`."""
        self.report_progress("Training", fraction)


class NotCached(Exception):
    """A `LookupWorkspace` was asked for a result that would have to be computed."""


class LookupWorkspace(Workspace):
    """Returns cached results, and raises `NotCached` instead of computing anything."""

    def get_or_compute(
        self, stage: Stage, arguments: tuple[Any, ...], compute: Callable[[], T], doing: str
    ) -> T:
        if not self.cache.contains(stage, arguments):
            raise NotCached
        return super().get_or_compute(stage, arguments, compute, doing)
