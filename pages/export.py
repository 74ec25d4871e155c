"""What to take away: the model, the project, a script, a report and a link."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

from logreg.experiment import Experiment
from logreg.export.report import draft_reports
from logreg.export.script import write_archive
from logreg.model.file import write_model
from logreg.ui import share, show, sidebar
from logreg.ui.page import Page, run
from logreg.views.explanation import Explanation
from logreg.wording import counted

T = TypeVar("T")
MOST_QUICK_WEIGHTS = 20


def lay_out(page: Page) -> None:
    experiment = page.experiment
    explanation, saved = Explanation(experiment), experiment.saved_model
    show.heading("Take it away", experiment.dataset.target.description)
    show.warnings(saved.notes)
    model, script, report = st.columns(3, border=True)
    with model:
        show.heading("Model file")
        show.caption(
            f"{explanation.description}: its encoding, coefficients, threshold and settings, and "
            "no training rows. Load it on the Predict page, or use “logreg predict”."
        )
        show.download("Model", "model.json", lambda: write_model(saved), "application/json")
    with report:
        show.heading("Report")
        show.caption(
            "The run and the final fit, with the settings, notes, charts and tables, as one page "
            "that opens offline. Its scatter chart holds up to 1,000 rows of your data."
        )

    show.heading(
        "Project",
        "Your data and any further files, with all settings, the pinned runs and the typed case. "
        "Upload it here, or give it to “logreg” or “logreg fit”.",
    )
    sidebar.project_download(page.visitor, "Project")
    show.heading(
        "Link",
        "To these settings and, if you choose, the data and a lesson of your own. Also as a QR "
        "code, or a frame for a course page.",
    )
    share.button(page.visitor)

    with script:
        show.heading("Script")
        show.caption(
            f"Repeats the run, {counted(experiment.run.iterations, 'step')} on the training rows, "
            "with NumPy and pandas alone. It comes with your rows as they were read, each marked "
            "as train or test."
        )
        archive = _prepared(experiment, "script", write_archive, experiment.is_large)
        if archive:
            show.download("Script and rows", "repeat_run.zip", lambda: archive, "application/zip")
    with report:
        is_slow = experiment.is_large or saved.model.theta.size > MOST_QUICK_WEIGHTS
        drafts = _prepared(experiment, "report", draft_reports, is_slow)
        if drafts:
            show.download(
                "Report, with rows of your data", "report.html", drafts[0].page, "text/html"
            )
            show.download(
                "Report, without rows", "report-summary.html", drafts[1].page, "text/html"
            )


def _prepared(
    experiment: Experiment, name: str, write: Callable[[Experiment], T], is_slow: bool
) -> T | None:
    """Built on the page, where it can show progress: at once, or if slow, when asked."""

    def build(own: Experiment) -> T:
        return own.work_on_all(write, f"Writing the {name}")

    slot = st.empty()
    if is_slow and not experiment.holds(build) and not slot.button(f"Prepare the {name}"):
        return None
    built = build(experiment)
    slot.empty()
    return built


run(lay_out)
