"""What to take away: the model, a script, a report and a link."""

from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlencode

import streamlit as st

from logreg.experiment import RUN, SAVED
from logreg.export.report import draft_report
from logreg.export.script import write_archive
from logreg.model.file import write_model
from logreg.settings import Stage
from logreg.ui import show
from logreg.ui.page import Page, run
from logreg.views.explanation import Explanation
from logreg.views.training import TrainingView
from logreg.wording import counted

T = TypeVar("T")
MOST_QUICK_WEIGHTS = 20
REPORT: tuple[Stage, ...] = (*RUN, *SAVED, "validation")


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

    show.heading("Link")
    if page.visitor.sample is None:
        show.caption(
            "It carries the settings that say nothing about your data, so not the target or "
            "the features, and asks for the file."
        )
    else:
        show.caption(
            "It opens this sample with these settings. On any page, the address bar holds a link "
            "to that view."
        )
    home = (st.context.url or "").removesuffix("/").removesuffix("/export")
    st.code(f"{home}/?{urlencode(page.query, doseq=True)}", language=None, wrap_lines=True)

    with script:
        show.heading("Script")
        show.caption(
            f"Repeats the run, {counted(experiment.run.iterations, 'step')} on the training rows, "
            "with NumPy and pandas alone. It comes with your rows as they were read, each marked "
            "as train or test."
        )
        archive = _prepared(
            page, "script", RUN, experiment.is_large, lambda: write_archive(experiment)
        )
        if archive:
            show.download("Script and rows", "repeat_run.zip", lambda: archive, "application/zip")
    with report:
        drafts = _prepared(
            page,
            "report",
            REPORT,
            experiment.is_large or saved.model.theta.size > MOST_QUICK_WEIGHTS,
            lambda: [draft_report(experiment, rows) for rows in (True, False)],
        )
        if drafts:
            show.download(
                "Report, with rows of your data", "report.html", drafts[0].page, "text/html"
            )
            show.download(
                "Report, without rows", "report-summary.html", drafts[1].page, "text/html"
            )


def _prepared(
    page: Page, name: str, uses: tuple[Stage, ...], is_slow: bool, build: Callable[[], T]
) -> T | None:
    """Built on the page, where it can show progress: at once, or if slow, when asked."""
    experiment, slot = page.experiment, st.empty()
    also = experiment.source.name, experiment.settings.odds_steps, TrainingView(experiment).through
    waits = is_slow and not experiment.holds(name, uses, *also)
    if waits and not slot.button(f"Prepare the {name}"):
        return None
    built = experiment.stage(name, uses, lambda _: build(), *also, doing=f"Writing the {name}")
    slot.empty()
    return built


run(lay_out)
