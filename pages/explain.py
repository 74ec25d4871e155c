"""What the final fit says about each feature, and how far it can be trusted."""

from collections.abc import Mapping
from functools import partial
from itertools import groupby
from typing import Any

import pandas as pd
import streamlit as st

from logreg.analysis.effect_units import parse_compared_values
from logreg.common.errors import UserError
from logreg.common.formatting import listed
from logreg.common.notes import Action, Note
from logreg.data.feature import format_value
from logreg.reading.labels import number_label
from logreg.session.project import MAX_PINS
from logreg.session.session import Session
from logreg.settings import SPECS, Settings
from logreg.ui import controls, page_notes, show
from logreg.ui.page import Page, run_page
from logreg.views import markup
from logreg.views.explain import model_comparison
from logreg.views.explain.checks import ChecksView
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.model_comparison import ModelComparisonView
from logreg.views.explain.nonlinearity import NonlinearityView
from logreg.views.explain.paper import PaperView
from logreg.views.explain.statements import EffectStatement

TABS = {
    "effects": "Effects",
    "paper": "Tables for a paper",
    "curves": "Curves",
    "checks": "Fit and checks",
    "models": "Compare models",
}
MOST_STEPS = 60
RESTORED = (
    "That model is restored, with its features' own formulas and way of reading the file. The "
    "filter and any later columns now use those too."
)


def lay_out(page: Page) -> None:
    experiment, explanation = page.experiment, ExplanationView(page.experiment)
    title = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        tab = controls.tabs(TABS)
        st.space("stretch")
        if experiment.data.family.is_binary:
            fit = experiment.final_model.fit
            is_settled = fit.is_separated or fit.method == "penalised"  # whatever the switch says
            controls.control(
                "firth", fit.method == "firth" if is_settled else None, disabled=is_settled
            )
        _step_controls(page, explanation)
        _interaction_controls(page)
    with title:
        show.heading(explanation.description, experiment.data.dataset.target.description)
        page_notes.show_headline(page)
    show.warnings(explanation.warnings)
    with st.container(horizontal=True, key="aside-zero"):
        if explanation.passes_through_centre:
            action = "Fit through zero" + ", as R does" * (not explanation.has_categories)
            offer = Action(Note.verbatim(action), {"scaling": "none"})
            page_notes.show_action_buttons(page, [offer], "zero")
    parts = dict(zip(TABS, (_effects, _paper, _curves, _checks, _models), strict=True))
    parts[tab](page, explanation)
    page_notes.show_all_notes(page, experiment.final_model.fit.term_notes)


def _effects(page: Page, explanation: ExplanationView) -> None:
    figure, reading, bars = explanation.importance_chart()
    show.chart("importance", reading, figure, 90 + 24 * bars)
    show.heading("Each effect")
    show.warnings(explanation.interval_warnings)
    shown = explanation.leading_statements
    left, right = st.columns(2, gap="medium")
    with left:
        show.chart(
            "forest", explanation.forest_caption, explanation.forest_figure, 130 + 26 * len(shown)
        )
    with right:
        _sentences(page, shown, dict(explanation.change_kind_actions))
        show.caption("Each holds the other features fixed. These are associations, not causes.")
    whole = explanation.coefficient_table()
    rest, folded = explanation.split_off_folded_features(whole)
    show.table("coefficients", whole, explanation.coefficient_caption, rest)
    for at, table in folded.items():
        feature = explanation.fit.model.encoding.features[at]
        with st.expander(f"{markup.widget_label(feature.name)}: {len(feature.levels):,} levels"):
            show.table(f"coefficients-{at + 1}", table)
            if at in explanation.change_kind_actions:
                page_notes.show_action_buttons(
                    page, [explanation.change_kind_actions[at]], f"kind-{at}"
                )
    with st.expander("The equation"):
        st.html(markup.scroll_vertically(markup.formula(explanation.equation)))


