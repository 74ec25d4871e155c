"""Rows to predict may hold the target too. Then their outcomes are kept, to judge the model by."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from logreg.core import Array
from logreg.data.cases import AMOUNT_ROLES, Cases, cases_of, stands_for_cases
from logreg.data.target import Target, outcomes_of
from logreg.model.file import SavedModel
from logreg.reading.arrays import Ints, Texts
from logreg.reading.choices import chosen
from logreg.reading.parsing import parse
from logreg.reading.schema import Reading
from logreg.reading.table import Column
from logreg.settings import ReadSettings

MOST_KEPT = 200_000


@dataclass(eq=False)
class Hindsight:
    target: Target
    roles: dict[str, str]  # the count, trials and weight that these rows have
    readings: dict[str, Reading]
    # For each row kept: its lot in the sample, its line, its values of `readings`, its scores.
    blocks: list[Array] = field(default_factory=list)
    share: float = 1.0  # of the rows, that are kept

    @staticmethod
    def of(saved: SavedModel, names: Collection[str], given: ReadSettings) -> "Hindsight | None":
        target = saved.model.target
        roles = {role: name for role, name in saved.roles.items() if role in AMOUNT_ROLES}
        if target.name not in names or roles.get("trials", target.name) not in names:
            return None
        if target.may_be_against_rest and target.name not in saved.readings:
            return None  # a file of version 1 does not say which classes the rest were
        roles = {role: name for role, name in roles.items() if name in names}
        plain = {target.name: Reading("category", levels=target.classes)} if target.classes else {}
        readings = {
            name: chosen((plain | saved.readings).get(name, Reading("number")), name, given)
            for name in (target.name, *roles.values())
        }
        return Hindsight(target, roles, readings)

    def add(self, cells: Mapping[str, Texts], z: Array, predictions: Array, lines: Ints) -> None:
        """Keeps the rows of a block that have both a prediction and an outcome."""
        columns = {
            name: Column(name, reading.kind, parse(cells[name], reading).values, reading.levels)
            for name, reading in self.readings.items()
        }
        values = {name: column.values for name, column in columns.items()}
        if "trials" not in self.roles:
            values[self.target.name] = outcomes_of(self.target, columns[self.target.name])
        kept = ~np.isnan([predictions[:, 0], *values.values()]).any(axis=0)
        kept &= stands_for_cases({role: columns[n] for role, n in self.roles.items()}, len(z))
        lots = np.random.default_rng(int(lines[0])).random(len(z))
        block = np.column_stack([lots, lines, *values.values(), z])[kept & (lots < self.share)]
        self.blocks.append(block)
        while sum(map(len, self.blocks)) > MOST_KEPT:  # memory stays flat, and the sample fair
            self.share /= 2
            self.blocks = [each[each[:, 0] < self.share] for each in self.blocks]

    def cases(self) -> tuple[Cases, Array]:
        """All that were kept, and their scores."""
        _, lines, *rest = np.vstack(self.blocks).T
        values, scores = dict(zip(self.readings, rest, strict=False)), rest[len(self.readings) :]
        columns = {role: Column(name, "number", values[name]) for role, name in self.roles.items()}
        cases = cases_of(values[self.target.name], columns, lines.astype(np.int64))
        return cases, np.column_stack(scores)[cases.rows]
