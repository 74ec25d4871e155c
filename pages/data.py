"""The Data page: how the file was read, what each column is used for, and charts of the data."""

import secrets
from functools import partial

import pandas as pd
import streamlit as st

from logreg.charts import overview
from logreg.common.errors import UserError
from logreg.common.notes import Count
from logreg.data.cases import role_label
from logreg.data.feature import is_poolable
from logreg.data.level_order import with_levels_in_order
from logreg.experiment import Experiment
from logreg.reading.schema import FileLayout
from logreg.reading.table import Table
from logreg.session.formula_draft import table_or_original
from logreg.session.project import TEST
from logreg.session.session import Session
from logreg.settings import ROW_ROLES, SPECS
from logreg.ui import controls, formula_editor, live, page_notes, reading_controls, show, sidebar
from logreg.ui.actions import show_action_buttons
from logreg.ui.page import Page, run_page
from logreg.views import markup
from logreg.views.data import columns
from logreg.views.data.columns import EditorColumn
from logreg.views.parts import join_sentences

TABS = {
    "columns": "Columns",
    "formulas": "New columns and filter",
    "table": "Table as read",
    "charts": "Charts",
}
EDITOR_ROW_HEIGHT = 35  # in pixels
MAX_EDITOR_ROWS = 14  # the editor scrolls if it has more
MAX_REFERENCE_CONTROLS = 100
REFERENCE_CONTROLS_PER_ROW = 4
MAX_FEATURE_CHARTS = 12
FEATURE_CHARTS_PER_ROW = 3


def lay_out(page: Page) -> None:
    """Lay out the page.

    `page.experiment` raises a UserError if the settings do not suit the file. So the controls that
    can correct them come first, and use an experiment that has not been checked.
    """
    session = page.session
    settings = session.settings
    unchecked = session.make_experiment(page.workspace)
    if unchecked.data.is_synthetic:
        _show_synthetic_data(page)
        return
    try:
        file_table = unchecked.data.file_table
    except UserError:
        show.heading(unchecked.source.name, "How the file is read")
        _show_file_controls(session, unchecked, FileLayout())
        raise

    title = st.container()
    table = table_or_original(unchecked)
    has_broken_formula = table is file_table and bool(settings.derive or settings.where)
    tab = controls.tabs(TABS)
    if tab == "formulas" or (tab == "columns" and has_broken_formula):
        formula_editor.show_editor(session, unchecked)
    if tab == "columns":
        if not has_broken_formula:
            _show_column_editor(page, table)
            _show_row_controls(page)
        _show_column_format_controls(session, file_table)
    elif tab == "table":
        _show_file_controls(session, unchecked, table.schema.layout)
        _show_table_as_read(session, table)
    charts_area = st.container()
    notes_area = st.empty()
    with notes_area:
        show.notes(table.notes)  # they may explain an error that is raised below
    with st.container(horizontal=True):
        show_action_buttons(page.session, table.actions, "reading")

    experiment = page.experiment
    with title:
        rows_used = columns.rows_used_label(experiment.data.dataset)
        show.heading(
            unchecked.source.name,
            f"{rows_used}, from {Count(len(file_table.columns)):# column|# columns}. "
            f"{columns.describe_file_format(table)}",
        )
        page_notes.show_headline(page)
    with notes_area.container():
        test_file_notes = experiment.data.split.test.notes if experiment.test_source else ()
        page_notes.show_all_notes(page, test_file_notes)
    if tab == "columns":
        _show_category_controls(page)
    elif tab == "charts":
        with charts_area:
            _show_charts(page.experiment)


def _show_synthetic_data(page: Page) -> None:
    """Show generated or hand-drawn points, which have no file or columns to configure."""
    dataset = page.experiment.data.dataset
    show.heading("Your drawing", f"{Count(len(dataset.y)):# point|# points}. Change them on Train.")
    _show_charts(page.experiment)
    show.table("points", columns.points_table(dataset))


def _show_file_controls(session: Session, experiment: Experiment, layout: FileLayout) -> None:
    """Show the controls for the file's layout, such as its sheet, delimiter and header."""
    sheet_names = experiment.data.sheet_names(experiment.source)
    reading_controls.file_controls(
        "data", session.settings, layout, sheet_names, session.update_settings
    )


