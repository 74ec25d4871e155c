"""Long work says what it is doing, and stops when told to."""

import io
import sys
import threading
from dataclasses import replace

import pytest

from logreg import terminal
from logreg.errors import Cancelled
from logreg.export.report import draft_report
from logreg.export.script import write_archive
from logreg.fitting import progress
from logreg.jobs import Workspace
from logreg.views.checks import Checks
from logreg.views.evaluation import Evaluation
from logreg.views.explanation import Explanation
from logreg.views.paper import Paper
from tests.tables import on_customers


class Impatient(Workspace):
    """Cancels the named job halfway."""

    def __init__(self, doing):
        super().__init__()
        self.doing = doing

    def report_progress(self, doing, fraction):
        if doing == self.doing and (fraction or 0) >= 0.5:
            raise Cancelled


@pytest.mark.parametrize(
    ("doing", "work"),
    [
        ("Cross-validating", lambda experiment: Evaluation(experiment).cross_validation()),
        ("Trying each λ", lambda experiment: Evaluation(experiment).l2_search()),
        (
            "Fitting each feature alone",
            lambda experiment: Paper(Explanation(experiment)).effect_table(),
        ),
        ("Working out intervals", lambda experiment: Explanation(experiment).coefficients),
        ("Testing each feature", lambda experiment: Checks(experiment).tables()),
        ("Testing each feature", lambda experiment: draft_report(experiment, with_rows=True)),
        ("Working", lambda it: it.work_on_all(write_archive, "Working")),
    ],
)
def test_a_job_can_be_cancelled_halfway_and_taken_up_again(monkeypatch, doing, work):
    monkeypatch.setattr(progress, "INTERVAL", 0)
    experiment = replace(on_customers(firth=True), workspace=Impatient(doing))
    with pytest.raises(Cancelled):
        work(experiment)
    experiment.workspace.doing = None
    assert work(experiment) is not None


def test_a_call_that_never_ticks_can_be_left_behind():
    release = threading.Event()
    with pytest.raises(ZeroDivisionError), progress.job(lambda _: 1 / 0):
        progress.watched(release.wait)
    release.set()
    assert progress.watched(lambda: 7) == 7
    with pytest.raises(KeyError):
        progress.watched(lambda: {}[0])


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_is_shown_progress_and_is_left_clean(monkeypatch, is_terminal):
    drawn = threading.Event()

    class Screen(io.StringIO):
        def isatty(self):
            return is_terminal

        def flush(self):
            drawn.set()

    monkeypatch.setattr(sys, "stderr", screen := Screen())
    monkeypatch.setattr(terminal, "PATIENCE_SECONDS", 0)
    workspace = terminal.Terminal()
    workspace.report_progress("Training", 0.4)
    with workspace.showing_progress():
        drawn.wait(10 if is_terminal else 0.05)
    assert ("Training… 40%" in screen.getvalue()) == is_terminal
    assert screen.getvalue().endswith(" \r") == is_terminal
