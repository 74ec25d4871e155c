"""The target: the column to predict, the family of model that predicts it, and its classes."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from logreg.common.errors import NeedsCutOff, UserError
from logreg.common.notes import Note
from logreg.core import Array
from logreg.data.cases import BINOMIAL_ROLES, is_binomial
from logreg.data.guess.family import chosen_family, guess_family
from logreg.data.guess.family_notes import (
    describe_assumed_order,
    describe_assumed_places,
    describe_chosen_order,
    describe_unranked_levels,
)
from logreg.data.guess.positive_class import guess_positive_class
from logreg.data.guess.target import count_cases_by_value
from logreg.data.guess.values import is_invalid_count
from logreg.data.level_order import apply_chosen_order, find_column_scale, with_levels_in_order
from logreg.data.roles import Roles
from logreg.fitting.families import (
    FAMILIES,
    LOGISTIC,
    MAX_CLASSES,
    Family,
)
from logreg.reading.arrays import Ints, Mask, look_up_codes
from logreg.reading.categories import as_category, drop_unused_levels, find_level, used_levels
from logreg.reading.labels import number_label
from logreg.reading.table import Column, Table
from logreg.settings import ColumnSettings


@dataclass(frozen=True)
class Target:
    """What a model predicts.

    `classes` is (negative, positive) if there are two, runs from the lowest to the highest if they
    are ordered, and is empty for a number or a count.
    """

    name: str
    family: Family
    classes: tuple[str, ...] = ()
    # If the column is a proportion of the trials, the value that stands for all of them.
    proportion_scale: float | None = None
    exposure: str | None = None  # the name of the column that a count is proportional to

    @property
    def positive(self) -> str | None:
        """The class whose probability a logistic model gives, or None for another family."""
        return self.classes[1] if self.family.is_binary else None

    @property
    def may_be_one_vs_rest(self) -> bool:
        """Whether the negative class is named as it is when one class is fitted against the rest.

        This is not certain, because a file may itself have the classes "fraud" and "not fraud".
        """
        return self.family.is_binary and self.classes[0] == _name_of_rest(self.classes[1])

    @property
    def event_label(self) -> str:
        """The event that a logistic model gives the probability of, such as "churn = yes"."""
        return f"{self.name} = {self.positive}"

    @property
    def description(self) -> Note:
        """A sentence that names the family of model, the target and its classes."""
        return self.family.describe_model(self.name, self.classes, self.exposure)

    @property
    def outputs(self) -> int:
        """The number of columns of θ: one for each class if multinomial, and otherwise one."""
        return self.family.output_count(len(self.classes))

    @property
    def ancillary_count(self) -> int:
        """The number of rows of θ that follow those of the intercept and the terms."""
        return self.family.ancillary_count(len(self.classes))

    @property
    def stratified_classes(self) -> tuple[str, ...]:
        """The classes whose shares a split or a sample must keep, if there are any."""
        return self.classes if self.family.is_stratified else ()

    @property
    def cutpoint_names(self) -> list[str]:
        """A name such as "Low|Medium" for each cutpoint, if the classes are ordered."""
        if not self.family.has_ordered_classes:
            return []
        return [f"{lower}|{upper}" for lower, upper in pairwise(self.classes)]


class EncodedTarget(NamedTuple):
    """A target, its value in each usable row, and notes on how it is fitted."""

    target: Target
    outcomes: Array  # numbers, or the codes of classes
    notes: list[Note]


def encode_target(
    table: Table, roles: Roles, is_usable: Mask, settings: ColumnSettings
) -> EncodedTarget:
    """Settle the target's family and classes, and encode its usable rows as numbers."""
    column = table.column(roles.target)
    values = column.values[is_usable]
    if is_binomial(roles.row_roles):
        return EncodedTarget(_binomial_target(column, roles, settings), values, [])
    distinct = np.unique(values)
    if len(distinct) == 1:
        raise _constant_target_error(column, distinct[0], is_usable)

    family, note = chosen_family(settings), None
    if family is None:
        family, note = guess_family(column, is_usable, roles, settings)
    exposure = roles.row_roles.get("exposure")
    _check_family_suits_settings(family, exposure, settings)
    if family.has_classes:
        _check_class_count(column, len(distinct), family)

    if family.has_ordered_classes:
        encoded = _encode_ordered_classes(column, is_usable, family, settings)
    elif family.has_classes:
        column = with_levels_in_order(column, settings.alphabetical)
        counts = roles.row_role_columns(table).get("count")
        encoded = _encode_classes(column, is_usable, counts, family, settings.positive)
    else:
        _check_numbers(column, is_usable, table.lines, family)
        encoded = EncodedTarget(Target(column.name, family, exposure=exposure), values, [])
    return encoded._replace(notes=[note, *encoded.notes]) if note else encoded


