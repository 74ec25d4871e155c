"""Shows text, tables, charts and download buttons. Users' own words appear exactly as typed."""

from collections.abc import Callable, Sequence
from typing import Literal

import pandas as pd
import streamlit as st

from logreg.charts.figure import Figure
from logreg.common.notes import Note
from logreg.export.clipboard import format_for_clipboard
from logreg.export.safe_csv import dataframe_to_csv
from logreg.session.project import ROWS
from logreg.settings import DATA_PAGE_SETTINGS, ReadSettings, setting_names
from logreg.ui import live
from logreg.ui.hosting.session_store import current_session
from logreg.ui.hosting.workspaces import scheduled_workspace
from logreg.views import markup

ButtonType = Literal["primary", "secondary", "tertiary"]
MAX_ROWS_SHOWN = 300
# The uploader of the test file is the only control that a note can name and that is no setting.
DATA_PAGE_CONTROLS = frozenset({*DATA_PAGE_SETTINGS, "test_file"})


def heading(text: Note | str, detail: Note | str = "") -> None:
    """Show a heading, with `detail` as a caption under it."""
    html = markup.heading(str(text))
    if detail:
        html += markup.caption(str(detail))
    st.html(html)


def caption(text: Note | str) -> None:
    """Show small, faint text."""
    st.html(markup.caption(str(text)))


def banner(message: Note | str, tone: markup.Tone = "info") -> None:
    """Show a message in a box whose colour is set by `tone`."""
    st.html(markup.banner(_with_directions(message), tone))


def warnings(messages: Sequence[Note | str]) -> None:
    """Show a warning banner for each message.

    This is one element however many there are, so Streamlit does not rebuild what follows it.
    """
    slot = st.empty()
    if messages:
        banners = (markup.banner(_with_directions(message), "warning") for message in messages)
        slot.html("".join(banners))


def notes(messages: Sequence[Note | str]) -> None:
    """Show the messages as a list under the heading "Notes", if there are any."""
    if messages:
        st.html(markup.heading("Notes") + markup.bullet_list(map(_with_directions, messages)))


def chart(
    name: str, explanation: Note | str, figure: Figure | None = None, height: int = 300
) -> None:
    """Show a chart above its explanation, which is also its name for screen readers.

    With no `figure`, the chart is filled by the figure called `name` in the page's scene.
    """
    live.chart(name, str(explanation), height, figure)
    caption(explanation)


def table(
    name: str,
    data: pd.DataFrame,
    explanation: Note | str = "",
    shown: pd.DataFrame | None = None,
    has_copy_button: bool = False,
) -> None:
    """Show `data`, or `shown` in its place, with a button that downloads all of `data` as CSV."""
    shown = data if shown is None else shown
    text = str(explanation)
    if len(shown) > MAX_ROWS_SHOWN:
        text += f" The first {MAX_ROWS_SHOWN} rows are shown; the download has all {len(data):,}."
    st.html(markup.dataframe_table(shown.head(MAX_ROWS_SHOWN)))
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        caption(text)
        if has_copy_button:
            live.copy_button(name, *format_for_clipboard(data))
        download_csv("CSV", name, lambda: dataframe_to_csv(data), type="tertiary")


def download_csv(
    label: str, name: str, build: Callable[[], str], type: ButtonType = "secondary"
) -> None:
    """Show a button that downloads the text from `build` as the file `name`.csv."""

    def build_bytes() -> bytes:
        text = build()
        # Excel needs a byte order mark to show accents, but other programs may misread one.
        return text.encode("utf-8" if text.isascii() else "utf-8-sig")

    download(label, f"{name}.csv", build_bytes, "text/csv", type)


def download(
    label: str,
    file_name: str,
    build: Callable[[], str | bytes],
    mime: str,
    type: ButtonType = "secondary",
    key: str = "",
) -> None:
    """Show a download button, which calls `build` for the file's contents when it is clicked.

    `key` is needed only if the page has another button for the same file name.
    """
    session = current_session()

    def build_when_scheduled() -> str | bytes:
        with scheduled_workspace(session):
            return build()

    st.download_button(
        label,
        data=build_when_scheduled,
        file_name=file_name,
        mime=mime,
        # The JavaScript finds the button by this prefix, to delay a click while the page updates.
        key=f"download-{key or file_name}",
        on_click="ignore",
        type=type,
        icon=":material/download:",
    )


def _with_directions(message: Note | str) -> str:
    """Return a message's text, pointing to the Data page if it names a control found only there."""
    named_controls = message.controls if isinstance(message, Note) else ()
    if DATA_PAGE_CONTROLS.intersection(named_controls) - _data_controls_on_this_page():
        return f"{message} See the Data page."
    return str(message)


def _data_controls_on_this_page() -> frozenset[str]:
    """Return those of the Data page's controls that the open page shows."""
    project = current_session().project
    if project.page == "data":
        return DATA_PAGE_CONTROLS
    if project.page == "predict" and project.settings.tab == "rows" and ROWS in project.files:
        return frozenset(setting_names(ReadSettings))
    return frozenset()
