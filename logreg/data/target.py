"""The column that is predicted: as what kind of task, and with which classes."""

from dataclasses import dataclass

import numpy as np

from logreg.common.errors import NeedsCutOff, UserError
from logreg.common.formatting import counted, quoted
from logreg.core import Array
from logreg.data.guess.target import guess_positive_class
from logreg.fitting.families import FAMILIES, LINEAR, LOGISTIC, MAX_CLASSES, MULTINOMIAL, Family
from logreg.reading.arrays import look_up_codes
from logreg.reading.categories import as_category
from logreg.reading.labels import LabelMatcher, number_label
from logreg.reading.table import Column
from logreg.settings import ColumnSettings

FEW_WHOLE_VALUES = 10


@dataclass(frozen=True)
class Target:
    """For a logistic task `classes` is (negative, positive). A linear task has none."""

    name: str
    family: Family
    classes: tuple[str, ...] = ()

    @property
    def positive(self) -> str | None:
        return self.classes[1] if self.family.is_binary else None

    @property
    def may_be_one_vs_rest(self) -> bool:
        """By its classes' names. A file may also spell one “not fraud”."""
        return self.family.is_binary and self.classes[0] == f"not {self.positive}"

    @property
    def event_label(self) -> str:
        """What a logistic model gives the probability of: churn = yes."""
        return f"{self.name} = {self.positive}"

    @property
    def description(self) -> str:
        classes = self.classes
        return self.family.description_template.format(
            target=self.name, classes=classes, count=len(classes)
        )

    @property
    def outputs(self) -> int:
        """The columns of θ."""
        return self.family.output_count(len(self.classes))


def find_level(levels: tuple[str, ...], label: str, column: str) -> int:
    found = LabelMatcher(levels).find(label)
    if len(found) != 1:
        raise UserError(f"“{column}” has no value “{label}”. Its values are {quoted(levels)}.")
    return levels.index(found[0])


def encode_target(
    column: Column, usable: np.ndarray, settings: ColumnSettings
) -> tuple[Target, Array, list[str]]:
    """The target, its usable rows as numbers, and notes."""
    name, values = column.name, column.values[usable]
    distinct = np.unique(values)
    if len(distinct) == 1:
        only = column.levels[int(distinct[0])] if column.levels else number_label(distinct[0])
        where = "row" if usable.all() else "complete row"
        raise UserError(
            f"The target “{name}” is “{only}” in every {where}, so there is only one class and "
            "nothing to learn. Choose another target."
        )

    task = _task(len(distinct), column.kind == "category", settings)
    if not task.has_classes:
        if column.kind == "category":
            raise UserError(f"Linear regression needs numbers, but “{name}” holds categories.")
        notes = []
        few = len(distinct) <= min(FEW_WHOLE_VALUES, len(values) / 2)
        if not settings.task and few and not (distinct % 1).any():
            notes.append(
                f"“{name}” is fitted as a number, but has only {len(distinct)} whole values. "
                "If they are classes, set the task to multinomial."
            )
        return Target(name, task), values, notes

    if len(distinct) > MAX_CLASSES and (task is MULTINOMIAL or column.kind != "category"):
        can_cut = task is LOGISTIC and column.kind == "number"
        raise (NeedsCutOff if can_cut else UserError)(
            f"The target “{name}” has {counted(len(distinct), 'different value')}, and the "
            f"limit is {MAX_CLASSES} classes. Choose another target or task"
            + ", or make two classes with a cut-off" * can_cut
            + ".",
            *["derive"] * can_cut,
        )
    labels = as_category(Column(name, column.kind, values, column.levels))
    present, codes = np.unique(labels.values, return_inverse=True)
    classes = tuple(labels.levels[int(code)] for code in present)
    if task is MULTINOMIAL and len(classes) > 2:
        return Target(name, task, classes), codes.astype(np.float64), []

    if settings.positive is None:
        chosen = guess_positive_class(classes, name)
    else:
        chosen = find_level(classes, settings.positive, name)
    positive = classes[chosen]
    negative = classes[1 - chosen] if len(classes) == 2 else f"not {positive}"
    notes = [] if len(classes) == 2 else [f"“{positive}” is fitted against the rest of “{name}”."]
    return Target(name, LOGISTIC, (negative, positive)), (codes == chosen) * 1.0, notes


def _task(distinct: int, is_text: bool, settings: ColumnSettings) -> Family:
    if settings.task:
        return FAMILIES[settings.task]
    if distinct == 2 or settings.positive is not None:
        return LOGISTIC
    return MULTINOMIAL if is_text else LINEAR


def encode_events_target(
    column: Column, usable: np.ndarray, settings: ColumnSettings
) -> tuple[Target, Array, list[str]]:
    """As `encode_target`, for a column that counts events out of a total."""
    if (
        column.kind != "number"
        or settings.positive
        or FAMILIES[settings.task or "logistic"] != LOGISTIC
    ):
        raise UserError(
            f"With trials, the target “{column.name}” must count events, and the task "
            "is logistic, with no positive class to choose.",
            "trials",
        )
    return Target(column.name, LOGISTIC, ("no", "yes")), column.values[usable], []


def encode_new_outcomes(target: Target, column: Column) -> Array:
    """The target's column in another file, as y. NaN where it is missing or no known class."""
    if not target.classes:
        return column.values
    labels, known = as_category(column), {label: at for at, label in enumerate(target.classes)}
    is_against_rest = target.may_be_one_vs_rest and target.classes[0] not in labels.levels
    places = [known.get(label, 0 if is_against_rest else np.nan) for label in labels.levels]
    return look_up_codes(places, labels.values)
