"""Long work calls `tick` now and then. Whoever started the job hears of it, and may raise."""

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
INTERVAL = 0.02  # seconds


@dataclass
class Job:
    listener: Callable[["Job"], object]
    next_report_time: float = math.inf
    wait_context: WaitContext = nullcontext  # around any wait for someone else's work
    started: float = field(default_factory=time.perf_counter)
    fraction: float | None = None  # that is done, where it is known
    build_partial_result: Callable[[], Any] | None = None  # builds what there is of its result

    @property
    def seconds(self) -> float:
        """Without the time that its listener took, and the jobs within it."""
        return time.perf_counter() - self.started


class _Thread(threading.local):
    def __init__(self) -> None:
        self.job = Job(lambda _: None)


_thread = _Thread()
_abandoned_calls: set[Future[Any]] = set()


def start_stopwatch() -> Callable[[], float]:
    """Gives the seconds that the present job has worked from now on."""
    own = _thread.job
    began = own.seconds
    return lambda: own.seconds - began


@contextmanager
def report_to(
    listener: Callable[[Job], object], wait_context: WaitContext = nullcontext
) -> Iterator[None]:
    outer, began = _thread.job, time.perf_counter()
    _thread.job = Job(listener, began + INTERVAL, wait_context)
    try:
        yield
    finally:
        # A listener that refers to its job would keep the visitor's results until a collection.
        _thread.job.listener, _thread.job.wait_context = lambda _: None, nullcontext
        _thread.job = outer
        outer.started += time.perf_counter() - began


def make_relay() -> Callable[[float, Callable[[], Any] | None], object]:
    """Lets a job within the present one tell its listener of the fraction done, and the result."""
    listener = _thread.job.listener
    return lambda fraction, so_far: listener(
        Job(listener, fraction=fraction, build_partial_result=so_far)
    )


def tick() -> None:
    own = _thread.job
    if time.perf_counter() >= own.next_report_time:
        seconds, own.next_report_time = (
            own.seconds,
            math.inf,
        )  # the listener's own work does not call it again
        try:
            own.listener(own)
        finally:
            now = time.perf_counter()
            own.started, own.next_report_time = now - seconds, now + INTERVAL


def report_fraction(fraction: float) -> None:
    _thread.job.fraction = fraction
    tick()


def track(items: Collection[T]) -> Iterator[T]:
    """Counts off the items as the job's progress, unless an outer loop is doing so."""
    own = _thread.job
    counts = own.fraction is None
    try:
        for at, item in enumerate(items):
            own.fraction = at / len(items) if counts else own.fraction
            tick()
            yield item
    finally:
        own.fraction = None if counts else own.fraction


def call_cancellably(work: Callable[[], T]) -> T:
    """For a library's long call, which never ticks: it runs aside, while this thread does.

    A cancelled call cannot be stopped. New ones wait for it, so one visitor cannot pile them up.
    """
    while _abandoned_calls:
        began = time.perf_counter()
        with _thread.job.wait_context():
            time.sleep(5 * INTERVAL)
        _thread.job.started += time.perf_counter() - began
        tick()
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        while not wait([future], INTERVAL).done:
            tick()
        return future.result()
    finally:
        _abandoned_calls.add(future)
        future.add_done_callback(_abandoned_calls.discard)
