"""These controls let the user correct how a file and its columns are read.

The Data page shows them for the data, and the Predict page for a file of new rows. Each caller
gives its own `key`, which keeps the widgets apart, and its own function that changes the settings.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import streamlit as st

from logreg.reading.parse.cells import MISSING_MARKERS
from logreg.reading.schema import ColumnFormat, FileLayout
from logreg.settings import DECIMAL_MARKS, GUESSED_FILE_SETTINGS, SPECS, ReadSettings
from logreg.ui import controls, show
from logreg.views.data import column_formats
from logreg.views.data.column_formats import Changes
from logreg.views.data.columns import KIND_LABELS, SEPARATOR_LABELS

# A function that takes the new values of some settings by keyword.
UpdateSettings = Callable[..., None]

ENCODINGS = [
    "utf-8",
    "utf-16",
    "cp1252",
    "cp1250",
    "cp1251",
    "cp1253",
    "cp1254",
    "cp1255",
    "cp1256",
    "cp1257",
    "gb18030",
    "big5",
    "shift_jis",
    "euc_kr",
    "mac_roman",
]
MAX_LISTED_VALUES = 200


def file_controls(
    key: str,
    settings: ReadSettings,
    layout: FileLayout,
    sheets: Sequence[str],
    update: UpdateSettings,
) -> None:
    """Show the controls for the whole file, such as its separator and its missing values.

    Where a setting is left to be guessed, its control shows the guess from `layout`. For a file
    that could not be read, pass an empty layout.
    """
    form = _FileForm(key, settings, layout, update)
    form.show_layout_row(sheets)
    form.show_missing_values_row()


def column_controls(
    key: str,
    settings: ReadSettings,
    formats: Mapping[str, ColumnFormat],
    markers: Mapping[str, Sequence[str]] | None,
    update: UpdateSettings,
) -> None:
    """Show a choice of column, and the controls for that column's format.

    `markers` gives the markers of missing values that occur in each column. It is None for rows
    that a model is to predict: the model then fixes each column's kind.
    """
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = st.selectbox("Column", list(formats), key=f"{key}-column", persist_state="session")
        form = _ColumnForm(key, settings, column, formats[column], update)
        form.show_kind(is_fixed=markers is None)
        form.show_number_or_date_options()
        form.show_blank_value()
        form.show_missing_markers(markers.get(column, ()) if markers else ())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        form.show_merged_spellings()
        form.show_new_spelling()
        form.show_reset_button()


@dataclass(frozen=True)
class _FileForm:
    """The widgets of `file_controls`."""

    key: str
    settings: ReadSettings
    layout: FileLayout
    update: UpdateSettings

    def show_layout_row(self, sheets: Sequence[str]) -> None:
        """Show the controls that say where the cells are, as far as this kind of file has them."""
        file_format = self.layout.file_format
        with st.container(horizontal=True):
            if sheets:
                self._selectbox("sheet", {name: name for name in sheets})
            elif file_format == "text" or self.layout.encoding:
                encodings = {name: name for name in ENCODINGS}
                self._selectbox("encoding", encodings, accept_new_options=True)
            if file_format == "text" and not sheets:
                self._selectbox("separator", SEPARATOR_LABELS, accept_new_options=True)
            if file_format in ("text", "workbook"):
                spec = SPECS["header_row"]
                st.number_input(
                    min_value=spec.type(spec.low),
                    max_value=spec.type(spec.high),
                    value=None,
                    placeholder="Work it out",
                    **self._widget_arguments("header_row"),
                )
            self._selectbox("decimal", DECIMAL_MARKS, placeholder="Each column's own")

    def show_missing_values_row(self) -> None:
        """Show the controls for which cells are missing, and the button that guesses again."""
        usual_markers = sorted(MISSING_MARKERS)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.multiselect(
                options=self.settings.missing,
                accept_new_options=True,
                placeholder="Type one, for every column",
                **self._widget_arguments("missing"),
            )
            st.multiselect(
                options=list(dict.fromkeys([*usual_markers, *self.settings.not_missing])),
                placeholder="None",
                **self._widget_arguments("not_missing"),
            )
            guess_again = partial(self.update, **dict.fromkeys(GUESSED_FILE_SETTINGS, None))
            st.button("Work it all out again", key=f"{self.key}-again", on_click=guess_again)
        listed = "  ".join(usual_markers)
        show.caption(
            f"Empty cells and spreadsheets' errors are missing, and so are these: {listed}"
        )

    def _selectbox(
        self,
        setting: str,
        labels: Mapping[str, str],
        placeholder: str = "Work it out",
        accept_new_options: bool = False,
    ) -> None:
        """Show a select box with the keys of `labels` and the setting's value as its options."""
        options = list(labels)
        value = self._value(setting)
        if value is not None and value not in labels:
            options.append(value)
        st.selectbox(
            options=options,
            format_func=lambda option: labels.get(option, option),
            placeholder=placeholder,
            accept_new_options=accept_new_options,
            **self._widget_arguments(setting),
        )

    def _value(self, setting: str) -> Any:
        """Return what a setting's widget shows: the user's choice, or else the guess."""
        value = getattr(self.settings, setting)
        if value is None:
            value = getattr(self.layout, setting, None)
        return list(value) if isinstance(value, tuple) else value

    def _widget_arguments(self, setting: str) -> dict[str, Any]:
        """Return the arguments that give a widget a setting's label, help and value."""
        binding = controls.bind(
            f"{self.key}-{setting}",
            self._value(setting),
            lambda value: self.update(**{setting: value}),
        )
        return {"label": SPECS[setting].label, "help": SPECS[setting].help, **binding}


