"""A table is the result of reading a file: typed columns, and notes on what was guessed."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from logreg.common.errors import UserError
from logreg.common.notes import Action, Note
from logreg.reading.exclusions import Exclusion, ExclusionReason
from logreg.reading.labels import number_label
from logreg.reading.schema import ColumnKind, Schema

MAX_LISTED_NAMES = 12


@dataclass(frozen=True, eq=False)
class Column:
    """This is one named column, with every value stored as a float.

    `values` holds numbers, days since 1970-01-01, or indices into `levels`, according to `kind`.
    NaN is a missing value.
    """

    name: str
    kind: ColumnKind
    values: NDArray[np.float64]
    levels: tuple[str, ...] = ()
    exclusion: Exclusion | None = None  # why it is not a feature by default
    unusable_note: Note | None = None  # what the user must set before it can be used at all
    missing_markers: tuple[str, ...] = ()  # the markers that occur in it, such as "NA"
    has_empty_cells: bool = False  # whether any of its missing values is an empty cell
    spellings: tuple[tuple[str, str], ...] = ()  # pairs of a cell and the text that it is read as
    unit: str = ""
    description: str = ""  # the variable label of an SPSS, Stata or SAS file
    has_declared_order: bool = False  # whether the file itself puts the levels in their order
    is_declared_ordinal: bool = False  # whether that order is a ranking, and not only one of codes

    def label_of(self, value: float) -> str:
        """Return one of this column's values as text: its level, or else the number."""
        return self.levels[int(value)] if self.levels else number_label(value)

    def take(self, rows: NDArray[np.bool_]) -> "Column":
        """Return this column with only the rows that the mask selects."""
        return replace(self, values=self.values[rows])

    def is_excluded_as(self, reason: ExclusionReason) -> bool:
        """Return whether this column is left out of the features by default, for this reason."""
        return self.exclusion is not None and self.exclusion.reason is reason


@dataclass(frozen=True, eq=False)
class Table:
    """This holds the columns of a file, and all that was decided while reading it."""

    columns: tuple[Column, ...]  # their names are unique and never empty
    lines: NDArray[np.int64]  # each row's line in the file, from 1
    schema: Schema
    notes: tuple[Note, ...] = ()  # on what was skipped or guessed
    actions: tuple[Action, ...] = ()  # the alternatives to those guesses
    header: tuple[str, ...] = ()  # the names of all the file's columns, even skipped empty ones
    # The value of the user's row filter for each row, if there is one. 0 or NaN excludes the row.
    filter_values: NDArray[np.float64] | None = None

    @property
    def passes_filter(self) -> NDArray[np.bool_]:
        """Return which rows the user's filter selects, which is all of them with no filter."""
        if self.filter_values is None:
            return np.ones(self.row_count, bool)
        return np.asarray(abs(self.filter_values) > 0)

    @property
    def row_count(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def column(self, name: str) -> Column:
        """Return the column with this name, or raise a `UserError` that lists the columns."""
        for column in self.columns:
            if column.name == name:
                return column
        listed = [f"“{known}”" for known in self.names[:MAX_LISTED_NAMES]]
        if len(self.columns) > MAX_LISTED_NAMES:
            listed.append("…")
        raise UserError(
            "There is no column “{name}”. The columns are {names}.",
            name=name,
            names=", ".join(listed),
        )
