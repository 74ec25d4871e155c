"""Collect the true outcomes of rows that are being predicted, to measure the model against them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from logreg.core import Array
from logreg.data.cases import AMOUNT_ROLES, Cases, has_nonzero_amounts, is_binomial, make_cases
from logreg.data.feature import accepts_unseen_levels
from logreg.data.target import Target, encode_new_outcomes
from logreg.formulas.derived_columns import Formulas
from logreg.model.migrations import can_read_outcomes, outcome_column_format
from logreg.model.saved import SavedModel
from logreg.reading.arrays import Ints, Mask, StringArray, is_blank
from logreg.reading.overrides import apply_overrides
from logreg.reading.parse.cells import ParsedCells, parse_cells, parse_column
from logreg.reading.schema import ColumnFormat
from logreg.reading.table import Column
from logreg.settings import ReadSettings

MAX_SAMPLED_ROWS = 200_000


@dataclass(eq=False)
class KnownOutcomes:
    """The outcomes and scores of predicted rows, or of a random sample if there are very many."""

    target: Target
    roles: dict[str, str]  # the columns of counts, trials and weights that the file has
    formulas: Formulas
    column_formats: dict[str, ColumnFormat]
    # A row of a block holds a random number for sampling, the line in the file, the values of
    # `column_names`, and the scores.
    blocks: list[Array] = field(default_factory=list)
    sampled_fraction: float = 1.0
    invalid_outcome_count: int = 0  # eligible rows whose outcome is written, but is not valid
    # Empty cells are an outcome of a tick box, but not if the whole column is empty.
    _has_written_outcome: bool = False

    @staticmethod
    def for_file(
        saved: SavedModel, file_columns: Collection[str], settings: ReadSettings
    ) -> "KnownOutcomes | None":
        """Return an empty collection for a file with these columns, or None if it has no target."""

        def is_available(name: str) -> bool:
            return all(source in file_columns for source in saved.formulas.source_columns([name]))

        target = saved.model.target
        roles = {role: name for role, name in saved.row_roles.items() if role in AMOUNT_ROLES}
        if not is_available(target.name) or not can_read_outcomes(saved):
            return None
        roles = {role: name for role, name in roles.items() if is_available(name)}
        if is_binomial(saved.row_roles) and not is_binomial(roles):
            return None
        column_formats = {
            name: apply_overrides(outcome_column_format(saved, name), name, settings)
            for name in saved.formulas.source_columns([target.name, *roles.values()])
        }
        return KnownOutcomes(target, roles, saved.formulas, column_formats)

    @property
    def column_names(self) -> list[str]:
        """The target, and then the columns of counts, trials and weights."""
        return list(dict.fromkeys([self.target.name, *self.roles.values()]))

    def add(
        self, cells: Mapping[str, StringArray], scores: Array, is_eligible: Mask, lines: Ints
    ) -> None:
        """Store those eligible rows of a block that have an outcome. `cells` is by column name."""
        parsed = {name: self._parse_column(name, cells[name]) for name in self.column_formats}
        columns = self.formulas.compute_columns(
            {name: column for name, (column, _) in parsed.items()}
        )
        if (
            self.target.name not in self.column_formats
            or not is_blank(cells[self.target.name]).all()
        ):
            self._has_written_outcome = True
        values = {name: columns[name].values for name in self.column_names}
        if not is_binomial(self.roles):
            values[self.target.name] = encode_new_outcomes(self.target, columns[self.target.name])
        is_written = ~np.isnan(columns[self.target.name].values)
        if self.target.name in parsed:
            is_written |= parsed[self.target.name][1].has_fault
        is_invalid = is_written & np.isnan(values[self.target.name])
        self.invalid_outcome_count += int((is_eligible & is_invalid).sum())

        amounts = {role: columns[name] for role, name in self.roles.items()}
        has_outcome = ~np.isnan([*values.values()]).any(axis=0)
        has_outcome &= has_nonzero_amounts(amounts, values[self.target.name])

        draws = np.random.default_rng(int(lines[0])).random(len(scores))
        block = np.column_stack([draws, lines, *values.values(), scores])
        self.blocks.append(block[is_eligible & has_outcome & (draws < self.sampled_fraction)])
        # Halving the fraction bounds the memory, and leaves every row equally likely to be stored.
        while sum(map(len, self.blocks)) > MAX_SAMPLED_ROWS:
            self.sampled_fraction /= 2
            self.blocks = [block[block[:, 0] < self.sampled_fraction] for block in self.blocks]

    def cases_and_scores(self) -> tuple[Cases, Array]:
        """Return the stored rows as cases, and the model's linear scores for those cases."""
        stored = np.vstack(self.blocks)
        _draws, lines, *stored_columns = (stored if self._has_written_outcome else stored[:0]).T
        names = self.column_names
        values = dict(zip(names, stored_columns[: len(names)], strict=True))
        scores = np.column_stack(stored_columns[len(names) :])
        amounts = {role: Column(name, "number", values[name]) for role, name in self.roles.items()}
        outcomes = values[self.target.name]
        line_numbers = lines.astype(np.int64)
        cases = make_cases(outcomes, amounts, line_numbers, self.target.proportion_scale)
        return cases, scores[cases.rows]

    def _parse_column(self, name: str, cells: StringArray) -> tuple[Column, ParsedCells]:
        """Parse cells as in training, taking a label that training did not have as missing.

        The exception is an input of a formula that accepts unseen labels.
        """
        column_format = self.column_formats[name]
        if name not in self.column_names and accepts_unseen_levels(column_format):
            return parse_column(name, cells, column_format)
        parsed = parse_cells(cells, column_format)
        return Column(name, column_format.kind, parsed.values, column_format.levels), parsed
