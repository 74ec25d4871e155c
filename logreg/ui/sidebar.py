"""The sidebar's controls, which every page shares: the file, its columns and the model."""

import streamlit as st

from logreg.common.errors import UserError
from logreg.data.cases import is_binomial
from logreg.data.guess.family import chosen_family
from logreg.data.level_order import list_ranked_levels
from logreg.data.synthetic import EMPTY_SHAPES, REGRESSION_SHAPES
from logreg.experiment import Experiment
from logreg.export.safe_csv import dataframe_to_csv
from logreg.fitting.families import MAX_CLASSES
from logreg.fitting.solver_registry import SOLVERS
from logreg.session.open_projects import ProjectKey, ProjectKind
from logreg.session.project import DATA, TEST, Project
from logreg.session.project_file import project_file_name, write_project
from logreg.session.session import Session
from logreg.settings import DEFAULTS, SPECS, RunSettings, Sidebar, setting_names
from logreg.ui import controls, live, share_dialog, show
from logreg.ui.order_control import show_order_control
from logreg.views import markup
from logreg.views.data.columns import points_table
from logreg.views.labels import described_name

MAX_FEATURE_TAGS = 60
CONTROLS_PER_ROW = 2


def file_controls(session: Session) -> None:
    """Show the controls that choose, upload, save, share and forget files."""
    _project_selectbox(session)
    controls.uploader("Upload a table or a project", "data", session.open_upload)
    live.storage_warning()
    show_upload_notice(session)
    with st.container(horizontal=True, horizontal_alignment="distribute", key="file-actions"):
        if session.source:
            project_download_button(session, "Save project", "tertiary")
            share_dialog.show_button(session, "tertiary")
        if session.projects.private_keys:
            st.button(
                "Forget my files",
                type="tertiary",
                on_click=session.forget_files,
                help="Removes them, and your work on them, from this browser and the server. On "
                "a shared computer, do so before you leave: a closed tab can be reopened.",
            )


def project_download_button(
    session: Session, label: str, type: show.ButtonType = "secondary"
) -> None:
    """Show a button that downloads the open project as a project file."""
    show.download(
        label,
        file_name=project_file_name(session.project.files[DATA]),
        build=lambda: write_project(session.project),
        mime="application/zip",
        type=type,
        key=label,
    )


def points_download_button(experiment: Experiment) -> None:
    """Show a button that downloads the points, with any edits, as CSV."""
    dataset = experiment.data.edited_dataset
    show.download_csv(
        "Points", "points", lambda: dataframe_to_csv(points_table(dataset)), type="tertiary"
    )


def show_upload_notice(session: Session) -> None:
    """On a hosted server, say where uploaded files go."""
    is_hosted = session.limits.seconds is not None
    if is_hosted:
        show.caption("Files go to this server's memory until you leave. This tab keeps a copy.")


def column_controls(session: Session, experiment: Experiment) -> None:
    """Show the controls for the target, the family of model, the positive class and features."""
    labels = {
        column.name: described_name(column.name, column.description)
        for column in experiment.data.table.columns
    }
    roles = experiment.data.roles
    controls.selectbox("target", labels, automatic_value=roles.target)
    _target_controls(session, experiment)
    if len(roles.features) <= MAX_FEATURE_TAGS:
        options = [name for name in labels if name != roles.target]
        controls.multiselect("features", options, selected=roles.features, format_func=labels.get)
    else:
        show.caption(f"{len(roles.features):,} features. Choose among them on the Data page.")


def shape_controls(session: Session) -> None:
    """Show the controls for "Draw your own", which has these in place of `column_controls`."""
    shape = session.settings.shape
    controls.control("shape")
    if shape in EMPTY_SHAPES:
        return
    names = ["size", "noise"]
    if shape not in REGRESSION_SHAPES:
        names.append("balance")
    for name, column in zip(names, st.columns(len(names), gap="xsmall"), strict=True):
        with column:
            controls.control(name)


def model_controls(session: Session, automatic_l2: float) -> None:
    """Show a control for each setting that declares a `sidebar` part and applies to this page.

    `automatic_l2` is the value to show for λ while it is left to the data.
    """
    project = session.project
    test_file = None if _shows_only_final_fit(project) else project.files.get(TEST)

    def show_control(name: str) -> None:
        controls.control(
            name,
            automatic_value=automatic_l2 if name == "l2" else None,
            disabled=name == "test_size" and test_file is not None,
        )

    main_names = _settings_to_show(project, Sidebar.MAIN)
    for start in range(0, len(main_names), CONTROLS_PER_ROW):
        row = main_names[start : start + CONTROLS_PER_ROW]
        for name, column in zip(row, st.columns(CONTROLS_PER_ROW), strict=False):
            with column:
                show_control(name)
    if test_file:
        label = f"Stop testing on {markup.widget_label(test_file.name)}"
        st.button(label, on_click=session.set_file, args=(TEST, None))

    more_names = _settings_to_show(project, Sidebar.MORE)
    is_any_changed = any(getattr(project.settings, name) != DEFAULTS[name] for name in more_names)
    with controls.expander("More settings", is_needed=is_any_changed):
        for name in more_names:
            show_control(name)


