"""This module opens Excel workbooks: .xlsx with openpyxl, and the older .xls with xlrd."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from functools import cache, partial
from typing import IO, Any

from logreg.reading.formats.workbook import MergedRange, Sheet, SheetCell, SheetDetails

SECONDS_PER_DAY = 86_400

# Its warnings are about features that would be lost on saving, and nothing is saved here.
warnings.filterwarnings("ignore", module="openpyxl")


def open_xlsx(stream: IO[bytes]) -> list[Sheet]:
    """Return the sheets of an .xlsx workbook, without reading their cells yet."""
    import openpyxl

    book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    # A program that cannot calculate stores 0 for every formula, and sets this flag.
    may_be_uncalculated = b'fullCalcOnLoad="1"' in book._archive.read("xl/workbook.xml")
    return [
        Sheet(
            name=sheet.title,
            is_visible=sheet.sheet_state == "visible",
            read_cells=partial(_read_xlsx_cells, book, sheet, may_be_uncalculated),
        )
        for sheet in book.worksheets
    ]


def _read_xlsx_cells(
    book: Any, sheet: Any, may_be_uncalculated: bool, details: SheetDetails
) -> Iterator[SheetCell]:
    """Yield the non-empty cells of an .xlsx sheet, and then fill in `details`.

    If `may_be_uncalculated` is true and every formula's result is 0, the results are not trusted.
    """
    parser = _make_xlsx_parser(book, sheet)
    format_code_of = cache(partial(_xlsx_format_code, sheet))
    first_without_result = first_zero_result = None
    has_nonzero_result = False
    for _, row in parser.parse():
        for cell in row:
            position = (cell["row"] - 1, cell["column"] - 1)
            value = cell["value"]
            if cell["is_formula"] and cell["data_type"] != "str":
                if value is None:
                    first_without_result = first_without_result or position
                elif value == 0:
                    first_zero_result = first_zero_result or position
                else:
                    has_nonzero_result = True
            if value not in (None, ""):
                yield *position, value, format_code_of(cell["style_id"])

    details.uncalculated_cell = first_without_result
    if not first_without_result and may_be_uncalculated and not has_nonzero_result:
        details.uncalculated_cell = first_zero_result
    details.hidden_rows = sum(map(_is_hidden, parser.row_dimensions.values()))
    details.hidden_columns = sum(
        int(span["max"]) - int(span["min"]) + 1
        for span in parser.column_dimensions.values()
        if _is_hidden(span)
    )
    if parser.merged_cells:
        details.merged_ranges = [
            MergedRange(merged.min_row - 1, merged.max_row - 1, merged.min_col - 1)
            for merged in parser.merged_cells.mergeCell
        ]


def _make_xlsx_parser(book: Any, sheet: Any) -> Any:
    """Return openpyxl's private streaming parser for a sheet, extended to report formulas.

    The public interface would have to load the whole sheet twice to show formulas and hidden rows.
    """
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    class FormulaAwareParser(WorkSheetParser):  # type: ignore[misc]
        def parse_cell(self, element: Any) -> Any:
            """Return openpyxl's dictionary for a cell, with the extra key "is_formula"."""
            is_formula = element.find(FORMULA_TAG) is not None
            return super().parse_cell(element) | {"is_formula": is_formula}

    return FormulaAwareParser(
        sheet._get_source(),
        sheet._shared_strings,
        data_only=True,
        epoch=book.epoch,
        date_formats=book._date_formats,
        timedelta_formats=book._timedelta_formats,
    )


def _xlsx_format_code(sheet: Any, style_id: int) -> str:
    """Return the format code, such as "0.00%", of one of a workbook's cell styles."""
    from openpyxl.cell.read_only import ReadOnlyCell

    dummy_cell = ReadOnlyCell(sheet, row=1, column=1, value=None, style_id=style_id or 0)
    return str(dummy_cell.number_format)


def _is_hidden(attributes: dict[str, str]) -> bool:
    """Return whether the XML attributes of a row, or of a span of columns, mark it as hidden."""
    return attributes.get("hidden") in ("1", "true")


def open_xls(stream: IO[bytes]) -> list[Sheet]:
    """Return the sheets of an .xls workbook."""
    import xlrd

    book = xlrd.open_workbook(
        file_contents=stream.read(), formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    return [
        Sheet(
            name=sheet.name,
            is_visible=not sheet.visibility,  # xlrd's 0 means visible
            read_cells=partial(_read_xls_cells, book, sheet),
        )
        for sheet in book.sheets()
    ]


def _read_xls_cells(book: Any, sheet: Any, details: SheetDetails) -> Iterator[SheetCell]:
    """Fill in `details`, and yield the non-empty cells of an .xls sheet."""
    import xlrd

    details.hidden_rows = sum(row.hidden for row in sheet.rowinfo_map.values())
    details.hidden_columns = sum(column.hidden for column in sheet.colinfo_map.values())
    details.merged_ranges = [
        MergedRange(first_row, end_row - 1, first_column)
        for first_row, end_row, first_column, _ in sheet.merged_cells
    ]
    for row in range(sheet.nrows):
        for column, cell in enumerate(sheet.row(row)):
            value = cell.value
            format_code = book.format_map[book.xf_list[cell.xf_index].format_key].format_str or ""
            if cell.ctype == xlrd.XL_CELL_DATE:
                # Dates and durations are both stored as days. A date's format has a day or a year.
                if not format_code or re.search("[dy]", format_code, re.IGNORECASE):
                    value = xlrd.xldate_as_datetime(value, book.datemode)
                else:
                    value = datetime.timedelta(seconds=round(value * SECONDS_PER_DAY, 3))
            elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
                value = bool(value)
            elif cell.ctype == xlrd.XL_CELL_ERROR:
                value = xlrd.error_text_from_code[value]
            if value != "":
                yield row, column, value, format_code
