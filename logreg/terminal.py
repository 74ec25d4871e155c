"""One line of progress in a terminal, for work that lasts."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from logreg.experiment.workspace import Workspace

PATIENCE_SECONDS = 1.5
SECONDS_BETWEEN_REPORTS = 0.25


class TerminalWorkspace(Workspace):
    doing = "Starting…"

    def report_progress(self, doing: str, fraction: float | None) -> None:
        self.doing = f"{doing}…" + ("" if fraction is None else f" {fraction:.0%}")

    @contextmanager
    def showing_progress(self) -> Iterator[None]:
        """A thread draws the line, so that it also moves during a library's long call."""
        ended, began = threading.Event(), time.monotonic()

        def draw() -> None:
            width = 0
            while not ended.wait(SECONDS_BETWEEN_REPORTS if width else PATIENCE_SECONDS):
                line = f"{self.doing} ({time.monotonic() - began:.0f} s; Ctrl+C cancels)"
                width = max(width, len(line))
                print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)
            if width:
                print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)

        drawer = threading.Thread(target=draw, daemon=True)
        if sys.stderr and sys.stderr.isatty():
            drawer.start()
        try:
            yield
        finally:
            ended.set()
            if drawer.ident:
                drawer.join()