def _settings_to_show(project: Project, part: Sidebar) -> list[str]:
    """Return the names of the settings that one part of the sidebar shows now, in order."""
    names = [
        name
        for name, spec in SPECS.items()
        if spec.sidebar is part and _is_shown_in_sidebar(name, project)
    ]
    return sorted(names, key=lambda name: SPECS[name].sidebar_position)


def _is_shown_in_sidebar(name: str, project: Project) -> bool:
    """Return whether the sidebar should show the named setting on the project's open page."""
    is_on_train = project.page == "train"
    if SPECS[name].has_train_slider and is_on_train:
        return False
    if name in setting_names(RunSettings) and _shows_only_final_fit(project):
        return False
    if name == "batch_size":
        return is_on_train and SOLVERS[project.settings.solver].uses_batches
    if name == "train_rows":  # only a link, a lesson or a project file gives it its first value
        return project.settings.train_rows is not None
    return True


def _shows_only_final_fit(project: Project) -> bool:
    """Return whether the open page uses only the final fit, which has no test set or solver."""
    return project.page == "explain" or (project.page == "predict" and not project.settings.use_run)


def _target_controls(session: Session, experiment: Experiment) -> None:
    """Show the choice of family, with its positive class, its exposure or its order of levels."""
    settings = experiment.settings
    try:
        target = experiment.data.dataset.target
    except UserError:  # the page shows the error, and these controls are the way to put it right
        target = None
    family = target.family if target else chosen_family(settings)
    # An ordinal model of two levels is fitted as a logistic one, but still has an order.
    wanted_family = chosen_family(settings) or family
    is_ordinal = wanted_family is not None and wanted_family.has_ordered_classes
    is_binary = family is not None and family.is_binary and not is_ordinal
    has_positive_class = is_binary and not is_binomial(experiment.data.roles.row_roles)

    columns = st.columns(2 if has_positive_class else 1)
    with columns[0]:
        controls.selectbox("task", SPECS["task"].choices or {}, family.name if family else None)
    if has_positive_class:
        with columns[1]:
            automatic_class = target.positive if target else None
            controls.selectbox("positive", experiment.data.target_labels, automatic_class)
    if family is not None and family.predicts_counts:
        _exposure_control(session, experiment)
    if is_ordinal:
        table = experiment.data.table
        column = table.column(experiment.data.roles.target)
        order = target.classes if target else settings.order
        levels = list_ranked_levels(column, table.passes_filter, order)
        if len(levels) <= MAX_CLASSES:
            show_order_control(session, levels)


def _exposure_control(session: Session, experiment: Experiment) -> None:
    """Show the choice of a count's exposure. The chosen column stops being a feature."""
    roles = experiment.data.roles
    names = [
        column.name
        for column in experiment.data.table.columns
        if column.kind == "number" and column.name != roles.target
    ]

    def choose(name: str | None) -> None:
        features = session.settings.features or ()
        if name in features:
            others = [feature for feature in features if feature != name]
            session.update_settings(exposure=name, features=others)
        else:
            session.update_settings(exposure=name)

    current = roles.row_roles.get("exposure")
    binding = controls.bind("exposure", current if current in names else None, choose)
    spec = SPECS["exposure"]
    st.selectbox(spec.label, names, placeholder="None", help=spec.help, **binding)


def _project_selectbox(session: Session) -> None:
    """Show the list from which the user opens a sample or an earlier upload."""
    title_by_key = _project_titles(session)
    key_by_title = {title: key for key, title in title_by_key.items()}
    shown_key = session.project_key
    if session.sample_name:  # a built-in lesson shows as its sample
        shown_key = ProjectKey(ProjectKind.SAMPLE, session.sample_name)

    def open_chosen(title: str) -> None:
        session.open_by_key(key_by_title.get(title, session.project_key))

    binding = controls.bind("source", title_by_key.get(shown_key), open_chosen)
    st.selectbox("Data", list(key_by_title), placeholder="Your file, or a sample", **binding)


def _project_titles(session: Session) -> dict[ProjectKey, str]:
    """Return a title for each upload, newest first, and then for each sample.

    The browser reports a choice by its title, so a repeated title is given a number.
    """
    sample_titles = {
        ProjectKey(ProjectKind.SAMPLE, name): sample.title
        for name, sample in session.samples.items()
    }
    upload_titles: dict[ProjectKey, str] = {}
    for key in session.projects.upload_keys:
        if DATA in session.projects[key].files:
            title = name = session.projects.upload_name(key, DATA)
            version = 1
            while title in (*sample_titles.values(), *upload_titles.values()):
                version += 1
                title = f"{name} ({version})"
            upload_titles[key] = title
    return dict(reversed(upload_titles.items())) | sample_titles
