"""The choices that every page shares: the file, its columns and the model."""

import streamlit as st

from logreg.common.errors import UserError
from logreg.data.synthetic import EMPTY_SHAPES, REGRESSION_SHAPES
from logreg.experiment import Experiment
from logreg.export.safe_csv import dataframe_to_csv
from logreg.fitting.families import FAMILIES, MAX_CLASSES
from logreg.fitting.solver_registry import SOLVERS
from logreg.reading.categories import as_category
from logreg.reading.table import Table
from logreg.session.open_projects import SAMPLE, ProjectKey
from logreg.session.project import DATA, TEST
from logreg.session.project_file import project_file_name, write_project
from logreg.session.session import Session
from logreg.settings import DEFAULTS, SPECS, SplitSettings, setting_names
from logreg.ui import controls, live, share_dialog, show
from logreg.views import markup
from logreg.views.data.columns import points_table

MOST_FEATURE_TAGS = 60


def file_controls(visitor: Session) -> None:
    titles = _titles(visitor)
    current = titles.get(
        (SAMPLE, visitor.sample_name) if visitor.sample_name else visitor.project_key
    )
    keys = {title: key for key, title in titles.items()}
    binding = controls.bind(
        "source", current, lambda new: visitor.open_by_key(keys.get(new, visitor.project_key))
    )
    st.selectbox("Data", list(keys), placeholder="Your file, or a sample", **binding)
    controls.uploader("Upload a table or a project", "data", visitor.open_upload)
    live.storage_warning()
    show_upload_notice(visitor)
    with st.container(horizontal=True, horizontal_alignment="distribute", key="file-acts"):
        if visitor.source:
            project_download_button(visitor, "Save project", "tertiary")
            share_dialog.show_button(visitor, "tertiary")
        if visitor.projects.upload_keys or any(
            map(visitor.projects.uploaded_files, visitor.projects)
        ):
            st.button(
                "Forget my files", type="tertiary", on_click=visitor.forget_files,
                help="Removes them, and your work on them, from this browser and the server. On "
                "a shared computer, do so before you leave: a closed tab can be reopened.",
            )  # fmt: skip


def project_download_button(
    visitor: Session, label: str, type: show.ButtonType = "secondary"
) -> None:
    name = project_file_name(visitor.project.files[DATA])
    show.download(
        label, name, lambda: write_project(visitor.project), "application/zip", type, label
    )


def show_upload_notice(visitor: Session) -> None:
    if visitor.limits.seconds is not None:
        show.caption("Files go to this server's memory until you leave. This tab keeps a copy.")


def column_controls(experiment: Experiment) -> None:
    table, settings, roles = experiment.data.table, experiment.settings, experiment.data.roles
    controls.selectbox("target", table.names, roles.target)
    try:
        target = experiment.data.dataset.target
    except UserError:  # the page says why; these controls are how to put it right
        target = None

    task = target.family if target else FAMILIES.get(settings.task or "")
    is_binary = task.is_binary if task else settings.positive is not None
    has_positive = is_binary and "trials" not in roles.row_roles
    left, *right = st.columns(1 + has_positive)
    with left:
        controls.selectbox("task", SPECS["task"].choices or {}, target and target.family.name)
    if has_positive:
        with right[0]:
            labels = experiment.work(_labels, table, roles.target)
            controls.selectbox("positive", labels, target and target.positive)
    chosen = roles.features
    if len(chosen) <= MOST_FEATURE_TAGS:
        controls.multiselect(
            "features", [name for name in table.names if name != roles.target], chosen
        )
    else:
        show.caption(f"{len(chosen):,} features. Choose among them on the Data page.")


def shape_controls(visitor: Session) -> None:
    """In place of the columns', for "Draw your own"."""
    shape = visitor.settings.shape
    controls.control("shape")
    if shape not in EMPTY_SHAPES:
        names = ["size", "noise"] + ["balance"] * (shape not in REGRESSION_SHAPES)
        for name, column in zip(names, st.columns(len(names), gap="xsmall"), strict=True):
            with column:
                controls.control(name)


def points_download_button(experiment: Experiment) -> None:
    rows = experiment.data.edited_dataset
    show.download_csv("Points", "points", lambda: dataframe_to_csv(points_table(rows)), "tertiary")


def model_controls(visitor: Session, l2: float) -> None:
    """Only those that this page's fit uses. The Train page has live sliders for the penalties."""
    page, test = visitor.project.page, visitor.project.files.get(TEST)
    names = ["degree", "scaling", "test_size"] + ["l2"] * (page != "train")
    if page == "train" and SOLVERS[visitor.settings.solver].uses_batches:
        names.append("batch_size")
    names += ["train_rows"] * (visitor.settings.train_rows is not None)
    rarer = ["seed"] + ["l1"] * (page != "train") + ["intercept"]
    if page == "explain" or (page == "predict" and not visitor.settings.use_run):
        names, rarer = (
            [n for n in own if n not in setting_names(SplitSettings)] for own in (names, rarer)
        )
        test = None
    for start in range(0, len(names), 2):
        for name, column in zip(names[start : start + 2], st.columns(2), strict=False):
            with column:
                is_unused = name == "test_size" and test is not None
                controls.control(name, l2 if name == "l2" else None, disabled=is_unused)
    if test:
        label = f"Stop testing on {markup.widget_label(test.name)}"
        st.button(label, on_click=visitor.set_file, args=(TEST, None))
    is_used = any(getattr(visitor.settings, name) != DEFAULTS[name] for name in rarer)
    with controls.expander("More settings", is_used):
        for name in rarer:
            controls.control(name)


def _titles(visitor: Session) -> dict[ProjectKey, str]:
    """Uploads, and then samples. The browser names its choice by the title, so each is unique."""
    samples: dict[ProjectKey, str] = {
        (SAMPLE, name): each.title for name, each in visitor.samples.items()
    }
    uploads: dict[ProjectKey, str] = {}
    for key in visitor.projects.upload_keys:
        if DATA in visitor.projects[key].files:
            title = name = visitor.projects.upload_name(key, DATA)
            version = 1
            while title in (*samples.values(), *uploads.values()):
                version += 1
                title = f"{name} ({version})"
            uploads[key] = title
    return dict(reversed(uploads.items())) | samples


def _labels(table: Table, name: str) -> tuple[str, ...]:
    return as_category(table.column(name)).levels[: 20 * MAX_CLASSES]
