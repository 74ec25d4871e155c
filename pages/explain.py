"""The Explain page: each feature's effect in the final fit, and how far it can be trusted."""

from collections.abc import Mapping
from functools import partial
from itertools import groupby
from typing import Any

import streamlit as st

from logreg.analysis.effect_units import parse_compared_values
from logreg.common.errors import UserError
from logreg.common.notes import Action, Listing, Note
from logreg.data.feature import Feature, format_value
from logreg.model.fitted import FinalFit, FitMethod
from logreg.reading.labels import number_label
from logreg.session.project import MAX_PINS
from logreg.session.session import Session
from logreg.settings import SPECS, Settings
from logreg.ui import controls, page_notes, show
from logreg.ui.actions import show_action_buttons
from logreg.ui.page import Page, run_page
from logreg.views import markup
from logreg.views.explain.checks import NONLINEARITY_TABLE, ChecksView
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.model_comparison import ModelComparisonView
from logreg.views.explain.nonlinearity import NonlinearityView
from logreg.views.explain.paper import PaperView
from logreg.views.explain.pinned_models import changes_to_restore_model
from logreg.views.explain.proportional_odds import ProportionalOddsView
from logreg.views.labels import described_name
from logreg.views.parts import TitledTable

TABS = {
    "effects": "Effects",
    "paper": "Tables for a paper",
    "curves": "Curves",
    "checks": "Fit and checks",
    "models": "Compare models",
}
MAX_INCREMENT_CONTROLS = 60
MAX_KIND_BUTTONS = 20
MIN_INCREMENT = 1e-29
MAX_INCREMENT = 1e15
MODEL_RESTORED = Note(
    "That model is restored, with its features' own formulas and way of reading the file. The "
    "filter and any later columns now use those too."
)


def lay_out(page: Page) -> None:
    """Show the page's heading, its controls and warnings, and the tab that is open."""
    experiment = page.experiment
    explanation = ExplanationView(experiment)
    title = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        tab = controls.tabs(TABS)
        st.space("stretch")
        if experiment.data.family.supports_firth:
            _show_firth_switch(experiment.final_model.fit)
        _show_increment_controls(page)
        _show_interaction_controls(page)
    with title:
        show.heading(explanation.description, experiment.data.dataset.target.description)
        page_notes.show_headline(page)
    show.warnings(explanation.fit_warnings)
    # This is filled last, because the test needs a fit for each cutpoint.
    assumption_area = st.container(
        horizontal=True, vertical_alignment="center", key="aside-proportional-odds"
    )
    _show_fit_through_zero_button(page, explanation)
    if tab == "effects":
        _show_effects_tab(page, explanation)
    elif tab == "paper":
        _show_paper_tab(page, explanation)
    elif tab == "curves":
        _show_curves_tab(page, explanation)
    elif tab == "checks":
        _show_checks_tab(page, explanation)
    else:
        _show_models_tab(page)
    page_notes.show_all_notes(page, experiment.final_model.fit.term_notes)
    if warning := ProportionalOddsView(experiment).warning:
        with assumption_area:
            show.banner(warning, "warning")
            show_action_buttons(page.session, warning.actions, "proportional-odds")


# The controls above the tabs


def _show_firth_switch(fit: FinalFit) -> None:
    """Show the switch for Firth's method. It is locked if separation or a penalty decides that."""
    is_locked = fit.is_separated or fit.method is FitMethod.PENALISED
    locked_value = fit.method is FitMethod.FIRTH if is_locked else None
    controls.control("firth", locked_value, disabled=is_locked)


def _show_fit_through_zero_button(page: Page, explanation: ExplanationView) -> None:
    """Offer to turn scaling off if a model with no intercept passes through the data's centre."""
    with st.container(horizontal=True, key="aside-zero"):
        if explanation.passes_through_centre:
            if explanation.has_categories:
                label = Note("Fit through zero")
            else:
                label = Note("Fit through zero, as R does")
            show_action_buttons(page.session, [Action(label, {"scaling": "none"})], "zero")


