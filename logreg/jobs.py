"""Where work is done: it keeps the results, and hears how long jobs are going."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, TypeVarTuple

from logreg.cache import Cache, Stage
from logreg.errors import OutOfTime
from logreg.fitting import progress
from logreg.fitting.records import Run
from logreg.limits import LOCAL, Limits

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Workspace:
    """The terminal brings its own, and the dashboard one for each visitor."""

    def __init__(self, limits: Limits = LOCAL, cache: Cache | None = None) -> None:
        self.limits, self.cache = limits, cache or Cache()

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

        return self.cache.remember(stage, arguments, as_job)

    def job(self, doing: str) -> AbstractContextManager[None]:
        """Long work within it shows progress, can be cancelled, and keeps to the time limit."""
        limits = self.limits

        def listen(job: progress.Job) -> None:
            if job.so_far is not None:  # a run, which ends by itself at the time limit
                return self.training(job.so_far, job.fraction)
            self.progress(doing, job.fraction)
            if limits.seconds is not None and job.seconds > limits.seconds:
                raise OutOfTime(
                    f"This takes longer than the limit of {limits.seconds:g} seconds on a "
                    "shared server. Use fewer rows or terms, or run logreg on your own computer."
                )
            return None

        self.progress(doing, None)
        return progress.job(listen)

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
