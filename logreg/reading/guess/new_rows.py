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
from logreg.common.notes import Count, Listing, Note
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
    if given_line is None:
        header, start = _find_header_and_start(nonempty, kinds, settings)
    else:
        header, start = header_index_on_line(nonempty, given_line), 0
    header_line = 0 if header is None else int(nonempty.lines[header])
    first_data_line = header_line + 1 if header_line else nonempty.lines[start]
    records = nonempty.take(nonempty.lines >= first_data_line)
    if not len(records):
        raise no_rows_error()

    if header is None:
        names = typed_names = default_names(records.usual_width)
        width = records.usual_width
    else:
        names, typed_names = _read_names(
            nonempty, header, records, kinds, contents.layout.separator
        )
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
    return NewRows(
        layout=replace(contents.layout, header_row=header_line),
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
    grid: Grid, kinds: Mapping[str, ColumnKind], settings: ReadSettings
) -> tuple[int | None, int]:
    """Return the header's index and 0, or with no header, None and the index of the first record.

    The header is the row that has most of the expected names, which are the keys of `kinds`.
    """
    finder = HeaderFinder(grid, settings)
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


def _read_names(
    grid: Grid, header: int, records: Grid, kinds: Mapping[str, ColumnKind], separator: str | None
) -> tuple[list[str], list[str]]:
    """Return the unique names in the row `header`, and the names exactly as they were typed.

    Unnamed columns at the end are dropped if `records` has no values in them.
    """
    names = read_column_names(grid, header, records, separator)
    while not names[-1] and not records.has_content(first_column=len(names) - 1).any():
        names.pop()
    untrimmed = [cells[header].as_py() for cells in grid.columns]
    typed_names = [
        untrimmed[index] if untrimmed[index].strip() == name else name
        for index, name in enumerate(names)
    ]
    return make_unique_names(names, known=kinds), typed_names