def _show_increment_controls(page: Page) -> None:
    """Show the popover that sets the change in each feature that its effect is reported for."""
    experiment = page.experiment
    units = experiment.explanation.effect_units
    plain_numbers = [
        (index, basis.feature.name)
        for index, basis in enumerate(experiment.final_model.fit.model.encoding.bases)
        if basis.is_identity
    ]
    with st.popover("Effect steps", disabled=not plain_numbers and not units.compared_values):
        show.caption("Each effect is for a rise of this much in its feature.")
        for index, name in plain_numbers[:MAX_INCREMENT_CONTROLS]:
            on_change = partial(_set_increment, page.session, name)
            st.number_input(
                markup.widget_label(name),
                min_value=MIN_INCREMENT,
                max_value=MAX_INCREMENT,
                step=1.0,
                format="%g",
                **controls.bind_in_popover(f"step-{name}", units.increments[index], on_change),
            )
        for index in units.compared_values:
            _show_compared_values_input(page, index, in_popover=True)


def _set_increment(session: Session, feature_name: str, increment: float) -> None:
    """Store the rise in a feature that its effect is reported for."""
    increments = dict(session.settings.odds_steps) | {feature_name: number_label(increment)}
    session.update_settings(odds_steps=list(increments.items()))


def _show_compared_values_input(
    page: Page, feature_index: int, in_popover: bool, **widget_options: Any
) -> None:
    """Show the text box for the values of a spline feature that its effect is compared between."""
    feature = page.experiment.final_model.fit.model.encoding.features[feature_index]
    values = page.experiment.explanation.effect_units.compared_values[feature_index]
    bind = controls.bind_in_popover if in_popover else controls.bind
    binding = bind(
        f"compared-{in_popover}-{feature.name}",  # both boxes can be on the page at once
        ", ".join(format_value(feature, value) for value in values),
        partial(_set_compared_values, page.session, feature),
    )
    label = f"Compare these values of {markup.widget_label(feature.name)} with the first"
    st.text_input(label, **binding, **widget_options)


def _set_compared_values(session: Session, feature: Feature, text: str) -> None:
    """Store the values typed for a spline feature if they are valid. Blank text resets them."""
    compared = [(name, typed) for name, typed in session.settings.compared if name != feature.name]
    try:
        if text.strip():
            parse_compared_values(feature, text)  # raises a UserError if they are not valid
            compared.append((feature.name, text))
        session.update_settings(compared=compared)
    except UserError as error:
        session.messages = [error.message]


def _show_interaction_controls(page: Page) -> None:
    """Show the popover that adds and removes interactions."""
    session = page.session
    pairs = session.settings.interactions
    names = [feature.name for feature in page.experiment.data.dataset.features]
    label = f"Interactions ({len(pairs)})" if pairs else "Interactions"
    with st.popover(label, disabled=len(names) < 2):
        show.caption("An interaction lets the effect of one feature depend on another.")
        first = st.selectbox("First feature", names)
        second = st.selectbox("Second feature", [name for name in names if name != first])
        st.button(
            "Add the interaction",
            type="primary",
            disabled=any(set(pair) == {first, second} for pair in pairs),
            on_click=partial(session.update_settings, interactions=[*pairs, (first, second)]),
        )
        for pair in pairs:
            remaining = [other for other in pairs if other != pair]
            st.button(
                f"Remove {markup.widget_label(' × '.join(pair))}",
                key=f"remove-{pair}",
                on_click=partial(session.update_settings, interactions=remaining),
            )


# The tabs


def _show_effects_tab(page: Page, explanation: ExplanationView) -> None:
    """Show the importances, the forest plot with a sentence for each effect, and the equation."""
    importance = explanation.importance_chart()
    # Each chart's height, in pixels, is room for its axis plus a fixed amount for each row.
    height = 90 + 24 * importance.bar_count
    show.chart("importance", importance.caption, importance.figure, height=height)
    show.heading("Each effect")
    show.warnings(explanation.interval_warnings)
    height = 130 + 26 * len(explanation.leading_statements)
    left, right = st.columns(2, gap="medium")
    with left:
        show.chart("forest", explanation.forest_caption, explanation.forest_figure, height=height)
    with right:
        _show_effect_sentences(page, explanation)
        show.caption(explanation.statements_caption)
    _show_coefficient_tables(page, explanation)
    if cutpoints := explanation.cutpoint_table():
        _show_tables({"cutpoints": cutpoints})
    with st.expander("The equation"):
        st.html(markup.scroll_vertically(markup.formula(explanation.equation)))


