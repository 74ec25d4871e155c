"""These workspaces connect an experiment's work to the scheduler and to the page.

An experiment reports its progress to its workspace. The workspaces here use those moments to let
other users work, to show a progress bar, and to stop work that is no longer wanted.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import streamlit as st

from logreg.common.cache import Cache, get_shared_cache
from logreg.common.errors import Cancelled
from logreg.common.workspace import Workspace
from logreg.fitting.records import Run
from logreg.session.session import Session
from logreg.ui.hosting.scheduler import Turn, join_large_file_queue
from logreg.ui.hosting.streamlit_internals import Container

PROGRESS_DELAY_SECONDS = 0.5  # Work that ends sooner shows no progress bar.
PROGRESS_INTERVAL_SECONDS = 0.25
LOW_PRIORITY_DELAY_SECONDS = 20  # Work that nobody is waiting for gets this much later a deadline.
CANCEL_BUTTON_KEY = "cancel"


class ServerBusy(Exception):
    """Background work was given up, because something more urgent needs the processor."""


def shared_cache_for(session: Session) -> Cache | None:
    """Return the cache that this session shares with all who have the same view open, or None.

    Only a sample or a shared link, as it was opened, is shared. Results that depend on anything
    uploaded or typed in never are. The session holds on to the cache, for those who come later.
    """
    project = session.project
    files = project.files.values()
    has_only_public_files = bool(files) and all(file.is_public for file in files)
    has_typed_input = project.typed_case or any(session.browser.pasted_texts.values())
    lesson_step = project.lesson.open_step
    is_on_lesson_step = lesson_step is not None and lesson_step.matches(session.settings)
    is_as_opened = not session.undo_stack.can_undo or is_on_lesson_step
    if has_typed_input or not has_only_public_files or not is_as_opened:
        return None
    is_unedited_sample = bool(session.sample_name and not session.settings.edits)
    cache = get_shared_cache(project.fingerprint(), session.limits.cache_bytes, is_unedited_sample)
    session.shared_caches.add(cache)
    return cache


def clear_cached_errors(session: Session) -> None:
    """Forget the failures in the session's caches, so that the work is tried again."""
    for cache in (session.cache, *session.shared_caches):
        cache.drop_errors()


class ScheduledWorkspace(Workspace):
    """A workspace that yields to other users. Its time limit leaves out the time spent waiting."""

    def __init__(self, session: Session, turn: Turn) -> None:
        super().__init__(session.limits, session.cache, shared_cache_for(session))
        self.turn = turn

    @property
    def seconds_worked(self) -> float:
        return self.turn.work_seconds

    def report_progress(self, doing: str, fraction: float | None) -> None:
        """Let more urgent work run. This workspace shows no progress."""
        self.turn.yield_to_others()

    @contextmanager
    def waiting(self, doing: str) -> Iterator[None]:
        """Give up the processor during a block that waits for another user's work."""
        with self.turn.suspended():
            yield
        self.report_progress(doing, None)


@contextmanager
def scheduled_workspace(session: Session) -> Iterator[Workspace]:
    """Wait for a turn, and yield a workspace for work outside a page, such as a download."""
    with Turn(id(session)) as turn:
        workspace = ScheduledWorkspace(session, turn)
        with workspace.job("Working"):
            yield workspace