def _sentences(page: Page, findings: list[EffectStatement], offers: dict[int, Action]) -> None:
    """A feature's offer follows its first sentences."""
    with st.container(key="findings"):
        for (at, *others), own in groupby(findings, lambda each: each.features):
            st.html(markup.bullet_list(finding.sentence for finding in own))
            if not others and at in offers:
                page_notes.show_action_buttons(page, [offers.pop(at)], f"kind-{at}")


def _paper(_: Page, explanation: ExplanationView) -> None:
    show.warnings(explanation.interval_warnings)
    _tables(PaperView(explanation).tables(), copy=True)


def _tables(tables: Mapping[str, tuple[str, pd.DataFrame, str]], copy: bool = False) -> None:
    for name, (title, table, reading) in tables.items():
        show.heading(title)
        show.table(name, table, reading, has_copy_button=copy)


def _curves(page: Page, explanation: ExplanationView) -> None:
    experiment, visitor, bending = (
        explanation.experiment,
        page.session,
        NonlinearityView(explanation),
    )
    show.warnings(explanation.standard_error_warnings)
    names = [feature.name for feature in experiment.data.dataset.features]
    at = names.index(experiment.settings.shown) if experiment.settings.shown in names else 0
    name, has_spline = names[at], at in explanation.fit.model.encoding.splines

    def bend(is_on: bool) -> None:
        others = [each for each in visitor.settings.splines if each != name]
        visitor.update_settings(splines=others + [name] * is_on)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        controls.selectbox("shown", names, names[0], width=320)
        if not experiment.data.dataset.features[at].levels:
            is_on = name in experiment.settings.splines
            can_bend = is_on or bending.can_have_spline(at)
            about = SPECS["splines"].help if can_bend else "It has too few different values."
            binding = controls.bind(f"spline-{name}", is_on, bend)
            st.toggle("Spline", help=about, disabled=not can_bend, **binding)
        if has_spline:
            _values_control(visitor, explanation, at, width=340)
    verdict = st.container(horizontal=True, vertical_alignment="center", key="aside-bend")
    figure, reading = bending.curve_chart(at)
    show.chart("curve", reading, figure, 400)
    if has_spline:
        own = (each for each in explanation.statements if each.features == (at,))
        st.html(markup.bullet_list(each.sentence for each in own))
    sentence, bends = bending.verdict(at)
    with verdict:
        if bends and not has_spline:
            show.banner(sentence, "warning")
            st.button("Give it a spline", type="primary", on_click=bend, args=(True,))
        elif sentence:
            show.caption(sentence)


def _checks(page: Page, explanation: ExplanationView) -> None:
    for name, parts in ChecksView(explanation.experiment).tables().items():
        _tables({name: parts})
        if name == "bends":
            with st.container(horizontal=True):
                page_notes.show_action_buttons(
                    page, NonlinearityView(explanation).spline_actions, "bend"
                )


