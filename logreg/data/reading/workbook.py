"""One sheet of an .xlsx workbook as a grid."""

import datetime
import io
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import TypeAlias, TypeVar, cast
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetVisibleEnum,
)

from logreg.data.labels import number_label
from logreg.data.reading.grid import Grid, Progress, gather, grid_of
from logreg.data.reading.sheet_size import Archive
from logreg.data.reading.wording import all_quoted, quoted
from logreg.errors import UserError
from logreg.limits import Limits

Corner: TypeAlias = tuple[int, int]  # row and column, from 0
Step = TypeVar("Step")

ZIP = b"PK\x03\x04"
OLD_OFFICE = b"\xd0\xcf\x11\xe0"
BLOCK_CELLS = 100_000
PLENTY_OF_CELLS = 2_000

DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    expat.ExpatError,
    CalamineError,
    EOFError,
    LookupError,
    NotImplementedError,
    OSError,
    OverflowError,
    ValueError,
)


def is_workbook(data: bytes) -> bool:
    return data.startswith((ZIP, OLD_OFFICE))


def read_sheet(
    data: bytes, name: str | None, limits: Limits, progress: Progress
) -> tuple[Grid, str, tuple[str, ...]]:
    """The sheet's cells, its name, and the names of all sheets."""
    if data.startswith(OLD_OFFICE):
        raise UserError(
            "This is an old .xls workbook, or one with a password. Save it as .xlsx or CSV, "
            "without a password."
        )
    with _damage_reported():
        archive = Archive(data, limits)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = tuple(sheet for sheet in book.sheet_names if sheet in archive.sheets)
        name = _likeliest_sheet(book, names, archive) if name is None else name
    if name not in names:
        raise UserError(
            f"There is no sheet {quoted(name)}. Set the sheet (--sheet) to one of "
            f"{all_quoted(names)}."
        )
    for done in _guarded(archive.check_sheet(name)):
        progress(done / 2)
    with _damage_reported():
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    if sheet.start is None or sheet.end is None:
        raise UserError(f"The sheet {quoted(name)} is empty: it has no rows.")

    def blocks(first: Corner, last: Corner) -> Iterator[Grid]:
        for block in _guarded(_blocks(sheet, _merged_downwards(sheet, first, last))):
            yield block
            progress(0.5 + int(block.lines[-1]) / (last[0] + 1) / 2)

    return gather(blocks(sheet.start, sheet.end), limits), name, names


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except DAMAGE:
        raise UserError(
            "This workbook or archive is damaged. Save it again as .xlsx or CSV."
        ) from None


def _guarded(steps: Iterator[Step]) -> Iterator[Step]:
    """Reports damage in the steps alone, so that whatever cancels the read passes through."""
    with _damage_reported():
        yield from steps


def _likeliest_sheet(book: CalamineWorkbook, names: tuple[str, ...], archive: Archive) -> str:
    """The first sheet in view that is not much smaller than another, as a page of notes is."""
    in_view = {s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible}
    candidates = [name for name in names if name in in_view] or names
    if len(candidates) == 1:
        return candidates[0]
    sizes = {name: archive.count_first_cells(name, PLENTY_OF_CELLS) for name in candidates}
    enough = max(sizes.values()) / 3
    return next(name for name, size in sizes.items() if size >= enough)


def _blocks(sheet: CalamineSheet, merged: dict[int, list[int]]) -> Iterator[Grid]:
    rows = cast(Iterator[list[object]], sheet.iter_rows(preserve_errors=True))
    above: list[object] = []
    line = 1
    while block := list(islice(rows, BLOCK_CELLS // sheet.width + 1)):
        for index, row in enumerate(block, line - 1):
            for column in merged.get(index, ()) if above else ():
                row[column] = above[column]
            above = row
        cells = grid_of([[_text(c) for c in row] for row in block], range(line, line + len(block)))
        stored = np.array([[_is_number(cell) for cell in row] for row in block])
        yield replace(cells, stored=stored)
        line += len(block)


def _merged_downwards(sheet: CalamineSheet, first: Corner, last: Corner) -> dict[int, list[int]]:
    """For each row, the columns where a merged cell carries on from the row above."""
    merged: dict[int, list[int]] = {}
    room = sheet.height * sheet.width  # only overlapping ranges could cover more
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        rows = range(max(top, first[0]) + 1, min(bottom, last[0]) + 1)
        room -= len(rows)
        if first[1] <= left <= last[1] and room >= 0:
            for row in rows:
                merged.setdefault(row, []).append(left - first[1])
    return merged


def _is_number(cell: object) -> bool:
    return type(cell) is int or (type(cell) is float and math.isfinite(cell))


def _text(cell: object) -> str:
    match cell:
        case str():
            return cell
        case bool():
            return "TRUE" if cell else "FALSE"
        case float():
            return number_label(cell)
        case CellError():
            return cell.value
        case datetime.datetime() if cell.time() == datetime.time():
            return str(cell.date())
    return str(cell)
