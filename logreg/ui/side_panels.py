"""What the Train page can show beside the scatter, and its lessons."""

from functools import partial

import streamlit as st

from logreg.fitting.methods import SOLVERS
from logreg.lessons import LESSONS
from logreg.project import MOST_PINS, Pin
from logreg.ui import controls, live, show
from logreg.ui.page import Page
from logreg.ui.visitor import Visitor
from logreg.views import comparisons
from logreg.views.rates import Rates
from logreg.wording import counted, number

CHART_HEIGHT = 350
TITLES = {
    "cost": "Cost",
    "landscape": "Landscape",
    "rates": "Which rate?",
    "compare": "Compare",
    "race": "Race",
    "path": "Effect of λ",
}


def choose(page: Page) -> str:
    has_rate = SOLVERS[page.visitor.settings.solver].uses_rate
    return controls.tabs(
        {name: title for name, title in TITLES.items() if has_rate or name != "rates"}
    )


def place(side: str) -> None:
    """The charts that follow the slider and the replay. Their slots come before any training."""
    if side in ("cost", "landscape", "rates"):
        live.chart(side, TITLES[side], CHART_HEIGHT)


def complete(page: Page, side: str) -> None:
    """The rest of the panel, which needs the run."""
    panels = {"cost": _cost, "landscape": _landscape, "rates": _rates, "compare": _compare}
    (panels | {"race": _race, "path": _path})[side](page)


def lesson_menu(visitor: Visitor) -> None:
    titles = {lesson.title: name for name, lesson in LESSONS.items()}
    if chosen := st.menu_button("Lessons", list(titles), icon=":material/school:"):
        visitor.open_lesson(titles[chosen])
        st.rerun()


def lesson_banner(visitor: Visitor) -> None:
    if (lesson := LESSONS.get(visitor.settings.lesson or "")) is None:
        return
    text, buttons = st.columns([2.3, 1], vertical_alignment="center")
    with text:
        show.banner(f"{lesson.title}. {lesson.watch}")
    with buttons.container(horizontal=True, gap="xsmall"):
        for label, changes in lesson.variants.items():
            is_open = all(getattr(visitor.settings, n) == value for n, value in changes.items())
            kind: show.ButtonType = "primary" if is_open else "secondary"
            st.button(label, type=kind, on_click=partial(visitor.update, **changes))
        st.button("Close", type="tertiary", on_click=visitor.close_lesson)


def _cost(page: Page) -> None:
    floor = " The dotted line is as low as it can go." * (page.experiment.optimum.cost is not None)
    show.caption(f"Learning is the cost falling.{floor}")


def _landscape(page: Page) -> None:
    problem = page.experiment.problems[0]
    text = "The cost at every choice of the two weights."
    if problem.zeros().size - (not problem.intercept) != 2:
        text = "A plane through the start, first step and optimum."
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        show.caption(text + _sample_note(page))
        controls.control("surface")


def _rates(page: Page) -> None:
    best = Rates(page.experiment).best
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        result = f"cost {number(best.cost, 4)} in {counted(best.iterations, 'step')}"
        show.caption(f"A run at each rate. The best reaches {result}.{_sample_note(page)}")
        take = partial(page.visitor.update, learning_rate=best.rate)
        st.button(f"Take the best: {best.rate:g}", key="act-best", on_click=take)


def _compare(page: Page) -> None:
    visitor, pins = page.visitor, page.visitor.project.pins
    current = comparisons.pin_of(page.experiment, visitor.settings)

    def pin() -> None:
        if all((e.used, e.test_score) != (current.used, current.test_score) for e in pins):
            pins.append(current)

    def restore(pin: Pin) -> None:
        visitor.adopt(comparisons.restored(visitor.settings, pin.settings))

    # Never disabled for being pinned already: a value may be typed that the server has yet to hear.
    with st.container(horizontal=True, gap="xsmall"):
        is_full = len(pins) == MOST_PINS
        label = f"All {MOST_PINS} pinned" if is_full else "Pin this run"
        st.button(label, key="act-pin", type="primary", disabled=is_full, on_click=pin)
        for at, each in enumerate(pins, start=1):
            st.button(f"Restore {at}", key=f"act-restore-{at}", on_click=restore, args=(each,))
        if pins:
            st.button("Clear", type="tertiary", on_click=pins.clear)
    if pins:
        figure, table = comparisons.compare(pins)
        live.chart("compare", "The cost curves of the pinned runs", CHART_HEIGHT - 130, figure)
        st.html(table)
    else:
        show.caption(f"Pin this run, change a setting and pin again: up to {MOST_PINS} runs.")


def _race(page: Page) -> None:
    figure, reading = comparisons.race(page.experiment)
    show.chart("race", reading, figure, CHART_HEIGHT)


def _path(page: Page) -> None:
    figure = comparisons.coefficients_against_penalty(page.experiment)
    reading = "The optimum at each strength: L2 shrinks weights, and L1 sets them to zero."
    show.chart("path", reading + _sample_note(page), figure, CHART_HEIGHT)


def _sample_note(page: Page) -> str:
    experiment = page.experiment
    rows = len(experiment.small_problems[0].y)
    return f" From a sample of {rows:,} training rows." if experiment.is_large else ""