def _show_table_as_read(session: Session, table: Table) -> None:
    """Show the table's first rows as they were parsed, before any edits or filter."""
    rows = columns.rows_as_read(table)
    st.dataframe(rows, height=420, placeholder="missing")
    sentences = [f"The first {Count(len(rows)):# row|# rows}, each beside its line in the file."]
    if session.settings.edits:
        sentences.append("Edits are not shown here.")
    if session.settings.where:
        sentences.append("The filter is not applied here.")
    show.caption(join_sentences(sentences))


def _show_column_format_controls(session: Session, file_table: Table) -> None:
    """Show the expander with the controls for how one column's cells are parsed."""
    settings = session.settings
    missing_markers = {column.name: column.missing_markers for column in file_table.columns}
    with controls.expander("How a column is read", bool(settings.columns_with_choices)):
        show.caption("The model keeps this, and reads new rows by it.")
        reading_controls.column_controls(
            "data",
            settings,
            file_table.schema.column_formats,
            missing_markers,
            session.update_settings,
        )


def _show_column_editor(page: Page, table: Table) -> None:
    """Show the editable table that has a row for each of the data's columns."""
    experiment = page.experiment
    summaries = experiment.rendering.column_summaries(columns.summarise_columns)
    editor_table = columns.column_editor_table(
        table, experiment.data.roles, experiment.settings, summaries
    )
    key = _choose_editor_key(editor_table)
    editable = (EditorColumn.ROLE, EditorColumn.KIND)
    st.data_editor(
        editor_table,
        column_config={
            EditorColumn.ROLE: st.column_config.SelectboxColumn(
                options=columns.ROLE_LABELS.values(),
                required=True,
                help="\n\n".join(
                    f"**{role_label(role)}**: {SPECS[role].help}" for role in ROW_ROLES
                ),
            ),
            EditorColumn.DESCRIPTION: st.column_config.TextColumn(width="medium"),
            EditorColumn.REASON: st.column_config.TextColumn(width="medium"),
            EditorColumn.MISSING: st.column_config.NumberColumn(width="small"),
            EditorColumn.KIND: st.column_config.SelectboxColumn(
                options=columns.KIND_LABELS.values(), required=True
            ),
            EditorColumn.DISTRIBUTION: st.column_config.BarChartColumn(y_min=0),
        },
        disabled=[column for column in EditorColumn if column not in editable],
        hide_index=True,
        row_height=EDITOR_ROW_HEIGHT,
        # The header takes one more row, and the borders take 3 pixels.
        height=EDITOR_ROW_HEIGHT * (min(len(table.columns), MAX_EDITOR_ROWS) + 1) + 3,
        key=key,
        on_change=partial(_apply_column_edits, page.session, key),
    )
    show.caption(
        "Double-click a role or a kind to change it. Leave out whatever is not known at prediction "
        "time: it makes a model look better than it is."
    )


def _choose_editor_key(editor_table: pd.DataFrame) -> str:
    """Return the column editor's widget key, which is a new one if an edit was not accepted.

    Streamlit's editor forgets an edit once its table agrees with it. It would go on showing an edit
    that was not accepted, and only a new widget clears that.
    """
    key: str = st.session_state.setdefault("editor", "columns")
    edits = st.session_state.get(key, {}).get("edited_rows", {})
    has_rejected_edit = any(
        editor_table[heading].get(int(row)) != value
        for row, edit in edits.items()
        for heading, value in edit.items()
    )
    if has_rejected_edit:
        key = f"columns-{secrets.token_hex(4)}"
        st.session_state.editor = key
    return key


def _apply_column_edits(session: Session, editor_key: str) -> None:
    """Change the settings to match the user's edits in the column editor."""
    for row, edit in st.session_state[editor_key]["edited_rows"].items():
        try:
            current = session.make_experiment().without_invalid_settings()
            changes = columns.changes_for_edit(
                current.data.table, current.data.roles, current.settings, int(row), edit
            )
            session.update_settings(**changes)
        except UserError as error:
            session.messages = [error.message]