class PageWorkspace(ScheduledWorkspace):
    """The workspace of one rerun of a page. Long work shows a progress bar and a Cancel button."""

    def __init__(self, session: Session, turn: Turn) -> None:
        super().__init__(session, turn)
        self._progress_area = st.container(key="progress").empty()
        self._progress_bar: Container | None = None
        self._next_report_time = time.monotonic() + PROGRESS_DELAY_SECONDS
        self._show_partial_run: Callable[[Run], None] | None = None
        # A click on Cancel has ended the previous rerun. This one must not start the work again.
        self._is_cancelled = st.session_state.get(CANCEL_BUTTON_KEY, False)
        self._is_in_background = False
        self._is_behind_dialog = session.is_share_dialog_open

    @contextmanager
    def large_file_slot(self) -> Iterator[None]:
        """Wait until this session may work on a large file, and hold that slot during the block.

        The position in the queue is shown meanwhile. A user who cancels gets the page at once,
        but no work can begin on it.
        """
        with join_large_file_queue(self.turn.session_id) as queue_position:
            while not self._is_cancelled and (position := queue_position()):
                if time.monotonic() > self._next_report_time:
                    message = f"Large files take turns. You are number {position} in the queue"
                    self._show_progress(message, None)
                with self.turn.suspended():
                    time.sleep(PROGRESS_INTERVAL_SECONDS)
            yield

    @contextmanager
    def showing_partial_runs(self, show: Callable[[Run], None]) -> Iterator[None]:
        """During the block, call `show` with the run so far whenever training reports progress."""
        self._show_partial_run = show
        try:
            yield
        finally:
            self._show_partial_run = None

    def report_progress(self, doing: str, fraction: float | None) -> None:
        """Yield to other users, raise if the work must stop, and update the progress bar if due."""
        self._yield_or_stop()
        if self._claim_report():
            self._show_progress(doing, fraction)

    def report_training(self, run_so_far: Callable[[], Run], fraction: float | None) -> None:
        """Do as `report_progress` does, and also show the run so far if that was asked for."""
        self._yield_or_stop()
        if self._claim_report():
            self._show_progress("Training", fraction)
            if self._show_partial_run:
                self._show_partial_run(run_so_far())

    def pause(self, seconds: float) -> None:
        """Sleep while the browser and other users work. The rest of the rerun has low priority."""
        self.turn.defer(LOW_PRIORITY_DELAY_SECONDS)
        with self.turn.suspended():
            time.sleep(seconds)
        self._next_report_time += seconds

    def start_background_work(self) -> None:
        """Treat the rest of this rerun as work that nobody is waiting for.

        It has low priority and shows no progress. It may be given up at any time, even within this
        call, by raising `ServerBusy`.
        """
        self.hide_progress()
        self.turn.defer(LOW_PRIORITY_DELAY_SECONDS)
        self._is_in_background = True
        self._yield_or_stop()

    def hide_progress(self) -> None:
        if self._progress_bar is not None:
            self._progress_area.empty()

    def _show_progress(self, message: str, fraction: float | None) -> None:
        """Update the progress bar. The first call creates it, with its Cancel button."""
        if self._progress_bar is None:
            row = self._progress_area.container(
                horizontal=True, vertical_alignment="center", wrap=False
            )
            self._progress_bar = row.empty()
            row.button("Cancel", key=CANCEL_BUTTON_KEY)
        self._progress_bar.progress(min(fraction or 0.0, 1.0), f"{message}…")

    def _yield_or_stop(self) -> None:
        """Let more urgent work run, and raise `ServerBusy` or `Cancelled` if this must stop."""
        self.turn.yield_to_others()
        if self._is_in_background:
            # Results in a shared cache serve other users too, so that work goes on.
            is_worthwhile = self.shared_cache or self.turn.is_alone
            if self._is_behind_dialog or not is_worthwhile:
                raise ServerBusy
        elif self._is_cancelled:
            raise Cancelled("Cancelled. Change a setting, or go on from here.")

    def _claim_report(self) -> bool:
        """Return whether progress should be shown now, and if so, schedule the next report.

        Behind a dialog, work that is long enough for a report raises `Cancelled` instead, because
        changes in the dialog would have to wait for this rerun to end.
        """
        if self._is_in_background or time.monotonic() < self._next_report_time:
            return False
        if self._is_behind_dialog:
            raise Cancelled("This goes on once the dialog is closed.")
        self._next_report_time = time.monotonic() + PROGRESS_INTERVAL_SECONDS
        return True
