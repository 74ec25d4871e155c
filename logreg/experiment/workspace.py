"""Where work is done: it keeps the results, and hears how long jobs are going."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, TypeVar, TypeVarTuple

from logreg.common import progress
from logreg.common.cache import Cache, Stage
from logreg.common.errors import OutOfTime
from logreg.common.limits import LOCAL, Limits
from logreg.fitting.records import Run

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
RUN_SHARE = 0.75  # of the time that is left, so that some remains to judge and draw the run


class Workspace:
    """The terminal brings its own, and the dashboard one for each change that a visitor makes.

    All the work in it keeps to one time limit. Results in `common` are other visitors' too.
    """

    def __init__(
        self, limits: Limits = LOCAL, cache: Cache | None = None, shared_cache: Cache | None = None
    ) -> None:
        self.limits, self.cache, self.shared_cache = limits, cache or Cache(), shared_cache
        self._began = time.monotonic()

    @property
    def seconds_worked(self) -> float:
        """Of work so far."""
        return time.monotonic() - self._began

    def work(
        self, stage: Callable[[*Arguments], T], *arguments: *Arguments, doing: str = "Working"
    ) -> T:
        """`stage(*arguments)`. A stage is a pure function that stands at the top of a module."""
        return self.get_or_compute(stage, arguments, lambda: stage(*arguments), doing)

    def get_or_compute(
        self, stage: Stage, arguments: tuple[Any, ...], compute: Callable[[], T], doing: str
    ) -> T:
        def as_job() -> T:
            with self.job(doing):
                return compute()

        waiting = partial(self.waiting, doing)
        own = partial(self.cache.get_or_compute, stage, arguments, as_job, waiting)
        if self.shared_cache is None:
            return own()
        result = self.shared_cache.get_or_compute(stage, arguments, own, waiting)
        self.cache.put(stage, arguments, result)  # to go on from, after a change
        return result

    def job(self, doing: str) -> AbstractContextManager[None]:
        """Long work within it shows progress, can be cancelled, and keeps to the time limit."""
        limit = math.inf if self.limits.seconds is None else self.limits.seconds
        end_of_run = self.seconds_worked + RUN_SHARE * (limit - self.seconds_worked)

        def listen(job: progress.Job) -> bool:
            """Whether a run must end where it stands."""
            if job.build_partial_result is not None:
                self.report_training(job.build_partial_result, job.fraction)
                return self.seconds_worked > end_of_run
            self.report_progress(doing, job.fraction)
            if self.seconds_worked > limit:
                raise OutOfTime(
                    f"This takes longer than the limit of {limit:g} seconds on a shared server. "
                    "Use fewer rows or terms, or run logreg on your own computer."
                )
            return False

        self.report_progress(doing, None)
        return progress.report_to(listen, partial(self.waiting, doing))

    def waiting(self, doing: str) -> AbstractContextManager[None]:
        """Within it, this job waits for someone else's."""
        return nullcontext()

    def report_progress(self, doing: str, fraction: float | None) -> None:
        """A job has begun, or is still going. This may raise to cancel it."""

    def report_training(self, run_so_far: Callable[[], Run], fraction: float | None) -> None:
        """The same, for a run that has taken some more steps."""
        self.report_progress("Training", fraction)


class NotCached(Exception):
    """The result would have to be worked out."""


class LookupWorkspace(Workspace):
    """Looks results up, and does no work."""

    def get_or_compute(
        self, stage: Stage, arguments: tuple[Any, ...], compute: Callable[[], T], doing: str
    ) -> T:
        if not self.cache.contains(stage, arguments):
            raise NotCached
        return super().get_or_compute(stage, arguments, compute, doing)
