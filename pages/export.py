"""What to take away: files, a link, the model as a formula, and the calls that repeat it."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import streamlit as st

from logreg.common.errors import UserError
from logreg.common.formatting import counted, listed
from logreg.experiment import Experiment
from logreg.export.refit_scripts import RefitScripts
from logreg.export.report import draft_reports
from logreg.export.scoring_code import writers
from logreg.export.script import write_script_archive
from logreg.model.file import write_model
from logreg.ui import controls, share_dialog, show, sidebar
from logreg.ui.page import Page, run_page
from logreg.views.explain.explanation import ExplanationView

T = TypeVar("T")
MOST_QUICK_WEIGHTS = 20
WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
TABS = {"files": "Files", "formula": "SQL, spreadsheet and Python", "call": "R and statsmodels"}
LANGUAGES = {"sql": "SQL", "sheet": "Spreadsheet", "python": "Python"}
NO_ROOM_FOR_CODES = (
    "A cell has no room to check this many numbers for codes such as -999, which Predict refuses. "
    "Blank any that your file did not have."
)
MOST_LETTERS_SHOWN = 20_000


def lay_out(page: Page) -> None:
    experiment = page.experiment
    show.heading("Take it away", experiment.data.dataset.target.description)
    tab = controls.tabs(TABS)
    show.warnings(experiment.prediction.saved_model.notes)
    {"files": _files, "formula": _formula, "call": _call}[tab](page)


def _formula(page: Page) -> None:
    experiment, saved = page.experiment, page.experiment.prediction.saved_model
    language = st.radio(
        "Language", list(LANGUAGES), format_func=LANGUAGES.__getitem__, horizontal=True,
        label_visibility="collapsed", key="language", persist_state="session",
    )  # fmt: skip
    about = writers.describe_scoring_code(saved)
    if language == "sheet":
        header = experiment.data.file_table.header
        formulas, refuses_codes = experiment.work(writers.write_spreadsheet_formulas, saved, header)
        cells = (
            f"“{name}” in {cell[1:]}"
            for name, cell in writers.cell_references(saved, header).items()
        )
        show.caption(
            f"{about} It is for row 2 of a sheet like your file, with {listed(cells, 6)}. In the "
            "download, which suits any language's separators, paste your rows and fill it down."
        )
        show.warnings([NO_ROOM_FOR_CODES] * (not refuses_codes))
        workbook = experiment.work(writers.write_workbook, saved, header, formulas)
        show.download("Download", "model.xlsx", lambda: workbook, WORKBOOK)
        for name, formula in formulas.items():
            show.caption(name)
            _code(formula, None)
    elif language == "sql":
        text = experiment.work(writers.write_sql, saved, doing="Writing it")
        show.caption(f"{about} Put it after SELECT. It is tested on SQLite, and takes ISO dates.")
        show.download("Download", "model.sql", lambda: text, "text/plain")
        _code(text, "sql")
    else:
        text = experiment.work(writers.write_python, saved, doing="Writing it")
        show.caption(f"{about} It needs no package, and takes dates as such or in ISO form.")
        show.download("Download", "model.py", lambda: text, "text/plain")
        _code(text, "python")


def _call(page: Page) -> None:
    calls, scripts = RefitScripts(page.experiment.final_model.fit, page.experiment.data.dataset), {}
    if calls.unavailable_note:
        show.banner(calls.unavailable_note)
        return
    show.caption(calls.description)
    download = st.container()
    writers = (
        ("R", "fit.R", "r", calls.write_r),
        ("statsmodels", "fit.py", "python", calls.write_statsmodels),
    )
    for title, name, language, write in writers:
        show.heading(title)
        try:
            scripts[name] = write()
            _code(scripts[name], language)
        except UserError as error:
            show.banner(str(error))
    with download:
        build = partial(calls.write_archive, scripts)
        show.download("Calls, with rows of your data", "review.zip", build, "application/zip")


def _code(text: str, language: str | None) -> None:
    if len(text) > MOST_LETTERS_SHOWN:
        show.caption(f"It has {len(text):,} characters, too many to show here.")
    else:
        st.code(text, language, wrap_lines=True)


def _files(page: Page) -> None:
    experiment = page.experiment
    explanation, saved = ExplanationView(experiment), experiment.prediction.saved_model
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
        "Your data and any further files, with all settings, what you pinned and the typed case. "
        "Upload it here, or give it to “logreg” or “logreg fit”.",
    )
    sidebar.project_download_button(page.session, "Project")
    show.heading(
        "Link",
        "To these settings and, if you choose, the data and a lesson of your own. Also as a QR "
        "code, or a frame for a course page.",
    )
    share_dialog.show_button(page.session)

    with script:
        show.heading("Script")
        show.caption(
            f"Repeats the run, {counted(experiment.training.run.iterations, 'step')} on the training rows, "
            "with NumPy and pandas alone. It comes with your rows as they were read, each marked "
            "as train or test."
        )
        archive = _prepared(experiment, "script", write_script_archive, experiment.data.is_large)
        if archive:
            show.download("Script and rows", "repeat_run.zip", lambda: archive, "application/zip")
    with report:
        is_slow = experiment.data.is_large or saved.model.theta.size > MOST_QUICK_WEIGHTS
        drafts = _prepared(experiment, "report", draft_reports, is_slow)
        if drafts:
            show.download(
                "Report, with rows of your data", "report.html", drafts[0].to_html, "text/html"
            )
            show.download(
                "Report, without rows", "report-summary.html", drafts[1].to_html, "text/html"
            )


def _prepared(
    experiment: Experiment, name: str, write: Callable[[Experiment], T], is_slow: bool
) -> T | None:
    """Built on the page, where it can show progress: at once, or if slow, when asked."""

    def build(own: Experiment) -> T:
        return own.work_on_all(write, f"Writing the {name}")

    slot = st.empty()
    if is_slow and not experiment.is_cached(build) and not slot.button(f"Prepare the {name}"):
        return None
    built = build(experiment)
    slot.empty()
    return built


run_page(lay_out)
