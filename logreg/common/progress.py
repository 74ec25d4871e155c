"""Progress reports and cancellation for long computations.

The code that starts a job installs a listener with `report_to`. The code that does the work calls
`tick` often, directly or through `track`, and needs to know nothing about the listener. At most
once per `INTERVAL`, `tick` calls the listener, which can show the progress, or cancel the job by
raising an exception. Each thread has its own current job.
"""

import math
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")
WaitContext = Callable[[], AbstractContextManager[None]]

INTERVAL = 0.02  # the shortest time between two calls of a listener, in seconds


@dataclass
class Job:
    """The progress of one computation, as its listener sees it."""

    listener: Callable[["Job"], object]
    next_report_time: float = math.inf
    wait_context: WaitContext = nullcontext  # entered while the job waits for another job's work
    # This moves forward by any time that should not count as the job's own.
    started: float = field(default_factory=time.perf_counter)
    fraction: float | None = None  # the share of the work that is done, if it is known
    build_partial_result: Callable[[], Any] | None = None

    @property
    def seconds(self) -> float:
        """The time worked so far, without the time spent in the listener or in nested jobs."""
        return time.perf_counter() - self.started


def _ignore_progress(_job: Job) -> None:
    """Stand in as the listener of a job that nobody is watching."""


class _ThreadState(threading.local):
    """Holds the current job. Each thread sees a separate `job`."""

    def __init__(self) -> None:
        self.job = Job(_ignore_progress)


_current = _ThreadState()
_abandoned_calls: set[Future[Any]] = set()  # background calls that outlived their cancelled jobs


def start_stopwatch() -> Callable[[], float]:
    """Return a function that gives the seconds that the current job has worked since this call."""
    job = _current.job
    seconds_at_start = job.seconds
    return lambda: job.seconds - seconds_at_start


@contextmanager
def report_to(
    listener: Callable[[Job], object], wait_context: WaitContext = nullcontext
) -> Iterator[None]:
    """Run the block as a new job that reports to `listener`. The outer job's clock is paused."""
    outer_job = _current.job
    began = time.perf_counter()
    _current.job = Job(listener, next_report_time=began + INTERVAL, wait_context=wait_context)
    try:
        yield
    finally:
        # A listener that refers to its job forms a reference cycle, which would keep the user's
        # results in memory until the next garbage collection.
        _current.job.listener = _ignore_progress
        _current.job.wait_context = nullcontext
        _current.job = outer_job
        outer_job.started += time.perf_counter() - began


def make_relay() -> Callable[[float, Callable[[], Any] | None], object]:
    """Return a function through which a nested job can report to the current job's listener.

    The function takes the fraction done and a builder of the partial result (or None), and returns
    whatever the listener returns.
    """
    listener = _current.job.listener

    def relay(fraction: float, build_partial_result: Callable[[], Any] | None) -> object:
        """Call the outer job's listener with this progress, and return its answer."""
        return listener(Job(listener, fraction=fraction, build_partial_result=build_partial_result))

    return relay


def tick() -> None:
    """Call the current job's listener if a report is due. The listener may raise to cancel."""
    job = _current.job
    if time.perf_counter() >= job.next_report_time:
        seconds_worked = job.seconds
        job.next_report_time = math.inf  # so that a tick inside the listener does not call it again
        try:
            job.listener(job)
        finally:
            now = time.perf_counter()
            job.started = now - seconds_worked
            job.next_report_time = now + INTERVAL


def report_fraction(fraction: float) -> None:
    """Record the share of the current job that is done, from 0 to 1, and call `tick`."""
    _current.job.fraction = fraction
    tick()


def track(items: Collection[T]) -> Iterator[T]:
    """Yield the items, and report the share of them that is done as the current job's progress.

    If an outer loop already reports a fraction, this leaves the fraction alone and only ticks.
    """
    job = _current.job
    is_outermost = job.fraction is None
    try:
        for index, item in enumerate(items):
            if is_outermost:
                job.fraction = index / len(items)
            tick()
            yield item
    finally:
        if is_outermost:
            job.fraction = None


def call_cancellably(work: Callable[[], T]) -> T:
    """Return `work()`, computed in a background thread while this thread goes on calling `tick`.

    Use this for a long call into a library, which never ticks. If the job is cancelled, the call
    cannot be stopped and runs to its end. New calls wait for it, so that one user cannot start any
    number of them.
    """
    _wait_for_abandoned_calls()
    future: Future[T] = Future()

    def run_in_background() -> None:
        """Call `work`, and store its result or its exception in the future."""
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run_in_background, daemon=True).start()
    try:
        while not wait([future], INTERVAL).done:
            tick()
        return future.result()
    finally:
        # If the call has already finished, the callback removes it at once.
        _abandoned_calls.add(future)
        future.add_done_callback(_abandoned_calls.discard)


def _wait_for_abandoned_calls() -> None:
    """Sleep until no abandoned call is running. The wait does not count as the job's own time."""
    while _abandoned_calls:
        began = time.perf_counter()
        with _current.job.wait_context():
            time.sleep(5 * INTERVAL)
        _current.job.started += time.perf_counter() - began
        tick()
