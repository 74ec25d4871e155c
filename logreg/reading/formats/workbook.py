"""This module reads one sheet of a workbook into cells of text, whatever the workbook's format.

The modules `excel` and `ods` open workbooks and provide their sheets.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from logreg.common.errors import UserError
from logreg.common.limits import Limits
from logreg.common.notes import Count, Note
from logreg.reading.formats.cell_text import CellFormatter
from logreg.reading.formats.grid import FileContents, Grid, ProgressCallback, grid_from_rows
from logreg.reading.formats.size_checks import check_sheet_size, check_unpacked_size
from logreg.reading.schema import FileLayout

BLOCK_CELLS = 100_000
CELLS_PER_PROGRESS_REPORT = 1_000

# A cell's row and column (from 0), its value, and its Excel format code. This is a plain tuple
# because a sheet can have millions of cells, and a named tuple is slower to make.
SheetCell: TypeAlias = tuple[int, int, object, str]


class MergedRange(NamedTuple):
    """This holds the rows and the leftmost column of some merged cells, all counted from 0."""

    first_row: int
    last_row: int
    column: int


@dataclass
class SheetDetails:
    """This holds facts about a sheet other than its values. It is filled in as cells are read."""

    hidden_rows: int = 0
    hidden_columns: int = 0
    merged_ranges: list[MergedRange] = field(default_factory=list)
    # The row and the column, from 0, of a formula that has no result.
    uncalculated_cell: tuple[int, int] | None = None


@dataclass(frozen=True)
class Sheet:
    """This is one sheet of an open workbook. `read_cells` yields its non-empty cells."""

    name: str
    is_visible: bool
    read_cells: Callable[[SheetDetails], Iterator[SheetCell]]


def read_sheet(
    sheet: Sheet, formatter: CellFormatter, limits: Limits, progress: ProgressCallback
) -> FileContents:
    """Read all the cells of a sheet, and write each as text with `formatter`."""
    details = SheetDetails()
    rows: list[list[str]] = []
    width = characters = 0
    for count, (row, column, value, format_code) in enumerate(sheet.read_cells(details)):
        text = formatter(value, format_code)
        if row >= len(rows) or column >= width:
            height = max(len(rows), row + 1)
            width = max(width, column + 1)
            check_sheet_size(height, width, limits)
            rows += [[] for _ in range(height - len(rows))]
        rows[row] += [""] * (column + 1 - len(rows[row]))
        rows[row][column] = text
        characters += len(text)  # a text that is stored once counts in every cell that shows it
        if count % CELLS_PER_PROGRESS_REPORT == 0:
            check_unpacked_size(characters, limits)
            progress(count / (count + BLOCK_CELLS))  # the total number of cells is not known

    if details.uncalculated_cell:
        row, column = details.uncalculated_cell
        raise UserError(
            "The sheet has formulas that were never calculated, as in row {row:,}, column "
            "{column}. Open the workbook in a spreadsheet program and save it again.",
            row=row + 1,
            column=column + 1,
        )
    if not rows:
        raise UserError("The sheet is empty: it has no rows.")
    characters += _fill_merged_ranges(rows, width, details.merged_ranges)
    check_unpacked_size(characters, limits)
    return FileContents(
        layout=FileLayout("workbook", sheet=sheet.name),
        blocks=_rows_to_blocks(rows, width),
        notes=_notes_on_hidden_cells(details),
    )


def _fill_merged_ranges(rows: list[list[str]], width: int, ranges: list[MergedRange]) -> int:
    """Copy each merged cell into the rows below it, and return the number of characters added."""
    cells_left = len(rows) * width  # only overlapping ranges could cover more
    characters = 0
    for first_row, last_row, column in ranges:
        if first_row < len(rows) and column < len(rows[first_row]) and cells_left > 0:
            text = rows[first_row][column]
            for row in rows[first_row + 1 : last_row + 1]:
                row += [""] * (column + 1 - len(row))
                row[column] = text
                cells_left -= 1
                characters += len(text)
    return characters


def _rows_to_blocks(rows: list[list[str]], width: int) -> Iterator[Grid]:
    """Yield the rows, padded to `width` cells, as grids of about `BLOCK_CELLS` cells."""
    block_rows = BLOCK_CELLS // width + 1
    for start in range(0, len(rows), block_rows):
        padded = [row + [""] * (width - len(row)) for row in rows[start : start + block_rows]]
        yield grid_from_rows(padded, first_line=start + 1)


def _notes_on_hidden_cells(details: SheetDetails) -> list[Note]:
    """Return a note that hidden rows and columns were read too, or no note if there are none."""
    rows, columns = Count(details.hidden_rows), Count(details.hidden_columns)
    if details.hidden_rows and details.hidden_columns:
        note = Note(
            "The sheet has {rows:# hidden row|# hidden rows} and "
            "{columns:# hidden column|# hidden columns}, read like the others. Delete what should "
            "not count.",
            rows=rows,
            columns=columns,
        )
    elif details.hidden_rows:
        note = Note(
            "The sheet has {rows:# hidden row|# hidden rows}, read like the others. Delete what "
            "should not count.",
            rows=rows,
        )
    elif details.hidden_columns:
        note = Note(
            "The sheet has {columns:# hidden column|# hidden columns}, read like the others. "
            "Delete what should not count.",
            columns=columns,
        )
    else:
        return []
    return [note]
