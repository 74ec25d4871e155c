"""The steps from a file to a table, in order."""

from concurrent.futures import ThreadPoolExecutor
from typing import IO

import numpy as np
import pyarrow as pa

from logreg.common.limits import LOCAL, Limits
from logreg.reading.arrays import Floats
from logreg.reading.files import TableFile
from logreg.reading.formats.grid import FileContents, ProgressCallback
from logreg.reading.guess.body import find_body
from logreg.reading.guess.column_notes import Note, describe, gathered
from logreg.reading.guess.columns import ColumnGuess, guess_columns, refine
from logreg.reading.guess.poor_features import with_reasons
from logreg.reading.parse.cells import parse_cells
from logreg.reading.schema import Schema
from logreg.reading.table import Column, Table
from logreg.settings import ReadSettings

WORKERS = 2  # Arrow works outside Python's lock, so columns can be read side by side


def read_table(
    stream: IO[bytes],
    settings: ReadSettings,
    limits: Limits = LOCAL,
    progress: ProgressCallback = lambda _: None,
) -> Table:
    """`progress` gets the fraction done, and may raise to cancel."""
    table = TableFile(stream, limits).read(
        lambda contents: _table(contents, settings, limits, lambda done: progress(0.5 + done / 2)),
        settings,
        progress=lambda done: progress(done / 2),
    )
    pa.default_memory_pool().release_unused()
    return table


def _table(
    contents: FileContents, settings: ReadSettings, limits: Limits, progress: ProgressCallback
) -> Table:
    body = find_body(contents, settings, limits)
    guesses = guess_columns(
        body.columns, body.lines, settings, body.layout.separator, contents.categories,
        lambda done: progress(done / 2),
    )  # fmt: skip

    def read_column(found: ColumnGuess, room: Floats) -> tuple[Column, list[Note]]:
        cells = body.columns[found.name]
        parsed = parse_cells(cells, found.column_format, room)
        if (refined := refine(found, cells, parsed)) != found.column_format:
            found.column_format, parsed = refined, parse_cells(cells, refined, room)
        return describe(found, cells, parsed, body.lines)

    # One allocation goes back to the system when it is freed; many smaller ones do not.
    values, pool = np.empty((len(guesses), len(body.lines))), ThreadPoolExecutor(WORKERS)
    columns, notes = [], []
    try:
        for column, own in pool.map(read_column, guesses, values):
            del body.columns[column.name]  # its text is freed as the next numbers take room
            columns.append(column)
            notes += own
            progress(0.5 + len(columns) / len(guesses) / 2)
    finally:
        pool.shutdown(cancel_futures=True)
    schema = Schema(body.layout, {each.name: each.column_format for each in guesses})
    columns = with_reasons(columns, body.typed_names, list(schema.column_formats.values()))
    sentences, offers = gathered(notes, {each.name for each in columns if each.exclusion})
    return Table(tuple(columns), body.lines, schema, (*body.notes, *sentences), offers, body.header)
