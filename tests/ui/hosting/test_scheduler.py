"""How visitors share one server's processor and memory."""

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
def _no_step_is_too_long(monkeypatch):
    monkeypatch.setattr(scheduler, "MAX_TIME_SLICE_SECONDS", 60)


def queued(turn, events):
    """A thread that is waiting for this turn."""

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
    with Turn(1) as long:
        threads = [queued(turn, events) for turn in (Turn(2, patience=100), Turn(3), Turn(4))]
        assert not events
        long.work_seconds = 30
        long.yield_to_others()
        events.append(1)
    for thread in threads:
        thread.join()
    assert events == [3, 4, 2, 1]


def test_a_step_that_cannot_be_interrupted_holds_nobody_up(monkeypatch):
    monkeypatch.setattr(scheduler, "MAX_TIME_SLICE_SECONDS", 0.01)
    with Turn(1), Turn(2) as second:
        assert scheduler._running is second
        assert not second.is_alone


def test_a_waiting_turn_stops_as_soon_as_its_visitor_asks_for_another():
    events, wanted = [], {"still": True}
    with Turn(1):
        earlier = queued(Turn(2, check=lambda: wanted["still"]), events)
        wanted.clear()
        later = queued(Turn(2), events)
        earlier.join()
    later.join()
    assert events == ["stopped", 2]


def test_large_files_queue_in_order_and_only_one_who_waits_keeps_their_place():
    with ExitStack() as stack:
        places = [stack.enter_context(join_large_file_queue(each)) for each in (1, 2, 3, 4)]
        assert [place() for place in places] == [0, 0, 1, 2]
        assert stack.enter_context(join_large_file_queue(3))() == 1
        stack.enter_context(join_large_file_queue(1))
        assert [place() for place in places] == [2, 0, 0, 1]
    assert not scheduler._large_file_queue


def test_waiting_for_a_call_that_another_left_behind_is_not_counted_as_work(monkeypatch):
    left_behind = {"a call"}
    monkeypatch.setattr(progress, "_abandoned_calls", left_behind)

    def look(seconds):
        assert scheduler._running is None
        left_behind.clear()

    with scheduled_workspace(Session({}, HOSTED, Cache())):
        monkeypatch.setattr(time, "sleep", look)
        assert progress.call_cancellably(lambda: 7) == 7
