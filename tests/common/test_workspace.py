"""Long work says what it is doing, and stops when told to."""

import io
import sys
import threading
from dataclasses import replace

import pytest

from logreg import terminal
from logreg.common import progress
from logreg.common.errors import Cancelled
from logreg.common.workspace import Workspace
from logreg.export.report import draft_report
from logreg.export.script import write_script_archive
from logreg.views.explain.checks import ChecksView
from tests.tables import experiment_on_customers


class CancellingWorkspace(Workspace):
    """Cancels the job with the label `doing` when it is half done."""

    def __init__(self, doing):
        super().__init__()
        self.doing = doing

    def report_progress(self, doing, fraction):
        if doing == self.doing and (fraction or 0) >= 0.5:
            raise Cancelled("Cancelled.")


@pytest.mark.parametrize(
    ("doing", "work"),
    [
        ("Cross-validating", lambda experiment: experiment.evaluation.cross_validation),
        ("Trying each λ", lambda experiment: experiment.tuning.l2_search),
        (
            "Fitting each feature alone",
            lambda experiment: experiment.explanation.unadjusted_effects,
        ),
        ("Working out intervals", lambda experiment: experiment.explanation.coefficients),
        ("Testing each feature", lambda experiment: ChecksView(experiment).tables()),
        ("Testing each feature", lambda experiment: draft_report(experiment, with_rows=True)),
        ("Working", lambda experiment: experiment.write_document(write_script_archive, "Working")),
    ],
)
def test_a_job_can_be_cancelled_halfway_and_started_again(monkeypatch, doing, work):
    monkeypatch.setattr(progress, "INTERVAL", 0)
    experiment = replace(experiment_on_customers(firth=True), workspace=CancellingWorkspace(doing))
    with pytest.raises(Cancelled):
        work(experiment)
    experiment.workspace.doing = None
    assert work(experiment) is not None


def test_a_call_that_never_ticks_can_be_abandoned():
    release = threading.Event()
    with pytest.raises(ZeroDivisionError), progress.report_to(lambda _: 1 / 0):
        progress.call_cancellably(release.wait)
    release.set()
    assert progress.call_cancellably(lambda: 7) == 7
    with pytest.raises(KeyError):
        progress.call_cancellably(lambda: {}[0])


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_is_shown_progress_and_is_left_clean(monkeypatch, is_terminal):
    has_drawn = threading.Event()

    class Screen(io.StringIO):
        def isatty(self):
            return is_terminal

        def flush(self):
            has_drawn.set()

    monkeypatch.setattr(sys, "stderr", screen := Screen())
    monkeypatch.setattr(terminal, "SECONDS_BEFORE_FIRST_REPORT", 0)
    workspace = terminal.TerminalWorkspace()
    workspace.report_progress("Training", 0.4)
    with workspace.showing_progress():
        has_drawn.wait(10 if is_terminal else 0.05)
    assert ("Training… 40%" in screen.getvalue()) == is_terminal
    assert screen.getvalue().endswith(" \r") == is_terminal
