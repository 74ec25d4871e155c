"""Rows to predict, a block at a time. Every row below the header is a record."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from logreg.common.errors import UserError
from logreg.common.formatting import counted, quoted
from logreg.common.limits import Limits
from logreg.reading.arrays import Mask
from logreg.reading.formats.grid import (
    SPARE_ROWS,
    FileContents,
    Grid,
    concatenate_grids,
    within_limits,
)
from logreg.reading.guess.body import NO_ROWS
from logreg.reading.guess.header import HeaderFinder, column_names, is_figure, row_on_line
from logreg.reading.labels import normalize_label
from logreg.reading.names import make_unique_names
from logreg.reading.schema import ColumnKind, FileLayout
from logreg.settings import ReadSettings


@dataclass(frozen=True, eq=False)
class NewRows:
    layout: FileLayout
    header: list[str]  # as typed, or x1, x2, … if the file has none
    names: list[str]
    width: int  # a row with more cells has shifted, even if the last are empty
    blocks: Iterator[Grid]
    notes: list[str]

    def has_extra_cells(self, block: Grid) -> Mask:
        """Its rows that have more cells than the header."""
        return block.has_content(len(self.names)) | (block.widths > self.width)


def find_new_rows(
    contents: FileContents,
    kinds: Mapping[str, ColumnKind],
    settings: ReadSettings,
    limits: Limits,
    advice: str,
) -> NewRows:
    """`kinds` has the columns that the file must hold, and `advice` is for one that does not."""
    blocks, first = _up_to_last_record(contents, limits), list[Grid]()
    while sum(map(len, first)) < SPARE_ROWS and (block := next(blocks, None)) is not None:
        first.append(block)
    grid = concatenate_grids(first)
    top = grid if contents.layout.header_row else grid.take(grid.has_content())
    line = contents.layout.header_row or settings.header_row
    header, start = _head(top, kinds, settings) if line is None else (row_on_line(top, line), 0)
    header_line = 0 if header is None else int(top.lines[header])
    from_line = header_line + 1 if header_line else top.lines[start]
    body, records = grid.take(grid.lines >= from_line), top.take(top.lines >= from_line)
    if not len(records):
        raise UserError(NO_ROWS)
    if header is None:
        names = typed = [f"x{at + 1}" for at in range(records.usual_width)]
    else:
        found = column_names(top, header, records, contents.layout.separator)
        while not found[-1] and not records.has_content(len(found) - 1).any():
            found.pop()
        names, as_typed = make_unique_names(found, kinds), [c[header].as_py() for c in top.columns]
        typed = [
            as_typed[at] if as_typed[at].strip() == name else name for at, name in enumerate(found)
        ]
    if absent := [name for name in kinds if name not in names]:
        raise UserError(
            f"The model needs {quoted(absent)}, which this file does not have; its columns are "
            f"{quoted(names, 12)}. {advice}"
        )
    notes = list(contents.notes)
    if titles := int((top.lines < (header_line or from_line)).sum()):
        notes.append(f"Skipped {counted(titles, 'line')} above the table.")
    layout = replace(contents.layout, header_row=header_line)
    width = max(len(names), records.usual_width, 0 if header is None else int(top.widths[header]))
    return NewRows(layout, typed, names, width, chain([body], blocks), notes)


def _up_to_last_record(contents: FileContents, limits: Limits) -> Iterator[Grid]:
    """Empty rows among the records are records too, but not those that trail a sheet."""
    waiting: list[Grid] = []
    for block, filled in within_limits(contents.blocks, limits):
        end = int(np.flatnonzero(filled)[-1]) + 1 if filled.any() else 0
        end = len(block) if contents.layout.header_row else end  # it stores nothing but records
        if end:
            yield from [*waiting, block.take(slice(end))]
            waiting = []
        if end < len(block):
            waiting.append(block.take(slice(end, None)))


def _head(
    grid: Grid, kinds: Mapping[str, ColumnKind], settings: ReadSettings
) -> tuple[int | None, int]:
    """The row that has most of the names, or if there is none, where the data start."""
    head, keys = HeaderFinder(grid, settings), set(map(normalize_label, kinds))
    hits = [len(keys.intersection(map(normalize_label, row))) for row in head.rows]
    # Names that are numbers can turn up in any row of data.
    if max(hits) == len(keys) or (max(hits) and not all(map(is_figure, keys))):
        return hits.index(max(hits)), 0
    if (header := head.header()) is None:
        return None, head.start(None)
    # Where columns are known only as x1, x2, …, what looks like a header may be a record.
    cells = {f"x{at + 1}": cell for at, cell in enumerate(head.rows[header])}
    figures = [cells.get(name, "") for name, kind in kinds.items() if kind != "category"]
    if cells.keys() >= kinds.keys() and (
        not figures or any(c[:1].isdigit() or is_figure(c) for c in figures)
    ):
        return None, header
    return header, 0
