"""What to take away: the model, a script, a report and a link."""

from urllib.parse import urlencode

import streamlit as st

from logreg.export.report import write_report
from logreg.export.script import write_archive, write_script
from logreg.model.file import write_model
from logreg.ui import show
from logreg.ui.page import Page, run
from logreg.views.explanation import Explanation
from logreg.wording import counted


def lay_out(page: Page) -> None:
    # Downloads are built on a click, where an error cannot be shown: meet any here first.
    experiment, offline = page.experiment, page.offline
    explanation = Explanation(experiment)
    show.heading("Take it away", experiment.dataset.target.description)
    model, script, report = st.columns(3, border=True)
    with model:
        show.heading("Model file")
        show.caption(
            f"{explanation.description}: its encoding, coefficients, threshold and settings, and "
            "no training rows. Load it on the Predict page, or use “logreg predict”."
        )
        show.download(
            "Model", "model.json", lambda: write_model(offline.saved_model), "application/json"
        )
    with report:
        show.heading("Report")
        show.caption(
            "The run and the final fit, with the settings, notes, charts and tables, as one page "
            "that opens offline. Its scatter chart holds up to 1,000 rows of your data."
        )
        show.download(
            "Report, with rows of your data",
            "report.html",
            lambda: write_report(offline, with_rows=True),
            "text/html",
        )
        show.download(
            "Report, without rows",
            "report-summary.html",
            lambda: write_report(offline, with_rows=False),
            "text/html",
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
        write_script(experiment)
        show.download(
            "Script and rows", "repeat_run.zip", lambda: write_archive(offline), "application/zip"
        )


run(lay_out)
