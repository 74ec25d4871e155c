"""The `Dataset`: the usable rows of a table as numbers, and the cases that they describe."""

from collections.abc import Iterable, Mapping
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
    """All the usable cases of a file, or a subset of them such as the training set.

    Subsets share `row_values` with the whole, and differ only in their `cases`.

    Attributes:
        row_values: A matrix of (usable rows of the file, features). It holds numbers, or the codes
            of levels. NaN is a missing number that the encoding will fill.
        row_lines: The line in the file of each row of `row_values`.
        cases: The cases in this dataset. They refer to rows of `row_values`.
        rows_read: The number of rows in the table, usable or not.
        file_cases: All the usable cases of the file, even if this is a subset.
        notes: What was guessed, skipped or decided, including the table's own notes.
        group_values: The distinct values of the group column, if there is one.
        edited_rows: The rows that the user has moved or added by hand.
        edit_note: How many points were edited, if any were.
        filter_note: How many rows the filter leaves out, if there is one.
        formulas: The formulas of the new columns and of the filter.
        descriptions: The file's own description of the target and of each feature that has one.
    """

    target: Target
    features: tuple[Feature, ...]
    row_values: Array
    row_lines: NDArray[np.int64]
    cases: Cases
    rows_read: int = 0
    file_cases: Cases | None = None
    notes: tuple[Note, ...] = ()
    group_values: Array | None = None
    edited_rows: Indices = field(default_factory=lambda: np.arange(0))
    edit_note: Note | None = None
    filter_note: Note | None = None
    formulas: Formulas = field(default_factory=Formulas)
    descriptions: Mapping[str, str] = field(default_factory=dict)

    @property
    def values(self) -> Array:
        """The matrix of (entries, features). For a subset, each access makes a copy."""
        rows = self.cases.rows
        if len(rows) == len(self.row_values) and (np.diff(rows) == 1).all():
            return self.row_values
        # Taking from the transpose keeps each feature's values contiguous in memory.
        return self.row_values.T.take(rows, axis=1).T

    def column(self, feature_index: int) -> Array:
        """Return one feature's value for each entry."""
        return self.row_values[:, feature_index].take(self.cases.rows)

    @property
    def y(self) -> Array:
        """Each entry's outcome: a number, or the code of a class."""
        return self.cases.y

    @property
    def lines(self) -> NDArray[np.int64]:
        """Each entry's line in the file. Points added by hand count down from -1."""
        return self.row_lines[self.cases.rows]

    @property
    def line_labels(self) -> NDArray[Any]:
        """Each entry's line for display, with the word "added" for a point added by hand."""
        lines = self.lines
        is_added = lines < 0
        return np.where(is_added, "added", lines.astype(str)) if is_added.any() else lines

    def with_cases(self, cases: Cases) -> "Dataset":
        """Return a dataset with the same rows and these cases."""
        return replace(self, cases=cases)

    def with_notes(self, notes: Iterable[Note]) -> "Dataset":
        """Return the dataset with these notes in place of its own."""
        return replace(self, notes=tuple(notes))

    def take(self, entries: Indices) -> "Dataset":
        """Return the subset with the entries at these positions."""
        return self.with_cases(self.cases.take(entries))
