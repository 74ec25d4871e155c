"""What the final fit says about each feature, and how far it can be trusted."""

from functools import partial

import streamlit as st

from logreg.charts.effects import forest_figure
from logreg.reading.labels import number_label
from logreg.ui import controls, show
from logreg.ui.page import Page, run
from logreg.views import markup
from logreg.views.checks import Checks
from logreg.views.explanation import Explanation

TABS = {
    "effects": "Effects",
    "paper": "Table for a paper",
    "curves": "Curves",
    "checks": "Fit and checks",
}
MOST_STEPS = 60


def lay_out(page: Page) -> None:
    experiment, explanation = page.experiment, Explanation(page.experiment)
    title = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        tab = controls.tabs(TABS)
        st.space("stretch")
        if experiment.task.is_binary:
            controls.control("firth")
        _step_controls(page, explanation)
        _interaction_controls(page)
    with title:
        show.heading(explanation.description, experiment.dataset.target.description)
    show.warnings(explanation.warnings)
    {"effects": _effects, "paper": _paper, "curves": _curves, "checks": _checks}[tab](explanation)
    show.notes(experiment.dataset.notes)


def _effects(explanation: Explanation) -> None:
    show.warnings(explanation.interval_warnings)
    st.html(markup.scrolling(markup.formula(explanation.equation)))
    show.table("coefficients", explanation.coefficient_table(), explanation.coefficient_reading)
    shown = explanation.leading_findings
    left, right = st.columns(2, gap="medium")
    with left:
        show.chart(
            "forest", explanation.forest_reading, forest_figure(shown), 130 + 26 * len(shown)
        )
    with right:
        st.html(markup.bullets(finding.sentence for finding in shown))
        rest = " The rest are in the table." * (len(shown) < len(explanation.findings))
        show.caption(
            f"Each holds the other features fixed. These are associations, not causes.{rest}"
        )


def _paper(explanation: Explanation) -> None:
    show.warnings(explanation.interval_warnings)
    reading = f"{explanation.paper_reading} Select the table to paste it into a document."
    show.table("paper", explanation.paper_table(), reading)


def _curves(explanation: Explanation) -> None:
    experiment = explanation.experiment
    names = [feature.name for feature in experiment.dataset.features]
    controls.choice("shown", names, names[0], width=320)
    at = names.index(experiment.settings.shown) if experiment.settings.shown in names else 0
    reading = (
        "The curve and its 95% band hold the other features at typical values. Where the observed "
        "points stray from the crosses, which are the same rows' predictions, the model misses a "
        "bend: try a higher degree or an interaction."
    )
    show.chart("curve", reading, explanation.curve_figure(at), 440)


def _checks(explanation: Explanation) -> None:
    for name, (title, table, reading) in Checks(explanation.experiment).tables().items():
        show.heading(title)
        show.table(name, table, reading)


def _step_controls(page: Page, explanation: Explanation) -> None:
    visitor, features = page.visitor, page.experiment.dataset.features
    numbers = [(at, each.name) for at, each in enumerate(features) if not each.levels]

    def choose(name: str, step: float) -> None:
        steps = dict(visitor.settings.odds_steps) | {name: number_label(step)}
        visitor.update(odds_steps=list(steps.items()))

    with st.popover("Steps", disabled=not numbers):
        show.caption("Each effect is for a rise of this much in its feature.")
        for at, name in numbers[:MOST_STEPS]:
            binding = controls.bound(f"step-{name}", explanation.steps[at], partial(choose, name))
            st.number_input(markup.label(name), 1e-29, 1e15, step=1.0, format="%g", **binding)


def _interaction_controls(page: Page) -> None:
    visitor, pairs = page.visitor, page.visitor.settings.interactions
    names = [feature.name for feature in page.experiment.dataset.features]
    with st.popover(
        f"Interactions ({len(pairs)})" if pairs else "Interactions", disabled=len(names) < 2
    ):
        show.caption("An interaction lets the effect of one feature depend on another.")
        first = st.selectbox("First feature", names)
        second = st.selectbox("Second feature", [name for name in names if name != first])
        is_there = {first, second} in map(set, pairs)
        add = partial(visitor.update, interactions=[*pairs, (first, second)])
        st.button("Add the interaction", type="primary", disabled=is_there, on_click=add)
        for pair in pairs:
            remove = partial(visitor.update, interactions=[each for each in pairs if each != pair])
            st.button(
                f"Remove {markup.label(' × '.join(pair))}", key=f"remove-{pair}", on_click=remove
            )


run(lay_out)
