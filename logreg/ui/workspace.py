"""Where an experiment meets the page: its visitor's cache, progress bars and cancellation."""

import time
from collections.abc import Callable, Hashable
from typing import TypeVar

import streamlit as st

from logreg.core import Run
from logreg.experiment import Workspace
from logreg.ui.cache import Cache
from logreg.ui.fairness import Turn

T = TypeVar("T")
PATIENCE_SECONDS = 0.5  # work that ends sooner shows no progress
SECONDS_BETWEEN_REPORTS = 0.25
POLL_SECONDS = 0.025


class CachedWorkspace(Workspace):
    """Silent, for downloads: they are built outside any run of the page."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache

    def remember(self, name: str, key: Hashable, compute: Callable[[], T]) -> T:
        return self.cache.remember(name, key, compute)

    def holds(self, name: str, key: Hashable) -> bool:
        return self.cache.holds(name, key)


class PageWorkspace(CachedWorkspace):
    def __init__(self, cache: Cache, turn: Turn, iterations: int) -> None:
        super().__init__(cache)
        self.turn = turn
        self.show_growing: Callable[[Run], None] = lambda _: None
        self._iterations = iterations
        self._bar = st.container(key="progress").empty()
        self._next_report = time.monotonic() + PATIENCE_SECONDS
        self._depth = 0
        self._showing = False

    def remember(self, name: str, key: Hashable, compute: Callable[[], T]) -> T:
        self.turn.give_way()
        self._depth += 1
        try:
            return super().remember(name, key, compute)
        finally:
            self._depth -= 1
            if self._showing and not self._depth:
                self._showing = False
                self._bar.empty()

    def progress(self, doing: str, fraction: float) -> None:
        self.working()
        if self._report_is_due():
            self._show(doing, fraction)

    def training(self, run_so_far: Callable[[], Run]) -> None:
        self.working()
        if self._report_is_due():
            run = run_so_far()
            self._show("Training", run.iterations / self._iterations)
            self.show_growing(run)

    def working(self) -> None:
        # Touching the session is where Streamlit stops a script whose settings have changed.
        st.session_state.get("visitor")
        self.turn.give_way()

    def pause(self, seconds: float) -> None:
        """Leaves the browser and other visitors alone. What follows counts as long work."""
        self.turn.step_back()
        for _ in range(round(seconds / POLL_SECONDS)):
            time.sleep(POLL_SECONDS)
            st.session_state.get("visitor")
        self.turn.give_way()

    def working_ahead(self) -> None:
        """For work that nobody has asked for yet. Raises `Busy` on a server that others need."""
        self.working()
        self.turn.require_quiet()

    def _show(self, doing: str, fraction: float) -> None:
        self._showing = True
        self._bar.progress(min(fraction, 1.0), f"{doing}…")

    def _report_is_due(self) -> bool:
        if time.monotonic() < self._next_report:
            return False
        self._next_report = time.monotonic() + SECONDS_BETWEEN_REPORTS
        return True
