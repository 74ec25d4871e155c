"""A file once read: named, typed columns, and notes on what was skipped or guessed."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from logreg.errors import UserError

Kind = Literal["number", "category", "date"]


@dataclass(frozen=True)
class Format:
    """How a file is written. Given to the reader, None means "work it out"."""

    encoding: str | None = None
    separator: str | None = None  # one character; a space stands for any run of blanks
    header_row: int | None = None  # its line in the file, from 1; 0 for no header
    decimal: str | None = None  # "." or ","
    sheet: str | None = None
    missing: tuple[str, ...] = ()  # markers beside the usual ones
    not_missing: tuple[str, ...] = ()  # usual markers that are real values here, as NA for Namibia


@dataclass(frozen=True, eq=False)
class Column:
    """`values` holds numbers, days since 1970-01-01, or positions in `levels`. NaN is missing."""

    name: str
    kind: Kind
    values: NDArray[np.float64]
    levels: tuple[str, ...] = ()  # sorted: by value if all are numbers, else by code point
    left_out: str | None = None  # why it is no feature by default: "it looks like an identifier"


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]  # names are unique and never empty
    lines: NDArray[np.int64]  # each row's line in the file, from 1
    format: Format  # what was used
    sheets: tuple[str, ...] = ()  # empty unless the file is a workbook
    notes: tuple[str, ...] = ()

    @property
    def rows(self) -> int:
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


@dataclass(frozen=True, eq=False)
class Cells:
    """A table's rows as they were typed, to be written out again. All are as long as `header`."""

    header: tuple[str, ...]  # x1, x2, … if the file has none
    rows: list[tuple[str, ...]]  # one for each row of the table, in order
