"""These functions do what the buttons of the formula editor ask for.

The user writes a formula in a `FormulaDraft`, and then saves it as a new column or as the filter
that chooses the rows. ui/formula_editor.py shows the editor.
"""

from dataclasses import replace
from enum import StrEnum
from typing import Any

import numpy as np

from logreg.common.errors import UserError, ignoring_user_errors
from logreg.common.notes import Note
from logreg.experiment import Experiment
from logreg.formulas.tokens import column_names_in_formula, quote_name
from logreg.reading.labels import number_label
from logreg.reading.table import Column, Table
from logreg.session.browser_state import FormulaDraft
from logreg.session.session import Session
from logreg.settings import FormulaSettings, Settings
from logreg.views.data import recipes
from logreg.views.data.recipes import RECIPES_BY_KIND, FormulaPreview, NamedFormula, Recipe

# Where a formula is identified by the name of its column, this name stands for the filter.
FILTER_NAME = ""


class SaveAs(StrEnum):
    """What a draft becomes when it is saved."""

    FEATURE = "feature"
    TARGET = "target"
    FILTER = "filter"
    EDITED_COLUMN = "edited-column"  # It replaces the formula of a derived column.


def table_or_original(experiment: Experiment) -> Table:
    """Return the table with its derived columns, or the file's own table if a formula is wrong.

    The controls that mend the formula can then still be shown.
    """
    with ignoring_user_errors():
        return experiment.data.table
    return experiment.data.file_table


def start_from_recipe(
    session: Session, recipe: Recipe, column_name: str, levels: list[str]
) -> None:
    """Fill the draft with the formula that a recipe writes for a column and some of its levels.

    This does nothing if the column has gone, or changed its kind, since the button was drawn.
    """
    table = table_or_original(session.make_experiment())
    if column_name not in table.names:
        return
    column = table.column(column_name)
    if recipe not in RECIPES_BY_KIND[column.kind]:
        return
    written = recipes.with_unique_name(recipe.write(column, levels), table.names)
    draft = session.browser.draft
    draft.formula = written.formula
    if draft.edited_column is None:
        draft.name = written.name
        draft.replaces = recipe.replaces_source


def start_editing(session: Session, name: str, formula: str) -> None:
    """Put the formula of a derived column, or of the filter, in the draft."""
    session.browser.draft = FormulaDraft(name, formula, edited_column=name)


def discard_draft(session: Session) -> None:
    session.browser.draft = FormulaDraft()


def preview_draft(
    experiment: Experiment, draft: FormulaDraft, is_filter: bool = False
) -> FormulaPreview:
    """Work the draft out as a column of the unfiltered table, or raise `UserError`."""
    settings = experiment.settings
    name = draft.name.strip()
    if is_filter or not name:
        taken_names = [*experiment.data.file_table.names, *dict(settings.derive)]
        name = recipes.with_unique_name(NamedFormula("new column", ""), taken_names).name
    derive = recipes.with_derived_column(
        settings.derive, NamedFormula(name, draft.formula), is_edit=bool(draft.edited_column)
    )
    draft_settings = replace(settings.subset(FormulaSettings), derive=derive, where=None)
    return experiment.rendering.formula_preview(recipes.preview_formula, draft_settings, name)


def save_draft(session: Session, save_as: SaveAs) -> None:
    """Put the draft into the settings and empty it. If it is not valid, leave a message instead."""
    try:
        _check_draft(session, is_filter=save_as is SaveAs.FILTER)
    except UserError as error:
        session.messages = [error.message]
        return
    session.update_settings(**_changes_for_draft(session, save_as))
    discard_draft(session)


def remove_formula(session: Session, name: str) -> None:
    """Remove a derived column, or the filter, and discard any draft that edits it."""
    if session.browser.draft.edited_column == name:
        discard_draft(session)
    if name == FILTER_NAME:
        session.update_settings(where=None)
    elif name in dict(session.settings.derive):
        session.update_settings(**recipes.changes_to_remove_column(session.settings, name))


