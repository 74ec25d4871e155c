"""Predictions from the final fit, the run or a model file: for one case, or for a file of rows."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from logreg.common.errors import UserError, error_context
from logreg.common.formatting import counted
from logreg.common.source import Source
from logreg.data.roles import FILL_MISSING_VALUES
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
from logreg.settings import ReadSettings
from logreg.ui import controls, page_notes, reading_controls, show, sidebar
from logreg.ui.hosting.workspaces import scheduled_workspace
from logreg.ui.page import Page, run_page
from logreg.views import markup
from logreg.views.data import column_formats
from logreg.views.predict.typed_case import predict_case
from logreg.views.train.training import TrainingView

EPOCH = date(1970, 1, 1)
ROWS_SHOWN = 30
MOST_FIELDS = 120


def lay_out(page: Page) -> None:
    visitor = page.session
    title = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        tab = controls.tabs({"case": "One case", "rows": "A file of rows"})
        st.space("stretch")
        _model_controls(page)
    loaded = visitor.project.files.get(MODEL)
    uses_run = visitor.settings.use_run
    if loaded:
        saved, subject = page.workspace.work(load_model, loaded), "The loaded model, fitted to"
    elif uses_run:
        steps = counted(page.experiment.training.run.iterations, "step")
        ending = "set by hand" if page.experiment.settings.by_hand else f"after {steps}"
        saved, subject = page.experiment.prediction.saved_run, f"The run, {ending}, on"
    else:
        saved, subject = page.experiment.prediction.saved_model, "The final fit, on all"
    with title:
        rows = counted(saved.row_count, "training row" if uses_run and not loaded else "usable row")
        rows += f" ({counted(saved.case_count, 'case')})" * (saved.case_count != saved.row_count)
        apart = " The sidebar's settings do not change it." * bool(loaded)
        show.heading(f"{subject} {rows}", saved.model.target.description + apart)
        if uses_run and not loaded:
            st.html(
                TrainingView(page.experiment).status_banner(
                    page.experiment.training.run, with_button=False
                )
            )
    show.warnings(saved.notes)
    (_one_case if tab == "case" else _many_rows)(page, saved)


def _model_controls(page: Page) -> None:
    visitor = page.session

    def load(source: Source) -> None:
        try:
            with scheduled_workspace(visitor):  # which keeps it to the time limit
                load_model(source)
        except UserError as error:
            visitor.messages = [error.message]
        else:
            visitor.set_file(MODEL, source)

    with st.popover("Load a model file"):
        controls.uploader("A model saved from the Export page", "model", load)
        sidebar.show_upload_notice(visitor)
    if MODEL in visitor.project.files:
        st.button("Back to the final fit", on_click=visitor.set_file, args=(MODEL, None))
    else:
        controls.control("use_run")


def _field(visitor: Session, saved: SavedModel, name: str) -> float:
    """One column's value: as typed, if the model can take that, or else typical."""
    feature, low, high, typical = saved.inputs[name]
    unit = saved.column_formats[feature.name].unit
    unit = "minutes" if unit in DURATION_UNITS else unit
    label = markup.widget_label(f"{feature.name} ({unit})" if unit else feature.name)
    typed = visitor.project.typed_case.get(feature.name)

    def bound(shown: Any, stored: Callable[[Any], float | str]) -> dict[str, Any]:
        def take(new: Any) -> None:
            visitor.project.typed_case.pop(name, None)
            if new is not None:
                visitor.project.typed_case[name] = stored(new)

        return controls.bind(f"case-{feature.kind}-{name}", shown, take)

    if name in saved.formulas.columns_tested_for_missing:
        binding = controls.bind(
            f"case-gap-{name}", typed == "", partial(_set_missing, visitor, name)
        )
        if st.checkbox(f"{markup.widget_label(name)} is missing", **binding):
            return np.nan
    if feature.levels == (OTHER_LEVEL,):  # it only matters whether it is missing
        return 0
    if feature.levels:
        place = feature.levels.index(typed) if typed in feature.levels else int(typical)
        st.selectbox(label, feature.levels, **bound(feature.levels[place], str))
        return place
    value = typed if isinstance(typed, float) else typical
    if feature.kind == "date":
        days = int(np.clip(value, (date.min - EPOCH).days, (date.max - EPOCH).days))
        binding = bound(EPOCH + timedelta(days), lambda day: float((day - EPOCH).days))
        st.date_input(label, min_value=date.min, max_value=date.max, **binding)
        return days
    step = 10 ** np.floor(np.log10((high - low) / 5 or 1))
    st.number_input(label, value=None, step=step, format="%.10g", **bound(value, float))
    return value


def _set_missing(visitor: Session, name: str, is_missing: bool) -> None:
    visitor.project.typed_case.pop(name, None)
    visitor.project.typed_case.update({name: ""} if is_missing else {})


