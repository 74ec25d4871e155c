"""This module runs the stages that turn a file into a table, in order."""

from concurrent.futures import ThreadPoolExecutor
from typing import IO

import numpy as np
import pyarrow as pa

from logreg.common.limits import LOCAL, Limits
from logreg.reading.arrays import Floats
from logreg.reading.files import TableFile
from logreg.reading.formats.grid import FileContents, ProgressCallback
from logreg.reading.guess.body import TableBody, find_body
from logreg.reading.guess.column_notes import make_column_with_notes
from logreg.reading.guess.columns import guess_columns, refine_format, refine_kind
from logreg.reading.guess.note_selection import ColumnNote, select_notes
from logreg.reading.guess.poor_features import mark_poor_features
from logreg.reading.guess.single_column import ColumnGuess
from logreg.reading.parse.cells import ParsedCells, parse_cells
from logreg.reading.schema import ColumnFormat, Schema
from logreg.reading.table import Column, Table
from logreg.settings import ReadSettings

PARSING_THREADS = 2  # Arrow releases Python's global lock, so columns can be parsed in parallel


def read_table(
    stream: IO[bytes],
    settings: ReadSettings,
    limits: Limits = LOCAL,
    progress: ProgressCallback = lambda _: None,
) -> Table:
    """Read a file of any supported format, and guess whatever the settings leave open.

    `progress` is called with the fraction that is done, and may raise an exception to cancel.
    """
    table = TableFile(stream, limits).read(
        lambda contents: _make_table(contents, settings, limits, _second_half(progress)),
        settings,
        progress=_first_half(progress),
    )
    pa.default_memory_pool().release_unused()
    return table


def _make_table(
    contents: FileContents, settings: ReadSettings, limits: Limits, progress: ProgressCallback
) -> Table:
    """Find the table among a file's cells, guess each column's format, and parse the columns."""
    body = find_body(contents, settings, limits)
    guesses = guess_columns(
        body.columns,
        body.lines,
        settings,
        separator=body.layout.separator,
        declarations=contents.declarations,
        progress=_first_half(progress),
    )
    columns, column_notes = _parse_columns(body, guesses, settings, _second_half(progress))
    column_formats = {guess.name: guess.column_format for guess in guesses}
    columns = mark_poor_features(columns, body.typed_names, list(column_formats.values()))
    exclusions = {column.name: column.exclusion.reason for column in columns if column.exclusion}
    notes, actions = select_notes(column_notes, exclusions)
    return Table(
        columns=tuple(columns),
        lines=body.lines,
        schema=Schema(body.layout, column_formats),
        notes=(*body.notes, *notes),
        actions=tuple(actions),
        header=body.header,
    )


def _parse_columns(
    body: TableBody, guesses: list[ColumnGuess], settings: ReadSettings, progress: ProgressCallback
) -> tuple[list[Column], list[ColumnNote]]:
    """Parse the columns in parallel, and return them with their notes.

    This refines the formats in `guesses`, and empties `body.columns` to save memory.
    """

    def parse_one(guess: ColumnGuess, out: Floats) -> tuple[Column, list[ColumnNote]]:
        """Parse one column into `out`, and do so again if the result changes its format."""
        cells = body.columns[guess.name]
        parsed = parse_cells(cells, guess.column_format, out)

        def parse_again_if_changed(column_format: ColumnFormat) -> ParsedCells:
            if column_format == guess.column_format:
                return parsed
            guess.column_format = column_format
            return parse_cells(cells, column_format, out)

        parsed = parse_again_if_changed(refine_format(guess, cells, parsed))
        parsed = parse_again_if_changed(refine_kind(guess, parsed, settings))
        return make_column_with_notes(guess, cells, parsed, body.lines)

    # One large allocation goes back to the system when it is freed, but many small ones do not.
    values = np.empty((len(guesses), len(body.lines)))
    columns = []
    column_notes = []
    pool = ThreadPoolExecutor(PARSING_THREADS)
    try:
        for column, notes in pool.map(parse_one, guesses, values):
            del body.columns[column.name]  # free its text while the next columns' values fill up
            columns.append(column)
            column_notes += notes
            progress(len(columns) / len(guesses))
    finally:
        pool.shutdown(cancel_futures=True)
    return columns, column_notes


def _first_half(progress: ProgressCallback) -> ProgressCallback:
    """Return a callback for a stage that is the first half of the work that `progress` tracks."""
    return lambda fraction: progress(fraction / 2)


def _second_half(progress: ProgressCallback) -> ProgressCallback:
    """Return a callback for a stage that is the second half of the work that `progress` tracks."""
    return lambda fraction: progress(0.5 + fraction / 2)