def _show_effect_sentences(page: Page, explanation: ExplanationView) -> None:
    """Show the leading effects in words.

    A button that changes a feature's kind is shown once, after that feature's first sentences.
    """
    unused_actions = dict(explanation.change_kind_actions)
    by_features = groupby(explanation.leading_statements, lambda statement: statement.features)
    with st.container(key="findings"):
        for features, statements in by_features:
            st.html(markup.bullet_list(statement.sentence for statement in statements))
            if len(features) == 1 and features[0] in unused_actions:
                action = unused_actions.pop(features[0])
                show_action_buttons(page.session, [action], f"kind-{features[0]}")


def _show_coefficient_tables(page: Page, explanation: ExplanationView) -> None:
    """Show the coefficients, with those of each category that has many levels in an expander."""
    full_table = explanation.coefficient_table()
    main_table, tables_by_feature = explanation.split_off_folded_features(full_table)
    show.table("coefficients", full_table, explanation.coefficient_caption, main_table)
    for index, table in tables_by_feature.items():
        feature = explanation.fit.model.encoding.features[index]
        with st.expander(f"{markup.widget_label(feature.name)}: {len(feature.levels):,} levels"):
            show.table(f"coefficients-{index + 1}", table)
            if action := explanation.change_kind_actions.get(index):
                show_action_buttons(page.session, [action], f"kind-{index}")


def _show_paper_tab(page: Page, explanation: ExplanationView) -> None:
    """Show the tables that are formatted for a paper, below the buttons that change a kind."""
    show.warnings(explanation.interval_warnings)
    with st.container(horizontal=True, key="aside-kinds"):
        actions = list(explanation.change_kind_actions.values())[:MAX_KIND_BUTTONS]
        show_action_buttons(page.session, actions, "kind")
    _show_tables(PaperView(explanation).tables(), has_copy_button=True)


def _show_tables(tables: Mapping[str, TitledTable], has_copy_button: bool = False) -> None:
    """Show each table under its title. The keys name the files that they are downloaded as."""
    for name, table in tables.items():
        show.heading(table.title)
        if table.data.empty:
            show.caption(table.caption)
        else:
            show.table(name, table.data, table.caption, has_copy_button=has_copy_button)


def _show_curves_tab(page: Page, explanation: ExplanationView) -> None:
    """Show the effect curve of one chosen feature, and whether that effect is nonlinear."""
    experiment = page.experiment
    nonlinearity = NonlinearityView(explanation)
    show.warnings(explanation.standard_error_warnings)
    features = experiment.data.dataset.features
    names = [feature.name for feature in features]
    index = names.index(experiment.settings.shown) if experiment.settings.shown in names else 0
    has_spline = index in explanation.fit.model.encoding.splines

    with st.container(horizontal=True, vertical_alignment="bottom"):
        descriptions = experiment.data.dataset.descriptions
        labels = {name: described_name(name, descriptions.get(name)) for name in names}
        controls.selectbox("shown", labels, names[0], width=320)
        if action := explanation.change_kind_actions.get(index):
            show_action_buttons(page.session, [action], "kind")
        if not features[index].levels:
            _show_spline_switch(page, index)
        if has_spline:
            _show_compared_values_input(page, index, in_popover=False, width=340)
    # This is filled last, because the test may need another fit.
    verdict_area = st.container(horizontal=True, vertical_alignment="center", key="aside-bend")
    chart = nonlinearity.curve_chart(index)
    show.chart("curve", chart.caption, chart.figure, height=400)
    if has_spline:
        sentences = [
            statement.sentence
            for statement in explanation.statements
            if statement.features == (index,)
        ]
        st.html(markup.bullet_list(sentences))
    verdict, is_nonlinear = nonlinearity.verdict(index)
    if verdict is None:
        return
    with verdict_area:
        if is_nonlinear and not has_spline:
            show.banner(verdict, "warning")
            add_spline = partial(_set_spline, page.session, names[index], is_on=True)
            st.button("Give it a spline", type="primary", on_click=add_spline)
        else:
            show.caption(verdict)


