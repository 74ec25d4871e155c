"""The Train page shows a run on one screen: its controls, its boundary, its cost and its scores.

The charts and readouts are placed empty, and ui/train_updates.py then sends the scenes that fill
them. ui/live/static/train.css arranges the areas in a grid.
"""

from contextlib import suppress
from functools import partial

import streamlit as st

from logreg.common.errors import UserError
from logreg.fitting.solver_registry import SOLVERS
from logreg.session.session import Session
from logreg.settings import SPECS
from logreg.ui import (
    controls,
    lesson_bar,
    live,
    page_notes,
    show,
    side_panels,
    sidebar,
    train_updates,
)
from logreg.ui.hosting.streamlit_internals import Container
from logreg.ui.page import Page, run_page
from logreg.views.train.learning_rates import LearningRateView, log_spaced_values
from logreg.views.train.run_notes import describe_run_rows, run_notes
from logreg.views.train.scatter_plot import plotted_features
from logreg.views.train.training import TrainingView

# These are the positions of the sliders. The arguments of log_spaced_values are powers of ten.
MAX_SLIDER_ITERATIONS = 200_000
ITERATION_VALUES = sorted(
    {round(value) for value in log_spaced_values(0, 6) if value <= MAX_SLIDER_ITERATIONS}
)
PENALTY_VALUES = [0, *log_spaced_values(-2, 3)]
# The learning rate's slider has these while there is no data to choose its range from.
FALLBACK_LEARNING_RATE_POWERS = (-4, 3)
FALLBACK_LEARNING_RATE = 1.0


def lay_out(page: Page) -> None:
    """Show the page. The charts appear even with nothing to fit, so that points can be drawn."""
    _show_title(page)
    experiment = page.experiment
    panel = side_panels.selected_panel(page.session.settings)
    grid = st.container(key="train")

    def area(name: str, horizontal: bool = False) -> Container:
        """Add the container that train.css places in the grid area of this name."""
        return grid.container(key=f"area-{name}", horizontal=horizontal)

    with area("rate"):
        _show_learning_rate_slider(page)
    with area("sliders", horizontal=True):
        _show_other_run_controls(page)
    with area("tools", horizontal=True):
        _show_slice_controls(page)
        live.toolbar()
    with area("scatter"):
        live.chart("scatter", "The rows and the fitted model", "var(--chart-height)")
    with area("tabs", horizontal=True):
        side_panels.show_tabs(page, panel)
    side_area = area("side")
    with area("player"):
        live.replay_controls()
    with area("step"):
        live.readout("step")
    with area("status"):
        live.readout("status", min_height=33)
    with area("theta"):
        live.theta_input()
        caption_area = st.container()
    panel_areas = side_panels.PanelAreas(
        beside=side_area, beneath=area("about"), across=area("across")
    )
    side_panels.place_live_widgets(panel, panel_areas)
    with area("scores"):
        live.readout("scores", min_height=140)
    with area("coefficients"):
        live.readout("coefficients")

    has_run = train_updates.show_run(page, panel)
    with caption_area:
        if has_run:
            show.caption(TrainingView(experiment).caption)
        if experiment.data.is_synthetic_or_edited:
            sidebar.points_download_button(experiment)
    if has_run:
        side_panels.show_panel(page, panel, panel_areas)
        page_notes.show_all_notes(page, run_notes(experiment))
        train_updates.send_frames(page, panel)


def _show_title(page: Page) -> None:
    """Show the heading with the Lessons menu beside it, and the most important notes below."""
    # The menu comes first, so that it is there even if the file cannot be read.
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="title"):
        heading_area = st.container()
        if page.session.browser.is_in_iframe:
            live.new_tab_link()
        else:
            lesson_bar.show_menu(page.session)
    experiment = page.experiment
    with heading_area:
        show.heading(experiment.data.file_dataset.target.description, describe_run_rows(experiment))
    with suppress(UserError):
        page_notes.show_headline(page, is_about_run=True)


def _show_learning_rate_slider(page: Page) -> None:
    """Show the slider for the learning rate, or say why the solver needs none."""
    settings = page.session.settings
    solver = SOLVERS[settings.solver]
    if not solver.uses_learning_rate:
        show.caption(
            f"{solver.label} needs no learning rate: it works out each step from the curvature of "
            "the cost."
        )
        return
    try:
        view = LearningRateView(page.experiment)
        values = view.slider_values
        automatic_value = view.default
    except UserError:
        values = log_spaced_values(*FALLBACK_LEARNING_RATE_POWERS)
        automatic_value = FALLBACK_LEARNING_RATE
    live.slider(
        "learning_rate",
        values,
        value=settings.learning_rate or automatic_value or FALLBACK_LEARNING_RATE,
        is_automatic=None if settings.hide_auto else settings.learning_rate is None,
    )


def _show_other_run_controls(page: Page) -> None:
    """Show the sliders for the iterations and the two penalties, and the choice of solver."""
    settings = page.session.settings
    try:
        l2 = page.experiment.training.l2  # It may have been chosen from the data.
    except UserError:
        l2 = settings.l2 or 0.0
    live.slider("iterations", ITERATION_VALUES, settings.iterations)
    live.slider("l2", PENALTY_VALUES, l2)
    live.slider("l1", PENALTY_VALUES, settings.l1)
    controls.control("solver")


def _show_slice_controls(page: Page) -> None:
    """Show the controls that choose which features the scatter plots, if it cannot plot all."""
    experiment = page.experiment
    names = [feature.name for feature in experiment.data.file_dataset.features]
    # Each axis has a setting of this name. A numeric target takes the vertical axis itself.
    axes = ["across", "up"] if experiment.data.family.has_classes else ["across"]
    with st.container(horizontal=True, vertical_alignment="center", key="slice-controls"):
        if len(names) <= len(axes):
            return
        controls.control("slice")
        plotted_names = [names[index] for index in plotted_features(experiment)]
        if not plotted_names:
            show.caption("A slice can be drawn on, and its line dragged.")
        feature_by_axis = dict(zip(axes, plotted_names, strict=False))
        for axis, name in feature_by_axis.items():
            choose = partial(_put_feature_on_axis, page.session, feature_by_axis, axis)
            st.selectbox(SPECS[axis].label, names, **controls.bind(axis, name, choose))


def _put_feature_on_axis(
    session: Session, feature_by_axis: dict[str, str], axis: str, feature: str
) -> None:
    """Plot `feature` along `axis`. If it is on the other axis, the two features swap places."""
    changes = dict(feature_by_axis)
    for other_axis, other_feature in feature_by_axis.items():
        if other_feature == feature:
            changes[other_axis] = feature_by_axis[axis]
    changes[axis] = feature
    session.update_settings(**changes)


run_page(lay_out, train_updates.send_charts_early)
