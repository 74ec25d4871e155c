"""A file once read: named, typed columns, and notes on what was skipped or guessed."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from logreg.common.errors import UserError
from logreg.common.notes import Action
from logreg.reading.schema import ColumnKind, Schema


@dataclass(frozen=True, eq=False)
class Column:
    """`values` holds numbers, days since 1970-01-01, or positions in `levels`. NaN is missing."""

    name: str
    kind: ColumnKind
    values: NDArray[np.float64]
    levels: tuple[str, ...] = ()
    exclusion: str | None = None  # why it is no feature by default: "it looks like an identifier"
    unusable_note: str | None = None  # what must be settled before it can be used at all
    missing_markers: tuple[str, ...] = ()  # the usual missing markers that it holds

    def take(self, rows: NDArray[np.bool_]) -> "Column":
        return replace(self, values=self.values[rows])


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]  # names are unique and never empty
    lines: NDArray[np.int64]  # each row's line in the file, from 1
    schema: Schema
    notes: tuple[str, ...] = ()
    actions: tuple[Action, ...] = ()
    header: tuple[str, ...] = ()  # the file's columns in their places, with any empty ones
    filter_values: NDArray[np.float64] | None = (
        None  # a filter's answers: 0 or NaN leaves the row out
    )

    @property
    def passes_filter(self) -> NDArray[np.bool_]:
        return (
            np.ones(self.row_count, bool)
            if self.filter_values is None
            else np.asarray(abs(self.filter_values) > 0)
        )

    @property
    def row_count(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def column(self, name: str) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        shown = ", ".join(f"“{known}”" for known in self.names[:12])
        more = ", …" if len(self.columns) > 12 else ""
        raise UserError(f"There is no column “{name}”. The columns are {shown}{more}.")
