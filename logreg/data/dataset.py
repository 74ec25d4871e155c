"""The usable rows of a table: its features as numbers, and the cases that they describe."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg.common.notes import Note
from logreg.core import Array
from logreg.data.cases import Cases, Indices
from logreg.data.feature import Feature
from logreg.data.target import Target
from logreg.formulas.derived_columns import Formulas


@dataclass(frozen=True, eq=False)
class Dataset:
    """All the usable cases of a file, or some of them, such as those for training."""

    target: Target
    features: tuple[Feature, ...]
    # A line for each usable row of the file. Numbers, or positions in the levels; NaN is to fill.
    row_values: Array
    row_lines: NDArray[np.int64]
    cases: Cases
    rows_read: int = 0
    file_cases: Cases | None = None  # all that are usable
    decisions: tuple[Note, ...] = ()  # the table's notes too
    group_values: Array | None = None  # the values of the column of groups
    edited_rows: Indices = field(default_factory=lambda: np.arange(0))  # moved or added by hand
    edit_note: str = ""
    filter_note: str = ""
    formulas: Formulas = field(default_factory=Formulas)

    @property
    def values(self) -> Array:
        """(entries, features). Unless it is all that is stored, each call makes a copy."""
        rows = self.cases.rows
        if len(rows) == len(self.row_values) and (np.diff(rows) == 1).all():
            return self.row_values
        # Along the transpose, so that each feature's values stay side by side in memory.
        return self.row_values.T.take(rows, axis=1).T

    def column(self, at: int) -> Array:
        return self.row_values[:, at].take(self.cases.rows)

    @property
    def y(self) -> Array:
        return self.cases.y

    @property
    def lines(self) -> NDArray[np.int64]:
        """Each entry's line in the file. Points added by hand count down from -1."""
        return self.row_lines[self.cases.rows]

    @property
    def line_labels(self) -> NDArray[Any]:
        lines = self.lines
        return np.where(lines < 0, "added", lines.astype(str)) if (lines < 0).any() else lines

    @property
    def notes(self) -> list[Note]:
        return list(self.decisions)

    def with_cases(self, cases: Cases) -> "Dataset":
        return replace(self, cases=cases)

    def take(self, entries: Indices) -> "Dataset":
        return self.with_cases(self.cases.take(entries))
