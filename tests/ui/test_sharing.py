"""How visitors share one server's memory and processor."""

import threading

import numpy as np
import pytest

from logreg.ui import fairness
from logreg.ui.cache import Cache


def test_a_cache_keeps_only_the_latest_result_of_a_stage_and_only_for_its_owner():
    mine, theirs = Cache(10**9), Cache(10**9)
    assert mine.remember("run", 1, lambda: "first") == mine.remember("run", 1, pytest.fail)
    assert theirs.remember("run", 1, lambda: "theirs") == "theirs"
    mine.remember("run", 2, lambda: "second")
    assert not mine.holds("run", 1)


def test_the_longest_idle_visitor_loses_results_when_memory_is_short():
    caches = [Cache(2_500_000) for _ in range(3)]
    for cache in caches:
        cache.remember("table", 1, lambda: np.zeros(125_000))
    assert [cache.holds("table", 1) for cache in caches] == [False, True, True]


def test_work_ahead_is_given_up_for_another_visitor():
    with fairness.take_turn(1) as turn, fairness.take_turn(2), pytest.raises(fairness.Busy):
        turn.require_quiet()


def test_long_work_waits_for_short_work(monkeypatch):
    monkeypatch.setattr(fairness, "SHORT_SECONDS", 60)
    monkeypatch.setattr(fairness, "LONGEST_PAUSE", 60)
    events = []

    def long_work():
        turn.give_way()
        events.append("long")

    with fairness.take_turn(1) as turn:
        turn.step_back()
        with fairness.take_turn(2):
            thread = threading.Thread(target=long_work)
            thread.start()
            thread.join(0.1)
            events.append("short")
        thread.join()
    assert events == ["short", "long"]
