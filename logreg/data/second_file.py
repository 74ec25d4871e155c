"""The test rows of a second file, as cases that a fit to the first can be judged on."""

from dataclasses import replace

import numpy as np

from logreg.data.cases import cases_of
from logreg.data.dataset import MISSING_LEVEL, Dataset, feature_values, usable_rows
from logreg.data.levels import learn_levels, places
from logreg.data.roles import Decision, Roles
from logreg.data.target import outcomes_of
from logreg.errors import UserError
from logreg.reading.table import Column, Table
from logreg.settings import Settings
from logreg.wording import counted, quoted


def columns_needed(roles: Roles) -> list[str]:
    """Time only divides rows, and the second file has done that."""
    special = (name for role, name in roles.of_rows.items() if role != "time")
    return list(dict.fromkeys([roles.target, *roles.features, *special]))


def select_test_rows(table: Table, training: Dataset, roles: Roles, settings: Settings) -> Dataset:
    """A label that training gives no meaning to counts as missing, and is never filled."""
    special = {role: table.column(name) for role, name in roles.of_rows.items() if role != "time"}
    target = table.column(roles.target)
    if "trials" not in special:
        target = replace(target, values=outcomes_of(training.target, target))
    columns = [table.column(name) for name in roles.features]
    usable, on_gaps = usable_rows(target, columns, special, settings.fill)
    notes = [*table.notes, *(each.note for each in on_gaps)]

    for column, feature in zip(columns, learn_levels(training, settings)[0], strict=True):
        if not feature.levels:
            continue
        known = places((*column.levels, MISSING_LEVEL), feature, 0 if settings.fill else None)
        unseen = usable & np.isnan(known[np.nan_to_num(column.values, nan=-1).astype(np.intp)])
        if unseen.any():
            usable &= ~unseen
            notes.append(
                f"{counted(int(unseen.sum()), 'row')} cannot be scored, as training has no "
                f"{quoted(_labels(column, unseen), 4)} in “{column.name}”."
            )
    if not usable.any():
        raise UserError(" ".join(["None of its rows can be scored.", *notes]))
    lines = table.lines[usable]
    cases = cases_of(target.values[usable], {r: c.take(usable) for r, c in special.items()}, lines)
    features, values = feature_values(columns, usable, {})
    decisions = tuple(Decision(f"In the test file: {note}") for note in notes)
    return Dataset(training.target, features, values, lines, cases, table.rows, decisions)


def _labels(column: Column, rows: np.ndarray) -> list[str]:
    return [column.levels[int(code)] for code in np.unique(column.values[rows])]
