"""Predictions from the final fit, or from a model file: for one case, or for a file of rows."""

from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from logreg.errors import UserError
from logreg.export.predictions import Scored
from logreg.export.what_if import what_if
from logreg.fitting import progress
from logreg.model.file import SavedModel, read_model
from logreg.model.scoring import Scoring, used_features
from logreg.reading.choices import chosen
from logreg.reading.numbers import CLOCKS
from logreg.reading.schema import Layout, Schema
from logreg.settings import Settings
from logreg.source import Source
from logreg.ui import controls, reading_controls, show, sidebar
from logreg.ui.page import Page, run
from logreg.views import markup, readings
from logreg.wording import counted

EPOCH = date(1970, 1, 1)
ROWS_SHOWN = 30
MOST_FIELDS = 120


def lay_out(page: Page) -> None:
    visitor = page.visitor
    title = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        tab = controls.tabs({"case": "One case", "rows": "A file of rows"})
        st.space("stretch")
        _model_controls(page)
    saved = visitor.loaded_model or page.experiment.saved_model
    with title:
        subject = "The loaded model, fitted to" if visitor.loaded_model else "The final fit, on all"
        rows = counted(saved.rows, "usable row")
        rows += f" ({counted(saved.cases, 'case')})" * (saved.cases != saved.rows)
        show.heading(f"{subject} {rows}", saved.model.target.description)
    show.warnings(saved.notes)
    (_one_case if tab == "case" else _many_rows)(page, saved)


def _model_controls(page: Page) -> None:
    visitor = page.visitor

    def load(source: Source) -> None:
        try:
            visitor.loaded_model, visitor.messages = read_model(source.open().read()), []
        except UserError as error:
            visitor.messages = [str(error)]

    with st.popover("Load a model file"):
        controls.uploader("A model saved from the Export page", "model", load)
        sidebar.upload_notice(page.limits)
    if visitor.loaded_model:
        st.button("Back to the final fit", on_click=setattr, args=(visitor, "loaded_model", None))


def _one_case(page: Page, saved: SavedModel) -> None:
    encoding = saved.model.encoding
    case, features = encoding.typical.copy(), list(used_features(encoding).items())
    form, result = st.columns(2, gap="large")
    for start in range(0, min(len(features), MOST_FIELDS), 2):
        for (at, feature), column in zip(
            features[start : start + 2], form.columns(2), strict=False
        ):
            unit = saved.readings[feature.name].unit
            unit = "minutes" if unit in CLOCKS else unit
            label = markup.label(f"{feature.name} ({unit})" if unit else feature.name)
            key = f"case-{feature}-{case[at]}"
            if feature.levels:
                level = column.selectbox(
                    label, feature.levels, int(case[at]), key=key, persist_state="session"
                )
                case[at] = feature.levels.index(level)
            elif feature.kind == "date":
                day = column.date_input(
                    label,
                    EPOCH + timedelta(case[at]),
                    date.min,
                    date.max,
                    key=key,
                    persist_state="session",
                )
                case[at] = (day - EPOCH).days
            else:
                step = 10 ** np.floor(np.log10((encoding.highs[at] - encoding.lows[at]) / 5 or 1))
                case[at] = column.number_input(
                    label,
                    value=case[at],
                    step=step,
                    format="%.10g",
                    key=key,
                    persist_state="session",
                )
    if len(features) > MOST_FIELDS:
        with form:
            show.caption(
                f"The other {len(features) - MOST_FIELDS:,} features keep their typical values."
            )
    answer = what_if(saved, case)
    with result:
        st.html(
            markup.tiles(answer.tiles)
            + "".join(markup.banner(w, "warning") for w in answer.warnings)
        )
        reading = "Each bar is how far that feature pushes this case from the average row."
        show.chart("pushes", reading, answer.figure, 110 + 28 * answer.bars)


def _many_rows(page: Page, saved: SavedModel) -> None:
    visitor = page.visitor

    def take(source: Source) -> None:
        visitor.new_rows, visitor.new_rows_reading = source, Settings()

    def change(**changes: Any) -> None:
        if changes.get("sheet", visitor.new_rows_reading.sheet) != visitor.new_rows_reading.sheet:
            changes["header_row"] = None
        visitor.new_rows_reading = replace(visitor.new_rows_reading, **changes)

    controls.uploader("Rows to predict, with the model's features in any order", "rows", take)
    sidebar.upload_notice(page.limits)
    if (source := visitor.new_rows) is None:
        return
    # Choices about the columns of another model do not carry over.
    features = [each.name for each in used_features(saved.model.encoding).values()]
    for name in set(visitor.new_rows_reading.columns_read) - set(features):
        change(**readings.worked_out_again(visitor.new_rows_reading, name))
    given, how = visitor.new_rows_reading, st.expander("How this file is read")

    def score() -> Scored:
        with page.workspace.job("Predicting", page.limits):
            return Scored.of(Scoring(saved, source.open(), given, page.limits, progress.done))

    def how_it_is_read(schema: Schema) -> None:
        find_sheets = partial(reading_controls.sheet_names, source, page.limits)
        sheets = page.workspace.remember("new sheets", source.digest, find_sheets)
        with how:
            reading_controls.file_controls("rows", given, schema.layout, sheets, change)
            show.caption("Each feature is read as it was in training, unless you change it here.")
            reading_controls.column_controls("rows", given, schema.readings, None, change)

    try:
        scored = page.workspace.remember("scored", (saved, source.digest, given), score)
    except UserError:
        asked = {name: chosen(saved.readings[name], name, given) for name in features}
        how_it_is_read(Schema(Layout(), asked))
        raise
    how_it_is_read(scored.schema)
    _results(source, scored)


def _results(source: Source, scored: Scored) -> None:
    show.heading(
        source.name, f"{counted(len(scored.best), 'row')}, each with its own cells as typed."
    )
    with st.container():
        if scored.record:
            st.html(markup.paragraph(scored.record.subject))
            st.html(markup.tiles(scored.record.figures))
            show.caption(
                "If the model was fitted to some of these rows, the figures are too hopeful."
            )
    with st.container(horizontal=True, vertical_alignment="center"):
        download = st.container(width="content")
        ranked = st.toggle("Rank by probability" if scored.has_label else "Rank by prediction")
    with download:
        show.download_csv(
            "Download predictions",
            "predictions",
            lambda: b"".join(scored.as_csv(ranked)).decode(),
            "primary",
        )
    st.html(markup.wide(markup.table(*scored.preview(ranked, ROWS_SHOWN))))
    show.caption(
        f"Up to {ROWS_SHOWN} rows are shown, new columns first. The download has them all."
    )
    show.notes(scored.notes)


run(lay_out)
