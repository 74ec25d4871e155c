"""The Predict page: predictions for one typed case, or for a file of new rows.

The model is the final fit, the run, or one loaded from a model file. A loaded model must work even
with no usable data file, so this page avoids `page.experiment` unless it needs that file.
"""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from logreg.common.errors import UserError, error_context
from logreg.common.notes import Count, Note
from logreg.common.source import Source
from logreg.data.roles import FILL_MISSING_VALUES
from logreg.experiment import Experiment
from logreg.export.predictions import PredictionTable, predict_file, select_csv_columns
from logreg.formulas.derived_columns import columns_related_to_target
from logreg.model.file import load_model
from logreg.model.saved import SavedModel
from logreg.reading.categories import OTHER_LEVEL
from logreg.reading.overrides import apply_overrides
from logreg.reading.parse.numbers import DURATION_UNITS
from logreg.reading.schema import FileLayout, Schema
from logreg.session.project import MODEL, ROWS
from logreg.session.session import Session
from logreg.settings import ReadSettings, Settings
from logreg.ui import controls, reading_controls, show, sidebar
from logreg.ui.actions import show_action_buttons
from logreg.ui.hosting.workspaces import scheduled_workspace
from logreg.ui.page import Page, run_page
from logreg.views import markup
from logreg.views.data import column_formats
from logreg.views.labels import described_name
from logreg.views.predict.typed_case import predict_case
from logreg.views.train.training import TrainingView

TABS = {"case": "One case", "rows": "A file of rows"}
EPOCH = date(1970, 1, 1)  # a model holds a date as the number of days since this one
MAX_ROWS_SHOWN = 30
MAX_FIELDS = 120
FIELDS_PER_ROW = 2
TYPED_AS_MISSING = ""  # in `Project.typed_case`


def lay_out(page: Page) -> None:
    """Show which model predicts, the controls that change it, and the tab that is open."""
    session = page.session
    title = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        tab = controls.tabs(TABS)
        st.space("stretch")
        _show_model_controls(session)
    if model_file := session.project.files.get(MODEL):
        saved = _experiment_on(page, model_file).prediction.load_model(model_file)
        with title:
            show.heading(
                f"The loaded model, fitted to {_describe_rows(saved, is_run=False)}",
                f"{saved.model.target.description} The sidebar's settings do not change it.",
            )
    elif session.settings.use_run:
        saved = page.experiment.prediction.saved_run
        with title:
            _show_run_heading(page.experiment, saved)
    else:
        saved = page.experiment.prediction.saved_model
        with title:
            show.heading(
                f"The final fit, on all {_describe_rows(saved, is_run=False)}",
                saved.model.target.description,
            )
    show.warnings(saved.notes)
    if tab == "case":
        _show_case_tab(session, saved)
    else:
        _show_rows_tab(page, saved)


def _experiment_on(page: Page, source: Source) -> Experiment:
    """Return an experiment that caches the work on this file, and needs no training data."""
    return Experiment(source, Settings(), page.workspace)


def _describe_rows(saved: SavedModel, is_run: bool) -> str:
    """Return the size of the model's data, such as "12 usable rows (300 cases)"."""
    if is_run:
        rows = f"{Count(saved.row_count):# training row|# training rows}"
    else:
        rows = f"{Count(saved.row_count):# usable row|# usable rows}"
    if saved.case_count == saved.row_count:
        return rows
    return f"{rows} ({Count(saved.case_count):# case|# cases})"


def _show_run_heading(experiment: Experiment, saved: SavedModel) -> None:
    """Show the heading for predictions from the run, and the banner that says how it ended."""
    run = experiment.training.run
    rows = _describe_rows(saved, is_run=True)
    if experiment.settings.by_hand:
        heading = f"The run, set by hand, on {rows}"
    else:
        heading = f"The run, after {Count(run.iterations):# step|# steps}, on {rows}"
    show.heading(heading, saved.model.target.description)
    st.html(TrainingView(experiment).status_banner(run, with_button=False))


