"""This module reads a second file, such as a test set, with the column formats of the first."""

from collections.abc import Mapping, Sequence
from typing import IO

from logreg.common.formatting import quote_excerpt
from logreg.common.limits import Limits
from logreg.common.notes import Count, LineNumbers, Note
from logreg.reading.arrays import Ints, Mask, StringArray
from logreg.reading.files import TableFile
from logreg.reading.formats.grid import ProgressCallback, concatenate_grids
from logreg.reading.guess.new_rows import find_new_rows
from logreg.reading.parse.cells import parse_column
from logreg.reading.schema import ColumnFormat, Schema
from logreg.reading.table import Table
from logreg.settings import ReadSettings

ABSENT_COLUMN_ADVICE = Note(
    "Test rows need the target, every feature, and any count, total or weight. Rows whose target "
    "is not known belong on the Predict page, or with “logreg predict”."
)


def read_by_schema(
    stream: IO[bytes],
    column_formats: Mapping[str, ColumnFormat],
    required_names: Sequence[str],
    limits: Limits,
    progress: ProgressCallback,
) -> Table:
    """Read those columns of a file that are in `column_formats`, each by its format there.

    The layout, such as the separator and the header row, is guessed afresh. Raise `UserError` if
    the file lacks any of `required_names`.
    """
    kinds = {name: column_formats[name].kind for name in required_names}
    settings = ReadSettings()
    rows = TableFile(stream, limits).read(
        lambda contents: find_new_rows(contents, kinds, settings, limits, ABSENT_COLUMN_ADVICE),
        settings,
        known_formats=column_formats,
        progress=progress,
    )
    grid = concatenate_grids(list(rows.blocks))
    notes = list(rows.notes)
    has_extra_cells = rows.has_extra_cells(grid)
    if has_extra_cells.any():
        lines = LineNumbers(grid.lines[has_extra_cells])
        notes.append(Note("Skipped {lines}, with more cells than the header.", lines=lines))
    grid = grid.take(grid.has_content() & ~has_extra_cells)

    cells_by_name = dict(zip(rows.names, grid.padded_columns(len(rows.names)), strict=False))
    used_formats = {name: column_formats[name] for name in column_formats if name in rows.names}
    columns = []
    for name, column_format in used_formats.items():
        cells = cells_by_name[name]
        column, parsed = parse_column(name, cells, column_format)
        columns.append(column)
        if parsed.has_fault.any():
            notes.append(_note_on_unread_cells(name, cells, parsed.has_fault, grid.lines))
    return Table(tuple(columns), grid.lines, Schema(rows.layout, used_formats), tuple(notes))


def _note_on_unread_cells(name: str, cells: StringArray, is_unread: Mask, lines: Ints) -> Note:
    """Say how many cells of a column do not fit its format, and quote the first of them."""
    first = int(is_unread.argmax())
    return Note(
        "{cells:# cell|# cells} of {name} cannot be read as in training, such as {example} on line "
        "{line}. Each is taken as missing.",
        cells=Count(int(is_unread.sum())),
        name=quote_excerpt(name),
        example=quote_excerpt(cells[first].as_py()),
        line=int(lines[first]),
    )
