"""This module finds the header in a file of new rows, whose columns are known in advance.

Unlike in a training file, every row below the header is a record, so that each gets a prediction.
The rows are read block by block, so the file need not fit in memory.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from logreg.common.errors import UserError
from logreg.common.limits import Limits
from logreg.common.notes import Count, LineNumbers, Listing, Note
from logreg.reading.arrays import Mask
from logreg.reading.formats.grid import FileContents, Grid, concatenate_grids
from logreg.reading.formats.size_checks import SPARE_ROWS, check_blocks
from logreg.reading.guess.header import (
    HeaderFinder,
    header_index_on_line,
    no_rows_error,
    read_column_names,
)
from logreg.reading.guess.profile import looks_numeric
from logreg.reading.guess.two_row_header import TwoRowHeader, find_two_row_header, join_header_rows
from logreg.reading.labels import normalize_label
from logreg.reading.names import default_names, make_unique_names
from logreg.reading.schema import ColumnKind, FileLayout
from logreg.settings import ReadSettings

MAX_LISTED_NAMES = 12


@dataclass(frozen=True, eq=False)
class NewRows:
    """This holds the header of a file of new rows, and an iterator over the rows below it."""

    layout: FileLayout
    header: list[str]  # the names as typed, or x1, x2, … if the file has none
    names: list[str]  # the unique names, spelled as the model spells them
    width: int  # a row with more cells has shifted, even if its last cells are empty
    blocks: Iterator[Grid]
    notes: list[Note]

    def has_extra_cells(self, block: Grid) -> Mask:
        """Return which rows of a block have more cells than the header."""
        return block.has_content(first_column=len(self.names)) | (block.widths > self.width)


def find_new_rows(
    contents: FileContents,
    kinds: Mapping[str, ColumnKind],
    settings: ReadSettings,
    limits: Limits,
    advice: Note,
) -> NewRows:
    """Find the header among a file's first rows, and leave the rest of the file unread.

    `kinds` has the columns that the file must hold. If any is absent, the error ends with `advice`.
    """
    blocks = _blocks_without_trailing_empty_rows(contents, limits)
    head = _take_head(blocks)
    nonempty = head if contents.layout.header_row else head.take(head.has_content())
    given_line = contents.layout.header_row or settings.header_row
    joined = None
    if given_line is None:
        finder = HeaderFinder(nonempty, settings)
        header, start = _find_header_and_start(finder, kinds)
        header, joined = _choose_header_rows(nonempty, finder, header, kinds)
    else:
        header, start = header_index_on_line(nonempty, given_line), 0
    header_line = 0 if header is None else int(nonempty.lines[header])
    last_header_line = int(nonempty.lines[joined.last]) if joined else header_line
    first_data_line = last_header_line + 1 if header_line else nonempty.lines[start]
    records = nonempty.take(nonempty.lines >= first_data_line)
    if not len(records):
        raise no_rows_error()

    if header is None:
        names = typed_names = default_names(records.usual_width)
        width = records.usual_width
    else:
        separator = contents.layout.separator
        names = joined.names if joined else read_column_names(nonempty, header, records, separator)
        names, typed_names = _tidy_names(names, nonempty, header, records, kinds)
        width = max(len(names), records.usual_width, int(nonempty.widths[header]))
    if absent := [name for name in kinds if name not in names]:
        problem = Note(
            "The model needs {absent}, which this file does not have; its columns are {names}.",
            absent=Listing.quoted(absent),
            names=Listing.quoted(names, MAX_LISTED_NAMES),
        )
        raise UserError(Note.join(problem, advice))

    notes = list(contents.notes)
    if title_count := int((nonempty.lines < (header_line or first_data_line)).sum()):
        notes.append(
            Note("Skipped {count:# line|# lines} above the table.", count=Count(title_count))
        )
    if joined:
        # The model's names have settled the question, so there is no other reading to offer.
        lines = LineNumbers(nonempty.lines[joined.first : joined.last + 1])
        notes.append(Note("The names on {lines} are joined.", lines=lines))
    return NewRows(
        layout=replace(contents.layout, header_row=None if joined else header_line),
        header=typed_names,
        names=names,
        width=width,
        blocks=chain([head.take(head.lines >= first_data_line)], blocks),
        notes=notes,
    )


def _blocks_without_trailing_empty_rows(contents: FileContents, limits: Limits) -> Iterator[Grid]:
    """Yield the file's blocks, with the empty rows between records but not those at the end."""
    pending: list[Grid] = []  # empty rows, held back until a record follows them
    for block, has_content in check_blocks(contents.blocks, limits):
        if contents.layout.header_row:  # a format that names its columns stores only records
            end = len(block)
        elif has_content.any():
            end = int(np.flatnonzero(has_content)[-1]) + 1
        else:
            end = 0
        if end:
            yield from [*pending, block.take(slice(end))]
            pending = []
        if end < len(block):
            pending.append(block.take(slice(end, None)))


