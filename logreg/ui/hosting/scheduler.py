"""This module shares the processor and the memory among the users of one server.

Each user's work runs in a thread of the same process. Threads that compete for the interpreter all
finish late, so only one works at a time. The scheduling is cooperative and earliest-deadline-first:
a thread calls `Turn.yield_to_others` often, and the turn with the earliest deadline goes next.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Long work loses priority. Once a turn has worked for FREE_WORK_SECONDS, each further second of
# work makes its deadline DELAY_PER_WORK_SECOND seconds later.
FREE_WORK_SECONDS = 0.15
DELAY_PER_WORK_SECOND = 50
# If the running turn has not yielded for this long, the next one starts alongside it.
MAX_TIME_SLICE_SECONDS = 0.1
# Any waiting turn can notice such an overrun, so together they check only this often in a slice.
CHECKS_PER_TIME_SLICE = 4
# A session is alone once no other has asked for the processor for this long.
QUIET_SECONDS = 1.0
# This many sessions may work on large files at once.
MAX_LARGE_FILE_SESSIONS = 2

_lock = threading.RLock()
_waiting: set["Turn"] = set()
_running: "Turn | None" = None
# This maps the last two sessions that asked for the processor to the time at which they asked.
_last_request_times: dict[int, float] = {}
# This maps each session with a large file, in order of arrival, to its number of open turns.
_large_file_queue: dict[int, int] = {}


class Turn:
    """A claim on the processor for one piece of work, such as a rerun of a page or a download.

    Use it in a `with` statement, which blocks until the work may begin.

    Args:
        session_id: Identifies the session that the work is for.
        patience: The seconds from now to the deadline. Work that is less urgent has more.
        check: Is called while the turn waits. It raises if the work is no longer wanted.
    """

    def __init__(
        self, session_id: int, patience: float = 0, check: Callable[[], object] = lambda: None
    ) -> None:
        self.session_id = session_id
        self.check = check
        self.work_seconds = 0.0  # This leaves out the time spent waiting.
        self._slice_start = time.monotonic()
        self._base_deadline = self._slice_start + patience
        self._wake_up = threading.Event()

    def __enter__(self) -> "Turn":
        with _lock:
            # This turn may supersede earlier ones of its session, so they should run their check.
            for turn in _waiting:
                if turn.session_id == self.session_id:
                    turn._wake_up.set()
        self._wait_for_processor()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._release_processor()

    @property
    def deadline(self) -> float:
        """The time by which turns are ordered. It gets later as the work goes on."""
        excess_seconds = max(self.work_seconds - FREE_WORK_SECONDS, 0)
        return self._base_deadline + DELAY_PER_WORK_SECOND * excess_seconds

    @property
    def is_alone(self) -> bool:
        """Whether no other session has asked for the processor in the last `QUIET_SECONDS`."""
        with _lock:
            return all(
                time.monotonic() - request_time > QUIET_SECONDS
                for session_id, request_time in _last_request_times.items()
                if session_id != self.session_id
            )

    def defer(self, seconds: float) -> None:
        """Make the deadline later, so that more urgent work goes first."""
        self._base_deadline += seconds

    def yield_to_others(self) -> None:
        """Let all turns with an earlier deadline work, and return when this one is next."""
        self._count_work()
        self._wait_for_processor()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Give up the processor during the block, which should only sleep or wait."""
        self._count_work()
        self._release_processor()
        yield
        self._wait_for_processor()

    def _count_work(self) -> None:
        """Add the time since this turn got the processor to `work_seconds`."""
        self.work_seconds += time.monotonic() - self._slice_start

    def _wait_for_processor(self) -> None:
        """Join the waiting turns, and block until this one is chosen or its `check` raises."""
        self.check()
        with _lock:
            _record_request(self.session_id)
            _waiting.add(self)
            _start_next_turn(yielding=self)
        try:
            while self in _waiting:
                slices_between_checks = max(len(_waiting) / CHECKS_PER_TIME_SLICE, 1)
                self._wake_up.wait(MAX_TIME_SLICE_SECONDS * slices_between_checks)
                self._wake_up.clear()
                self.check()
                _start_next_turn()
        except BaseException:
            self._release_processor()
            raise

    def _release_processor(self) -> None:
        """Stop running or waiting, so that the next turn can start."""
        with _lock:
            _waiting.discard(self)
            _start_next_turn(yielding=self)


def _record_request(session_id: int) -> None:
    """Note that a session has just asked for the processor. The caller holds the lock.

    Two entries are enough for `Turn.is_alone`, which needs only the latest of another session.
    """
    _last_request_times.pop(session_id, None)
    _last_request_times[session_id] = time.monotonic()
    for older_id in list(_last_request_times)[:-2]:
        del _last_request_times[older_id]


def _start_next_turn(yielding: Turn | None = None) -> None:
    """Wake the waiting turn with the earliest deadline, if the processor is free.

    It is free if no turn runs, if the running turn is the one that is `yielding`, or if the running
    turn has used up its time slice.
    """
    global _running
    with _lock:
        now = time.monotonic()
        is_free = (
            _running is None
            or _running is yielding
            or now - _running._slice_start > MAX_TIME_SLICE_SECONDS
        )
        if not is_free:
            return
        _running = min(_waiting, key=lambda turn: turn.deadline, default=None)
        if _running is not None:
            _running._slice_start = now
            _waiting.remove(_running)
            _running._wake_up.set()


@contextmanager
def join_large_file_queue(session_id: int) -> Iterator[Callable[[], int]]:
    """Keep a session in the queue for large files during the block.

    This yields a function that returns the session's position, which is 0 once it may work.
    A waiting session that joins again keeps its position.
    """

    def position() -> int:
        with _lock:
            index = list(_large_file_queue).index(session_id)
            return max(index + 1 - MAX_LARGE_FILE_SESSIONS, 0)

    with _lock:
        open_turns = _large_file_queue.get(session_id, 0)
        if open_turns and position() == 0:
            # It goes to the back, or a user who keeps changing things would never give way.
            del _large_file_queue[session_id]
        _large_file_queue[session_id] = open_turns + 1
    try:
        yield position
    finally:
        with _lock:
            _large_file_queue[session_id] -= 1
            if _large_file_queue[session_id] == 0:
                del _large_file_queue[session_id]