def _show_spline_switch(page: Page, feature_index: int) -> None:
    """Show the switch that gives a numeric feature a spline, disabled if it cannot have one."""
    experiment = page.experiment
    name = experiment.data.dataset.features[feature_index].name
    is_on = name in experiment.settings.splines
    is_enabled = is_on or experiment.explanation.can_have_spline(feature_index)
    st.toggle(
        "Spline",
        help=SPECS["splines"].help if is_enabled else "It has too few different values.",
        disabled=not is_enabled,
        **controls.bind(f"spline-{name}", is_on, partial(_set_spline, page.session, name)),
    )


def _set_spline(session: Session, feature_name: str, is_on: bool) -> None:
    """Give the feature a spline, or take its spline away."""
    splines = [name for name in session.settings.splines if name != feature_name]
    if is_on:
        splines.append(feature_name)
    session.update_settings(splines=splines)


def _show_checks_tab(page: Page, explanation: ExplanationView) -> None:
    """Show the fit statistics and the diagnostics, with buttons that add any splines needed."""
    for name, table in ChecksView(page.experiment).tables().items():
        _show_tables({name: table})
        if name == NONLINEARITY_TABLE:
            with st.container(horizontal=True):
                actions = NonlinearityView(explanation).spline_actions
                show_action_buttons(page.session, actions, "bend")


def _show_models_tab(page: Page) -> None:
    """Show the pinned models side by side with the current one."""
    pinned_models = page.session.project.pinned_models
    comparison = ModelComparisonView(page.experiment, pinned_models)
    comparable = comparison.comparable_pins
    _show_pin_buttons(page.session, comparison)
    if left_out := [index + 1 for index in range(len(pinned_models)) if index not in comparable]:
        show.caption(
            f"Pinned for another target or task, and not compared here: {Listing(left_out)}."
        )
    if len(comparison.models) < 2:
        show.caption(
            "Pin this model, and then change its features, add a spline or an interaction. The "
            f"models appear side by side, up to {MAX_PINS} and the current one."
        )
        return
    rows_note = comparison.rows_note
    show.warnings([rows_note] if rows_note else [])
    _show_tables(comparison.tables(), has_copy_button=True)


def _show_pin_buttons(session: Session, comparison: ModelComparisonView) -> None:
    """Show the button that pins the current model, and those that restore or remove each pin."""
    stored_pins = session.project.pinned_models
    current = comparison.current_model
    # These follow any change to the target's formula that was made after they were pinned.
    pins = [comparison.updated_pins.get(index, stored) for index, stored in enumerate(stored_pins)]

    def pin_current_model() -> None:
        """Pin the current model, unless it is pinned already or there is no room."""
        if current not in (*stored_pins, *pins) and len(stored_pins) < MAX_PINS:
            stored_pins.append(current)

    def restore(model: Settings) -> None:
        """Change the settings back to those of a pinned model."""
        session.update_settings(**changes_to_restore_model(session.settings, model))
        session.messages.append(MODEL_RESTORED)

    def remove(model: Settings) -> None:
        """Unpin a model."""
        stored_pins[:] = [stored for stored in stored_pins if stored != model]

    if current in pins:
        label, can_pin = f"This is model {pins.index(current) + 1}", False
    elif len(pins) == MAX_PINS:
        label, can_pin = f"All {MAX_PINS} pinned", False
    else:
        label, can_pin = "Pin this model", True
    with st.container(horizontal=True, vertical_alignment="center"):
        # The prefix "synced-" makes a click wait until the server has applied what was typed.
        st.button(
            label,
            key="synced-pin-model",
            type="primary",
            disabled=not can_pin,
            on_click=pin_current_model,
        )
        for number, (model, stored) in enumerate(zip(pins, stored_pins, strict=True), start=1):
            with st.container(horizontal=True, gap="xsmall", width="content"):
                st.button(
                    f"Restore {number}", on_click=restore, args=(model,), disabled=model == current
                )
                st.button(f"Remove {number}", type="tertiary", on_click=remove, args=(stored,))
        if MODEL_RESTORED in session.messages:
            st.button("Undo", on_click=session.undo)


run_page(lay_out)
