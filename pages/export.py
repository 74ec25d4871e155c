"""The Export page: files to download, a link to share, and the model as code in other languages."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import streamlit as st

from logreg.common.errors import UserError
from logreg.common.notes import Count, Listing, Note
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

TABS = {"files": "Files", "formula": "SQL, spreadsheet and Python", "call": "R and statsmodels"}
LANGUAGES = {"sql": "SQL", "sheet": "Spreadsheet", "python": "Python"}
XLSX_MIME_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MAX_WEIGHTS_FOR_QUICK_REPORT = 20  # with more, the report is written only on request
MAX_CODE_LENGTH_SHOWN = 20_000  # in characters
MAX_CELLS_LISTED = 6
NO_ROOM_FOR_CODES = Note(
    "A cell has no room to check this many numbers for codes such as -999, which Predict refuses. "
    "Blank any that your file did not have."
)


def lay_out(page: Page) -> None:
    """Show the page's heading and the tab that is open."""
    experiment = page.experiment
    show.heading("Take it away", experiment.data.dataset.target.description)
    tab = controls.tabs(TABS)
    show.warnings(experiment.prediction.saved_model.notes)
    if tab == "files":
        _show_files_tab(page)
    elif tab == "formula":
        _show_scoring_code_tab(experiment)
    else:
        _show_refit_scripts_tab(experiment)


def _show_files_tab(page: Page) -> None:
    """Show the downloads and the link. The slow ones are filled in last, so the rest come first."""
    experiment = page.experiment
    model_card, script_card, report_card = st.columns(3, border=True)
    with model_card:
        _show_model_download(experiment)
    with report_card:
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

    with script_card:
        _show_script_download(experiment)
    with report_card:
        _show_report_downloads(experiment)


def _show_model_download(experiment: Experiment) -> None:
    """Show the download of the final model as a JSON file."""
    show.heading("Model file")
    show.caption(
        f"{ExplanationView(experiment).description}: its encoding, coefficients, threshold and "
        "settings, and no training rows. Load it on the Predict page, or use “logreg predict”."
    )
    write_file = partial(write_model, experiment.prediction.saved_model)
    show.download("Model", "model.json", write_file, "application/json")


def _show_script_download(experiment: Experiment) -> None:
    """Show the download of the NumPy script that repeats the run."""
    show.heading("Script")
    show.caption(
        f"Repeats the run, {Count(experiment.training.run.iterations):# step|# steps} on the "
        "training rows, with NumPy and pandas alone. It comes with your rows as they were read, "
        "each marked as train or test."
    )
    archive = _write_when_wanted(
        experiment,
        write_script_archive,
        is_slow=experiment.data.is_large,
        button_label="Prepare the script",
        progress_label="Writing the script",
    )
    if archive:
        show.download("Script and rows", "repeat_run.zip", lambda: archive, "application/zip")


def _show_report_downloads(experiment: Experiment) -> None:
    """Show the downloads of the HTML report, with and without rows of the data."""
    weight_count = experiment.prediction.saved_model.model.theta.size
    drafts = _write_when_wanted(
        experiment,
        draft_reports,
        is_slow=experiment.data.is_large or weight_count > MAX_WEIGHTS_FOR_QUICK_REPORT,
        button_label="Prepare the report",
        progress_label="Writing the report",
    )
    if drafts:
        show.download(
            "Report, with rows of your data", "report.html", drafts.with_rows.to_html, "text/html"
        )
        show.download(
            "Report, without rows", "report-summary.html", drafts.without_rows.to_html, "text/html"
        )


def _write_when_wanted(
    experiment: Experiment,
    write: Callable[[Experiment], T],
    is_slow: bool,
    button_label: str,
    progress_label: str,
) -> T | None:
    """Return `write(experiment)`. If that is slow, show a button and return None until it is used.

    The document is written now and not when it is downloaded, so that the page can show progress.
    """

    def get_document(experiment: Experiment) -> T:
        return experiment.write_document(write, progress_label)

    button_slot = st.empty()
    if is_slow and not experiment.is_cached(get_document) and not button_slot.button(button_label):
        return None
    document = get_document(experiment)
    button_slot.empty()
    return document


