"""Text, tables and charts on a page, with users' words shown exactly as typed."""

from collections.abc import Callable, Sequence
from typing import Literal

import pandas as pd
import streamlit as st

from logreg.charts.figure import Figure
from logreg.common.formatting import controls_of
from logreg.export.clipboard import format_for_clipboard
from logreg.export.safe_csv import dataframe_to_csv
from logreg.session.project import ROWS
from logreg.settings import ROW_ROLES, ReadSettings, setting_names
from logreg.ui import live
from logreg.ui.hosting.session_store import current_session
from logreg.ui.hosting.workspaces import scheduled_workspace
from logreg.views import markup

ButtonType = Literal["primary", "secondary", "tertiary"]
MAX_ROWS_SHOWN = 300
ON_DATA_PAGE = {
    "fill",
    "independent",
    "group_copies",
    "unpooled",
    "test_file",
    "derive",
    "where",
    *ROW_ROLES,
}
OF_READING = set(setting_names(ReadSettings))


def heading(text: str, detail: str = "") -> None:
    st.html(markup.heading(text) + (markup.caption(detail) if detail else ""))


def caption(text: str) -> None:
    st.html(markup.caption(text))


def banner(text: str, tone: markup.Tone = "info") -> None:
    st.html(markup.banner(_pointed(text), tone))


def warnings(sentences: Sequence[str]) -> None:
    """Always one element, so that what follows keeps its place as they come and go."""
    slot = st.empty()
    if sentences:
        slot.html("".join(markup.banner(_pointed(each), "warning") for each in sentences))


def notes(sentences: Sequence[str]) -> None:
    if sentences:
        st.html(markup.heading("Notes") + markup.bullet_list(map(_pointed, sentences)))


def _pointed(sentence: str) -> str:
    """With where its controls are, if that is another page."""
    own, here = current_session(), set()
    if own.project.page == "data":
        here = ON_DATA_PAGE | OF_READING
    elif own.project.page == "predict" and own.settings.tab == "rows" and ROWS in own.project.files:
        here = OF_READING
    is_elsewhere = (ON_DATA_PAGE | OF_READING).intersection(controls_of(sentence)) - here
    return sentence + " See the Data page." * bool(is_elsewhere)


def chart(name: str, explanation: str, figure: Figure | None = None, height: int = 300) -> None:
    """A chart with the sentence on how to read it, which is also its accessible name."""
    live.chart(name, explanation, height, figure)
    caption(explanation)


def table(
    name: str,
    data: pd.DataFrame,
    explanation: str = "",
    shown: pd.DataFrame | None = None,
    has_copy_button: bool = False,
) -> None:
    """A table that can be downloaded whole, at full precision, even if only part is `shown`."""
    shown = data if shown is None else shown
    if len(shown) > MAX_ROWS_SHOWN:
        explanation += (
            f" The first {MAX_ROWS_SHOWN} rows are shown; the download has all {len(data):,}."
        )
    st.html(markup.dataframe_table(shown.head(MAX_ROWS_SHOWN)))
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        caption(explanation)
        if has_copy_button:
            live.copy_button(name, *format_for_clipboard(data))
        download_csv("CSV", name, lambda: dataframe_to_csv(data), type="tertiary")


def download_csv(
    label: str, name: str, build: Callable[[], str], type: ButtonType = "secondary"
) -> None:
    def encoded() -> bytes:
        """Excel needs a byte order mark to show accents. Other programs may trip over one."""
        text = build()
        return text.encode("utf-8" if text.isascii() else "utf-8-sig")

    download(label, f"{name}.csv", encoded, "text/csv", type)


def download(
    label: str,
    file_name: str,
    build: Callable[[], str | bytes],
    mime: str,
    type: ButtonType = "secondary",
    key: str = "",
) -> None:
    """By its key, clicks.js holds a click back until the page is up to date."""
    own = current_session()

    def build_in_turn() -> str | bytes:
        with scheduled_workspace(own):
            return build()

    st.download_button(
        label, build_in_turn, file_name, mime, key=f"download-{key or file_name}",
        on_click="ignore", type=type, icon=":material/download:",
    )  # fmt: skip
