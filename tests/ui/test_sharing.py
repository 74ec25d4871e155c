"""How visitors share one server's processor."""

import threading

import pytest

from logreg.ui import scheduler


def test_work_ahead_is_given_up_for_another_visitor():
    with scheduler.take_turn(1) as turn, scheduler.take_turn(2), pytest.raises(scheduler.Busy):
        turn.require_quiet()


def test_long_work_waits_for_short_work(monkeypatch):
    monkeypatch.setattr(scheduler, "SHORT_SECONDS", 60)
    monkeypatch.setattr(scheduler, "LONGEST_PAUSE", 60)
    events = []

    def long_work():
        turn.give_way()
        events.append("long")

    with scheduler.take_turn(1) as turn:
        turn.step_back()
        with scheduler.take_turn(2):
            thread = threading.Thread(target=long_work)
            thread.start()
            thread.join(0.1)
            events.append("short")
        thread.join()
    assert events == ["short", "long"]
