"""Watch the run: the controls, the boundary, the cost and the contest, on one screen."""

from functools import partial

import streamlit as st

from logreg.fitting.methods import SOLVERS
from logreg.settings import SPECS
from logreg.ui import broadcast, controls, decisions, live, show, side_panels
from logreg.ui.page import Page, run
from logreg.views.rates import Rates, round_numbers
from logreg.views.run_notes import run_notes
from logreg.views.training import TrainingView

ITERATIONS = sorted({round(value) for value in round_numbers(0, 6) if value <= 200_000})
PENALTIES = [0, *round_numbers(-2, 3)]


def lay_out(page: Page) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        title = st.container()
        side_panels.lesson_menu(page.visitor)
    experiment = page.experiment
    with title:
        show.heading(experiment.dataset.target.description, _rows(page))
    decisions.headline(page, of_run=True)
    with st.container(key="lesson-banner"):
        side_panels.lesson_banner(page.visitor)
    _sliders(page)
    live.readout("status", 33)

    left, right = st.columns(2, gap="medium")
    with left:
        _slice_controls(page)
        live.chart("scatter", "The rows and the decision boundary", side_panels.CHART_HEIGHT)
        show.caption(TrainingView(experiment).picture.caption)
    with right:
        side = side_panels.choose(page)
        side_panels.place(side)
        panel = st.container()
    left, right = st.columns(2, gap="medium", vertical_alignment="center")
    with left:
        live.player()
    with right:
        live.readout("rule", 38)
    left, right = st.columns(2, gap="medium")
    with left:
        live.readout("contest", 140)
    with right:
        live.readout("coefficients")

    broadcast.show_run(page, side)
    with panel:
        side_panels.complete(page, side)
    decisions.notes(page, run_notes(experiment))
    broadcast.send_frames(page, side)


def _rows(page: Page) -> str:
    experiment = page.experiment
    train, test = (half.cases for half in experiment.halves)
    held = f"{test.size:,} held out as test {train.unit}s"
    if experiment.test_source:
        held = f"{test.in_words('test')} from {experiment.test_source.name}"
    elif train.times is not None and test.size:
        held = f"the latest {held}"
    text = f"The run, on {train.in_words('training')}, with {held}."
    settings = experiment.settings
    if experiment.task.is_binary and (settings.threshold, settings.threshold_rule) != (
        0.5,
        "typed",
    ):
        by_rule = settings.threshold_rule != "typed"
        text += (
            f" The threshold is {'by a rule' if by_rule else settings.threshold}, set on Evaluate."
        )
    if notes := sum(not each.brief for each in experiment.dataset.decisions):
        text += f" See the {'notes' if notes > 1 else 'note'} on this file below."
    return text


def _sliders(page: Page) -> None:
    settings, rates = page.visitor.settings, Rates(page.experiment)
    rate, iterations, penalty, solver = st.container(key="sliders").columns(
        [2, 1.1, 1.1, 1.15], gap="medium"
    )
    with solver:
        controls.control("solver")
    with iterations:
        live.slider("iterations", ITERATIONS, settings.iterations)
    with penalty:
        live.slider("l2", PENALTIES, page.experiment.l2)
    with rate:
        if rates.default is None:
            show.caption(
                f"{SOLVERS[settings.solver].label} needs no learning rate: it works out each step "
                "from the curvature of the cost."
            )
        else:
            value = settings.learning_rate or rates.default
            live.slider("learning_rate", rates.values, value, settings.learning_rate is None)


def _slice_controls(page: Page) -> None:
    experiment = page.experiment
    names = [feature.name for feature in experiment.dataset.features]
    axes = ["across", "up"] if experiment.task.has_classes else ["across"]
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="picture"):
        if len(names) <= len(axes):
            show.heading(experiment.task.picture)
            return
        controls.control("slice")
        through = TrainingView(experiment).through or ()
        shown, visitor = dict(zip(axes, (names[at] for at in through), strict=False)), page.visitor

        def choose(axis: str, name: str) -> None:
            """The other axis's feature changes places with this one's."""
            swapped = {other: shown[axis] for other, own in shown.items() if own == name}
            visitor.update(**shown | swapped | {axis: name})

        for axis, name in shown.items():
            binding = controls.bound(axis, name, partial(choose, axis))
            st.selectbox(SPECS[axis].label, names, **binding)


run(lay_out, broadcast.answer_first)
