"""Which column is predicted, as what kind of task, and which class counts as positive."""

import re
from dataclasses import dataclass

import numpy as np

from logreg.core import Array
from logreg.errors import UserError
from logreg.reading.labels import Likeness, label_key, number_label
from logreg.reading.table import Column, Table
from logreg.settings import Settings
from logreg.tasks import LINEAR, LOGISTIC, MOST_CLASSES, MULTINOMIAL, TASKS, Task
from logreg.wording import counted, quoted

FEW_WHOLE_VALUES = 10
OUTCOME_NAMES = frozenset(
    """y target label class outcome response result event survived died death dead churn churned
    exited attrition diagnosis disease admit admitted admission passed default defaulted fraud spam
    approved purchased clicked converted subscribed deposit readmitted""".split()  # noqa: SIM905
)
YES = frozenset(
    """yes y true t ja oui sí si sì sim tak да 是 はい 예 evet kyllä igen ano wahr vrai verdadero
    vero verdadeiro waar истина""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Target:
    """For a logistic task `classes` is (negative, positive). A linear task has none."""

    name: str
    task: Task
    classes: tuple[str, ...] = ()

    @property
    def positive(self) -> str | None:
        return self.classes[1] if self.task.is_binary else None

    @property
    def event(self) -> str:
        """What a logistic model gives the probability of: churn = yes."""
        return f"{self.name} = {self.positive}"

    @property
    def description(self) -> str:
        classes = self.classes
        return self.task.description.format(target=self.name, classes=classes, count=len(classes))

    @property
    def outputs(self) -> int:
        """The columns of θ."""
        return self.task.outputs(len(self.classes))


def guess_target(table: Table) -> Column:
    """Named like an outcome, else 0/1 or yes/no, else with two values, else the last."""

    def promise(column: Column) -> tuple[bool, ...]:
        labels = _two_labels(column)
        words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).lower())
        # One word of a longer name is weak evidence: "response_time" is no outcome, "is_spam" is.
        named = label_key(column.name) in OUTCOME_NAMES or bool(
            labels and OUTCOME_NAMES.intersection(words) - {"y"}
        )
        yes_or_no = labels == {"0", "1"} or bool(labels & YES)
        return not column.left_out, named, yes_or_no, bool(labels)

    return max(reversed(table.columns), key=promise)


def as_category(column: Column) -> Column:
    """The same column with its numbers or dates as levels."""
    if column.kind == "category":
        return column
    present = ~np.isnan(column.values)
    distinct, codes = np.unique(column.values[present], return_inverse=True)
    values = np.full(len(present), np.nan)
    values[present] = codes
    if column.kind == "date":
        levels = tuple(str(day) for day in distinct.astype("int64").astype("datetime64[D]"))
    else:
        levels = tuple(map(number_label, distinct))
    return Column(column.name, "category", values, levels, column.left_out)


def find_level(levels: tuple[str, ...], label: str, column: str) -> int:
    found = Likeness(levels).find(label)
    if len(found) != 1:
        raise UserError(f"“{column}” has no value “{label}”. Its values are {quoted(levels)}.")
    return levels.index(found[0])


def encode_target(
    column: Column, usable: np.ndarray, settings: Settings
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

    if len(distinct) > MOST_CLASSES and (task is MULTINOMIAL or column.kind != "category"):
        raise UserError(
            f"The target “{name}” has {counted(len(distinct), 'different value')}, and the "
            f"limit is {MOST_CLASSES} classes. Choose another target or task."
        )
    labels = as_category(Column(name, column.kind, values, column.levels))
    present, codes = np.unique(labels.values, return_inverse=True)
    classes = tuple(labels.levels[int(code)] for code in present)
    if task is MULTINOMIAL and len(classes) > 2:
        return Target(name, task, classes), codes.astype(np.float64), []

    if settings.positive is None:
        yes = [at for at, label in enumerate(classes) if label_key(label) in YES]
        yes = yes or [classes.index(label) for label in Likeness(classes).find("yes")]
        chosen = yes[-1] if yes else len(classes) - 1
    else:
        chosen = find_level(classes, settings.positive, name)
    positive = classes[chosen]
    negative = classes[1 - chosen] if len(classes) == 2 else f"not {positive}"
    notes = [] if len(classes) == 2 else [f"“{positive}” is fitted against the rest of “{name}”."]
    return Target(name, LOGISTIC, (negative, positive)), (codes == chosen) * 1.0, notes


def _task(distinct: int, is_text: bool, settings: Settings) -> Task:
    if settings.task:
        return TASKS[settings.task]
    if distinct == 2 or settings.positive is not None:
        return LOGISTIC
    return MULTINOMIAL if is_text else LINEAR


def _two_labels(column: Column) -> set[str]:
    """The column's two labels, or none if it has any other number of them."""
    if column.kind == "category":
        labels = column.levels
    else:
        start = column.values[:200]  # rules out most columns without sorting them
        if len(np.unique(start[~np.isnan(start)])) > 2:
            return set()
        distinct = np.unique(column.values[~np.isnan(column.values)])
        labels = tuple(map(number_label, distinct[:3]))
    return set(map(label_key, labels)) if len(labels) == 2 else set()
