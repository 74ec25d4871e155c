"""Where an experiment meets the page: its visitor's cache, progress bars and cancellation."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from logreg.cache import Cache, Stage
from logreg.errors import Cancelled
from logreg.fitting.records import Run
from logreg.jobs import Workspace
from logreg.limits import Limits
from logreg.ui.scheduler import Turn

T = TypeVar("T")
PATIENCE_SECONDS = 0.5  # work that ends sooner shows no progress
SECONDS_BETWEEN_REPORTS = 0.25
POLL_SECONDS = 0.025


class PageWorkspace(Workspace):
    def __init__(self, limits: Limits, cache: Cache, turn: Turn) -> None:
        super().__init__(limits, cache)
        self.turn = turn
        self._show_growing: Callable[[Run], None] | None = None
        self._corner = st.container(key="progress").empty()
        self._bar: DeltaGenerator | None = None
        self._next_report = time.monotonic() + PATIENCE_SECONDS
        # The click has ended the last run of the page. This one must not take the work up again.
        self._is_cancelled = st.session_state.get("cancel", False)
        self._is_ahead = False

    def remember(
        self, stage: Stage, arguments: tuple[Any, ...], compute: Callable[[], T], doing: str
    ) -> T:
        if not self.cache.holds(stage, arguments):
            self.turn.give_way()
        return super().remember(stage, arguments, compute, doing)

    @contextmanager
    def showing_growth(self, show: Callable[[Run], None]) -> Iterator[None]:
        """A run within it is shown as it grows."""
        self._show_growing = show
        try:
            yield
        finally:
            self._show_growing = None

    def progress(self, doing: str, fraction: float | None) -> None:
        if self._report_is_due():
            self._show(doing, fraction)

    def training(self, run_so_far: Callable[[], Run], fraction: float | None) -> None:
        if self._report_is_due():
            self._show("Training", fraction)
            if self._show_growing:
                self._show_growing(run_so_far())

    def pause(self, seconds: float) -> None:
        """Leaves the browser and other visitors alone. What follows counts as long work."""
        self.turn.step_back()
        for _ in range(round(seconds / POLL_SECONDS)):
            time.sleep(POLL_SECONDS)
            st.session_state.get("token")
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
        st.session_state.get("token")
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
