"""Watch the run: the controls, the boundary, the cost and the contest, on one screen."""

from contextlib import suppress
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from logreg.common.errors import UserError
from logreg.fitting.solver_registry import SOLVERS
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
from logreg.ui.page import Page, run_page
from logreg.views.train.learning_rates import LearningRateView, log_spaced_values
from logreg.views.train.run_notes import describe_run_rows, run_notes
from logreg.views.train.scatter_plot import plotted_features
from logreg.views.train.training import TrainingView

ITERATIONS = sorted({round(value) for value in log_spaced_values(0, 6) if value <= 200_000})
PENALTIES = [0, *log_spaced_values(-2, 3)]


def lay_out(page: Page) -> None:
    """Every slot is laid out even if nothing can be fitted, as drawing must go on from there."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="title"):
        title = st.container()
        if page.session.browser.is_in_iframe:
            live.new_tab_link()
        else:
            lesson_bar.show_menu(page.session)
    experiment, side = page.experiment, side_panels.selected_panel(page.session.settings)
    with title:
        show.heading(experiment.data.file_dataset.target.description, describe_run_rows(experiment))
    with suppress(UserError):
        page_notes.show_headline(page, is_about_run=True)

    grid = st.container(key="train")

    def area(name: str, in_a_row: bool = False) -> DeltaGenerator:
        """train.css places it."""
        return grid.container(key=f"area-{name}", horizontal=in_a_row)

    with area("rate"):
        _rate_slider(page)
    with area("sliders", True):
        _other_controls(page)
    with area("tools", True):
        _slice_controls(page)
        live.toolbar()
    with area("scatter"):
        live.chart("scatter", "The rows and the fitted model", "var(--chart-height)")
    with area("tabs", True):
        side_panels.show_tabs(page, side)
    beside = area("side")
    with area("player"):
        live.replay_controls()
    with area("step"):
        live.readout("step")
    with area("status"):
        live.readout("status", 33)
    with area("theta"):
        live.theta_input()
        caption = st.container()
    slots = side_panels.PanelAreas(beside, area("about"), area("across"))
    side_panels.place_live_widgets(side, slots)
    with area("contest"):
        live.readout("contest", 140)
    with area("coefficients"):
        live.readout("coefficients")

    is_fitted = train_updates.show_run(page, side)
    with caption:
        if is_fitted:
            show.caption(TrainingView(experiment).caption)
        if experiment.data.is_synthetic_or_edited:
            sidebar.points_download_button(experiment)
    if is_fitted:
        side_panels.show_panel(page, side, slots)
        page_notes.show_all_notes(page, run_notes(experiment))
        train_updates.send_frames(page, side)


def _rate_slider(page: Page) -> None:
    settings = page.session.settings
    if not (solver := SOLVERS[settings.solver]).uses_learning_rate:
        return show.caption(
            f"{solver.label} needs no learning rate: it works out each step from the curvature of "
            "the cost."
        )
    values, default = log_spaced_values(-4, 3), None
    with suppress(UserError):
        rates = LearningRateView(page.experiment)
        values, default = rates.slider_values, rates.default
    value = settings.learning_rate or default or 1.0
    is_automatic = None if settings.hide_auto else settings.learning_rate is None
    return live.slider("learning_rate", values, value, is_automatic)


def _other_controls(page: Page) -> None:
    settings, l2 = page.session.settings, page.session.settings.l2 or 0.0
    with suppress(UserError):
        l2 = page.experiment.training.l2
    live.slider("iterations", ITERATIONS, settings.iterations)
    live.slider("l2", PENALTIES, l2)
    live.slider("l1", PENALTIES, settings.l1)
    controls.control("solver")


def _slice_controls(page: Page) -> None:
    experiment = page.experiment
    names = [feature.name for feature in experiment.data.file_dataset.features]
    axes = ["across", "up"] if experiment.data.family.has_classes else ["across"]
    with st.container(horizontal=True, vertical_alignment="center", key="slice-controls"):
        if len(names) <= len(axes):
            return
        controls.control("slice")
        shown = dict(zip(axes, (names[at] for at in plotted_features(experiment)), strict=False))
        visitor = page.session
        if not shown:
            show.caption("A slice can be drawn on, and its line dragged.")

        def choose(axis: str, name: str) -> None:
            """The other axis's feature changes places with this one's."""
            swapped = {other: shown[axis] for other, own in shown.items() if own == name}
            visitor.update_settings(**shown | swapped | {axis: name})

        for axis, name in shown.items():
            binding = controls.bind(axis, name, partial(choose, axis))
            st.selectbox(SPECS[axis].label, names, **binding)


run_page(lay_out, train_updates.send_charts_early)
