"""This module opens OpenDocument spreadsheets (.ods), which are ZIP archives of XML.

In the paths given to ElementTree, `{*}` matches any XML namespace.
"""

import datetime
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import IO
from xml.etree import ElementTree

from logreg.reading.formats.workbook import MergedRange, Sheet, SheetCell, SheetDetails

# A number that is shown with leading zeros or as a word is read as that text.
_SHOWN_AS_CODE = re.compile(r"0\d+|[^\W\d]+")
# Removing an exponent, digits, signs, marks and spaces from a shown number leaves its unit.
_ALL_BUT_UNIT = re.compile(r"[\d.,]E[-+]?\d+|[-\d.,'()\s]")
# In an Excel format code, each trailing comma divides the number by 1,000.
_SCALING_COMMAS = {"k": ",", "m": ",,"}


def open_ods(stream: IO[bytes]) -> list[Sheet]:
    """Return the sheets of an .ods workbook."""
    document = ElementTree.fromstring(zipfile.ZipFile(stream).read("content.xml"))
    hidden_styles = {
        _attributes(style).get("name")
        for style in document.iterfind(".//{*}automatic-styles/{*}style")
        if any(_attributes(properties).get("display") == "false" for properties in style)
    }
    return [
        Sheet(
            name=_attributes(table)["name"],
            is_visible=_attributes(table).get("style-name", "") not in hidden_styles,
            read_cells=partial(_read_cells, table),
        )
        for table in document.iterfind(".//{*}spreadsheet/{*}table")
    ]


def _read_cells(table: ElementTree.Element, details: SheetDetails) -> Iterator[SheetCell]:
    """Yield the non-empty cells of a sheet, and fill in `details`.

    The file stores a run of equal rows or cells once, with the number of repeats.
    """
    for attributes in map(_attributes, table.iterfind(".//{*}table-column")):
        if _is_hidden(attributes):
            details.hidden_columns += int(attributes.get("number-columns-repeated", 1))
    row = 0
    for row_element in table.iterfind(".//{*}table-row"):
        row_attributes = _attributes(row_element)
        row_repeats = int(row_attributes.get("number-rows-repeated", 1))
        if _is_hidden(row_attributes):
            details.hidden_rows += row_repeats
        column = 0
        for cell in row_element:
            attributes = _attributes(cell)
            column_repeats = int(attributes.get("number-columns-repeated", 1))
            value, format_code = _read_value(cell, attributes)
            if "formula" in attributes and "value-type" not in attributes and not len(cell):
                details.uncalculated_cell = (row, column)
            if (row_span := int(attributes.get("number-rows-spanned", 1))) > 1:
                details.merged_ranges.append(MergedRange(row, row + row_span - 1, column))
            if value != "":
                for repeated_row in range(row, row + row_repeats):
                    for repeated_column in range(column, column + column_repeats):
                        yield repeated_row, repeated_column, value, format_code
            column += column_repeats
        row += row_repeats


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    """Return an element's attributes, with the namespaces removed from their names."""
    return {name.rpartition("}")[2]: value for name, value in element.items()}


def _is_hidden(attributes: dict[str, str]) -> bool:
    """Return whether the attributes of a row or a column mark it as hidden."""
    return attributes.get("visibility", "visible") != "visible"


def _read_value(cell: ElementTree.Element, attributes: dict[str, str]) -> tuple[object, str]:
    """Return a cell's value, and an Excel format code that would show it as the sheet does.

    The file stores each cell's shown text beside its value, so the code is derived from that text.
    """
    for space in cell.iterfind(".//{*}s"):
        space.text = " "
    text = "\n".join("".join(paragraph.itertext()) for paragraph in cell.iterfind("{*}p"))
    match attributes.get("value-type"):
        case "percentage":
            return float(attributes["value"]), "0%"
        case "float" | "currency" if not _SHOWN_AS_CODE.fullmatch(text):
            value = float(attributes["value"])
            unit = _ALL_BUT_UNIT.sub("", text)
            shown_digits = re.sub(r"\D", "", text).lstrip("0")
            is_scaled = abs(value) >= 10 ** len(shown_digits)  # 519100 as 519K, or 400 as 0.40K
            commas = _SCALING_COMMAS.get(unit.lower(), "") if is_scaled else ""
            return value, f'0{commas}"{unit}"'
        case "date":
            return datetime.datetime.fromisoformat(attributes["date-value"]), ""
        case "boolean":
            return attributes["boolean-value"] == "true", ""
    return text, ""