def _take_head(blocks: Iterator[Grid]) -> Grid:
    """Consume enough blocks to hold any titles and the header, and return them as one grid."""
    head: list[Grid] = []
    while sum(map(len, head)) < SPARE_ROWS and (block := next(blocks, None)) is not None:
        head.append(block)
    return concatenate_grids(head)


def _find_header_and_start(
    finder: HeaderFinder, kinds: Mapping[str, ColumnKind]
) -> tuple[int | None, int]:
    """Return the header's index and 0, or with no header, None and the index of the first record.

    The header is the row that has most of the expected names, which are the keys of `kinds`.
    """
    expected = set(map(normalize_label, kinds))
    matches = [len(expected.intersection(map(normalize_label, row))) for row in finder.rows]
    most = max(matches)
    # Names that are numbers can turn up in any row of data, so then all of them must match.
    if most == len(expected) or (most and not all(map(looks_numeric, expected))):
        return matches.index(most), 0
    header = finder.find_header()
    if header is None:
        return None, finder.find_data_start(header=None)

    # If the model knows its columns only as x1, x2, …, what looks like a header may be a record.
    row = finder.rows[header]
    cells = dict(zip(default_names(len(row)), row, strict=True))
    if cells.keys() >= kinds.keys():
        numeric_cells = [cells[name] for name, kind in kinds.items() if kind != "category"]
        has_number = any(cell[:1].isdigit() or looks_numeric(cell) for cell in numeric_cells)
        if has_number or not numeric_cells:
            return None, header
    return header, 0


def _choose_header_rows(
    grid: Grid, finder: HeaderFinder, header: int | None, kinds: Mapping[str, ColumnKind]
) -> tuple[int | None, TwoRowHeader | None]:
    """Return the header's index, and its two rows if the expected names need them to be joined.

    `header` is the row that matches best by itself. A model that was fitted with one row of a
    two-row header knows the columns by that row's names, so each single row is tried too.
    """

    def count_absent(names: list[str]) -> int:
        """Return how many of the expected names a header with these names lacks."""
        return len(kinds.keys() - set(make_unique_names(names, known=kinds)))

    def count_absent_in_row(index: int) -> int:
        """Return how many of the expected names are absent if this row alone is the header."""
        records = grid.take(slice(index + 1, None))
        return count_absent(read_column_names(grid, index, records, separator=None))

    guessed = find_two_row_header(grid, finder, finder.find_header())
    if guessed and not count_absent(guessed.names):
        return guessed.first, guessed

    # With few records below it, a header is recognised only by the names that it gives.
    last_row = len(finder.rows) - 1
    nearby = [] if header is None else [header, header + 1, header - 1]
    absent_by_row = {index: count_absent_in_row(index) for index in nearby if 0 <= index < last_row}
    for index, absent_count in absent_by_row.items():
        if not absent_count:
            return index, None
    pairs = (join_header_rows(finder.rows, first) for first in range(last_row - 1))
    best = min(pairs, key=lambda pair: count_absent(pair.names), default=None)
    if best and not count_absent(best.names):
        return best.first, best
    # The file lacks some columns, and the error should name only those.
    if guessed and count_absent(guessed.names) < min(absent_by_row.values(), default=len(kinds)):
        return guessed.first, guessed
    return header, None


def _tidy_names(
    header_names: list[str], grid: Grid, header: int, records: Grid, kinds: Mapping[str, ColumnKind]
) -> tuple[list[str], list[str]]:
    """Return the header's names made unique, and the names exactly as they were typed.

    Unnamed columns at the end are dropped if `records` has no values in them.
    """
    names = list(header_names)
    while not names[-1] and not records.has_content(first_column=len(names) - 1).any():
        names.pop()
    untrimmed = [cells[header].as_py() for cells in grid.columns]
    typed_names = [
        untrimmed[index] if untrimmed[index].strip() == name else name
        for index, name in enumerate(names)
    ]
    return make_unique_names(names, known=kinds), typed_names
