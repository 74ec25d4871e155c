"""Where work is done: it keeps the results, and hears how long jobs are going."""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from logreg.errors import UserError
from logreg.fitting import progress
from logreg.fitting.records import Run
from logreg.limits import Limits

T = TypeVar("T")


class Workspace:
    """The terminal brings its own, and the dashboard one for each visitor."""

    def __init__(self) -> None:
        self._results: dict[tuple[str, Hashable], Any] = {}

    def remember(self, name: str, key: Hashable, compute: Callable[[], T]) -> T:
        if (name, key) not in self._results:
            self._results[name, key] = compute()
        result: T = self._results[name, key]
        return result

    def holds(self, name: str, key: Hashable) -> bool:
        return (name, key) in self._results

    def forget(self, *names: str) -> None:
        self._results = {key: each for key, each in self._results.items() if key[0] not in names}

    def job(self, doing: str, limits: Limits) -> AbstractContextManager[None]:
        """Long work within it shows progress, can be cancelled, and keeps to the time limit."""

        def listen(job: progress.Job) -> None:
            self.progress(doing, job.fraction)
            if limits.seconds is not None and job.seconds > limits.seconds:
                raise UserError(
                    f"This takes longer than the limit of {limits.seconds:g} seconds on a "
                    "shared server. Use fewer rows or terms, or run logreg on your own computer."
                )

        self.progress(doing, None)
        return progress.job(listen)

    def progress(self, doing: str, fraction: float | None) -> None:
        """A job has begun, or is still going. This may raise to cancel it."""

    def training(self, run_so_far: Callable[[], Run], fraction: float) -> None:
        """The same, for a run that has taken some more steps."""
        self.progress("Training", fraction)
