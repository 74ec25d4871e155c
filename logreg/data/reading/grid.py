"""A file's cells as text, before anything is known about them, gathered within the limits."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from logreg.data.reading.arrays import BLANKS, Ints, Mask, Texts, is_blank, texts
from logreg.errors import UserError
from logreg.limits import Limits

Progress: TypeAlias = Callable[[float], None]

# Titles, header and totals do not count towards the limits, but are only recognised later.
SPARE_ROWS = 500
# Nor do empty rows, up to as many as Excel can leave below a table.
SHEET_ROWS = 1_048_576


def _no_lines() -> Ints:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Grid:
    columns: list[Texts]  # short rows are padded with ""
    lines: Ints  # where each row starts in the file
    widths: Ints  # how many cells each row had there
    stored: Mask | None = None  # rows × columns: the cells that a workbook holds as numbers
    empty_lines: Ints = field(default_factory=_no_lines)  # rows of empty cells, taken out
    blank_lines: Ints = field(default_factory=_no_lines)  # lines with nothing on them, likewise

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self, start: int, stop: int) -> list[list[str]]:
        """A few rows as lists of trimmed cells."""
        columns = [column[start:stop].to_pylist() for column in self.columns]
        return [[cell.strip(BLANKS) for cell in row] for row in zip(*columns, strict=True)]

    def row(self, index: int) -> list[str]:
        return self.rows(index, index + 1)[0]

    def take(self, rows: slice | Mask) -> "Grid":
        if not isinstance(rows, slice) and rows.all():
            return self
        return replace(
            self,
            columns=[c[rows] if isinstance(rows, slice) else c.filter(rows) for c in self.columns],
            lines=self.lines[rows],
            widths=self.widths[rows],
            stored=None if self.stored is None else self.stored[rows],
        )


def grid_of(rows: Sequence[Sequence[str]], lines: Sequence[int]) -> Grid:
    columns = [texts(column) for column in zip_longest(*rows, fillvalue="")]
    return Grid(columns, np.array(lines, np.int64), np.array([len(r) for r in rows], np.int64))


def check_size(rows: int, columns: int, limits: Limits, spare_rows: int = 0) -> None:
    rows -= spare_rows
    if columns > limits.columns:
        problem, cure = f"{limits.columns:,} columns", "Keep only the columns you need"
    elif rows > limits.rows:
        problem, cure = f"{limits.rows:,} rows", "Use a sample of the rows"
    elif rows * columns > limits.cells:
        problem, cure = f"{limits.cells:,} cells (rows × columns)", "Use fewer rows or columns"
    else:
        return
    raise UserError(f"The file is over the limit of {problem}. {cure}.")


def within_limits(blocks: Iterable[Grid], limits: Limits) -> Iterator[Grid]:
    """The blocks without their empty rows, for as long as they stay within the limits."""
    rows = all_rows = width = 0
    for block in blocks:
        empty = _empty_rows(block)
        rows += int((~empty).sum())
        width = max(width, len(block.columns))
        all_rows += len(block)
        check_size(rows, width, limits, SPARE_ROWS)
        check_size(all_rows, 0, limits, SHEET_ROWS)
        yield replace(
            block.take(~empty),
            empty_lines=block.lines[empty & (block.widths > 1)],
            blank_lines=block.lines[empty & (block.widths <= 1)],
        )


def gather(blocks: Iterable[Grid], limits: Limits) -> Grid:
    parts = list(within_limits(blocks, limits))
    filled = [part for part in parts if len(part)]
    if not filled:
        raise UserError("The file is empty: it has no rows.")
    width = max(len(part.columns) for part in filled)
    padded = [p.columns + [pa.repeat("", len(p))] * (width - len(p.columns)) for p in filled]
    stored = [part.stored for part in filled if part.stored is not None]
    return Grid(
        columns=[pa.chunked_array(chunks) for chunks in zip(*padded, strict=True)],
        lines=np.concatenate([part.lines for part in filled]),
        widths=np.concatenate([part.widths for part in filled]),
        stored=np.concatenate(stored) if stored else None,
        empty_lines=np.concatenate([part.empty_lines for part in parts]),
        blank_lines=np.concatenate([part.blank_lines for part in parts]),
    )


def _empty_rows(block: Grid) -> Mask:
    empty = np.ones(len(block), bool)
    for column in block.columns:
        empty &= is_blank(column)
        if not empty.any():
            break
    return empty
