"""The controls that say how a file is written, each showing what was worked out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from logreg.data.reading import MISSING_MARKERS
from logreg.data.table import Format
from logreg.settings import SPECS, Settings
from logreg.ui import controls, show
from logreg.views.columns import SEPARATORS

ENCODINGS = [
    "utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256",
    "cp1257", "gb18030", "big5", "shift_jis", "euc_kr", "mac_roman",
]  # fmt: skip


def reading_controls(
    key: str, settings: Settings, used: Format, sheets: tuple[str, ...], change: Callable[..., None]
) -> None:
    """`used` is what the reader settled on, or nothing if the file could not be read."""

    def arguments(name: str) -> dict[str, Any]:
        value = getattr(settings, name)
        value = getattr(used, name) if value is None else value
        shown = list(value) if isinstance(value, tuple) else value
        binding = controls.bound(f"{key}-{name}", shown, lambda new: change(**{name: new}))
        return {"label": SPECS[name].label, "help": SPECS[name].help, **binding}

    def select(name: str, labels: dict[str, str], **more: Any) -> None:
        given = arguments(name)
        current = st.session_state[given["key"]]
        options = list(labels) + [current] * (current is not None and current not in labels)
        st.selectbox(
            options=options,
            format_func=lambda each: labels.get(each, each),
            placeholder="Work it out",
            **given,
            **more,
        )

    with st.container(horizontal=True):
        if sheets:
            select("sheet", {name: name for name in sheets})
        else:
            select("encoding", {name: name for name in ENCODINGS}, accept_new_options=True)
            select("separator", SEPARATORS, accept_new_options=True)
        st.number_input(
            min_value=0,
            max_value=10_000,
            value=None,
            placeholder="Work it out",
            **arguments("header_row"),
        )
        select("decimal", dict(SPECS["decimal"].choices or {}))
    usual = sorted(marker for marker in MISSING_MARKERS if marker)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.multiselect(
            options=settings.missing,
            accept_new_options=True,
            placeholder="Type one, such as -999",
            **arguments("missing"),
        )
        st.multiselect(
            options=list(dict.fromkeys([*usual, *settings.not_missing])),
            placeholder="None",
            **arguments("not_missing"),
        )
        guesses = dict.fromkeys(("encoding", "separator", "header_row", "decimal", "sheet"))
        st.button("Work it all out again", on_click=partial(change, **guesses))
    show.caption(f"Empty cells are missing, and so are these: {'  '.join(usual)}")
