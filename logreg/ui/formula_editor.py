"""This module shows the editor for derived columns and the row filter, and the offer of a cut-off.

session/formula_draft.py does what the buttons ask for.
"""

from functools import partial

import streamlit as st

from logreg.common.errors import INTERRUPTIONS, UserError
from logreg.experiment import Experiment
from logreg.formulas.parse import FUNCTION_PARAMETERS
from logreg.formulas.tokens import column_names_in_formula
from logreg.reading.table import Table
from logreg.session import formula_draft
from logreg.session.browser_state import FormulaDraft
from logreg.session.formula_draft import FILTER_NAME, SaveAs
from logreg.session.session import Session
from logreg.ui import controls, show
from logreg.views import markup
from logreg.views.data import recipes

MAX_LISTED_LEVELS = 1000
FUNCTION_LIST = ", ".join(
    f"`{name}({parameters})`" for name, parameters in FUNCTION_PARAMETERS.items()
)
SYNTAX_HELP = (
    'Numbers, `"text"` and columns, with backticks round a name that has spaces or signs; '
    "`+ - * / **`, `< <= > >= == !=`, `and`, `or`, `not` and `in (…)`; one date less another; "
    f"and {FUNCTION_LIST}."
)


def show_editor(session: Session, experiment: Experiment) -> None:
    """Show the draft formula with its preview, and below them the formulas that are in use.

    `experiment` must have the settings as the user chose them, even if some are invalid.
    """
    draft = session.browser.draft
    form_area, preview_area = st.columns([3, 2], gap="large")
    with form_area:
        _show_recipe_menu(session, formula_draft.table_or_original(experiment))
        _show_draft_inputs(draft)
        _show_save_buttons(session)
    with preview_area:
        if draft.formula.strip():
            _show_preview(experiment, draft)
    _show_formulas_in_use(session)


def offer_cut_off(session: Session, experiment: Experiment) -> bool:
    """Offer to split a numeric target in two at a cut-off, if two classes were asked for.

    Return whether the offer is shown.
    """
    column = recipes.target_needing_cut_off(experiment)
    if column is None:
        return False
    taken_names = experiment.data.table.names
    target_name = recipes.with_unique_name(recipes.cut_off_formula(column), taken_names).name
    input_key = f"cut-off-{column.name}"

    def apply() -> None:
        formula_draft.apply_cut_off(session, column, st.session_state[input_key], target_name)

    show.banner(
        f"“{column.name}” has many values. For two classes, predict whether it is at least:"
    )
    rounded_median = float(recipes.round_cut_points(column, [0.5])[0])
    st.number_input(
        "Cut-off",
        value=rounded_median,
        step=1.0,
        format="%.12g",
        key=input_key,
        label_visibility="collapsed",
        width=170,
    )
    st.button("Use this cut-off", key="synced-cut-off", type="primary", on_click=apply)
    return True


def _show_recipe_menu(session: Session, table: Table) -> None:
    """Show a choice of column and levels, and a button for each ready-made formula that fits."""
    usable_columns = [column for column in table.columns if not column.unusable_note]
    usable_columns.sort(key=lambda column: bool(column.exclusion))  # Excluded ones come last.
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Start from a column",
            [column.name for column in usable_columns],
            key="draft-column",
            persist_state="session",
        )
        column = table.column(name)
        levels = []
        if column.levels:
            options = column.levels[:MAX_LISTED_LEVELS]
            levels = st.multiselect("Its levels", options, key=f"draft-levels-{name}")
    with st.container(horizontal=True, gap="xsmall"):
        for recipe in recipes.RECIPES_BY_KIND[column.kind]:
            needs_more_levels = len(levels) < recipe.min_levels
            st.button(
                recipe.label,
                key=f"synced-recipe-{recipe.name}",
                on_click=partial(formula_draft.start_from_recipe, session, recipe, name, levels),
                disabled=needs_more_levels,
                help="Choose levels first." if needs_more_levels else None,
            )


def _show_draft_inputs(draft: FormulaDraft) -> None:
    """Show the text boxes for the draft's name and formula."""
    with st.container(horizontal=True):
        st.text_input(
            "Name",
            disabled=draft.edited_column is not None,
            width=190,
            **controls.bind_attribute("draft-name", draft, "name"),
        )
        st.text_input(
            "Formula",
            placeholder="weight / height ** 2",
            help=SYNTAX_HELP,
            **controls.bind_attribute("draft-formula", draft, "formula"),
        )


def _show_save_buttons(session: Session) -> None:
    """Show the ways to save a new formula, or Save and Cancel for one that is being edited."""
    draft = session.browser.draft

    def save_button(label: str, save_as: SaveAs, is_primary: bool = False) -> None:
        st.button(
            label,
            key=f"synced-draft-{save_as}",
            on_click=partial(formula_draft.save_draft, session, save_as),
            type="primary" if is_primary else "secondary",
        )

    if draft.edited_column is None:
        st.checkbox(
            "As a feature, it takes the place of what it is made from",
            **controls.bind_attribute("draft-replaces", draft, "replaces"),
        )
        with st.container(horizontal=True):
            save_button("Add as a feature", SaveAs.FEATURE, is_primary=True)
            save_button("Add as the target", SaveAs.TARGET)
            save_button("Keep only these rows", SaveAs.FILTER)
    else:
        save_as = SaveAs.FILTER if draft.edited_column == FILTER_NAME else SaveAs.EDITED_COLUMN
        with st.container(horizontal=True):
            save_button("Save the change", save_as, is_primary=True)
            st.button("Cancel", on_click=partial(formula_draft.discard_draft, session))


def _show_preview(experiment: Experiment, draft: FormulaDraft) -> None:
    """Show the draft's values for a few rows, or the error in its formula."""
    try:
        preview = formula_draft.preview_draft(experiment, draft)
    except INTERRUPTIONS:
        raise
    except UserError as error:
        # As plain text, the message gets no pointer to controls on other pages.
        show.banner(str(error), "error")
    else:
        st.dataframe(preview.rows, placeholder="missing")
        show.caption(preview.summary)


def _show_formulas_in_use(session: Session) -> None:
    """List the derived columns and the filter, each with buttons to edit it and to remove it."""
    formulas = list(session.settings.derive)
    if session.settings.where:
        formulas.append((FILTER_NAME, session.settings.where))
    if formulas:
        show.heading("In use")
    for index, (name, formula) in enumerate(formulas):
        if name == FILTER_NAME:
            text = f"Keep the rows where {formula}"
            is_needed = False
        else:
            text = f"{name} = {formula}"
            is_needed = _is_used_by_another(name, formulas)
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.html(markup.formula(text))
            st.button(
                "Edit",
                key=f"edit-formula-{index}",
                type="tertiary",
                on_click=partial(formula_draft.start_editing, session, name, formula),
            )
            st.button(
                "Remove",
                key=f"remove-formula-{index}",
                type="tertiary",
                on_click=partial(formula_draft.remove_formula, session, name),
                disabled=is_needed,
                help="Another formula uses it." if is_needed else None,
            )


def _is_used_by_another(name: str, formulas: list[tuple[str, str]]) -> bool:
    """Return whether any of these `(name, formula)` pairs but its own uses the column `name`."""
    return any(
        name in column_names_in_formula(formula)
        for other_name, formula in formulas
        if other_name != name
    )
