"""Text, tables and charts on a page, with users' words shown exactly as typed."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

import pandas as pd
import streamlit as st

from logreg.charts.figure import Figure
from logreg.export.spreadsheet import frame_to_csv
from logreg.settings import ROW_ROLES, SPECS, option_of
from logreg.ui import live
from logreg.views import markup
from logreg.wording import OPTION

ButtonType = Literal["primary", "secondary", "tertiary"]
MOST_ROWS_SHOWN = 300
ON_DATA_PAGE = ("fill", "independent", "group_copies", "unpooled", *ROW_ROLES)


def heading(text: str, detail: str = "") -> None:
    st.html(markup.heading(text) + (markup.caption(detail) if detail else ""))


def caption(text: str) -> None:
    st.html(markup.caption(text))


def banner(text: str, tone: markup.Tone = "info") -> None:
    st.html(markup.banner(text, tone))


def warnings(sentences: Sequence[str]) -> None:
    """Always one element, so that what follows keeps its place as they come and go."""
    slot = st.empty()
    if sentences:
        slot.html("".join(markup.banner(each, "warning") for each in sentences))


def notes(sentences: Sequence[str]) -> None:
    def place(option: re.Match[str]) -> str:
        return " on the Data page" * is_on_data_page(option[1])

    if sentences:
        st.html(markup.heading("Notes") + markup.bullets(OPTION.sub(place, s) for s in sentences))


def is_on_data_page(option: str) -> bool:
    """Whether this option's control is there, and not on the page that is open."""
    names = [n for n, spec in SPECS.items() if spec.stage == "read" or n in ON_DATA_PAGE]
    on_data = ["test-file", *map(option_of, names)]
    return option in on_data and st.session_state.page not in ("Data", "Predict")


def chart(name: str, reading: str, figure: Figure | None = None, height: int = 300) -> None:
    """A chart with the sentence on how to read it, which is also its accessible name."""
    live.chart(name, reading, height, figure)
    caption(reading)


def table(
    name: str, data: pd.DataFrame, reading: str = "", shown: pd.DataFrame | None = None
) -> None:
    """A table that can be downloaded whole, at full precision, even if only part is `shown`."""
    shown = data if shown is None else shown
    if len(shown) > MOST_ROWS_SHOWN:
        reading += (
            f" The first {MOST_ROWS_SHOWN} rows are shown; the download has all {len(data):,}."
        )
    st.html(markup.frame(shown.head(MOST_ROWS_SHOWN)))
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        caption(reading)
        download_csv("CSV", name, lambda: frame_to_csv(data), type="tertiary")


def download_csv(
    label: str, name: str, build: Callable[[], str], type: ButtonType = "secondary"
) -> None:
    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    download(label, f"{name}.csv", lambda: build().encode("utf-8-sig"), "text/csv", type)


def download(
    label: str,
    file_name: str,
    build: Callable[[], str | bytes],
    mime: str,
    type: ButtonType = "secondary",
) -> None:
    st.download_button(
        label, build, file_name, mime, key=f"download-{file_name}", on_click="ignore", type=type,
        icon=":material/download:",
    )  # fmt: skip
