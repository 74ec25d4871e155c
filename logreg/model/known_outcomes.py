"""Rows to predict may hold the target too. Then their outcomes are kept, to judge the model by."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from logreg.core import Array
from logreg.data.cases import AMOUNT_ROLES, Cases, has_nonzero_amounts, make_cases
from logreg.data.feature import accepts_unseen_levels
from logreg.data.target import Target, encode_new_outcomes
from logreg.formulas.derived_columns import Formulas
from logreg.model.saved import SavedModel
from logreg.reading.arrays import Ints, Mask, StringArray
from logreg.reading.overrides import apply_overrides
from logreg.reading.parse.cells import parse_cells, parse_column
from logreg.reading.schema import ColumnFormat
from logreg.reading.table import Column
from logreg.settings import ReadSettings

MAX_SAMPLED_ROWS = 200_000


@dataclass(eq=False)
class KnownOutcomes:
    target: Target
    roles: dict[str, str]  # the count, trials and weight that these rows have
    formulas: Formulas
    readings: dict[str, ColumnFormat]
    # For each row kept: its lot in the sample, its line, its values of `names`, its scores.
    blocks: list[Array] = field(default_factory=list)
    sampled_fraction: float = 1.0  # of the rows, that are kept

    @staticmethod
    def of(
        saved: SavedModel, names: Collection[str], given: ReadSettings
    ) -> "KnownOutcomes | None":
        def has(name: str) -> bool:
            return all(each in names for each in saved.formulas.source_columns([name]))

        target = saved.model.target
        roles = {role: name for role, name in saved.row_roles.items() if role in AMOUNT_ROLES}
        if not has(target.name) or not has(roles.get("trials", target.name)):
            return None
        if target.may_be_one_vs_rest and target.name not in saved.column_formats:
            return None  # a file of version 1 does not say which classes the rest were
        roles = {role: name for role, name in roles.items() if has(name)}
        plain = (
            {target.name: ColumnFormat("category", levels=target.classes)} if target.classes else {}
        )
        readings = {
            name: apply_overrides(
                (plain | saved.column_formats).get(name, ColumnFormat("number")), name, given
            )
            for name in saved.formulas.source_columns([target.name, *roles.values()])
        }
        return KnownOutcomes(target, roles, saved.formulas, readings)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([self.target.name, *self.roles.values()]))

    def add(self, cells: Mapping[str, StringArray], z: Array, is_judged: Mask, lines: Ints) -> None:
        """Keeps those of a block's rows that have an outcome."""
        columns = self.formulas.compute_columns(
            {name: self._column(name, cells[name]) for name in self.readings}
        )
        values = {name: columns[name].values for name in self.names}
        if "trials" not in self.roles:
            values[self.target.name] = encode_new_outcomes(self.target, columns[self.target.name])
        kept = is_judged & ~np.isnan([*values.values()]).any(axis=0)
        kept &= has_nonzero_amounts({role: columns[n] for role, n in self.roles.items()}, len(z))
        lots = np.random.default_rng(int(lines[0])).random(len(z))
        block = np.column_stack([lots, lines, *values.values(), z])[
            kept & (lots < self.sampled_fraction)
        ]
        self.blocks.append(block)
        while (
            sum(map(len, self.blocks)) > MAX_SAMPLED_ROWS
        ):  # memory stays flat, and the sample fair
            self.sampled_fraction /= 2
            self.blocks = [each[each[:, 0] < self.sampled_fraction] for each in self.blocks]

    def _column(self, name: str, cells: StringArray) -> Column:
        """A label that training lacked is no outcome, unless it is one of very many."""
        reading = self.readings[name]
        if name not in self.names and accepts_unseen_levels(reading):
            return parse_column(name, cells, reading)[0]
        return Column(name, reading.kind, parse_cells(cells, reading).values, reading.levels)

    def cases_and_scores(self) -> tuple[Cases, Array]:
        """All that were kept, and their scores."""
        _, lines, *rest = np.vstack(self.blocks).T
        values, scores = dict(zip(self.names, rest, strict=False)), rest[len(self.names) :]
        columns = {role: Column(name, "number", values[name]) for role, name in self.roles.items()}
        cases = make_cases(values[self.target.name], columns, lines.astype(np.int64))
        return cases, np.column_stack(scores)[cases.rows]