def _show_row_controls(page: Page) -> None:
    """Show the switches for how rows are treated, and the uploader for a test file."""
    session = page.session
    with st.container(horizontal=True, vertical_alignment="center"):
        for setting in ("fill", "independent", "group_copies"):
            controls.control(setting)
        st.space("stretch")
        with st.popover("Test rows from a second file"):
            label = "It is read as this file was, and no model is fitted to it"
            controls.uploader(label, "test", partial(session.set_file, TEST))
            sidebar.show_upload_notice(session)
    with st.container():
        if test_source := page.experiment.test_source:
            show.caption(f"The test rows are those of {test_source.name}.")


def _show_category_controls(page: Page) -> None:
    """Show the controls for pooling rare levels and for each category's reference level."""
    session = page.session
    table = page.experiment.data.table
    unpooled_features = {feature.name: feature for feature in page.experiment.data.dataset.features}
    categories = [
        feature
        for feature in page.experiment.final_model.features
        if len(unpooled_features[feature.name].levels) > 1
    ]
    if not categories:
        return

    if poolable := [name for name, feature in unpooled_features.items() if is_poolable(feature)]:
        show.heading("Rare levels", "In a long category they are pooled as “(other)”.")
        selected = [name for name in session.settings.unpooled if name in poolable]
        controls.multiselect("unpooled", poolable, selected, placeholder="In no column")

    show.heading("Reference levels", "Each category's other levels are compared with this one.")
    controls.control("alphabetical")
    for index, feature in enumerate(categories[:MAX_REFERENCE_CONTROLS]):
        position = index % REFERENCE_CONTROLS_PER_ROW
        if position == 0:
            cells = st.columns(REFERENCE_CONTROLS_PER_ROW)
        reference = feature.levels[0]
        on_change = partial(_set_reference_level, session, feature.name)
        binding = controls.bind(f"reference-{feature.name}", reference, on_change)
        column = with_levels_in_order(table.column(feature.name), session.settings.alphabetical)
        usable = dict.fromkeys([*unpooled_features[feature.name].levels, reference])
        levels = [level for level in dict.fromkeys([*column.levels, *usable]) if level in usable]
        cells[position].selectbox(markup.widget_label(feature.name), levels, **binding)


def _set_reference_level(session: Session, feature_name: str, level: str) -> None:
    """Make `level` the one that the feature's other levels are compared with."""
    references = dict(session.settings.references) | {feature_name: level}
    session.update_settings(references=list(references.items()))


def _show_charts(experiment: Experiment) -> None:
    """Show the target's distribution, the correlations, and each feature against the target."""
    dataset = experiment.data.dataset
    left, right = st.columns([2, 3], gap="medium")
    with left:
        if dataset.target.classes:
            caption = "Class balance: a rare class makes accuracy look good for nothing."
        elif dataset.target.exposure:
            caption = "The distribution of the counts. The other charts show their rates."
        else:
            caption = "The distribution of the target."
        show.chart("balance", caption, overview.target_distribution_figure(dataset), height=380)
    if correlations := experiment.rendering.correlation_figure(overview.correlation_figure):
        with right:
            limit = overview.MAX_CORRELATED_COLUMNS
            caption = f"Correlations (at most {limit}): near ±1, two say the same."
            show.chart("correlations", caption, correlations, height=380)
    _show_feature_charts(experiment)


def _show_feature_charts(experiment: Experiment) -> None:
    """Show a small chart of each feature. If they are many, the user chooses where to start."""
    dataset = experiment.data.dataset
    names = [feature.name for feature in dataset.features]
    show.heading("Each feature against the target")
    first = 0
    if len(names) > MAX_FEATURE_CHARTS:
        show.caption(f"{MAX_FEATURE_CHARTS} at a time, starting from this one.")
        controls.selectbox("shown", names, names[0], width=320)
        if experiment.settings.shown in names:
            first = names.index(experiment.settings.shown)
    for index in range(first, min(first + MAX_FEATURE_CHARTS, len(names))):
        position = (index - first) % FEATURE_CHARTS_PER_ROW
        if position == 0:
            cells = st.columns(FEATURE_CHARTS_PER_ROW)
        with cells[position]:
            label = f"{names[index]} against {dataset.target.name}"
            figure = overview.feature_against_target_figure(dataset, index)
            live.chart(f"feature{index}", label, height=240, figure=figure)


run_page(lay_out)