def _show_scoring_code_tab(experiment: Experiment) -> None:
    """Show code that computes the final model's predictions, in the language that is chosen."""
    language = st.radio(
        "Language",
        list(LANGUAGES),
        format_func=lambda name: LANGUAGES[name],
        horizontal=True,
        label_visibility="collapsed",
        key="language",
        persist_state="session",
    )
    description = writers.describe_scoring_code(experiment.prediction.saved_model)
    if language == "sheet":
        _show_spreadsheet_formulas(experiment, description)
    elif language == "sql":
        code = experiment.rendering.scoring_code(writers.write_sql)
        show.caption(
            f"{description} Put it after SELECT. It is tested on SQLite, and takes ISO dates."
        )
        show.download("Download", "model.sql", lambda: code, "text/plain")
        _show_code(code, "sql")
    else:
        code = experiment.rendering.scoring_code(writers.write_python)
        show.caption(f"{description} It needs no package, and takes dates as such or in ISO form.")
        show.download("Download", "model.py", lambda: code, "text/plain")
        _show_code(code, "python")


def _show_spreadsheet_formulas(experiment: Experiment, description: Note) -> None:
    """Show the model as spreadsheet formulas, and the download of a workbook that holds them."""
    formulas = experiment.rendering.spreadsheet_formulas(writers.write_spreadsheet_formulas)
    references = writers.cell_references(
        experiment.prediction.saved_model, experiment.data.file_table.header
    )
    cells = Listing(
        (f"“{name}” in {cell.removeprefix('$')}" for name, cell in references.items()),
        MAX_CELLS_LISTED,
    )
    show.caption(
        f"{description} It is for row 2 of a sheet like your file, with {cells}. In the download, "
        "which suits any language's separators, paste your rows and fill it down."
    )
    show.warnings([] if formulas.rejects_missing_codes else [NO_ROOM_FOR_CODES])
    workbook = experiment.rendering.workbook(writers.write_workbook, formulas.by_column)
    show.download("Download", "model.xlsx", lambda: workbook, XLSX_MIME_TYPE)
    for column_name, formula in formulas.by_column.items():
        show.caption(column_name)
        _show_code(formula, language=None)


def _show_refit_scripts_tab(experiment: Experiment) -> None:
    """Show the scripts that repeat the final fit in R and in statsmodels."""
    refit = RefitScripts(experiment.final_model.fit, experiment.data.dataset)
    if refit.unavailable_note:
        show.banner(refit.unavailable_note)
        return
    show.caption(refit.description)
    download_area = st.container()
    scripts: dict[str, str] = {}  # by file name

    def show_script(title: str, file_name: str, language: str, write: Callable[[], str]) -> None:
        """Show one script and add it to the download, or say why it cannot be written."""
        show.heading(title)
        try:
            scripts[file_name] = write()
        except UserError as error:
            show.banner(str(error))
        else:
            _show_code(scripts[file_name], language)

    show_script("R", "fit.R", "r", refit.write_r)
    show_script("statsmodels", "fit.py", "python", refit.write_statsmodels)
    with download_area:
        write_archive = partial(refit.write_archive, scripts)
        show.download(
            "Calls, with rows of your data", "review.zip", write_archive, "application/zip"
        )


def _show_code(code: str, language: str | None) -> None:
    """Show code with syntax highlighting. Very long code is replaced by a note of its length."""
    if len(code) > MAX_CODE_LENGTH_SHOWN:
        show.caption(f"It has {len(code):,} characters, too many to show here.")
    else:
        st.code(code, language, wrap_lines=True)


run_page(lay_out)