def _show_model_controls(session: Session) -> None:
    """Show the controls that choose which model predicts."""
    with st.popover("Load a model file"):
        on_upload = partial(_use_model_file, session)
        controls.uploader("A model saved from the Export page", "model", on_upload)
        sidebar.show_upload_notice(session)
    if MODEL in session.project.files:
        st.button("Back to the final fit", on_click=session.set_file, args=(MODEL, None))
    else:
        controls.control("use_run")


def _use_model_file(session: Session, source: Source) -> None:
    """Add an uploaded model file to the project, or tell the user why it cannot be read."""
    try:
        with scheduled_workspace(session):  # this applies the time limit
            load_model(source)
    except UserError as error:
        session.messages = [error.message]
    else:
        session.set_file(MODEL, source)


# One typed case


def _show_case_tab(session: Session, saved: SavedModel) -> None:
    """Show a field for each of the model's inputs, and the prediction for their values."""
    values = {name: model_input.typical for name, model_input in saved.inputs.items()}
    form, result = st.columns(2, gap="large")
    for index, name in enumerate(list(saved.inputs)[:MAX_FIELDS]):
        position = index % FIELDS_PER_ROW
        if position == 0:
            cells = form.columns(FIELDS_PER_ROW)
        with cells[position]:
            values[name] = _show_field(session, saved, name)
    if len(values) > MAX_FIELDS:
        with form:
            show.caption(f"The other {len(values) - MAX_FIELDS:,} keep their typical values.")
    with result:
        _show_case_prediction(saved, values)


def _show_field(session: Session, saved: SavedModel, name: str) -> float:
    """Show the widget for one input, and return its value as the model takes it.

    That is a number, a level's index, a date in days, or NaN if it is missing. If nothing that
    suits the model has been typed, it is the input's typical value.
    """
    feature, low, high, typical = saved.inputs[name]
    typed = session.project.typed_case.get(feature.name)
    label = _field_label(saved, feature.name)

    def bind(shown_value: Any, to_stored: Callable[[Any], float | str]) -> dict[str, Any]:
        """Return the arguments that make a widget show a value, and store the user's changes."""

        def on_change(value: Any) -> None:
            _set_typed_value(session, name, None if value is None else to_stored(value))

        return controls.bind(f"case-{feature.kind}-{name}", shown_value, on_change)

    if name in saved.formulas.columns_tested_for_missing and _show_missing_checkbox(session, name):
        return np.nan
    if feature.levels == (OTHER_LEVEL,):  # the model asks only whether it is missing
        return 0
    if feature.levels:
        level_index = feature.levels.index(typed) if typed in feature.levels else int(typical)
        st.selectbox(label, feature.levels, **bind(feature.levels[level_index], str))
        return level_index
    value = typed if isinstance(typed, float) else typical
    if feature.kind == "date":
        days = int(np.clip(value, (date.min - EPOCH).days, (date.max - EPOCH).days))
        binding = bind(EPOCH + timedelta(days), lambda day: float((day - EPOCH).days))
        st.date_input(label, min_value=date.min, max_value=date.max, **binding)
        return days
    # A power of ten that crosses the input's range in 5 to 50 clicks.
    increment = 10 ** np.floor(np.log10((high - low) / 5 or 1))
    st.number_input(label, value=None, step=increment, format="%.10g", **bind(value, float))
    return value


def _field_label(saved: SavedModel, name: str) -> str:
    """Return an input's name as a widget's label, with any description and unit that it has."""
    unit = saved.column_formats[name].unit
    if unit in DURATION_UNITS:
        unit = "minutes"
    label = described_name(name, saved.column_formats[name].label)
    if unit:
        label = f"{label} ({unit})"
    if name == saved.model.target.exposure:
        label = f"Exposure: {label}"
    return markup.widget_label(label)