def apply_cut_off(session: Session, column: Column, cut_off: float, target_name: str) -> None:
    """Make the target a new column, `target_name`, that says whether `column` reaches `cut_off`.

    If all rows would be in one class, leave a message instead.
    """
    minimum = np.nanmin(column.values)
    maximum = np.nanmax(column.values)
    if not minimum < cut_off <= maximum:
        message = Note(
            "A cut-off of {cut_off} would leave one class, as “{column}” runs from {minimum} to "
            "{maximum}.",
            cut_off=number_label(cut_off),
            column=column.name,
            minimum=number_label(minimum),
            maximum=number_label(maximum),
        )
        session.messages = [message]
        return
    condition = NamedFormula(target_name, f"{quote_name(column.name)} >= {number_label(cut_off)}")
    derive = recipes.with_derived_column(session.settings.derive, condition)
    session.update_settings(derive=derive, target=target_name)


def _check_draft(session: Session, is_filter: bool) -> None:
    """Raise `UserError` if the draft is incomplete, is wrong, or cannot serve as a filter."""
    draft = session.browser.draft
    lacks_name = not is_filter and not draft.name.strip()
    if not draft.formula.strip() or lacks_name:
        raise UserError("Give it a formula and a name, or start from a column.")
    preview = preview_draft(session.make_experiment(), draft, is_filter)
    if is_filter and not preview.is_condition:
        raise UserError('To keep rows, the formula must be a test, such as sex == "female".')


def _changes_for_draft(session: Session, save_as: SaveAs) -> dict[str, Any]:
    """Return the changes to the settings that save the draft."""
    draft = session.browser.draft
    settings = session.settings
    column = NamedFormula(draft.name.strip(), draft.formula.strip())
    match save_as:
        case SaveAs.FILTER:
            if settings.where and draft.edited_column is None:
                return {"where": f"({settings.where}) and ({column.formula})"}
            return {"where": column.formula}
        case SaveAs.TARGET:
            derive = recipes.with_derived_column(settings.derive, column)
            return {"derive": derive, "target": column.name}
        case SaveAs.FEATURE:
            return _changes_to_add_feature(session, column, replaces_sources=draft.replaces)
        case SaveAs.EDITED_COLUMN:
            return _changes_to_edit_column(settings, column)


def _changes_to_add_feature(
    session: Session, column: NamedFormula, replaces_sources: bool
) -> dict[str, Any]:
    """Return the changes that add a derived feature, and may exclude those it is made from."""
    settings = session.settings
    excluded = list(settings.excluded)
    if replaces_sources:
        features = _current_features(session)
        excluded += [name for name in column_names_in_formula(column.formula) if name in features]
    changes: dict[str, Any] = {
        "derive": recipes.with_derived_column(settings.derive, column),
        "excluded": excluded,
    }
    if settings.features:
        changes["features"] = [*settings.features, column.name]
    return changes


def _changes_to_edit_column(settings: Settings, column: NamedFormula) -> dict[str, Any]:
    """Return the changes that give a derived column a new formula.

    A column that the old formula used, and that no formula uses now, is no longer excluded.
    """
    derive = recipes.with_derived_column(settings.derive, column, is_edit=True)
    old_formula = dict(settings.derive).get(column.name, "")
    still_used = {name for _, formula in derive for name in column_names_in_formula(formula)}
    released = set(column_names_in_formula(old_formula)) - still_used
    excluded = [name for name in settings.excluded if name not in released]
    return {"derive": derive, "excluded": excluded}


def _current_features(session: Session) -> list[str]:
    """Return the names of the model's features, or none if the data cannot be prepared."""
    try:
        return session.make_experiment().without_invalid_settings().data.roles.features
    except UserError:  # For example, the filter is wrong. The page says so.
        return []
