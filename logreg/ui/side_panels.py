"""What the Train page can show beside the scatter."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from logreg.analysis.pinned_run import PinnedRun
from logreg.charts.figure import Figure
from logreg.common.errors import INTERRUPTIONS, UserError
from logreg.common.formatting import counted, format_number
from logreg.export.safe_csv import dataframe_to_csv
from logreg.fitting.solver_registry import SOLVERS
from logreg.session.project import MAX_PINS
from logreg.settings import Settings
from logreg.ui import controls, live, show
from logreg.ui.page import Page
from logreg.views.train import comparisons, descent_check
from logreg.views.train.learning_rates import LearningRateView
from logreg.views.train.maths import TEXTBOOK_SETTINGS, MathsView
from logreg.views.train.training import TrainingView

TITLES = {
    "cost": "Cost",
    "landscape": "Landscape",
    "maths": "Maths",
    "check": "Check my descent",
    "rates": "Which rate?",
    "race": "Race",
    "compare": "Compare runs",
    "bias": "Bias and variance",
    "path": "Effect of λ",
}
IN_VIEW = ("cost", "landscape", "maths")  # the others are in a menu
HEIGHT = "var(--side-height)"  # see train.css


@dataclass(frozen=True)
class PanelAreas:
    beside: DeltaGenerator  # the scatter
    beneath: DeltaGenerator  # the player
    across: DeltaGenerator  # the whole page, further down


def selected_panel(settings: Settings) -> str:
    return settings.tab if settings.tab in _titles(settings) and settings.tab else "cost"


def _titles(settings: Settings) -> dict[str, str]:
    has_rate = SOLVERS[settings.solver].uses_learning_rate and not settings.hide_rates
    return {name: title for name, title in TITLES.items() if has_rate or name != "rates"}


def show_tabs(page: Page, side: str) -> None:
    titles = _titles(page.session.settings).items()
    others = {title: name for name, title in titles if name not in IN_VIEW}
    controls.tabs({name: TITLES[name] for name in IN_VIEW}, side not in IN_VIEW)
    label = "More" if side in IN_VIEW else f"**{TITLES[side]}**"
    if chosen := st.menu_button(label, list(others), type="tertiary", key="more"):
        page.session.update_settings(tab=others[chosen])
        st.rerun()


def place_live_widgets(side: str, slots: PanelAreas) -> None:
    """The parts that follow the slider and the replay. Their slots come before any training."""
    with slots.beside:
        if side in ("cost", "landscape", "rates"):
            live.chart(side, TITLES[side], HEIGHT)
        elif side == "maths":
            live.readout("maths")


def show_panel(page: Page, side: str, slots: PanelAreas) -> None:
    """The rest of the panel, which needs the run."""
    try:
        with slots.beneath:
            PANELS[side](page, slots)
    except UserError as error:  # the run stands, and so does the scatter
        if isinstance(error, INTERRUPTIONS):
            raise
        with slots.beside:
            show.banner(error.message, "error")


def _cost(page: Page, _: PanelAreas) -> None:
    floor = " The dotted line is as low as it can go." * (
        page.experiment.training.optimum.cost is not None
    )
    curve = "Learning is the cost falling."
    if TrainingView(page.experiment).is_at_start:
        curve = "The dashes are the first steps that descent would take from here."
    show.caption(curve + floor)


def _landscape(page: Page, _: PanelAreas) -> None:
    problem = page.experiment.training.problems[0]
    text = "The cost at every choice of the two weights."
    if problem.zero_theta().size - (not problem.has_intercept) != 2:
        text = "A plane through zero and the optimum; the path is its shadow there."
    text += " Click to start from a place." * (not page.session.settings.surface)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        show.caption(text + _sample_note(page))
        controls.control("surface")


def _maths(page: Page, slots: PanelAreas) -> None:
    maths = MathsView(page.experiment)
    table = maths.iteration_table_builder()
    with st.container(horizontal=True, vertical_alignment="center"):
        _textbook(page)
        show.download_csv("Every step", "steps", lambda: dataframe_to_csv(table()), "tertiary")
        if maths.download_limit_caption:
            show.caption(maths.download_limit_caption)
    with slots.across.container(horizontal=True, gap="medium", key="maths-row"):
        with st.container():
            show.heading("One row, worked through")
            live.readout("worked")
            show.heading("From θ to the file's coefficients")
            live.readout("units")
        with st.container():
            show.heading("The code that runs")
            st.code(maths.source_code, wrap_lines=True, height=520)


def _check(page: Page, slots: PanelAreas) -> None:
    browser = page.session.browser
    with slots.beside:
        kind = browser.pasted_kind
        binding = controls.bind_attribute("pasted-kind", browser, "pasted_kind")
        st.radio(
            "What you paste", list(descent_check.INPUT_LABELS), format_func=descent_check.INPUT_LABELS.__getitem__,
            horizontal=True, label_visibility="collapsed", **binding,
        )  # fmt: skip
        pasted = browser.pasted_texts.get(kind, "")
        binding = controls.bind(
            f"pasted-{kind}", pasted, partial(browser.pasted_texts.__setitem__, kind)
        )
        st.text_area(descent_check.INPUT_PROMPTS[kind], height=110, **binding)
        with st.container(horizontal=True):
            st.button("Check", type="primary")  # the text is sent as its box loses the focus
            _textbook(page)
        with st.container():
            if pasted.strip():
                show.banner(*descent_check.check_descent(page.experiment, kind, pasted))
        show.caption(descent_check.describe_setup(page.experiment))


def _textbook(page: Page) -> None:
    """It is for one exercise, so it is no habit, and the way back leads to what was set before."""
    visitor = page.session

    def is_textbook(settings: Settings) -> bool:
        return all(getattr(settings, name) == value for name, value in TEXTBOOK_SETTINGS.items())

    def take(values: dict[str, Any]) -> None:
        habits = {**visitor.preferences}
        visitor.update_settings(
            **{n: v for n, v in values.items() if getattr(visitor.settings, n) != v}
        )
        visitor.preferences = habits

    if is_textbook(visitor.settings):
        before = next(
            (each for each in reversed(visitor.history) if not is_textbook(each)), Settings()
        )
        usual = {name: getattr(before, name) for name in (*TEXTBOOK_SETTINGS, "learning_rate")}
        st.button("Leave the textbook set-up", on_click=take, args=(usual,))
    else:
        about = "Batch gradient descent on all rows, with an intercept and no scaling."
        st.button("Textbook set-up", help=about, on_click=take, args=(TEXTBOOK_SETTINGS,))


def _rates(page: Page, _: PanelAreas) -> None:
    best = LearningRateView(page.experiment).best_run
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        result = f"cost {format_number(best.cost, 4)} in {counted(best.iterations, 'step')}"
        show.caption(f"A run at each rate. The best reaches {result}.{_sample_note(page)}")
        take = partial(
            page.session.update_settings, learning_rate=best.learning_rate, by_hand=False
        )
        st.button(f"Take the best: {best.learning_rate:g}", key="act-best", on_click=take)


def _compare(page: Page, slots: PanelAreas) -> None:
    visitor, pins = page.session, page.session.project.pinned_runs
    current = comparisons.pin_run(page.experiment, visitor.settings)

    def pin() -> None:
        if all(
            (e.resolved_settings, e.test_score) != (current.resolved_settings, current.test_score)
            for e in pins
        ):
            pins.append(current)

    def restore(pin: PinnedRun) -> None:
        edits = visitor.settings.edits
        visitor.replace_settings(comparisons.restore_pinned_run(visitor.settings, pin.settings))
        if edits and edits != pin.settings.edits:
            visitor.messages = ["That run had other points. Undo brings yours back."]

    # Never disabled for being pinned already: a value may be typed that the server has yet to hear.
    with slots.beside.container(horizontal=True, gap="xsmall"):
        is_full = len(pins) == MAX_PINS
        label = f"All {MAX_PINS} pinned" if is_full else "Pin this run"
        st.button(label, key="act-pin", type="primary", disabled=is_full, on_click=pin)
        for at, each in enumerate(pins, start=1):
            st.button(f"Restore {at}", key=f"act-restore-{at}", on_click=restore, args=(each,))
        if pins:
            st.button("Clear", type="tertiary", on_click=pins.clear)
    with slots.beside:
        if not pins:
            return show.caption(
                f"Pin this run, change a setting and pin again: up to {MAX_PINS} runs."
            )
        figure, table = comparisons.compare_pinned_runs(pins)
        live.chart("compare", "The cost curves of the pinned runs", _less(48), figure)
    st.html(table)
    return None


def _race(page: Page, slots: PanelAreas) -> None:
    _chart(slots, "race", *comparisons.compare_solvers(page.experiment))


def _bias(page: Page, slots: PanelAreas) -> None:
    with slots.beside:
        controls.radio("against")
    _chart(slots, "bias", *comparisons.learning_curve_chart(page.experiment), _less(34))


def _path(page: Page, slots: PanelAreas) -> None:
    reading = "The optimum at each strength: L2 shrinks weights, and L1 sets them to zero."
    figure = comparisons.regularization_path_figure(page.experiment)
    _chart(slots, "path", figure, reading + _sample_note(page))


def _chart(
    slots: PanelAreas, name: str, figure: Figure, reading: str, height: str = HEIGHT
) -> None:
    with slots.beside:
        live.chart(name, reading, height, figure)
    show.caption(reading)


def _less(pixels: int) -> str:
    return f"max({HEIGHT} - {pixels}px, 190px)"


def _sample_note(page: Page) -> str:
    experiment = page.experiment
    rows = len(experiment.training.preview_problems[0].y)
    return f" From a sample of {rows:,} training rows." if experiment.data.is_large else ""


PANELS: dict[str, Callable[[Page, PanelAreas], None]] = {
    "cost": _cost, "landscape": _landscape, "maths": _maths, "check": _check, "rates": _rates,
    "race": _race, "compare": _compare, "bias": _bias, "path": _path,
}  # fmt: skip
