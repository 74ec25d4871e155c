"""A second file, read as a first was."""

from collections.abc import Mapping, Sequence
from typing import IO

from logreg.common.formatting import counted, on_lines, quote_excerpt
from logreg.common.limits import Limits
from logreg.reading.files import TableFile
from logreg.reading.formats.grid import ProgressCallback, concatenate_grids
from logreg.reading.guess.new_rows import find_new_rows
from logreg.reading.parse.cells import parse_column
from logreg.reading.schema import ColumnFormat, Schema
from logreg.reading.table import Table
from logreg.settings import ReadSettings

LACKING = (
    "Test rows need the target, every feature, and any count, total or weight. Rows whose target "
    "is not known belong on the Predict page, or with “logreg predict”."
)


def read_by_schema(
    stream: IO[bytes],
    schema: Mapping[str, ColumnFormat],
    needed: Sequence[str],
    limits: Limits,
    progress: ProgressCallback,
) -> Table:
    """Its columns that `schema` has, with all those `needed`. The layout is the file's own."""
    kinds, given = {name: schema[name].kind for name in needed}, ReadSettings()
    rows = TableFile(stream, limits).read(
        lambda contents: find_new_rows(contents, kinds, given, limits, LACKING),
        given,
        {name: reading.levels for name, reading in schema.items()},
        progress,
    )
    readings = {name: reading for name, reading in schema.items() if name in rows.names}
    grid, width = concatenate_grids(list(rows.blocks)), len(rows.names)
    shifted, notes = rows.has_extra_cells(grid), list(rows.notes)
    if shifted.any():
        notes.append(f"Skipped {on_lines(grid.lines[shifted])}, with more cells than the header.")
    grid = grid.take(grid.has_content() & ~shifted)
    cells, columns = dict(zip(rows.names, grid.padded_columns(width), strict=False)), []
    for name, reading in readings.items():
        column, parsed = parse_column(name, cells[name], reading)
        columns.append(column)
        if (unread := parsed.faults > 0).any():
            notes.append(
                f"{counted(int(unread.sum()), 'cell')} of {quote_excerpt(name)} cannot be read as in "
                f"training, such as {quote_excerpt(cells[name][int(unread.argmax())].as_py())} on line "
                f"{grid.lines[unread][0]}. Each is taken as missing."
            )
    return Table(tuple(columns), grid.lines, Schema(rows.layout, readings), tuple(notes))