def _models(page: Page, _: ExplanationView) -> None:
    visitor, stored = page.session, page.session.project.pinned_models
    side_by_side = ModelComparisonView(page.experiment, stored)
    present, compared = side_by_side.current_model, side_by_side.comparable_pins
    pins = [side_by_side.updated_pins.get(at, each) for at, each in enumerate(stored)]

    def pin() -> None:
        if present not in (*stored, *pins) and len(stored) < MAX_PINS:
            stored.append(present)

    def restore(model: Settings) -> None:
        visitor.update_settings(
            **model_comparison.changes_to_restore_model(visitor.settings, model)
        )
        visitor.messages.append(RESTORED)

    def remove(model: Settings) -> None:
        stored[:] = [each for each in stored if each != model]

    with st.container(horizontal=True, vertical_alignment="center"):
        label = f"All {MAX_PINS} pinned" if len(pins) == MAX_PINS else "Pin this model"
        label = f"This is model {pins.index(present) + 1}" if present in pins else label
        is_idle = present in pins or len(pins) == MAX_PINS
        st.button(label, key="act-pin-model", type="primary", disabled=is_idle, on_click=pin)
        for at, model in enumerate(pins, start=1):
            with st.container(horizontal=True, gap="xsmall", width="content"):
                st.button(
                    f"Restore {at}", on_click=restore, args=(model,), disabled=model == present
                )
                st.button(f"Remove {at}", type="tertiary", on_click=remove, args=(stored[at - 1],))
        if RESTORED in visitor.messages:
            st.button("Undo", on_click=visitor.undo)
    if others := [str(at + 1) for at in range(len(pins)) if at not in compared]:
        show.caption(f"Pinned for another target, and not compared here: {listed(others)}.")
    if len(side_by_side.models) < 2:
        show.caption(
            "Pin this model, and then change its features, add a spline or an interaction. The "
            f"models appear side by side, up to {MAX_PINS} and the current one."
        )
        return
    show.warnings([*filter(None, [side_by_side.rows_note])])
    _tables(side_by_side.tables(), copy=True)


def _values_control(
    visitor: Session, explanation: ExplanationView, at: int, in_popover: bool = False, **more: Any
) -> None:
    feature = explanation.fit.model.encoding.features[at]

    def choose(text: str) -> None:
        others = [pair for pair in visitor.settings.compared if pair[0] != feature.name]
        try:
            pairs = (
                [(feature.name, text)]
                if text.strip() and parse_compared_values(feature, text)
                else []
            )
            visitor.update_settings(compared=others + pairs)
        except UserError as error:
            visitor.messages = [error.message]

    shown = ", ".join(format_value(feature, each) for each in explanation.moves.compared_values[at])
    label = f"Compare these values of {markup.widget_label(feature.name)} with the first"
    bound = controls.bind_in_popover if in_popover else controls.bind
    st.text_input(label, **bound(f"compared-{in_popover}-{feature.name}", shown, choose), **more)


def _step_controls(page: Page, explanation: ExplanationView) -> None:
    visitor, bases = page.session, explanation.fit.model.encoding.bases
    numbers = [(at, each.feature.name) for at, each in enumerate(bases) if each.is_identity]

    def choose(name: str, step: float) -> None:
        steps = dict(visitor.settings.odds_steps) | {name: number_label(step)}
        visitor.update_settings(odds_steps=list(steps.items()))

    with st.popover("Effect steps", disabled=not numbers and not explanation.moves.compared_values):
        show.caption("Each effect is for a rise of this much in its feature.")
        for at, name in numbers[:MOST_STEPS]:
            binding = controls.bind_in_popover(
                f"step-{name}", explanation.moves.increments[at], partial(choose, name)
            )
            st.number_input(
                markup.widget_label(name), 1e-29, 1e15, step=1.0, format="%g", **binding
            )
        for at in explanation.moves.compared_values:
            _values_control(visitor, explanation, at, in_popover=True)


def _interaction_controls(page: Page) -> None:
    visitor, pairs = page.session, page.session.settings.interactions
    names = [feature.name for feature in page.experiment.data.dataset.features]
    with st.popover(
        f"Interactions ({len(pairs)})" if pairs else "Interactions", disabled=len(names) < 2
    ):
        show.caption("An interaction lets the effect of one feature depend on another.")
        first = st.selectbox("First feature", names)
        second = st.selectbox("Second feature", [name for name in names if name != first])
        is_there = {first, second} in map(set, pairs)
        add = partial(visitor.update_settings, interactions=[*pairs, (first, second)])
        st.button("Add the interaction", type="primary", disabled=is_there, on_click=add)
        for pair in pairs:
            remove = partial(
                visitor.update_settings, interactions=[each for each in pairs if each != pair]
            )
            st.button(
                f"Remove {markup.widget_label(' × '.join(pair))}",
                key=f"remove-{pair}",
                on_click=remove,
            )


run_page(lay_out)
