"""The controls that say how a file and its columns are written."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st

from logreg.common.errors import UserError
from logreg.common.limits import Limits
from logreg.common.source import Source
from logreg.reading.files import TableFile
from logreg.reading.parse.cells import MISSING_MARKERS
from logreg.reading.schema import ColumnFormat, FileLayout
from logreg.settings import DECIMAL_MARKS, SPECS, ReadSettings
from logreg.ui import controls, show
from logreg.views.data import column_formats
from logreg.views.data.columns import KIND_LABELS, SEPARATOR_LABELS

Update = Callable[..., None]
ENCODINGS = [
    "utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256",
    "cp1257", "gb18030", "big5", "shift_jis", "euc_kr", "mac_roman",
]  # fmt: skip
MOST_LISTED = 200


def sheet_names(source: Source, limits: Limits) -> list[str]:
    """Known even where no sheet can be read."""
    with suppress(UserError):
        return [sheet.name for sheet in TableFile(source.open(), limits).sheets]
    return []


def file_controls(
    key: str, settings: ReadSettings, used: FileLayout, sheets: Sequence[str], change: Update
) -> None:
    """`used` is what the reader settled on, or nothing if the file could not be read."""

    def arguments(name: str) -> dict[str, Any]:
        value = getattr(settings, name)
        value = getattr(used, name, None) if value is None else value
        shown = list(value) if isinstance(value, tuple) else value
        binding = controls.bind(f"{key}-{name}", shown, lambda new: change(**{name: new}))
        return {"label": SPECS[name].label, "help": SPECS[name].help, **binding}

    def select(name: str, labels: dict[str, str], **more: Any) -> None:
        given: dict[str, Any] = {"placeholder": "Work it out"} | arguments(name) | more
        current = st.session_state[given["key"]]
        options = list(labels) + [current] * (current is not None and current not in labels)
        st.selectbox(
            options=options,
            format_func=lambda each: labels.get(each, each),
            **given,
        )

    with st.container(horizontal=True):
        if sheets:
            select("sheet", {name: name for name in sheets})
        elif used.file_format == "text":
            select("encoding", {name: name for name in ENCODINGS}, accept_new_options=True)
            select("separator", SEPARATOR_LABELS, accept_new_options=True)
        if used.file_format in ("text", "workbook"):
            st.number_input(
                min_value=0,
                max_value=10_000,
                value=None,
                placeholder="Work it out",
                **arguments("header_row"),
            )
        select("decimal", DECIMAL_MARKS, placeholder="Each column's own")
    usual = sorted(MISSING_MARKERS)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.multiselect(
            options=settings.missing,
            accept_new_options=True,
            placeholder="Type one, for every column",
            **arguments("missing"),
        )
        st.multiselect(
            options=list(dict.fromkeys([*usual, *settings.not_missing])),
            placeholder="None",
            **arguments("not_missing"),
        )
        guesses = dict.fromkeys(("encoding", "separator", "header_row", "decimal", "sheet"))
        st.button("Work it all out again", key=f"{key}-again", on_click=partial(change, **guesses))
    show.caption(
        f"Empty cells and spreadsheets' errors are missing, and so are these: {'  '.join(usual)}"
    )


def column_controls(
    key: str,
    settings: ReadSettings,
    by_column: Mapping[str, ColumnFormat],
    markers: Mapping[str, Sequence[str]] | None,
    change: Update,
) -> None:
    """`markers` are those that each column holds. Without them, the kinds are a model's."""

    def bound(
        part: str, value: Any, changes: Callable[[Any], column_formats.Changes]
    ) -> dict[str, Any]:
        return controls.bind(f"{key}-{part}-{name}", value, lambda new: change(**changes(new)))

    def setting(part: str, value: str | None) -> dict[str, Any]:
        binding = bound(
            part, value, partial(column_formats.changes_for_format_option, settings, part, name)
        )
        return {"label": SPECS[part].label, "help": SPECS[part].help, **binding}

    def select(part: str, value: str | None) -> None:
        labels = SPECS[part].choices or {}
        st.selectbox(
            options=list(labels), format_func=labels.__getitem__, placeholder="Not settled",
            **setting(part, value),
        )  # fmt: skip

    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Column", list(by_column), key=f"{key}-column", persist_state="session")
        reading = by_column[name]
        st.selectbox(
            "Kind", list(KIND_LABELS), format_func=KIND_LABELS.__getitem__, disabled=markers is None,
            **bound("kind", reading.kind, partial(column_formats.changes_for_kind, settings, name)),
        )  # fmt: skip
        if reading.kind == "number":
            select("decimals", reading.decimal)
            st.text_input(placeholder="None", **setting("units", reading.unit))
        elif reading.kind == "date":
            select("date_orders", reading.order)
        shown = column_formats.missing_markers(reading, (markers or {}).get(name, ()))
        st.multiselect(
            "Missing in this column", shown, accept_new_options=True, placeholder="Type one",
            **bound("markers", shown, partial(column_formats.changes_for_missing_markers, settings, name, shown)),
        )  # fmt: skip

    merged = dict(list(reading.replacements.items())[:MOST_LISTED])

    def separate(kept: list[str]) -> column_formats.Changes:
        return column_formats.changes_for_spellings(
            settings, name, {c: c for c in merged if c not in kept}
        )

    def respell(meant: str | None) -> column_formats.Changes:
        cell, st.session_state[cell_key] = st.session_state[cell_key], None
        return column_formats.changes_for_spellings(
            settings, name, {cell: meant} if cell and meant else {}
        )

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.multiselect(
            "Spellings", list(merged), format_func=lambda cell: f"{cell} → {merged.get(cell)}",
            placeholder="None merged", help="Remove one to read that cell as it is written.",
            **bound("spellings", list(merged), separate),
        )  # fmt: skip
        cell_key, levels = f"{key}-cell-{name}", reading.levels[:MOST_LISTED]
        either: dict[str, Any] = {"accept_new_options": True, "placeholder": "Choose or type"}
        cell = st.selectbox("Read this cell", [*levels, *merged], None, key=cell_key, **either)
        st.selectbox(
            "as this value", levels, disabled=not cell, **bound("meant", None, respell), **either
        )
        st.button(
            "Undo my changes", key=f"{key}-undo", disabled=name not in settings.columns_with_choices,
            on_click=lambda: change(**column_formats.changes_to_reset_format(settings, name)),
        )  # fmt: skip
