"""Show one line of progress in the terminal, for commands that take a while."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from logreg.common.workspace import Workspace

SECONDS_BEFORE_FIRST_REPORT = 1.5  # work that ends sooner shows no progress
SECONDS_BETWEEN_REPORTS = 0.25


class TerminalWorkspace(Workspace):
    """The workspace of the command line, which shows progress on standard error."""

    _status = "Starting…"

    def report_progress(self, doing: str, fraction: float | None) -> None:
        self._status = f"{doing}…" if fraction is None else f"{doing}… {fraction:.0%}"

    @contextmanager
    def showing_progress(self) -> Iterator[None]:
        """Show the progress line during the block, if standard error is a terminal.

        A thread draws the line, so that it also moves during a long call into a library.
        """
        has_ended = threading.Event()
        thread = threading.Thread(target=self._draw_until, args=(has_ended,), daemon=True)
        if sys.stderr and sys.stderr.isatty():
            thread.start()
        try:
            yield
        finally:
            has_ended.set()
            if thread.is_alive():
                thread.join()

    def _draw_until(self, has_ended: threading.Event) -> None:
        """Redraw the line at intervals until the event is set, and then erase it."""
        start_time = time.monotonic()
        delay = SECONDS_BEFORE_FIRST_REPORT
        width = 0
        while not has_ended.wait(delay):
            line = f"{self._status} ({time.monotonic() - start_time:.0f} s; Ctrl+C cancels)"
            width = max(width, len(line))
            print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)
            delay = SECONDS_BETWEEN_REPORTS
        if width:
            print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)