def _check_numbers(column: Column, is_usable: Mask, lines: Ints, family: Family) -> None:
    """Raise a `UserError` unless the usable rows hold the numbers that the family predicts."""
    if column.kind == "category":
        raise UserError(
            "{model} regression needs numbers, but “{name}” holds categories.",
            model=family.name.title(),
            name=column.name,
        )
    if family.predicts_counts:
        check_counts(column.name, column.values[is_usable], lines[is_usable])


def _check_family_suits_settings(
    family: Family, exposure: str | None, settings: ColumnSettings
) -> None:
    """Raise a `UserError` if an exposure or an order is given where it has no meaning."""
    if exposure is not None and not family.predicts_counts:
        raise UserError(
            "An exposure belongs to a Poisson model of counts, and has no meaning in the {model} "
            "model. Choose the Poisson model, or no exposure.",
            model=family.name,
            controls=["task", "exposure"],
        )
    if settings.order and not family.has_ordered_classes:
        raise UserError(
            "An order of the levels belongs to an ordinal model, and has no meaning in the {model} "
            "model. Choose the ordinal model, or no order.",
            model=family.name,
            controls=["task", "order"],
        )


def check_counts(name: str, values: Array, lines: Ints) -> None:
    """Raise a `UserError` unless these values of the target are whole numbers from 0 up."""
    is_invalid = is_invalid_count(values)
    if not is_invalid.any():
        return
    row = int(is_invalid.argmax())
    if values[row] < 0:
        template = (
            "A count cannot be negative, but “{name}” is {value} on line {line}. Correct that row, "
            "or choose the linear model."
        )
    else:
        template = (
            "A count must be a whole number, but “{name}” is {value} on line {line}. If it is a "
            "rate, predict the count itself and give its exposure. Otherwise choose the linear "
            "model."
        )
    raise UserError(
        template,
        name=name,
        value=number_label(values[row]),
        line=int(lines[row]),
        controls=["task"],
    )


def _constant_target_error(column: Column, value: float, is_usable: Mask) -> UserError:
    """Return the error for a target that has the same `value` in every usable row."""
    if is_usable.all():
        return UserError(
            "The target “{name}” has only one value: it is “{label}” in every row, so there is "
            "nothing to learn. Choose another target, or add rows with another outcome.",
            name=column.name,
            label=column.label_of(value),
            controls=["target"],
        )
    return UserError(
        "The target “{name}” has only one value in the complete rows: it is “{label}” in all of "
        "them, so there is nothing to learn. Choose another target.",
        name=column.name,
        label=column.label_of(value),
        controls=["target"],
    )


def _check_class_count(column: Column, distinct_count: int, family: Family) -> None:
    """Raise a `UserError` if the target has too many distinct values to be classes."""
    is_one_vs_rest = family.is_binary and column.kind == "category"
    if distinct_count <= MAX_CLASSES or is_one_vs_rest:
        return
    if family.is_binary and column.kind == "number":
        raise NeedsCutOff(
            "The target “{name}” has {count:,} different values, and the limit is {limit} "
            "classes. Choose another target or task, or make two classes with a cut-off.",
            name=column.name,
            count=distinct_count,
            limit=MAX_CLASSES,
            controls=["derive"],
        )
    raise UserError(
        "The target “{name}” has {count:,} different values, and the limit is {limit} classes. "
        "Choose another target or task.",
        name=column.name,
        count=distinct_count,
        limit=MAX_CLASSES,
    )