def _show_missing_checkbox(session: Session, name: str) -> bool:
    """Show the checkbox that marks an input as missing, and return whether it is ticked."""

    def on_change(is_missing: bool) -> None:
        _set_typed_value(session, name, TYPED_AS_MISSING if is_missing else None)

    is_missing = session.project.typed_case.get(name) == TYPED_AS_MISSING
    binding = controls.bind(f"case-gap-{name}", is_missing, on_change)
    return st.checkbox(f"{markup.widget_label(name)} is missing", **binding)


def _set_typed_value(session: Session, name: str, value: float | str | None) -> None:
    """Store the value typed for one input. None removes it, so the typical value is used."""
    session.project.typed_case.pop(name, None)
    if value is not None:
        session.project.typed_case[name] = value


def _show_case_prediction(saved: SavedModel, values: dict[str, float]) -> None:
    """Show the prediction for one case, and each feature's contribution to it."""
    try:
        prediction = predict_case(saved, values)
    except UserError as error:
        # The page's own error handler would offer Undo, which does not apply to typed values.
        show.banner(error.message, "error")
        return
    banners = [markup.banner(warning, "warning") for warning in prediction.warnings]
    st.html("".join([markup.tiles(prediction.tiles), *banners]))
    caption = "Each bar is how far that feature pushes this case from the average row."
    height = 110 + 28 * prediction.bar_count  # pixels for the axis, and for each bar
    show.chart("pushes", caption, prediction.figure, height=height)


# A file of rows


def _show_rows_tab(page: Page, saved: SavedModel) -> None:
    """Show the uploader for a file of new rows, and their predictions once there is one."""
    session = page.session
    label = "Rows to predict, with the file's own columns in any order"
    controls.uploader(label, "rows", partial(session.set_file, ROWS))
    sidebar.show_upload_notice(session)
    source = session.project.files.get(ROWS)
    if source is None:
        return
    _reset_formats_of_other_columns(session, saved)
    read_settings = session.project.rows_settings.subset(ReadSettings)
    reading_expander = st.expander("How this file is read")
    remove_file = partial(session.set_file, ROWS, None)
    st.button(f"Remove {markup.widget_label(source.name)}", type="tertiary", on_click=remove_file)
    experiment = _experiment_on(page, source)

    def show_reading_controls(schema: Schema) -> None:
        """Fill the expander with the controls for how the file is read."""
        sheet_names = experiment.data.sheet_names(source)
        update = partial(_update_rows_settings, session)
        with reading_expander:
            reading_controls.file_controls(
                "rows", read_settings, schema.layout, sheet_names, update
            )
            show.caption("Each feature is read as it was in training, unless you change it here.")
            reading_controls.column_controls(
                "rows", read_settings, schema.column_formats, markers=None, update=update
            )

    try:
        with error_context(Note("“{name}” cannot be predicted.", name=source.name)):
            table = experiment.rendering.predictions(predict_file, saved, source, read_settings)
    except UserError:
        # The user may need the controls to correct the error.
        formats = {
            name: apply_overrides(saved.column_formats[name], name, read_settings)
            for name in saved.inputs
        }
        show_reading_controls(Schema(FileLayout(), formats))
        raise
    show_reading_controls(table.schema)
    show.warnings([table.rejection_note] if table.rejection_note else [])
    _show_missing_values_banner(page, table.rows_with_missing_values)
    _show_predictions(session, source, table, saved)


def _update_rows_settings(session: Session, **changes: Any) -> None:
    """Change the settings for reading the file of new rows."""
    session.project.rows_settings = session.project.rows_settings.with_changes(**changes)


def _reset_formats_of_other_columns(session: Session, saved: SavedModel) -> None:
    """Forget the user's choices for reading columns that only an earlier model needed."""
    for name in set(session.project.rows_settings.columns_with_choices) - set(saved.inputs):
        changes = column_formats.changes_to_reset_format(session.project.rows_settings, name)
        _update_rows_settings(session, **changes)


