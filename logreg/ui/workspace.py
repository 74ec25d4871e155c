"""Where an experiment meets the page: its visitor's cache, progress bars and cancellation."""

import time
from collections.abc import Callable, Hashable
from typing import TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from logreg.errors import Cancelled
from logreg.fitting.records import Run
from logreg.jobs import Workspace
from logreg.ui.cache import Cache
from logreg.ui.fairness import Turn

T = TypeVar("T")
PATIENCE_SECONDS = 0.5  # work that ends sooner shows no progress
SECONDS_BETWEEN_REPORTS = 0.25
POLL_SECONDS = 0.025


class PageWorkspace(Workspace):
    def __init__(self, cache: Cache, turn: Turn) -> None:
        self.cache, self.turn = cache, turn
        self.show_growing: Callable[[Run], None] = lambda _: None
        self._corner = st.container(key="progress").empty()
        self._bar: DeltaGenerator | None = None
        self._next_report = time.monotonic() + PATIENCE_SECONDS
        # The click has ended the last run of the page. This one must not take the work up again.
        self._is_cancelled = st.session_state.get("cancel", False)
        self._is_ahead = False

    def remember(self, name: str, key: Hashable, compute: Callable[[], T]) -> T:
        if not self.cache.holds(name, key):  # a page looks results up hundreds of times
            self.turn.give_way()
        return self.cache.remember(name, key, compute)

    def holds(self, name: str, key: Hashable) -> bool:
        return self.cache.holds(name, key)

    def progress(self, doing: str, fraction: float | None) -> None:
        if self._report_is_due():
            self._show(doing, fraction)

    def training(self, run_so_far: Callable[[], Run], fraction: float) -> None:
        if self._report_is_due():
            self._show("Training", fraction)
            self.show_growing(run_so_far())

    def pause(self, seconds: float) -> None:
        """Leaves the browser and other visitors alone. What follows counts as long work."""
        self.turn.step_back()
        for _ in range(round(seconds / POLL_SECONDS)):
            time.sleep(POLL_SECONDS)
            st.session_state.get("visitor")
        self.turn.give_way()
        self._next_report += seconds

    def work_ahead(self) -> None:
        """Nobody has asked for what follows: it is silent, and raises `Busy` if others wait."""
        self.hide_progress()
        self._is_ahead = True
        self.turn.require_quiet()

    def hide_progress(self) -> None:
        if self._bar is not None:
            self._corner.empty()

    def _show(self, doing: str, fraction: float | None) -> None:
        if self._bar is None:
            box = self._corner.container(horizontal=True, vertical_alignment="center", wrap=False)
            self._bar = box.empty()
            box.button("Cancel", key="cancel")
        self._bar.progress(min(fraction or 0.0, 1.0), f"{doing}…")

    def _report_is_due(self) -> bool:
        """This is also where work stops, or gives way."""
        # Touching the session is where Streamlit stops a script whose settings have changed.
        st.session_state.get("visitor")
        self.turn.give_way()
        if self._is_ahead:
            self.turn.require_quiet()
            return False
        if self._is_cancelled:
            raise Cancelled("Cancelled. Change a setting, or go on from here.")
        if time.monotonic() < self._next_report:
            return False
        self._next_report = time.monotonic() + SECONDS_BETWEEN_REPORTS
        return True