@dataclass(frozen=True)
class _ColumnForm:
    """The widgets of `column_controls`, for the column that is chosen."""

    key: str
    settings: ReadSettings
    column: str
    column_format: ColumnFormat
    update: UpdateSettings

    def show_kind(self, is_fixed: bool) -> None:
        """Show the choice between a number, a category and a date."""
        to_changes = partial(column_formats.changes_for_kind, self.settings, self.column)
        st.selectbox(
            "Kind",
            list(KIND_LABELS),
            format_func=KIND_LABELS.__getitem__,
            disabled=is_fixed,
            **self._bind("kind", self.column_format.kind, to_changes),
        )

    def show_number_or_date_options(self) -> None:
        """Show a number's decimal mark and unit, or a date's order and its latest year."""
        column_format = self.column_format
        if column_format.kind == "number":
            self._option_selectbox("decimals", column_format.decimal)
            st.text_input(placeholder="None", **self._option_arguments("units", column_format.unit))
        elif column_format.kind == "date":
            self._option_selectbox("date_orders", column_format.order)
            st.text_input(**self._option_arguments("latest_years", str(column_format.latest_year)))

    def show_blank_value(self) -> None:
        """Show the box for the value that an empty cell is read as."""
        arguments = self._option_arguments("blanks", self.column_format.blank or "")
        st.text_input(placeholder="Missing", **arguments)

    def show_missing_markers(self, markers_in_column: Sequence[str]) -> None:
        """Show the cells that count as missing in this column, as a list that can be edited."""
        markers = column_formats.missing_markers(self.column_format, markers_in_column)
        to_changes = partial(
            column_formats.changes_for_missing_markers, self.settings, self.column, markers
        )
        st.multiselect(
            "Missing in this column",
            markers,
            accept_new_options=True,
            placeholder="Type one",
            **self._bind("markers", markers, to_changes),
        )

    def show_merged_spellings(self) -> None:
        """Show the cells that are read as another value. Removing one reads it as it is written."""
        replacements = self._listed_replacements()

        def to_changes(remaining_cells: list[str]) -> Changes:
            unmerged = {cell: cell for cell in replacements if cell not in remaining_cells}
            return column_formats.changes_for_spellings(self.settings, self.column, unmerged)

        st.multiselect(
            "Spellings",
            list(replacements),
            format_func=lambda cell: f"{cell} → {replacements.get(cell)}",
            placeholder="None merged",
            help="Remove one to read that cell as it is written.",
            **self._bind("spellings", list(replacements), to_changes),
        )

    def show_new_spelling(self) -> None:
        """Show a box for a cell and one for the value to read it as, which applies the pair."""
        cell_key = f"{self.key}-cell-{self.column}"
        levels = self.column_format.levels[:MAX_LISTED_VALUES]

        def to_changes(value: str | None) -> Changes:
            cell = st.session_state[cell_key]
            st.session_state[cell_key] = None
            spellings = {cell: value} if cell and value else {}
            return column_formats.changes_for_spellings(self.settings, self.column, spellings)

        chosen_cell = st.selectbox(
            "Read this cell",
            [*levels, *self._listed_replacements()],
            index=None,
            key=cell_key,
            accept_new_options=True,
            placeholder="Choose or type",
        )
        st.selectbox(
            "as this value",
            levels,
            disabled=not chosen_cell,
            accept_new_options=True,
            placeholder="Choose or type",
            **self._bind("value", None, to_changes),
        )

    def show_reset_button(self) -> None:
        """Show the button that drops the user's choices for this column."""

        def reset() -> None:
            self.update(**column_formats.changes_to_reset_format(self.settings, self.column))

        st.button(
            "Undo my changes",
            key=f"{self.key}-undo",
            disabled=self.column not in self.settings.columns_with_choices,
            on_click=reset,
        )

    def _listed_replacements(self) -> dict[str, str]:
        """Return the value that each respelled cell is read as, for as many as can be listed."""
        return dict(islice(self.column_format.replacements.items(), MAX_LISTED_VALUES))

    def _option_selectbox(self, setting: str, value: str | None) -> None:
        """Show a select box for this column's entry in a setting that has fixed choices."""
        labels = SPECS[setting].choices or {}
        st.selectbox(
            options=list(labels),
            format_func=labels.__getitem__,
            placeholder="Not settled",
            **self._option_arguments(setting, value),
        )

    def _option_arguments(self, setting: str, value: str | None) -> dict[str, Any]:
        """Return the arguments that tie a widget to this column's entry in a setting."""
        to_changes = partial(
            column_formats.changes_for_format_option, self.settings, setting, self.column
        )
        binding = self._bind(setting, value, to_changes)
        return {"label": SPECS[setting].label, "help": SPECS[setting].help, **binding}

    def _bind(self, name: str, value: Any, to_changes: Callable[[Any], Changes]) -> dict[str, Any]:
        """Return the arguments that make a widget show `value`, and apply what the user chooses.

        `to_changes` turns the widget's new value into changes of the settings.
        """
        return controls.bind(
            f"{self.key}-{name}-{self.column}",
            value,
            lambda new_value: self.update(**to_changes(new_value)),
        )
