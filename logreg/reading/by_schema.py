"""A second file, read as a first was."""

from collections.abc import Mapping, Sequence
from typing import IO

from logreg.limits import Limits
from logreg.reading.arrays import Texts, distinct
from logreg.reading.files import File
from logreg.reading.grid import Progress, joined
from logreg.reading.new_rows import find_new_rows
from logreg.reading.parsing import Fault, Parsed, parse
from logreg.reading.schema import Reading, Schema
from logreg.reading.table import Column, Table
from logreg.settings import ReadSettings
from logreg.wording import counted, excerpt, on_lines

LACKING = (
    "Test rows need the target, every feature, and any count, total or weight. Rows whose target "
    "is not known belong on the Predict page, or with “logreg predict”."
)


def read_by_schema(
    stream: IO[bytes],
    schema: Mapping[str, Reading],
    needed: Sequence[str],
    limits: Limits,
    progress: Progress,
) -> Table:
    """Its columns that `schema` has, with all those `needed`. The layout is the file's own."""
    kinds, given = {name: schema[name].kind for name in needed}, ReadSettings()
    rows = File(stream, limits).read(
        lambda contents: find_new_rows(contents, kinds, given, limits, LACKING),
        given,
        {name: reading.levels for name, reading in schema.items()},
        progress,
    )
    readings = {name: reading for name, reading in schema.items() if name in rows.names}
    grid, width = joined(list(rows.blocks)), len(rows.names)
    shifted, notes = rows.has_extra_cells(grid), list(rows.notes)
    if shifted.any():
        notes.append(f"Skipped {on_lines(grid.lines[shifted])}, with more cells than the header.")
    grid = grid.take(grid.has_content() & ~shifted)
    cells, columns = dict(zip(rows.names, grid.padded_columns(width), strict=False)), []
    for name, reading in readings.items():
        column, parsed = column_of_cells(name, cells[name], reading)
        columns.append(column)
        if (unread := parsed.faults > 0).any():
            notes.append(
                f"{counted(int(unread.sum()), 'cell')} of {excerpt(name)} cannot be read as in "
                f"training, such as {excerpt(cells[name][int(unread.argmax())].as_py())} on line "
                f"{grid.lines[unread][0]}. Each is taken as missing."
            )
    return Table(tuple(columns), grid.lines, Schema(rows.layout, readings), tuple(notes))


def column_of_cells(name: str, cells: Texts, reading: Reading) -> tuple[Column, Parsed]:
    """Labels that the first file lacks become further levels."""
    parsed, levels = parse(cells, reading), reading.levels
    if reading.kind == "category" and (is_new := parsed.faults == Fault.UNREADABLE).any():
        labels, codes = distinct(cells.filter(is_new))
        parsed.values[is_new], parsed.faults[is_new] = len(levels) + codes, Fault.NONE
        levels += tuple(labels.to_pylist())
    return Column(name, reading.kind, parsed.values, levels), parsed
