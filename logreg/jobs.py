"""Where work is done: it keeps the results, and hears how long jobs are going."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, TypeVar, TypeVarTuple

from logreg.cache import Cache, Stage
from logreg.errors import OutOfTime
from logreg.fitting import progress
from logreg.fitting.records import Run
from logreg.limits import LOCAL, Limits

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
RUN_SHARE = 0.75  # of the time that is left, so that some remains to judge and draw the run


class Workspace:
    """The terminal brings its own, and the dashboard one for each change that a visitor makes.

    All the work in it keeps to one time limit. Results in `common` are other visitors' too.
    """

    def __init__(
        self, limits: Limits = LOCAL, cache: Cache | None = None, common: Cache | None = None
    ) -> None:
        self.limits, self.cache, self.common = limits, cache or Cache(), common
        self._began = time.monotonic()

    @property
    def seconds(self) -> float:
        """Of work so far."""
        return time.monotonic() - self._began

    def work(
        self, stage: Callable[[*Arguments], T], *arguments: *Arguments, doing: str = "Working"
    ) -> T:
        """`stage(*arguments)`. A stage is a pure function that stands at the top of a module."""
        return self.remember(stage, arguments, lambda: stage(*arguments), doing)

    def remember(
        self, stage: Stage, arguments: tuple[Any, ...], compute: Callable[[], T], doing: str
    ) -> T:
        def as_job() -> T:
            with self.job(doing):
                return compute()

        waiting = partial(self.waiting, doing)
        own = partial(self.cache.remember, stage, arguments, as_job, waiting)
        if self.common is None:
            return own()
        result = self.common.remember(stage, arguments, own, waiting)
        self.cache.put(stage, arguments, result)  # to go on from, after a change
        return result

    def job(self, doing: str) -> AbstractContextManager[None]:
        """Long work within it shows progress, can be cancelled, and keeps to the time limit."""
        limit = math.inf if self.limits.seconds is None else self.limits.seconds
        end_of_run = self.seconds + RUN_SHARE * (limit - self.seconds)

        def listen(job: progress.Job) -> bool:
            """Whether a run must end where it stands."""
            if job.so_far is not None:
                self.training(job.so_far, job.fraction)
                return self.seconds > end_of_run
            self.progress(doing, job.fraction)
            if self.seconds > limit:
                raise OutOfTime(
                    f"This takes longer than the limit of {limit:g} seconds on a shared server. "
                    "Use fewer rows or terms, or run logreg on your own computer."
                )
            return False

        self.progress(doing, None)
        return progress.job(listen, partial(self.waiting, doing))

    def waiting(self, doing: str) -> AbstractContextManager[None]:
        """Within it, this job waits for someone else's."""
        return nullcontext()

    def progress(self, doing: str, fraction: float | None) -> None:
        """A job has begun, or is still going. This may raise to cancel it."""

    def training(self, run_so_far: Callable[[], Run], fraction: float | None) -> None:
        """The same, for a run that has taken some more steps."""
        self.progress("Training", fraction)


class NotYet(Exception):
    """The result would have to be worked out."""


class Glance(Workspace):
    """Looks results up, and does no work."""

    def remember(
        self, stage: Stage, arguments: tuple[Any, ...], compute: Callable[[], T], doing: str
    ) -> T:
        if not self.cache.holds(stage, arguments):
            raise NotYet
        return super().remember(stage, arguments, compute, doing)
