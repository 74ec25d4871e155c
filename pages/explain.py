"""What the final fit says about each feature, and how far it can be trusted."""

from functools import partial
from itertools import groupby

import streamlit as st

from logreg.reading.labels import number_label
from logreg.reading.table import Offer
from logreg.ui import controls, decisions, show
from logreg.ui.page import Page, run
from logreg.views import markup
from logreg.views.checks import Checks
from logreg.views.explanation import Explanation
from logreg.views.paper import Paper
from logreg.views.statements import Statement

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
            fit = experiment.final
            is_settled = fit.separated or fit.method == "penalised"  # whatever the switch says
            controls.control(
                "firth", fit.method == "firth" if is_settled else None, disabled=is_settled
            )
        _step_controls(page, explanation)
        _interaction_controls(page)
    with title:
        show.heading(explanation.description, experiment.dataset.target.description)
        decisions.headline(page)
    show.warnings(explanation.warnings)
    with st.container(horizontal=True, key="aside-zero"):
        if explanation.is_through_centre:
            action = "Fit through zero" + ", as R does" * (not explanation.has_categories)
            offer = Offer("", action, "scaling", "none")
            decisions.buttons(page, [offer], "zero")
    {"effects": _effects, "paper": _paper, "curves": _curves, "checks": _checks}[tab](
        page, explanation
    )
    decisions.notes(page, experiment.final.term_notes)


def _effects(page: Page, explanation: Explanation) -> None:
    figure, reading, bars = explanation.importance_chart()
    show.chart("importance", reading, figure, 90 + 24 * bars)
    show.heading("Each effect")
    show.warnings(explanation.interval_warnings)
    shown = explanation.leading_findings
    left, right = st.columns(2, gap="medium")
    with left:
        show.chart(
            "forest", explanation.forest_reading, explanation.forest_figure, 130 + 26 * len(shown)
        )
    with right:
        _sentences(page, shown, dict(explanation.kind_offers))
        show.caption("Each holds the other features fixed. These are associations, not causes.")
    whole = explanation.coefficient_table()
    rest, folded = explanation.folded_tables(whole)
    show.table("coefficients", whole, explanation.coefficient_reading, rest)
    for at, table in folded.items():
        feature = explanation.fit.model.encoding.features[at]
        with st.expander(f"{markup.label(feature.name)}: {len(feature.levels):,} levels"):
            show.table(f"coefficients-{at + 1}", table)
            if at in explanation.kind_offers:
                decisions.buttons(page, [explanation.kind_offers[at]], f"kind-{at}")
    with st.expander("The equation"):
        st.html(markup.scrolling(markup.formula(explanation.equation)))


def _sentences(page: Page, findings: list[Statement], offers: dict[int, Offer]) -> None:
    """A feature's offer follows its first sentences."""
    with st.container(key="findings"):
        for (at, *others), own in groupby(findings, lambda each: each.features):
            st.html(markup.bullets(finding.sentence for finding in own))
            if not others and at in offers:
                decisions.buttons(page, [offers.pop(at)], f"kind-{at}")


def _paper(_: Page, explanation: Explanation) -> None:
    show.warnings(explanation.interval_warnings)
    paper = Paper(explanation)
    show.table("paper", paper.table(), paper.reading, copy=True)


def _curves(_: Page, explanation: Explanation) -> None:
    experiment = explanation.experiment
    show.warnings(explanation.error_warnings)
    names = [feature.name for feature in experiment.dataset.features]
    controls.choice("shown", names, names[0], width=320)
    at = names.index(experiment.settings.shown) if experiment.settings.shown in names else 0
    figure, reading = explanation.curve_chart(at)
    show.chart("curve", reading, figure, 440)


def _checks(_: Page, explanation: Explanation) -> None:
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
