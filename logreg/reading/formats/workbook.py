"""A sheet of an .xlsx, .xls or .ods workbook, with each cell written as its user sees it."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import IO, Any, TypeAlias
from xml.etree import ElementTree

from logreg.common.errors import UserError
from logreg.common.formatting import counted
from logreg.common.limits import Limits
from logreg.reading.formats.grid import (
    SPARE_ROWS,
    FileContents,
    ProgressCallback,
    check_size,
    check_unpacked,
    grid_of,
)
from logreg.reading.schema import FileLayout

BLOCK_CELLS = 100_000
PLENTY_OF_CELLS = 20_000
FEW_CELLS = 100
Cell: TypeAlias = tuple[int, int, object, str]  # its row and column, from 0, value and format
Show: TypeAlias = Callable[[object, str], str]

_SUMMARY = re.compile(r"summary|pivot|overview|read ?me|notes|codebook|dictionary", re.IGNORECASE)

# They are about features that would be lost on saving, and nothing is saved.
warnings.filterwarnings("ignore", module="openpyxl")


@dataclass
class SheetDetails:
    """What a sheet says beside its values. It is filled in as the cells are read."""

    hidden_rows: int = 0
    hidden_columns: int = 0
    merged: list[tuple[int, int, int]] = field(default_factory=list)  # top, bottom and column
    uncalculated: tuple[int, int] | None = None  # a formula without a result


@dataclass(frozen=True)
class Sheet:
    name: str
    visible: bool
    cells: Callable[[SheetDetails], Iterator[Cell]]


def likeliest_first(sheets: list[Sheet], size: Callable[[Sheet], int]) -> list[Sheet]:
    """Of the sheets in view: summaries last, and before them those much smaller than another."""
    sheets = [sheet for sheet in sheets if sheet.visible] or sheets
    sizes = {sheet: size(sheet) if len(sheets) > 1 else 0 for sheet in sheets}
    least = min(FEW_CELLS, max(sizes.values()) / 2)  # a page of notes is no stand-in for the data
    summaries = {sheet for sheet in sheets if _SUMMARY.search(sheet.name)}
    largest = max((sizes[sheet] for sheet in sheets if sheet not in summaries), default=0)
    found = [sheet for sheet in sheets if sizes[sheet] >= least]
    return sorted(found, key=lambda sheet: (sheet in summaries, 2 * sizes[sheet] < largest))


def read_sheet(
    sheet: Sheet, show: Show, limits: Limits, progress: ProgressCallback
) -> FileContents:
    details = SheetDetails()
    rows: list[list[str]] = []
    width = characters = 0
    for count, (row, column, value, format) in enumerate(sheet.cells(details)):
        text = show(value, format)
        if row >= len(rows) or column >= width:
            height, width = max(len(rows), row + 1), max(width, column + 1)
            reach = f"The sheet reaches row {height:,} and column {width:,}, and so"
            check_size(height - SPARE_ROWS, width, limits, reach)
            rows += [[] for _ in range(height - len(rows))]
        rows[row] += [""] * (column + 1 - len(rows[row]))
        rows[row][column] = text
        characters += len(text)  # a text that is stored once counts in every cell that shows it
        if count % 1_000 == 0:
            check_unpacked(characters, limits)
            progress(count / (count + BLOCK_CELLS))  # how many cells will come is not known
    if details.uncalculated:
        row, column = details.uncalculated
        raise UserError(
            f"The sheet has formulas that were never calculated, as in row {row + 1:,}, "
            f"column {column + 1}. Open the workbook in a spreadsheet program and save it again."
        )
    if not rows:
        raise UserError("The sheet is empty: it has no rows.")
    room = len(rows) * width  # only overlapping ranges could cover more
    for top, bottom, column in details.merged:
        if top < len(rows) and column < len(rows[top]) and room > 0:
            for below in rows[top + 1 : bottom + 1]:
                below += [""] * (column + 1 - len(below))
                below[column] = rows[top][column]
                room, characters = room - 1, characters + len(below[column])
    check_unpacked(characters, limits)

    counts = {"hidden row": details.hidden_rows, "hidden column": details.hidden_columns}
    hidden = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    notes = [f"The sheet has {hidden}, read like the others. Delete what should not count."]
    step = BLOCK_CELLS // width + 1
    full = (cells + [""] * (width - len(cells)) for cells in rows)
    blocks = (
        grid_of([next(full) for _ in rows[at : at + step]], at + 1)
        for at in range(0, len(rows), step)
    )
    return FileContents(FileLayout("workbook", sheet=sheet.name), blocks, notes * bool(hidden))


def xlsx_sheets(stream: IO[bytes]) -> list[Sheet]:
    import openpyxl

    # Its public reader would load the whole sheet, twice, to tell of formulas and hidden rows.
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    # Programs that cannot calculate store 0 for every formula, and ask for this.
    may_be_stale = b'fullCalcOnLoad="1"' in book._archive.read("xl/workbook.xml")

    class Parser(WorkSheetParser):  # type: ignore[misc]
        def parse_cell(self, element: Any) -> Any:
            return super().parse_cell(element) | {"formula": element.find(FORMULA_TAG) is not None}

    def cells(sheet: Any, details: SheetDetails) -> Iterator[Cell]:
        format_of = cache(lambda style: _format_of(sheet, style))
        parser = Parser(
            sheet._get_source(), sheet._shared_strings, True, book.epoch, book._date_formats,
            book._timedelta_formats,
        )  # fmt: skip
        results: dict[object, tuple[int, int]] = {}
        for cell in (cell for _, row in parser.parse() for cell in row):
            place, value = (cell["row"] - 1, cell["column"] - 1), cell["value"]
            if cell["formula"] and cell["data_type"] != "str":
                results.setdefault(None if value is None else value != 0, place)
            if value not in (None, ""):
                yield *place, value, format_of(cell["style_id"])
        only_zeros = may_be_stale and True not in results
        details.uncalculated = results.get(None) or (results.get(False) if only_zeros else None)
        rows, columns = (
            [each for each in sizes.values() if each.get("hidden") in ("1", "true")]
            for sizes in (parser.row_dimensions, parser.column_dimensions)
        )
        details.hidden_rows = len(rows)
        details.hidden_columns = sum(int(each["max"]) - int(each["min"]) + 1 for each in columns)
        ranges = parser.merged_cells.mergeCell if parser.merged_cells else ()
        details.merged = [(r.min_row - 1, r.max_row - 1, r.min_col - 1) for r in ranges]

    return [Sheet(s.title, s.sheet_state == "visible", partial(cells, s)) for s in book.worksheets]


def _format_of(sheet: Any, style: int) -> str:
    from openpyxl.cell.read_only import ReadOnlyCell

    return str(ReadOnlyCell(sheet, 1, 1, None, style_id=style or 0).number_format)


def xls_sheets(stream: IO[bytes]) -> list[Sheet]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=stream.read(), formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )

    def cells(sheet: Any, details: SheetDetails) -> Iterator[Cell]:
        details.hidden_rows = sum(row.hidden for row in sheet.rowinfo_map.values())
        details.hidden_columns = sum(column.hidden for column in sheet.colinfo_map.values())
        details.merged = [(top, end - 1, left) for top, end, left, _ in sheet.merged_cells]
        for row in range(sheet.nrows):
            for column, cell in enumerate(sheet.row(row)):
                value = cell.value
                format = book.format_map[book.xf_list[cell.xf_index].format_key].format_str or ""
                if cell.ctype == xlrd.XL_CELL_DATE:
                    is_day = re.search("[dy]", format, re.IGNORECASE) or not format
                    value = (
                        xlrd.xldate_as_datetime(value, book.datemode)
                        if is_day
                        else datetime.timedelta(seconds=round(value * 86_400, 3))
                    )
                elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
                    value = bool(value)
                elif cell.ctype == xlrd.XL_CELL_ERROR:
                    value = xlrd.error_text_from_code[value]
                if value != "":
                    yield row, column, value, format

    return [Sheet(s.name, not s.visibility, partial(cells, s)) for s in book.sheets()]


def ods_sheets(stream: IO[bytes]) -> list[Sheet]:
    """The format keeps each cell's text as it is shown, beside its value."""
    document = ElementTree.fromstring(zipfile.ZipFile(stream).read("content.xml"))
    hidden = {
        _attributes(style).get("name")
        for style in document.iterfind(".//{*}automatic-styles/{*}style")
        if any(_attributes(part).get("display") == "false" for part in style)
    }

    def cells(table: ElementTree.Element, details: SheetDetails) -> Iterator[Cell]:
        for each in map(_attributes, table.iterfind(".//{*}table-column")):
            if "visibility" in each and each["visibility"] != "visible":
                details.hidden_columns += int(each.get("number-columns-repeated", 1))
        top = 0
        for row in table.iterfind(".//{*}table-row"):
            height, left = int(_attributes(row).get("number-rows-repeated", 1)), 0
            details.hidden_rows += height * (
                _attributes(row).get("visibility", "visible") != "visible"
            )
            for cell in row:
                about = _attributes(cell)
                width, held = int(about.get("number-columns-repeated", 1)), _ods_value(cell, about)
                if "formula" in about and "value-type" not in about and not len(cell):
                    details.uncalculated = top, left
                if (span := int(about.get("number-rows-spanned", 1))) > 1:
                    details.merged.append((top, top + span - 1, left))
                for down in range(height if held[0] != "" else 0):
                    yield from ((top + down, left + across, *held) for across in range(width))
                left += width
            top += height

    tables = [(t, _attributes(t)) for t in document.iterfind(".//{*}spreadsheet/{*}table")]
    return [
        Sheet(a["name"], a.get("style-name", "") not in hidden, partial(cells, t))
        for t, a in tables
    ]


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.items()}


def _ods_value(cell: ElementTree.Element, about: dict[str, str]) -> tuple[object, str]:
    """Its value, and a format that would show it so."""
    for space in cell.iterfind(".//{*}s"):
        space.text = " "
    text = "\n".join("".join(line.itertext()) for line in cell.iterfind("{*}p"))
    match about.get("value-type"):
        case "percentage":
            return float(about["value"]), "0%"
        case "float" | "currency" if not re.fullmatch(r"0\d+|[^\W\d]+", text):
            unit = re.sub(r"[\d.,]E[-+]?\d+|[-\d.,'()\s]", "", text)
            value = float(about["value"])
            digits = re.sub(r"\D", "", text).lstrip("0")
            is_scaled = abs(value) >= 10 ** len(digits)  # 519100 as 519K, or 400 as 0.40K
            commas = {"k": ",", "m": ",,"}.get(unit.lower(), "") * is_scaled
            return value, f'0{commas}"{unit}"'
        case "date":
            return datetime.datetime.fromisoformat(about["date-value"]), ""
        case "boolean":
            return about["boolean-value"] == "true", ""
    return text, ""
