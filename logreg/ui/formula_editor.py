"""The editor for new columns and the filter, and the cut-off that a target may need."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from logreg.common.errors import INTERRUPTIONS, UserError, ignoring_user_errors
from logreg.experiment import Experiment
from logreg.formulas.parse import FUNCTION_PARAMETERS
from logreg.formulas.tokens import column_names_in_formula, quote_name
from logreg.reading.labels import number_label
from logreg.reading.table import Table
from logreg.session.browser_state import FormulaDraft
from logreg.session.session import Session
from logreg.settings import FormulaSettings
from logreg.ui import controls, show
from logreg.views import markup
from logreg.views.data import recipes
from logreg.views.data.recipes import LEVELS_NEEDED, RECIPES, FormulaPreview, NamedFormula

MOST_LISTED = 1000
SYNTAX = (
    'Numbers, `"text"` and columns, with backticks round a name that has spaces or signs; '
    "`+ - * / **`, `< <= > >= == !=`, `and`, `or`, `not` and `in (…)`; one date less another; and "
    + ", ".join(f"`{name}({takes})`" for name, takes in FUNCTION_PARAMETERS.items())
    + "."
)


def table_or_original(experiment: Experiment) -> Table:
    """The file's own if a formula is wrong, so that the controls which mend it can be shown."""
    with ignoring_user_errors():
        return experiment.data.table
    return experiment.data.file_table


def show_editor(visitor: Session, experiment: Experiment) -> None:
    """`experiment` has the settings as chosen."""
    draft = visitor.browser.draft
    left, right = st.columns([3, 2], gap="large")
    with left:
        _menu(visitor, table_or_original(experiment))
        with st.container(horizontal=True):
            binding = controls.bind_attribute("draft-name", draft, "name")
            st.text_input("Name", disabled=draft.edited_column is not None, width=190, **binding)
            binding = controls.bind_attribute("draft-formula", draft, "formula")
            st.text_input("Formula", placeholder="weight / height ** 2", help=SYNTAX, **binding)
        _buttons(visitor)
    with right:
        try:
            if draft.formula.strip():
                found = _preview(experiment, draft)
                st.dataframe(found.rows, placeholder="missing")
                show.caption(found.summary)
        except INTERRUPTIONS:
            raise
        except UserError as error:
            show.banner(str(error), "error")
    _listing(visitor)


def _menu(visitor: Session, table: Table) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        usable = (each for each in table.columns if not each.unusable_note)
        names = [each.name for each in sorted(usable, key=lambda each: bool(each.exclusion))]
        name = st.selectbox(
            "Start from a column", names, key="draft-column", persist_state="session"
        )
        column, levels = table.column(name), []
        if column.levels:
            options = column.levels[:MOST_LISTED]
            levels = st.multiselect("Its levels", options, key=f"draft-levels-{name}")
    with st.container(horizontal=True, gap="xsmall"):
        for label in RECIPES[column.kind]:
            is_short = len(levels) < LEVELS_NEEDED.get(label, 0)
            st.button(
                label, key=f"act-recipe-{label}", on_click=_write, disabled=is_short,
                args=(visitor, label, name, levels),
                help="Choose levels first." if is_short else None,
            )  # fmt: skip


def _write(visitor: Session, label: str, name: str, levels: list[str]) -> None:
    draft, table = visitor.browser.draft, table_or_original(visitor.make_experiment())
    if name not in table.names or label not in RECIPES[(column := table.column(name)).kind]:
        return  # the column has changed since the button was drawn
    written = recipes.with_unique_name(RECIPES[column.kind][label](column, levels), table.names)
    draft.formula = written.formula
    if draft.edited_column is None:
        draft.name, draft.replaces = written.name, label not in recipes.KEEP_SOURCE


def _buttons(visitor: Session) -> None:
    draft = visitor.browser.draft

    def button(label: str, role: str, **more: Any) -> None:
        st.button(label, key=f"act-draft-{role}", on_click=_take, args=(visitor, role), **more)

    if draft.edited_column is None:
        binding = controls.bind_attribute("draft-replaces", draft, "replaces")
        st.checkbox("As a feature, it takes the place of what it is made from", **binding)
    with st.container(horizontal=True):
        if draft.edited_column is None:
            button("Add as a feature", "feature", type="primary")
            button("Add as the target", "target")
            button("Keep only these rows", "filter")
        else:
            button("Save the change", "change" if draft.edited_column else "filter", type="primary")
            st.button("Cancel", on_click=setattr, args=(visitor.browser, "draft", FormulaDraft()))


