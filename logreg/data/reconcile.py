"""Make the settings that name columns or levels agree with the table that they are used on."""

from dataclasses import replace
from typing import Any

import numpy as np

from logreg.common.errors import ignoring_user_errors
from logreg.data.guess.assignment import assign_roles, target_candidates
from logreg.data.level_order import apply_chosen_order
from logreg.data.selection import find_usable_rows
from logreg.fitting.families import FAMILIES
from logreg.reading.categories import MISSING_LEVEL, as_category
from logreg.reading.labels import LabelMatcher
from logreg.reading.table import Table
from logreg.settings import ROW_ROLES, TermSettings


def find_setting_corrections(table: Table, settings: TermSettings) -> dict[str, Any]:
    """Return the changes to the settings that remove every column or level that cannot be used.

    A name is removed if the table lacks it, or if it cannot have the role that it was given.
    """
    corrected = _correct_roles(table, _correct_for_task(settings))
    target = target_candidates(table, corrected).names[0]
    corrected = _correct_features(table, corrected, target)
    corrected = _correct_terms(table, corrected)
    if corrected.positive is not None and not _has_level(table, target, corrected.positive):
        corrected = replace(corrected, positive=None)
    if table.column(target).kind != "number":
        corrected = replace(corrected, exposure=None)
    corrected = _correct_order(table, corrected, target)
    corrected = _correct_column_options(table, corrected)
    return {
        name: value for name, value in vars(corrected).items() if value != getattr(settings, name)
    }


def _correct_for_task(settings: TermSettings) -> TermSettings:
    """Return the settings without an order or an exposure that the chosen task has no use for."""
    if not settings.task:
        return settings
    family = FAMILIES[settings.task]
    return replace(
        settings,
        order=settings.order if family.has_ordered_classes else (),
        exposure=settings.exposure if family.predicts_counts else None,
    )


def _correct_roles(table: Table, settings: TermSettings) -> TermSettings:
    """Return the settings without an unknown target, or a row role whose column is unavailable."""
    names = set(table.names)
    if settings.target not in names:
        settings = replace(settings, target=None)
    available = names - {settings.target}
    cleared_roles: dict[str, Any] = {
        role: None for role in ROW_ROLES if getattr(settings, role) not in available
    }
    return replace(settings, **cleared_roles)


def _correct_features(table: Table, settings: TermSettings, target: str) -> TermSettings:
    """Return the settings without chosen features that are unknown or are the target."""
    if not settings.features:
        return settings
    names = set(table.names)
    features = tuple(name for name in settings.features if name in names and name != target)
    return replace(settings, features=features or None)


def _correct_terms(table: Table, settings: TermSettings) -> TermSettings:
    """Return the settings without interactions or splines of columns that cannot have them."""
    if not (settings.interactions or settings.splines):
        return settings  # which saves assigning the roles
    features = set(assign_roles(table, settings).features)
    return replace(
        settings,
        interactions=tuple(
            pair for pair in settings.interactions if len(features & set(pair)) == 2
        ),
        splines=tuple(
            name
            for name in settings.splines
            if name in features and table.column(name).kind != "category"
        ),
    )


def _correct_order(table: Table, settings: TermSettings, target: str) -> TermSettings:
    """Return the settings without unknown levels in the order, or without an incomplete order."""
    if not settings.order:
        return settings
    column = table.column(target)
    matcher = LabelMatcher(as_category(column).levels)
    order = tuple(label for label in settings.order if len(matcher.find(label)) == 1)
    # An order need not have the levels of rows that are left out for another reason.
    is_usable = table.passes_filter & ~np.isnan(column.values)
    with ignoring_user_errors():
        roles = assign_roles(table, settings)
        features = [table.column(name) for name in roles.features]
        is_usable, _ = find_usable_rows(
            column, features, roles.row_role_columns(table), settings.fill, table.passes_filter
        )
    with ignoring_user_errors():
        apply_chosen_order(column, is_usable, order)
        return replace(settings, order=order)
    return replace(settings, order=())


def _correct_column_options(table: Table, settings: TermSettings) -> TermSettings:
    """Return the settings without unknown excluded or unpooled columns, or unknown references."""
    names = set(table.names)

    def is_valid_reference(name: str, level: str) -> bool:
        """Return whether the column is a category that has this level, or gets it by filling."""
        if name not in names or table.column(name).kind != "category":
            return False
        return _has_level(table, name, level) or (settings.fill and level == MISSING_LEVEL)

    return replace(
        settings,
        excluded=tuple(name for name in settings.excluded if name in names),
        unpooled=tuple(name for name in settings.unpooled if name in names),
        references=tuple(
            (name, level) for name, level in settings.references if is_valid_reference(name, level)
        ),
    )


def _has_level(table: Table, name: str, level: str) -> bool:
    """Return whether `level` matches exactly one value of the column called `name`."""
    return len(LabelMatcher(as_category(table.column(name)).levels).find(level)) == 1
