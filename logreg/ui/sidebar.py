"""The choices that every page shares: the file, its columns and the model."""

import streamlit as st

from logreg.data.target import as_category
from logreg.errors import UserError
from logreg.experiment import DATASET, Experiment
from logreg.fitting.methods import SOLVERS
from logreg.limits import Limits
from logreg.reading.table import Table
from logreg.settings import SPECS
from logreg.source import Source
from logreg.tasks import MOST_CLASSES, TASKS
from logreg.ui import controls, show
from logreg.ui.visitor import Visitor
from logreg.views import markup

MOST_FEATURE_TAGS = 60


def file_controls(visitor: Visitor, limits: Limits) -> None:
    uploads = {f"upload:{each.digest}": each for each in visitor.uploads}
    # The browser names its choice by the title, so two versions of one file must not share it.
    titles = {
        key: each.name + " (earlier)" * (at > 0 and each.name == visitor.uploads[0].name)
        for at, (key, each) in enumerate(uploads.items())
    }
    titles |= {name: sample.title for name, sample in visitor.samples.items()}
    source: Source | None = visitor.source
    current = visitor.sample or (source and f"upload:{source.digest}")

    def choose(name: str) -> None:
        visitor.open_upload(uploads[name]) if name in uploads else visitor.open_sample(name)

    st.selectbox(
        "Data", list(titles), format_func=titles.__getitem__, placeholder="Your file, or a sample",
        **controls.bound("source", current, choose),
    )  # fmt: skip
    controls.uploader("Upload a CSV, Excel or other table", "data", visitor.open_upload)
    upload_notice(limits)


def upload_notice(limits: Limits) -> None:
    if limits.seconds is not None:
        show.caption("Files go to this server, and stay in its memory only until you leave.")


def column_controls(experiment: Experiment, table: Table) -> None:
    settings, roles = experiment.settings, experiment.roles
    column = table.column(roles.target)
    controls.choice("target", table.names, column.name)
    try:
        target = experiment.dataset.target
    except UserError:  # the page says why; these controls are how to put it right
        target = None

    def classes(_: object) -> tuple[str, ...]:
        return as_category(column).levels[: 20 * MOST_CLASSES]

    task = target.task if target else TASKS.get(settings.task or "")
    has_positive = task is not None and task.is_binary and "trials" not in roles.of_rows
    left, *right = st.columns(1 + has_positive)
    with left:
        controls.choice("task", SPECS["task"].choices or {}, target and target.task.name)
    if has_positive:
        with right[0]:
            labels = experiment.stage("classes", DATASET, classes)
            controls.choice("positive", labels, target and target.positive)
    chosen = roles.features
    if len(chosen) <= MOST_FEATURE_TAGS:
        controls.several("features", [name for name in table.names if name != column.name], chosen)
    else:
        show.caption(f"{len(chosen):,} features. Choose among them on the Data page.")


def model_controls(visitor: Visitor, l2: float, has_own_sliders: bool) -> None:
    """The Train page has live sliders for λ, so there it is left out."""
    names = ["degree", "scaling", "test_size", "seed", "l1"] + ([] if has_own_sliders else ["l2"])
    if has_own_sliders and SOLVERS[visitor.settings.solver].uses_batches:
        names.append("batch_size")
    for start in range(0, len(names), 2):
        for name, column in zip(names[start : start + 2], st.columns(2), strict=False):
            with column:
                is_unused = name == "test_size" and visitor.test_source is not None
                controls.control(name, l2 if name == "l2" else None, disabled=is_unused)
    if visitor.test_source:
        label = f"Stop testing on {markup.label(visitor.test_source.name)}"
        st.button(label, on_click=visitor.use_test_file, args=(None,))
    controls.control("intercept")
