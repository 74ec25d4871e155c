"""The file: how it was read, what each column is for, and a first look at it."""

import secrets
from functools import partial

import streamlit as st

from logreg.charts import overview
from logreg.common.errors import UserError
from logreg.common.formatting import counted
from logreg.data.feature import is_poolable
from logreg.reading.labels import sort_levels
from logreg.reading.schema import FileLayout
from logreg.reading.table import Table
from logreg.session.project import TEST
from logreg.settings import ROW_ROLES, SPECS
from logreg.ui import controls, formula_editor, live, page_notes, reading_controls, show, sidebar
from logreg.ui.page import Page, run_page
from logreg.views import markup
from logreg.views.data import columns

TABS = {
    "columns": "Columns",
    "formulas": "New columns and filter",
    "table": "Table as read",
    "charts": "Charts",
}
ROW_HEIGHT = 35
FEATURES_PER_SCREEN = 12


def lay_out(page: Page) -> None:
    visitor = page.session
    settings, chosen = visitor.settings, visitor.make_experiment(page.workspace)
    source = chosen.source
    if chosen.data.is_synthetic:
        return _drawing(page)

    def file_controls(layout: FileLayout) -> None:
        sheets = chosen.work(reading_controls.sheet_names, source, visitor.limits)
        reading_controls.file_controls("data", settings, layout, sheets, visitor.update_settings)

    try:
        file = chosen.data.file_table
    except UserError:
        show.heading(source.name, "How the file is read")
        file_controls(FileLayout())
        raise
    title, table = st.container(), formula_editor.table_or_original(chosen)
    is_broken = table is file and bool(settings.derive or settings.where)
    tab = controls.tabs(TABS)
    if tab == "formulas" or (tab == "columns" and is_broken):
        formula_editor.show_editor(visitor, chosen)
    if tab == "columns":
        if not is_broken:
            _column_editor(page, table)
            _row_controls(page)
        markers = {column.name: column.missing_markers for column in file.columns}
        with controls.expander("How a column is read", bool(settings.columns_with_choices)):
            show.caption("The model keeps this, and reads new rows by it.")
            reading_controls.column_controls(
                "data", settings, file.schema.column_formats, markers, visitor.update_settings
            )
    elif tab == "table":
        file_controls(table.schema.layout)
        rows = columns.rows_as_read(table)
        st.dataframe(rows, height=420, placeholder="missing")
        show.caption(
            f"The first {counted(len(rows), 'row')}, each beside its line in the file."
            + " Edits are not shown here." * bool(settings.edits)
            + " The filter is not applied here." * bool(settings.where)
        )
    charts, notes = st.container(), st.empty()
    with notes:
        show.notes(table.notes)  # they may be what explains an error below
    with st.container(horizontal=True):
        page_notes.show_action_buttons(page, table.actions, "reading")

    experiment, dataset = page.experiment, page.experiment.data.dataset
    with title:
        show.heading(
            source.name,
            f"{columns.rows_used_label(dataset)}, from {counted(len(file.columns), 'column')}. "
            f"{columns.describe_file_format(table)}",
        )
        page_notes.show_headline(page)
    with notes.container():
        page_notes.show_all_notes(
            page, experiment.data.split[1].notes if experiment.test_source else ()
        )
    if tab == "columns":
        _category_controls(page)
    elif tab == "charts":
        with charts:
            _charts(page)
    return None


def _drawing(page: Page) -> None:
    """There is no file to read, and the columns are settled."""
    dataset = page.experiment.data.dataset
    show.heading("Your drawing", f"{counted(len(dataset.y), 'point')}. Change them on Train.")
    _charts(page)
    show.table("points", columns.points_table(dataset))


