"""The scheduler shares one server's processor and memory among its users."""

import threading
import time
from contextlib import ExitStack

import pytest

from logreg.common import progress
from logreg.common.cache import Cache
from logreg.common.limits import HOSTED
from logreg.session.session import Session
from logreg.ui.hosting import scheduler
from logreg.ui.hosting.scheduler import Turn, join_large_file_queue
from logreg.ui.hosting.workspaces import scheduled_workspace


@pytest.fixture(autouse=True)
def _long_time_slice(monkeypatch):
    """Make sure that no turn starts merely because the test's machine is slow."""
    monkeypatch.setattr(scheduler, "MAX_TIME_SLICE_SECONDS", 60)


def start_waiting(turn, events):
    """Start a thread that takes this turn, and return it once it is waiting.

    It adds the turn's session to `events` when it gets to work, or "stopped" if its check raises.
    """

    def work():
        try:
            with turn:
                events.append(turn.session_id)
        except KeyError:
            events.append("stopped")

    thread = threading.Thread(target=work)
    thread.start()
    while turn not in scheduler._waiting:
        time.sleep(0.001)
    return thread


def test_one_works_at_a_time_and_a_slider_goes_before_a_page_and_long_work():
    events = []
    with Turn(1) as long_turn:
        threads = [
            start_waiting(turn, events) for turn in (Turn(2, patience=100), Turn(3), Turn(4))
        ]
        assert not events
        long_turn.work_seconds = 30
        long_turn.yield_to_others()
        events.append(1)
    for thread in threads:
        thread.join()
    assert events == [3, 4, 2, 1]


def test_a_step_that_cannot_be_interrupted_holds_nobody_up(monkeypatch):
    monkeypatch.setattr(scheduler, "MAX_TIME_SLICE_SECONDS", 0.01)
    with Turn(1), Turn(2) as second:
        assert scheduler._running is second
        assert not second.is_alone


def test_a_waiting_turn_stops_as_soon_as_its_session_asks_for_another():
    events, wanted = [], {"still": True}
    with Turn(1):
        earlier = start_waiting(Turn(2, check=lambda: wanted["still"]), events)
        wanted.clear()
        later = start_waiting(Turn(2), events)
        earlier.join()
    later.join()
    assert events == ["stopped", 2]


def test_large_files_queue_in_order_and_only_one_who_waits_keeps_their_place():
    with ExitStack() as stack:
        positions = [
            stack.enter_context(join_large_file_queue(session_id)) for session_id in (1, 2, 3, 4)
        ]
        assert [position() for position in positions] == [0, 0, 1, 2]
        assert stack.enter_context(join_large_file_queue(3))() == 1
        stack.enter_context(join_large_file_queue(1))
        assert [position() for position in positions] == [2, 0, 0, 1]
    assert not scheduler._large_file_queue


def test_waiting_for_a_call_that_another_left_behind_is_not_counted_as_work(monkeypatch):
    abandoned_calls = {"a call"}
    monkeypatch.setattr(progress, "_abandoned_calls", abandoned_calls)

    def fake_sleep(seconds):
        assert scheduler._running is None
        abandoned_calls.clear()

    with scheduled_workspace(Session({}, HOSTED, Cache())):
        monkeypatch.setattr(time, "sleep", fake_sleep)
        assert progress.call_cancellably(lambda: 7) == 7
