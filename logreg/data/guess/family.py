"""Guess the family of model from the target's usable values, and from what the roles showed."""

from typing import NamedTuple

import numpy as np

from logreg.common.notes import Note
from logreg.core import Array
from logreg.data.guess import family_notes
from logreg.data.guess.class_codes import ClassEvidence
from logreg.data.level_order import find_column_scale
from logreg.data.roles import Roles
from logreg.fitting.families import (
    FAMILIES,
    LINEAR,
    LOGISTIC,
    MAX_CLASSES,
    MULTINOMIAL,
    ORDINAL,
    POISSON,
    Family,
)
from logreg.reading.arrays import Mask
from logreg.reading.table import Column
from logreg.settings import ColumnSettings

MAX_FEW_VALUES = 11  # as on a scale from 0 to 10
MAX_DECLARED_RANKS = 20  # more numbers are better fitted as amounts, whatever the file declares


class GuessedFamily(NamedTuple):
    """A family, with the note that offers the others that may suit the target."""

    family: Family
    note: Note | None = None


def chosen_family(settings: ColumnSettings) -> Family | None:
    """Return the family that the user chose or implied, or None if it is left to be guessed."""
    if settings.task:
        return FAMILIES[settings.task]
    if settings.order:
        return ORDINAL
    if settings.exposure:
        return POISSON
    return None if settings.positive is None else LOGISTIC


def guess_family(
    column: Column, is_usable: Mask, roles: Roles, settings: ColumnSettings
) -> GuessedFamily:
    """Return the family for a target that varies, when no setting implies one."""
    values = column.values[is_usable]
    distinct = np.unique(values)
    if len(distinct) == 2 and "exposure" not in roles.row_roles:
        return GuessedFamily(LOGISTIC)
    if column.kind != "category":
        has_repeats = "count" in roles.row_roles or len(distinct) <= len(values) / 2
        has_few_values = has_repeats and len(distinct) <= MAX_FEW_VALUES
        return _guess_for_numbers(column, distinct, has_few_values, roles)

    scale = find_column_scale(column, is_usable) if len(distinct) <= MAX_CLASSES else None
    if scale is None or len(scale.ranked) < min(ORDINAL.class_count_range):
        return GuessedFamily(MULTINOMIAL)
    if scale.unranked:
        note = family_notes.describe_unranked_levels(column, scale, settings)
        return GuessedFamily(MULTINOMIAL, note)
    note = family_notes.describe_ordered_levels(column, scale.ranked, [MULTINOMIAL])
    return GuessedFamily(ORDINAL, note)


def _guess_for_numbers(
    column: Column, distinct: Array, has_few_values: bool, roles: Roles
) -> GuessedFamily:
    """Return the family for a target of numbers or dates, whose values are `distinct`."""
    name = column.name
    if column.is_declared_ordinal and len(distinct) <= MAX_DECLARED_RANKS:
        levels = [column.label_of(value) for value in distinct]
        note = family_notes.describe_ordered_levels(column, levels, [LINEAR, MULTINOMIAL])
        return GuessedFamily(ORDINAL, note)
    if evidence := roles.class_evidence:
        alternatives = [LINEAR] if evidence is ClassEvidence.NO_ORDER else [LINEAR, ORDINAL]
        note = family_notes.describe_numbered_classes(name, evidence, alternatives)
        return GuessedFamily(MULTINOMIAL, note)

    class_families: list[Family] = [ORDINAL, MULTINOMIAL] if has_few_values else []
    if roles.is_count:
        return GuessedFamily(POISSON, family_notes.describe_count(name, [LINEAR, *class_families]))
    if not has_few_values or column.kind != "number":
        return GuessedFamily(
            LINEAR, family_notes.suggest_count_model(name) if roles.may_be_count else None
        )
    could_be_count = distinct[0] >= 0 and not (distinct % 1).any()
    alternatives = [*class_families, POISSON] if could_be_count else class_families
    note = family_notes.describe_few_values(name, len(distinct), alternatives)
    return GuessedFamily(LINEAR, note)
