"""Watch the run: the controls, the boundary, the cost and the contest, on one screen."""

from contextlib import suppress
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from logreg.errors import UserError
from logreg.fitting.methods import SOLVERS
from logreg.settings import SPECS
from logreg.ui import broadcast, controls, decisions, lesson_bar, live, show, side_panels, sidebar
from logreg.ui.page import Page, run
from logreg.views.picture import shown_features
from logreg.views.rates import Rates, round_numbers
from logreg.views.run_notes import rows_of_run, run_notes
from logreg.views.training import TrainingView

ITERATIONS = sorted({round(value) for value in round_numbers(0, 6) if value <= 200_000})
PENALTIES = [0, *round_numbers(-2, 3)]


def lay_out(page: Page) -> None:
    """Every slot is laid out even if nothing can be fitted, as drawing must go on from there."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="title"):
        title = st.container()
        if page.session.browser.is_in_iframe:
            live.way_out()
        else:
            lesson_bar.menu(page.session)
    experiment, side = page.experiment, side_panels.open_side(page.session.settings)
    with title:
        show.heading(experiment.data.file_dataset.target.description, rows_of_run(experiment))
    with suppress(UserError):
        decisions.headline(page, is_about_run=True)

    grid = st.container(key="train")

    def area(name: str, in_a_row: bool = False) -> DeltaGenerator:
        """train.css places it."""
        return grid.container(key=f"at-{name}", horizontal=in_a_row)

    with area("rate"):
        _rate_slider(page)
    with area("sliders", True):
        _other_controls(page)
    with area("tools", True):
        _slice_controls(page)
        live.tools()
    with area("scatter"):
        live.chart("scatter", "The rows and the fitted model", "var(--chart-height)")
    with area("tabs", True):
        side_panels.choose(page, side)
    beside = area("side")
    with area("player"):
        live.player()
    with area("step"):
        live.readout("step")
    with area("status"):
        live.readout("status", 33)
    with area("theta"):
        live.weights()
        caption = st.container()
    slots = side_panels.Slots(beside, area("about"), area("across"))
    side_panels.place(side, slots)
    with area("contest"):
        live.readout("contest", 140)
    with area("coefficients"):
        live.readout("coefficients")

    is_fitted = broadcast.show_run(page, side)
    with caption:
        if is_fitted:
            show.caption(TrainingView(experiment).caption)
        if experiment.data.is_synthetic_or_edited:
            sidebar.points_download(experiment)
    if is_fitted:
        side_panels.complete(page, side, slots)
        decisions.notes(page, run_notes(experiment))
        broadcast.send_frames(page, side)


def _rate_slider(page: Page) -> None:
    settings = page.session.settings
    if not (solver := SOLVERS[settings.solver]).uses_learning_rate:
        return show.caption(
            f"{solver.label} needs no learning rate: it works out each step from the curvature of "
            "the cost."
        )
    values, default = round_numbers(-4, 3), None
    with suppress(UserError):
        rates = Rates(page.experiment)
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
    with st.container(horizontal=True, vertical_alignment="center", key="picture"):
        if len(names) <= len(axes):
            return
        controls.control("slice")
        shown = dict(zip(axes, (names[at] for at in shown_features(experiment)), strict=False))
        visitor = page.session
        if not shown:
            show.caption("A slice can be drawn on, and its line dragged.")

        def choose(axis: str, name: str) -> None:
            """The other axis's feature changes places with this one's."""
            swapped = {other: shown[axis] for other, own in shown.items() if own == name}
            visitor.update_settings(**shown | swapped | {axis: name})

        for axis, name in shown.items():
            binding = controls.bound(axis, name, partial(choose, axis))
            st.selectbox(SPECS[axis].label, names, **binding)


run(lay_out, broadcast.answer_first)