def _show_missing_values_banner(page: Page, row_count: int) -> None:
    """Say how many rows have no prediction because of a missing value, and offer to fill those."""
    with st.container(horizontal=True, vertical_alignment="center", key="aside-gaps"):
        if not row_count:
            return
        problem = f"A missing value leaves {Count(row_count):# row|# rows} with no prediction."
        if MODEL in page.session.project.files:
            show.banner(f"{problem} A model fills them only if it was fitted with filling on.")
        else:
            show.banner(
                f"{problem} Filling fits the model again, with incomplete training rows too."
            )
            show_action_buttons(page.session, [FILL_MISSING_VALUES], "gaps")


def _show_predictions(
    session: Session, source: Source, table: PredictionTable, saved: SavedModel
) -> None:
    """Show the download of the predictions, their first rows, and any metrics."""
    row_count = Count(len(table.ranking_values))
    show.heading(source.name, f"{row_count:# row|# rows}, each with its own cells as typed.")
    with st.container():
        if summary := table.prediction_metrics:
            st.html(markup.paragraph(summary.introduction))
            st.html(markup.tiles(summary.metrics))
            show.caption(
                "If the model was fitted to some of these rows, the figures are too hopeful."
            )
    has_unordered_classes = saved.model.target.family.has_unordered_classes
    with st.container(horizontal=True, vertical_alignment="center"):
        download_area = st.container(width="content")
        selected = _show_column_picker(session, table, saved)
        is_ranked = st.toggle(
            "Rank by probability" if has_unordered_classes else "Rank by prediction"
        )

    def write_csv() -> str:
        chunks = select_csv_columns(table.as_csv(is_ranked), table.column_positions, selected)
        return b"".join(chunks).decode()

    with download_area:
        show.download_csv("Download predictions", "predictions", write_csv, "primary")
    preview = table.preview(is_ranked, MAX_ROWS_SHOWN, selected)
    preview_html = markup.table(preview.header, preview.rows, notes=preview.notes)
    st.html(markup.scroll_horizontally(preview_html))
    if selected:
        show.caption(f"Up to {MAX_ROWS_SHOWN} rows are shown. The download has them all.")
    else:
        show.caption(
            f"Up to {MAX_ROWS_SHOWN} rows are shown, predictions first. The download has them all."
        )
    show.notes(table.notes)


def _show_column_picker(session: Session, table: PredictionTable, saved: SavedModel) -> list[str]:
    """Show the choice of columns to download, and return them. An empty list means all."""
    names = list(table.column_positions)
    selected = [name for name in session.settings.download if name in table.column_positions]
    controls.multiselect(
        "download", names, selected, placeholder="All columns", label_visibility="collapsed"
    )
    if shortcut := _submission_columns(session, table, saved):
        if selected == shortcut:
            st.button("All columns", on_click=partial(session.update_settings, download=[]))
        else:
            identifier, prediction = map(markup.widget_label, shortcut)
            st.button(
                f"Only {identifier} and {prediction}",
                on_click=partial(session.update_settings, download=shortcut),
            )
    return selected


def _submission_columns(session: Session, table: PredictionTable, saved: SavedModel) -> list[str]:
    """Return the two columns that a competition entry needs: an identifier, and the prediction.

    The file's first column counts as the identifier, unless it is an input or related to the
    target. In that case, return an empty list.
    """
    names = list(table.column_positions)
    target = saved.model.target.name
    related_to_target = columns_related_to_target(target, names, session.settings.derive)
    if names[0] in (*saved.inputs, target, *related_to_target):
        return []
    # The prediction follows the file's own columns. It takes the target's name if that is free.
    prediction_position = table.file_column_count
    if table.column_positions[target] == prediction_position:
        return [names[0], target]
    return [names[0], names[prediction_position]]


run_page(lay_out)
