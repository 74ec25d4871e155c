"""Pin and restore models. A pinned model is the `Settings` that reproduce its final fit."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from logreg.experiment import Experiment
from logreg.formulas.derived_columns import columns_related_to_target
from logreg.formulas.tokens import column_names_in_formula
from logreg.settings import (
    COLUMN_FORMAT_SETTINGS,
    NEW_COLUMN_SETTINGS,
    PINNED_MODEL_SETTINGS,
    Settings,
    column_of_item,
)


def pin_model(experiment: Experiment) -> Settings:
    """Return the final fit's settings, with its columns named and no unused formula."""
    roles = experiment.data.roles
    values = {name: getattr(experiment.settings, name) for name in PINNED_MODEL_SETTINGS}
    model = replace(
        Settings(**values),
        target=roles.target,
        features=tuple(roles.features),
        excluded=(),
        exposure=roles.row_roles.get("exposure"),
    )
    return _with_target_definition(model, source=model)


def changes_to_restore_model(settings: Settings, model: Settings) -> dict[str, Any]:
    """Return the changes that bring a pinned model back.

    Derived columns that were added since it was pinned are kept, but not as features.
    """
    values = {name: getattr(model, name) for name in PINNED_MODEL_SETTINGS}
    later_columns = dict(settings.derive).keys() - dict(model.derive).keys()
    for name in NEW_COLUMN_SETTINGS:
        items = getattr(settings, name)
        values[name] += tuple(item for item in items if column_of_item(item) in later_columns)
    changes = {name: value for name, value in values.items() if value != getattr(settings, name)}
    # The features are always given, or a change of target would alter them.
    return changes | {"features": model.features}


def update_pinned_target(pin: Settings, current: Settings) -> Settings | None:
    """Return the pinned model with its target defined and read as in the `current` settings.

    The result is None if the target's formula has since come to use one of the model's features.
    """
    updated = _with_target_definition(pin, source=replace(current, target=pin.target))
    if _features_related_to_target(updated) <= _features_related_to_target(pin):
        return updated
    return None


def describe_derivation(model: Settings, column: str) -> str:
    """Return a column's formula, then those that it depends on. A column of the file gives ""."""
    formulas = reversed(_formulas_needed(model, [column]).items())
    return "; ".join(
        formula if name == column else f"{name} = {formula}" for name, formula in formulas
    )


def _formulas_needed(model: Settings, columns: Iterable[str]) -> dict[str, str]:
    """Return the formulas of these columns and of all that they depend on, by column."""
    needed = set(columns)
    for name, formula in reversed(model.derive):
        if name in needed:
            needed.update(column_names_in_formula(formula))
    return {name: formula for name, formula in model.derive if name in needed}


def _with_target_definition(model: Settings, source: Settings) -> Settings:
    """Return `model`, with every choice about the target and its inputs taken from `source`.

    Derived columns that the model does not need are dropped, and the target's choices come first,
    so that two models that are the same compare as equal.
    """
    target_columns = {source.target or ""}
    for formula in _formulas_needed(source, target_columns).values():
        target_columns.update(column_names_in_formula(formula))
    used_columns = [*(model.features or ()), model.exposure or ""]
    unused_columns = dict(model.derive).keys() - _formulas_needed(model, used_columns)
    not_from_model = target_columns | unused_columns
    changes: dict[str, Any] = {}
    for name in (*NEW_COLUMN_SETTINGS, *COLUMN_FORMAT_SETTINGS):
        changes[name] = (
            *(item for item in getattr(source, name) if column_of_item(item) in target_columns),
            *(item for item in getattr(model, name) if column_of_item(item) not in not_from_model),
        )
    return replace(model, **changes)


def _features_related_to_target(model: Settings) -> set[str]:
    """Return the features that a formula ties to the target, and which would therefore leak it."""
    return set(columns_related_to_target(model.target or "", model.features or (), model.derive))
