"""Shares the processor and the memory among visitors, whose scripts are threads of one process.

Threads that share the interpreter all finish late, so one works at a time: that which is due first.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SHORT_SECONDS, SLOWDOWN = 0.15, 50  # past the first, a second of work makes a turn due 50 s later
MAX_TIME_SLICE_SECONDS = 0.1  # the others wait no longer for a step that cannot be interrupted
QUIET_SECONDS = 1.0  # without other visitors, before any work is done ahead
MOST_LARGE = 2  # visitors who work on large files at once

_lock = threading.RLock()
_waiting: set["Turn"] = set()
_running: "Turn | None" = None
_last_seen: dict[int, float] = {}  # the last two visitors to ask for the processor, and when
_large_file_queue: dict[int, int] = {}  # visitors in the order in which they came, and their turns


class Turn:
    """One run of a visitor's script, or other work for them. `check` raises if it is not wanted."""

    def __init__(
        self, visitor: int, patience: float = 0, check: Callable[[], object] = lambda: None
    ) -> None:
        self.session_id, self.check = visitor, check
        self.work_seconds = 0.0  # seconds, without those spent waiting
        self._since = time.monotonic()
        self._first_due = self._since + patience
        self._called = threading.Event()

    def __enter__(self) -> "Turn":
        with _lock:
            for earlier in (each for each in _waiting if each.session_id == self.session_id):
                earlier._called.set()  # to see whether it is still wanted
        self._wait()
        return self

    def __exit__(self, *_: object) -> None:
        self._leave()

    @property
    def deadline(self) -> float:
        return self._first_due + SLOWDOWN * max(self.work_seconds - SHORT_SECONDS, 0)

    @property
    def is_alone(self) -> bool:
        with _lock:
            others = [when for visitor, when in _last_seen.items() if visitor != self.session_id]
        return all(time.monotonic() - when > QUIET_SECONDS for when in others)

    def defer(self, seconds: float) -> None:
        self._first_due += seconds

    def yield_to_others(self) -> None:
        self.work_seconds += time.monotonic() - self._since
        self._wait()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Others work meanwhile."""
        self.work_seconds += time.monotonic() - self._since
        self._leave()
        yield
        self._wait()

    def _wait(self) -> None:
        self.check()
        with _lock:
            _last_seen.pop(self.session_id, None)
            _last_seen[self.session_id] = time.monotonic()
            for stale in list(_last_seen)[:-2]:
                del _last_seen[stale]
            _waiting.add(self)
            _call_next(after=self)
        try:
            while self in _waiting:  # any one of them can notice a long step, so many look seldom
                self._called.wait(MAX_TIME_SLICE_SECONDS * max(len(_waiting) / 4, 1))
                self._called.clear()
                self.check()
                _call_next()
        except BaseException:
            self._leave()
            raise

    def _leave(self) -> None:
        with _lock:
            _waiting.discard(self)
            _call_next(after=self)


def _call_next(after: Turn | None = None) -> None:
    global _running
    with _lock:
        now = time.monotonic()
        if _running is None or _running is after or now - _running._since > MAX_TIME_SLICE_SECONDS:
            _running = min(_waiting, key=lambda turn: turn.deadline, default=None)
            if _running is not None:
                _running._since = now
                _waiting.remove(_running)
                _running._called.set()


@contextmanager
def join_large_file_queue(visitor: int) -> Iterator[Callable[[], int]]:
    """Gives the visitor's place, which is 0 once they may work. A waiting one keeps theirs."""

    def place() -> int:
        with _lock:
            return max(list(_large_file_queue).index(visitor) + 1 - MOST_LARGE, 0)

    with _lock:
        turns = _large_file_queue.get(visitor, 0)
        if turns and not place():  # or one who keeps changing things would never give way
            del _large_file_queue[visitor]
        _large_file_queue[visitor] = turns + 1
    try:
        yield place
    finally:
        with _lock:
            _large_file_queue[visitor] -= 1
            if not _large_file_queue[visitor]:
                del _large_file_queue[visitor]
