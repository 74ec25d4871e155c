"""A grid holds a file's cells as text, before anything is known about what they mean."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from logreg.common.errors import UserError
from logreg.common.notes import Note
from logreg.reading.arrays import WHITESPACE, Ints, Mask, StringArray, is_blank, string_array
from logreg.reading.declarations import ColumnDeclaration
from logreg.reading.schema import FileLayout

# It is called with the fraction of the work that is done, and may raise an exception to cancel.
ProgressCallback: TypeAlias = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class Grid:
    """This holds some rows of a file as columns of text. Its length is its number of rows."""

    columns: list[StringArray]  # short rows are padded with ""
    lines: Ints  # the line of the file on which each row starts, from 1
    widths: Ints  # the number of cells that each row has in the file

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self, start: int, stop: int) -> list[list[str]]:
        """Return a range of rows as lists of trimmed cells. This is too slow for many rows."""
        columns = [column[start:stop].to_pylist() for column in self.columns]
        return [[cell.strip(WHITESPACE) for cell in row] for row in zip(*columns, strict=True)]

    def row(self, index: int) -> list[str]:
        """Return one row as a list of trimmed cells."""
        return self.rows(index, index + 1)[0]

    def take(self, rows: slice | Mask) -> "Grid":
        """Return a grid of the rows that a slice or a mask selects."""
        if isinstance(rows, slice):
            columns = [column[rows] for column in self.columns]
        elif rows.all():
            return self
        else:
            columns = [column.filter(rows) for column in self.columns]
        return Grid(columns, self.lines[rows], self.widths[rows])

    def padded_columns(self, width: int) -> list[StringArray]:
        """Return the columns, followed by as many empty ones as it takes to reach `width`."""
        return self.columns + [pa.repeat("", len(self))] * (width - len(self.columns))

    def has_content(self, first_column: int = 0) -> Mask:
        """Return which rows have a cell that is not blank, in `first_column` or a later one."""
        has_content = np.zeros(len(self), bool)
        for column in self.columns[first_column:]:
            if has_content.all():
                break
            has_content |= ~is_blank(column)
        return has_content

    @property
    def usual_width(self) -> int:
        """Return the most common number of cells in a row."""
        return int(np.bincount(self.widths).argmax())


@dataclass(frozen=True, eq=False)
class FileContents:
    """This is what the reader of any file format returns.

    If the format itself names the columns, the names are the first row and `layout.header_row`
    is 1. Otherwise it is None, and the header still has to be found.
    """

    layout: FileLayout
    blocks: Iterator[Grid]  # consecutive parts of the file, which are read on demand
    notes: list[Note] = field(default_factory=list)
    declarations: Mapping[str, ColumnDeclaration] = field(default_factory=dict)  # by column


def grid_from_rows(rows: Sequence[Sequence[str]], first_line: int) -> Grid:
    """Make a grid from rows that are on consecutive lines of a file."""
    columns = [string_array(column) for column in zip_longest(*rows, fillvalue="")]
    return Grid(columns, first_line + np.arange(len(rows)), np.full(len(rows), len(columns)))


def concatenate_grids(blocks: Sequence[Grid]) -> Grid:
    """Join the blocks of a file without copying their cells. Raise `UserError` with no rows."""
    if not any(map(len, blocks)):
        raise UserError("The file is empty: it has no rows.")
    width = max(len(block.columns) for block in blocks)
    chunks_by_column = zip(*(block.padded_columns(width) for block in blocks), strict=True)
    return Grid(
        columns=[pa.chunked_array(chunks, pa.string()) for chunks in chunks_by_column],
        lines=np.concatenate([block.lines for block in blocks]),
        widths=np.concatenate([block.widths for block in blocks]),
    )