def _one_case(page: Page, saved: SavedModel) -> None:
    typed, names = {name: each.typical for name, each in saved.inputs.items()}, list(saved.inputs)
    form, result = st.columns(2, gap="large")
    for start in range(0, min(len(names), MOST_FIELDS), 2):
        for name, column in zip(names[start : start + 2], form.columns(2), strict=False):
            with column:
                typed[name] = _field(page.session, saved, name)
    if len(names) > MOST_FIELDS:
        with form:
            show.caption(f"The other {len(names) - MOST_FIELDS:,} keep their typical values.")
    with result:
        try:
            answer = predict_case(saved, typed)
        except UserError as error:  # the page would offer Undo, which is for settings alone
            show.banner(error.message, "error")
            return
        st.html(
            markup.tiles(answer.tiles)
            + "".join(markup.banner(w, "warning") for w in answer.warnings)
        )
        reading = "Each bar is how far that feature pushes this case from the average row."
        show.chart("pushes", reading, answer.figure, 110 + 28 * answer.bar_count)


def _many_rows(page: Page, saved: SavedModel) -> None:
    visitor = page.session

    def change(**changes: Any) -> None:
        visitor.project.rows_settings = visitor.project.rows_settings.with_changes(**changes)

    label = "Rows to predict, with the file's own columns in any order"
    controls.uploader(label, "rows", partial(visitor.set_file, ROWS))
    sidebar.show_upload_notice(visitor)
    if (source := visitor.project.files.get(ROWS)) is None:
        return
    # Choices about the columns of another model do not carry over.
    features = list(saved.inputs)
    for name in set(visitor.project.rows_settings.columns_with_choices) - set(features):
        change(**column_formats.changes_to_reset_format(visitor.project.rows_settings, name))
    given = visitor.project.rows_settings.subset(ReadSettings)
    how = st.expander("How this file is read")
    remove = partial(visitor.set_file, ROWS, None)
    st.button(f"Remove {markup.widget_label(source.name)}", type="tertiary", on_click=remove)

    def how_it_is_read(schema: Schema) -> None:
        sheets = page.workspace.work(reading_controls.sheet_names, source, visitor.limits)
        with how:
            reading_controls.file_controls("rows", given, schema.layout, sheets, change)
            show.caption("Each feature is read as it was in training, unless you change it here.")
            reading_controls.column_controls("rows", given, schema.column_formats, None, change)

    try:
        with error_context(f"“{source.name}” cannot be predicted."):
            scored = page.workspace.work(
                predict_file, saved, source, given, visitor.limits, doing="Predicting"
            )
    except UserError:
        asked = {
            name: apply_overrides(saved.column_formats[name], name, given) for name in features
        }
        how_it_is_read(Schema(FileLayout(), asked))
        raise
    how_it_is_read(scored.schema)
    show.warnings([*filter(None, [scored.rejection_note])])
    with st.container(horizontal=True, vertical_alignment="center", key="aside-gaps"):
        gaps = f"A missing value leaves {counted(scored.rows_with_missing_values, 'row')} with no prediction."
        if scored.rows_with_missing_values and MODEL in visitor.project.files:
            show.banner(f"{gaps} A model fills them only if it was fitted with filling on.")
        elif scored.rows_with_missing_values:
            show.banner(f"{gaps} Filling fits the model again, with incomplete training rows too.")
            page_notes.show_action_buttons(page, [FILL_MISSING_VALUES], "gaps")
    _results(visitor, source, scored, saved)


def _columns(visitor: Session, scored: PredictionTable, saved: SavedModel) -> list[str]:
    """Those to download. A competition wants a row's identifier, and the target."""
    names, target = list(scored.column_positions), saved.model.target.name
    wanted = [name for name in visitor.settings.download if name in scored.column_positions]
    controls.multiselect(
        "download", names, wanted, placeholder="All columns", label_visibility="collapsed"
    )
    if names[0] not in (
        *saved.inputs,
        target,
        *columns_related_to_target(target, names, visitor.settings.derive),
    ):
        pair = [
            names[0],
            target
            if scored.column_positions[target] == scored.file_column_count
            else names[scored.file_column_count],
        ]
        label = (
            "All columns"
            if wanted == pair
            else f"Only {' and '.join(map(markup.widget_label, pair))}"
        )
        st.button(
            label, on_click=partial(visitor.update_settings, download=pair * (wanted != pair))
        )
    return wanted


def _results(visitor: Session, source: Source, scored: PredictionTable, saved: SavedModel) -> None:
    show.heading(
        source.name,
        f"{counted(len(scored.ranking_values), 'row')}, each with its own cells as typed.",
    )
    with st.container():
        if scored.prediction_metrics:
            st.html(markup.paragraph(scored.prediction_metrics.introduction))
            st.html(markup.tiles(scored.prediction_metrics.metrics))
            show.caption(
                "If the model was fitted to some of these rows, the figures are too hopeful."
            )
    with st.container(horizontal=True, vertical_alignment="center"):
        download = st.container(width="content")
        wanted = _columns(visitor, scored, saved)
        ranked = st.toggle("Rank by probability" if scored.has_classes else "Rank by prediction")
    with download:
        show.download_csv(
            "Download predictions",
            "predictions",
            lambda: b"".join(
                select_csv_columns(scored.as_csv(ranked), scored.column_positions, wanted)
            ).decode(),
            "primary",
        )
    header, rows, notes = scored.preview(ranked, ROWS_SHOWN, wanted)
    st.html(markup.scroll_horizontally(markup.table(header, rows, notes=notes)))
    show.caption(
        f"Up to {ROWS_SHOWN} rows are shown{', predictions first' * (not wanted)}. "
        "The download has them all."
    )
    show.notes(scored.notes)


run_page(lay_out)
