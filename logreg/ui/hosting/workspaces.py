"""Where an experiment meets the page: its visitor's cache, progress bars and cancellation."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from logreg.common.cache import Cache, get_shared_cache
from logreg.common.errors import Cancelled
from logreg.experiment.workspace import Workspace
from logreg.fitting.records import Run
from logreg.session.session import Session
from logreg.ui.hosting.scheduler import Turn, join_large_file_queue

PATIENCE_SECONDS = 0.5  # work that ends sooner shows no progress
SECONDS_BETWEEN_REPORTS = 0.25
LATER_SECONDS = 20  # that what nobody is waiting for may wait behind new work


class ServerBusy(Exception):
    """Another visitor needs the processor."""


def shared_cache_for(visitor: Session) -> Cache | None:
    """For a sample or a link as it opened. What is uploaded is never worked on in common."""
    files = visitor.project.files.values()
    step = visitor.project.lesson.open_step
    is_as_opened = not visitor.history or (step and step.matches(visitor.settings))
    is_typed_in = visitor.project.typed_case or any(visitor.browser.pasted_texts.values())
    if is_typed_in or not (is_as_opened and files and all(each.is_public for each in files)):
        return None
    view, lasts = (
        visitor.project.fingerprint(),
        bool(visitor.sample_name and not visitor.settings.edits),
    )
    visitor.shared_caches.add(found := get_shared_cache(view, visitor.limits.cache_bytes, lasts))
    return found


def clear_cached_errors(visitor: Session) -> None:
    for cache in (visitor.cache, *visitor.shared_caches):
        cache.drop_errors()


class ScheduledWorkspace(Workspace):
    """Its work gives way to other visitors', and that time does not count against it."""

    def __init__(self, visitor: Session, turn: Turn) -> None:
        super().__init__(visitor.limits, visitor.cache, shared_cache_for(visitor))
        self.turn = turn

    @property
    def seconds_worked(self) -> float:
        return self.turn.work_seconds

    def report_progress(self, doing: str, fraction: float | None) -> None:
        self.turn.yield_to_others()

    @contextmanager
    def waiting(self, doing: str) -> Iterator[None]:
        with self.turn.suspended():
            yield
        self.report_progress(doing, None)


@contextmanager
def scheduled_workspace(visitor: Session) -> Iterator[Workspace]:
    """For work outside a run of the page, such as a download."""
    with Turn(id(visitor)) as turn, (workspace := ScheduledWorkspace(visitor, turn)).job("Working"):
        yield workspace


def stop_if_superseded() -> None:
    """Touching the session is where Streamlit stops a script whose settings have changed."""
    st.session_state.get("token")


class PageWorkspace(ScheduledWorkspace):
    def __init__(self, visitor: Session, turn: Turn) -> None:
        super().__init__(visitor, turn)
        self._show_growing: Callable[[Run], None] | None = None
        self._corner = st.container(key="progress").empty()
        self._bar: DeltaGenerator | None = None
        self._next_report = time.monotonic() + PATIENCE_SECONDS
        # The click has ended the last run of the page. This one must not take the work up again.
        self._is_cancelled = st.session_state.get("cancel", False)
        self._is_ahead, self._is_behind_dialog = False, visitor.is_share_dialog_open

    @contextmanager
    def large_file_slot(self) -> Iterator[None]:
        """Waits, and shows the place, until there is memory to work on a large file.

        A visitor who cancels gets the page at once, on which no job can then begin.
        """
        with join_large_file_queue(self.turn.session_id) as place:
            while not self._is_cancelled and (number := place()):
                if time.monotonic() > self._next_report:
                    self._show(
                        f"Large files take turns. You are number {number} in the queue", None
                    )
                with self.turn.suspended():
                    time.sleep(SECONDS_BETWEEN_REPORTS)
            yield

    @contextmanager
    def showing_partial_runs(self, show: Callable[[Run], None]) -> Iterator[None]:
        """A run within it is shown as it grows."""
        self._show_growing = show
        try:
            yield
        finally:
            self._show_growing = None

    def report_progress(self, doing: str, fraction: float | None) -> None:
        if self._report_is_due():
            self._show(doing, fraction)

    def report_training(self, run_so_far: Callable[[], Run], fraction: float | None) -> None:
        if self._report_is_due():
            self._show("Training", fraction)
            if self._show_growing:
                self._show_growing(run_so_far())

    def pause(self, seconds: float) -> None:
        """Leaves the browser and other visitors alone. What follows is in no hurry."""
        self.turn.defer(LATER_SECONDS)
        with self.turn.suspended():
            time.sleep(seconds)
        self._next_report += seconds

    def start_background_work(self) -> None:
        """Nobody has asked for what follows, so it is silent, and may be given up with `Busy`."""
        self.hide_progress()
        self.turn.defer(LATER_SECONDS)
        self._is_ahead = True
        self._report_is_due()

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
        self.turn.yield_to_others()
        if self._is_ahead:
            if self._is_behind_dialog or not (self.shared_cache or self.turn.is_alone):
                raise ServerBusy
            return False
        if self._is_cancelled:
            raise Cancelled("Cancelled. Change a setting, or go on from here.")
        if time.monotonic() < self._next_report:
            return False
        if self._is_behind_dialog:  # whose changes would wait for this run to end
            raise Cancelled("This goes on once the dialog is closed.")
        self._next_report = time.monotonic() + SECONDS_BETWEEN_REPORTS
        return True