def _preview(experiment: Experiment, draft: FormulaDraft, role: str = "") -> FormulaPreview:
    table, settings = experiment.data.file_table, experiment.settings
    name = draft.name.strip()
    if role == "filter" or not name:
        name = recipes.with_unique_name(
            NamedFormula("new column", ""), [*table.names, *dict(settings.derive)]
        ).name
    derive = recipes.with_derived_column(
        settings.derive, NamedFormula(name, draft.formula), bool(draft.edited_column)
    )
    tried = replace(settings.subset(FormulaSettings), derive=derive, where=None)
    return experiment.work(recipes.preview_formula, table, tried, name, experiment.limits)


def _take(visitor: Session, role: str) -> None:
    draft, settings = visitor.browser.draft, visitor.settings
    name, formula = draft.name.strip(), draft.formula.strip()
    try:
        if not formula or (role != "filter" and not name):
            raise UserError("Give it a formula and a name, or start from a column.")
        found = _preview(visitor.make_experiment(), draft, role)
        if role == "filter" and not found.is_condition:
            raise UserError('To keep rows, the formula must be a test, such as sex == "female".')
    except UserError as error:
        visitor.messages = [error.message]
        return
    changes: dict[str, Any] = {
        "derive": recipes.with_derived_column(
            settings.derive, NamedFormula(name, formula), role == "change"
        )
    }
    if role == "filter":
        is_further = settings.where and draft.edited_column is None
        changes = {"where": f"({settings.where}) and ({formula})" if is_further else formula}
    elif role == "change":  # a source that it no longer stands for comes back
        before = dict(settings.derive).get(name, "")
        used = {each for _, text in changes["derive"] for each in column_names_in_formula(text)}
        gone = set(column_names_in_formula(before)) - used
        changes["excluded"] = [each for each in settings.excluded if each not in gone]
    elif role == "target":
        changes["target"] = name
    elif role == "feature":
        now = visitor.make_experiment()
        sources = [
            n for n in column_names_in_formula(formula) if draft.replaces and n in _features(now)
        ]
        changes["excluded"] = [*settings.excluded, *sources]
        changes |= {"features": [*settings.features, name]} if settings.features else {}
    visitor.update_settings(**changes)
    visitor.browser.draft = FormulaDraft()


def _features(experiment: Experiment) -> list[str]:
    try:
        return experiment.without_invalid_settings().data.roles.features
    except UserError:  # the filter is wrong, and the page says so
        return []


def _listing(visitor: Session) -> None:
    settings, browser = visitor.settings, visitor.browser
    lines = [(name, text, f"{name} = {text}") for name, text in settings.derive]
    if settings.where:
        lines.append(("", settings.where, f"Keep the rows where {settings.where}"))
    if lines:
        show.heading("In use")
    for at, (name, text, line) in enumerate(lines):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.html(markup.formula(line))
            edit = partial(setattr, browser, "draft", FormulaDraft(name, text, edited_column=name))
            st.button("Edit", key=f"edit-formula-{at}", type="tertiary", on_click=edit)
            is_used = bool(name) and any(
                name in column_names_in_formula(t) for n, t, _ in lines if n != name
            )
            st.button(
                "Remove", key=f"remove-formula-{at}", type="tertiary", on_click=_remove,
                args=(visitor, name), disabled=is_used,
                help="Another formula uses it." if is_used else None,
            )  # fmt: skip


def _remove(visitor: Session, name: str) -> None:
    if visitor.browser.draft.edited_column == name:
        visitor.browser.draft = FormulaDraft()
    if not name:
        visitor.update_settings(where=None)
    elif name in dict(visitor.settings.derive):
        visitor.update_settings(**recipes.changes_to_remove_column(visitor.settings, name))


def offer_cut_off(visitor: Session, experiment: Experiment) -> bool:
    """For a target of many numbers, where two classes were asked for. Says whether it is made."""
    if (column := recipes.target_needing_cut_off(experiment)) is None:
        return False
    name = recipes.with_unique_name(
        recipes.cut_off_formula(column), experiment.data.table.names
    ).name
    source, key = column.name, f"cut-off-{column.name}"

    def take() -> None:
        cut, low, high = st.session_state[key], np.nanmin(column.values), np.nanmax(column.values)
        if not low < cut <= high:
            visitor.messages = [
                f"A cut-off of {number_label(cut)} would leave one class, as “{source}” runs from "
                f"{number_label(low)} to {number_label(high)}."
            ]
            return
        test = NamedFormula(name, f"{quote_name(source)} >= {number_label(cut)}")
        visitor.update_settings(
            derive=recipes.with_derived_column(visitor.settings.derive, test), target=name
        )

    show.banner(f"“{source}” has many values. For two classes, predict whether it is at least:")
    middle = float(recipes.round_cut_points(column, [0.5])[0])
    st.number_input(
        "Cut-off", value=middle, step=1.0, format="%.12g", key=key, label_visibility="collapsed",
        width=170,
    )  # fmt: skip
    st.button("Use this cut-off", key="act-cut-off", type="primary", on_click=take)
    return True
