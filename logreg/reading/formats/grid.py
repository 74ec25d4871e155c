"""A file's cells as text, before anything is known about them, and the limits on how many."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from logreg.common.errors import UserError
from logreg.common.limits import MB, Limits
from logreg.reading.arrays import WHITESPACE, Ints, Mask, StringArray, is_blank, string_array
from logreg.reading.schema import FileLayout

ProgressCallback: TypeAlias = Callable[[float], None]

# Titles, header and totals do not count towards the limits, but are only recognised later.
SPARE_ROWS = 500
# Nor do empty rows, up to as many as Excel can leave below a table.
SHEET_ROWS = 1_048_576


@dataclass(frozen=True, eq=False)
class Grid:
    columns: list[StringArray]  # short rows are padded with ""
    lines: Ints  # where each row starts in the file
    widths: Ints  # how many cells each row had there

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self, start: int, stop: int) -> list[list[str]]:
        """A few rows as lists of trimmed cells."""
        columns = [column[start:stop].to_pylist() for column in self.columns]
        return [[cell.strip(WHITESPACE) for cell in row] for row in zip(*columns, strict=True)]

    def row(self, index: int) -> list[str]:
        return self.rows(index, index + 1)[0]

    def take(self, rows: slice | Mask) -> "Grid":
        if not isinstance(rows, slice) and rows.all():
            return self
        columns = [c[rows] if isinstance(rows, slice) else c.filter(rows) for c in self.columns]
        return Grid(columns, self.lines[rows], self.widths[rows])

    def padded_columns(self, width: int) -> list[StringArray]:
        return self.columns + [pa.repeat("", len(self))] * (width - len(self.columns))

    def has_content(self, start: int = 0) -> Mask:
        """The rows that hold something, from this column on."""
        found = np.zeros(len(self), bool)
        for column in self.columns[start:]:
            if not found.all():
                found |= ~is_blank(column)
        return found

    @property
    def usual_width(self) -> int:
        return int(np.bincount(self.widths).argmax())


@dataclass(frozen=True, eq=False)
class FileContents:
    """What a file of any form gives. A form that names its columns has `header_row` set."""

    layout: FileLayout
    blocks: Iterator[Grid]
    notes: list[str] = field(default_factory=list)
    categories: Sequence[str] = ()  # the columns that the file declares to be such


def grid_of(rows: Sequence[Sequence[str]], line: int) -> Grid:
    columns = [string_array(column) for column in zip_longest(*rows, fillvalue="")]
    return Grid(columns, line + np.arange(len(rows)), np.full(len(rows), len(columns)))


def concatenate_grids(blocks: Sequence[Grid]) -> Grid:
    if not any(map(len, blocks)):
        raise UserError("The file is empty: it has no rows.")
    width = max(len(block.columns) for block in blocks)
    chunks = zip(*(block.padded_columns(width) for block in blocks), strict=True)
    return Grid(
        [pa.chunked_array(each, pa.string()) for each in chunks],
        np.concatenate([block.lines for block in blocks]),
        np.concatenate([block.widths for block in blocks]),
    )


def within_limits(blocks: Iterable[Grid], limits: Limits) -> Iterator[tuple[Grid, Mask]]:
    """Each block, and which of its rows are not empty."""
    rows = all_rows = width = 0
    for block in blocks:
        filled = block.has_content()
        rows, all_rows = rows + int(filled.sum()), all_rows + len(block)
        width = max(width, len(block.columns))
        check_size(rows - SPARE_ROWS, width, limits)
        check_size(all_rows - SHEET_ROWS, 0, limits)
        yield block, filled


def check_size(rows: int, columns: int, limits: Limits, where: str = "The file") -> None:
    if columns > limits.columns:
        problem, cure = f"{limits.columns:,} columns", "Keep only the columns you need"
    elif rows > limits.rows:
        problem, cure = f"{limits.rows:,} rows", "Use a sample of the rows"
    elif rows * columns > limits.cells:
        problem, cure = f"{limits.cells:,} cells (rows × columns)", "Use fewer rows or columns"
    else:
        return
    raise UserError(f"{where} is over the limit of {problem}. {cure}.")


def check_unpacked(size: int, limits: Limits) -> None:
    if size > limits.unpacked_bytes:
        raise UserError(
            f"Unpacked, the file is over the limit of {limits.unpacked_bytes / MB:,g} MB. Use "
            "fewer rows or columns."
        )