def _encode_classes(
    column: Column,
    is_usable: Mask,
    counts: Column | None,
    family: Family,
    chosen_positive: str | None,
) -> EncodedTarget:
    """Encode a target as the codes of its classes, or for a logistic model as 1 and 0."""
    name = column.name
    labels = as_category(column.take(is_usable))
    used_codes, codes = np.unique(labels.values, return_inverse=True)
    classes = tuple(labels.levels[int(code)] for code in used_codes)
    if not family.is_binary:
        if len(classes) > 2:
            return EncodedTarget(Target(name, family, classes), codes.astype(np.float64), [])
        family = LOGISTIC

    if chosen_positive is None:
        # All the file's rows are counted, so that no filter or feature can swap the classes.
        values, case_counts = count_cases_by_value(column, counts)
        is_used = np.isin(values, column.values[is_usable])
        positive_code = guess_positive_class(column, classes, case_counts[is_used])
    else:
        positive_code = find_level(classes, chosen_positive, name)
    positive = classes[positive_code]
    notes = []
    if len(classes) == 2:
        negative = classes[1 - positive_code]
    else:
        negative = _name_of_rest(positive)
        notes.append(
            Note("“{label}” is fitted against the rest of “{name}”.", label=positive, name=name)
        )
    outcomes = (codes == positive_code).astype(np.float64)
    return EncodedTarget(Target(name, family, (negative, positive)), outcomes, notes)


def _encode_ordered_classes(
    column: Column, is_usable: Mask, family: Family, settings: ColumnSettings
) -> EncodedTarget:
    """Encode a target as the ranks of its levels, in the user's order or else in their own."""
    name = column.name
    labels = as_category(column.take(is_usable))
    notes = []
    if settings.order:
        classes = apply_chosen_order(column, is_usable, settings.order)
        notes.append(describe_chosen_order(name, classes))
    elif scale := find_column_scale(column, is_usable):
        if scale.non_answers:
            raise UserError(describe_unranked_levels(column, scale, settings))
        classes = (*scale.ranked, *scale.unranked)
        if scale.unranked:
            notes.append(describe_assumed_places(name, scale))
    else:
        classes = used_levels(labels)
        notes.append(describe_assumed_order(name, classes))
    if len(classes) == 2:
        family = LOGISTIC
        template = "“{name}” has only two levels, so its ordinal model is logistic regression."
        notes.append(Note(template, name=name))
    ranks = drop_unused_levels(labels, classes).values
    return EncodedTarget(Target(name, family, classes), ranks, notes)


def _name_of_rest(positive: str) -> str:
    """Name the class that joins all the others when `positive` is fitted against them."""
    return f"not {positive}"


def _binomial_target(column: Column, roles: Roles, settings: ColumnSettings) -> Target:
    """Return a target that gives the events among each row's trials."""
    _check_family_suits_settings(LOGISTIC, roles.row_roles.get("exposure"), settings)
    family = FAMILIES[settings.task] if settings.task else LOGISTIC
    if column.kind != "number" or settings.positive or not family.is_binary:
        raise UserError(
            "With trials or non-events, the target “{name}” must count events, and the task is "
            "logistic, with no positive class to choose.",
            name=column.name,
            controls=[role for role in BINOMIAL_ROLES if role in roles.row_roles],
        )
    return Target(column.name, family, ("no", "yes"), roles.proportion_scale)


def encode_new_outcomes(target: Target, column: Column) -> Array:
    """Encode the target's column of another file as `y`, with NaN for a new class or bad count."""
    if target.family.predicts_counts:
        return np.where(is_invalid_count(column.values), np.nan, column.values)
    if not target.family.has_classes:
        return column.values
    labels = as_category(column)
    class_codes = {label: code for code, label in enumerate(target.classes)}
    is_one_vs_rest = target.may_be_one_vs_rest and target.classes[0] not in labels.levels
    unknown_code = 0 if is_one_vs_rest else np.nan
    codes = [class_codes.get(label, unknown_code) for label in labels.levels]
    return look_up_codes(codes, labels.values)