def _column_editor(page: Page, table: Table) -> None:
    visitor, experiment = page.session, page.experiment
    profiles = experiment.work(
        columns.summarise_columns, table, experiment.data.roles.row_roles.get("count")
    )
    lines = columns.column_editor_table(table, experiment.data.roles, experiment.settings, profiles)
    # The editor drops an edit once its table agrees. Only one that did not take needs a new editor.
    key = st.session_state.setdefault("editor", "columns")
    for at, edit in st.session_state.get(key, {}).get("edited_rows", {}).items():
        if any(lines[part].get(int(at)) != value for part, value in edit.items()):
            key = st.session_state.editor = f"columns-{secrets.token_hex(4)}"

    def apply() -> None:
        for at, edit in st.session_state[key]["edited_rows"].items():
            try:
                now = visitor.make_experiment().without_invalid_settings()
                visitor.update_settings(
                    **columns.changes_for_edit(
                        now.data.table, now.data.roles, now.settings, int(at), edit
                    )
                )
            except UserError as error:
                visitor.messages = [error.message]

    st.data_editor(
        lines,
        column_config={
            "Role": st.column_config.SelectboxColumn(
                options=columns.ROLES,
                required=True,
                help="\n\n".join(f"**{role}**: {SPECS[role].help}" for role in ROW_ROLES),
            ),
            "Why": st.column_config.TextColumn(width="medium"),
            "Missing": st.column_config.NumberColumn(width="small"),
            "Kind": st.column_config.SelectboxColumn(
                options=columns.KIND_LABELS.values(), required=True
            ),
            "Distribution": st.column_config.BarChartColumn(y_min=0),
        },
        disabled=["Column", "Why", "Values", "Reading", "Missing", "Distribution"],
        hide_index=True,
        row_height=ROW_HEIGHT,
        height=ROW_HEIGHT * (min(len(table.columns), 14) + 1) + 3,
        key=key,
        on_change=apply,
    )
    show.caption(
        "Double-click a role or a kind to change it. Leave out whatever is not known at prediction "
        "time: it makes a model look better than it is."
    )


def _row_controls(page: Page) -> None:
    visitor = page.session
    with st.container(horizontal=True, vertical_alignment="center"):
        for name in ("fill", "independent", "group_copies"):
            controls.control(name)
        st.space("stretch")
        with st.popover("Test rows from a second file"):
            label = "It is read as this file was, and no model is fitted to it"
            controls.uploader(label, "test", partial(visitor.set_file, TEST))
            sidebar.show_upload_notice(visitor)
    with st.container():
        if test := page.experiment.test_source:
            show.caption(f"The test rows are those of {test.name}.")


def _category_controls(page: Page) -> None:
    given = {each.name: each for each in page.experiment.data.dataset.features}
    categories = [
        each for each in page.experiment.kept_features() if len(given[each.name].levels) > 1
    ]
    if not categories:
        return
    visitor = page.session
    if long := [name for name, each in given.items() if is_poolable(each)]:
        show.heading("Rare levels", "In a long category they are pooled as “(other)”.")
        unpooled = [name for name in visitor.settings.unpooled if name in long]
        controls.multiselect("unpooled", long, unpooled, placeholder="In no column")
    show.heading("Reference levels", "Each category's other levels are compared with this one.")
    for start in range(0, min(len(categories), 100), 4):
        for feature, column in zip(categories[start : start + 4], st.columns(4), strict=False):

            def choose(level: str, name: str = feature.name) -> None:
                visitor.update_settings(
                    references=list((dict(visitor.settings.references) | {name: level}).items())
                )

            binding = controls.bind(f"reference-{feature.name}", feature.levels[0], choose)
            levels = sort_levels(given[feature.name].levels + feature.levels[:1])
            column.selectbox(markup.widget_label(feature.name), levels, **binding)


def _charts(page: Page) -> None:
    experiment, dataset = page.experiment, page.experiment.data.dataset
    left, right = st.columns([2, 3], gap="medium")
    with left:
        reading = "Class balance: a rare class makes accuracy look good for nothing."
        reading = reading if dataset.target.classes else "The distribution of the target."
        show.chart("balance", reading, overview.target_distribution_figure(dataset), 380)
    if figure := experiment.work(overview.correlation_figure, dataset):
        with right:
            reading = f"Correlations (at most {overview.MAX_CORRELATED_COLUMNS}): near ±1, two say the same."
            show.chart("correlations", reading, figure, 380)

    names = [feature.name for feature in dataset.features]
    show.heading("Each feature against the target")
    first = names.index(experiment.settings.shown) if experiment.settings.shown in names else 0
    if len(names) > FEATURES_PER_SCREEN:
        show.caption(f"{FEATURES_PER_SCREEN} at a time, starting from this one.")
        controls.selectbox("shown", names, names[0], width=320)
    else:
        first = 0
    shown = range(len(names))[first : first + FEATURES_PER_SCREEN]
    for start in range(0, len(shown), 3):
        for at, column in zip(shown[start : start + 3], st.columns(3), strict=False):
            with column:
                label = f"{names[at]} against {dataset.target.name}"
                live.chart(
                    f"feature{at}", label, 240, overview.feature_against_target_figure(dataset, at)
                )


run_page(lay_out)
