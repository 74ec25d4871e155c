"""Shares the processor between visitors, whose scripts are threads of one Python process.

Short work goes first. Long work pauses for it, and work done ahead of need is given up.
"""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

SHORT_SECONDS = 0.15  # of processor time
LONGEST_PAUSE = 1.0  # so that long work still moves on a busy server
QUIET_SECONDS = 1.0  # without other visitors, before any work is done ahead

_changed = threading.Condition()
_turns: set["Turn"] = set()
_last_seen: dict[int, float] = {}  # the last two visitors, and when their turns ended


class Busy(Exception):
    """Another visitor needs the processor."""


@dataclass(eq=False)
class Turn:
    """One run of one visitor's script."""

    visitor: int
    started: float = field(default_factory=time.thread_time)
    began: float = math.inf  # by the clock, once it has left the queue
    is_short: bool = True

    @property
    def holds_queue(self) -> bool:
        """Not for long, even inside a step that cannot be interrupted."""
        return self.is_short and time.monotonic() - self.began < 2 * SHORT_SECONDS

    def step_back(self) -> None:
        """From here on this counts as long work."""
        with _changed:
            self.is_short = False
            _changed.notify_all()

    def give_way(self) -> None:
        if self.is_short:
            if time.thread_time() - self.started < SHORT_SECONDS:
                return
            self.step_back()
        with _changed:
            _changed.wait_for(lambda: not any(t.holds_queue for t in self.others()), LONGEST_PAUSE)

    def require_quiet(self) -> None:
        with _changed:
            ends = [when for visitor, when in _last_seen.items() if visitor != self.visitor]
            if (
                self.others()
                or time.monotonic() - max(ends, default=-QUIET_SECONDS) < QUIET_SECONDS
            ):
                raise Busy

    def others(self) -> list["Turn"]:
        return [turn for turn in _turns if turn.visitor != self.visitor]


@contextmanager
def take_turn(visitor: int) -> Iterator[Turn]:
    turn = Turn(visitor)
    with _changed:
        # Threads that take turns with the interpreter all finish late, so short work queues.
        ahead = turn.others()
        _turns.add(turn)
        while any(each.holds_queue for each in ahead):
            _changed.wait(SHORT_SECONDS)
        turn.began = time.monotonic()
    try:
        yield turn
    finally:
        with _changed:
            _turns.remove(turn)
            turn.is_short = False
            _last_seen.pop(visitor, None)
            _last_seen[visitor] = time.monotonic()
            for stale in list(_last_seen)[:-2]:
                del _last_seen[stale]
            _changed.notify_all()
