"""How visitors share one server's processor and memory."""

import threading
import time
from contextlib import ExitStack

import pytest

from logreg.cache import Cache
from logreg.fitting import progress
from logreg.limits import HOSTED
from logreg.ui import scheduler
from logreg.ui.scheduler import Turn, queue_with_large_file
from logreg.ui.visitor import Visitor
from logreg.ui.workspace import working_for


@pytest.fixture(autouse=True)
def _no_step_is_too_long(monkeypatch):
    monkeypatch.setattr(scheduler, "LONGEST_STEP", 60)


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
    monkeypatch.setattr(scheduler, "LONGEST_STEP", 0.01)
    with Turn(1), Turn(2) as second:
        assert scheduler._working is second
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
        places = [stack.enter_context(queue_with_large_file(each)) for each in (1, 2, 3, 4)]
        assert [place() for place in places] == [0, 0, 1, 2]
        assert stack.enter_context(queue_with_large_file(3))() == 1
        stack.enter_context(queue_with_large_file(1))
        assert [place() for place in places] == [2, 0, 0, 1]
    assert not scheduler._with_large_files


def test_waiting_for_a_call_that_another_left_behind_is_not_counted_as_work(monkeypatch):
    left_behind = {"a call"}
    monkeypatch.setattr(progress, "_left_behind", left_behind)

    def look(seconds):
        assert scheduler._working is None
        left_behind.clear()

    with working_for(Visitor({}, HOSTED, Cache())):
        monkeypatch.setattr(time, "sleep", look)
        assert progress.watched(lambda: 7) == 7
