"""This module splits delimited text into cells with Arrow's CSV reader.

Arrow is fast, but it takes only rows of one width and gives no line numbers. The code here adds
the rows of other widths, finds each row's line, and detects quotation marks that are not closed.
"""

import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from logreg.common.errors import UserError
from logreg.common.limits import Limits
from logreg.reading.arrays import Ints, StringArray
from logreg.reading.formats.grid import Grid
from logreg.reading.formats.size_checks import check_size

_UNIT_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class CsvDialect:
    """This says how the lines of a text file divide into cells."""

    separator: str
    quote: str = '"'
    width: int = 1  # the number of cells in most rows
    padding: str = ""  # a regular expression for text around the cells that is to be removed

    @property
    def ascii_separator(self) -> str:
        """Return the separator that Arrow is given, which has to be a single byte."""
        return self.separator if self.separator.isascii() else _UNIT_SEPARATOR


class _ArrowResult(NamedTuple):
    """This is what one pass of Arrow's CSV reader gives."""

    table: Any  # an Arrow table of the rows that have the dialect's width
    widths: Ints  # the number of cells in every row, regular or not
    irregular_rows: list[Any]  # Arrow's `InvalidRow` for each row of another width


def measure_row_widths(text: str, dialect: CsvDialect) -> Ints:
    """Return the number of cells that each row of the text has in this dialect."""
    return _read_csv(_encode_for_arrow(text, dialect), dialect).widths


def split_block(
    text: str, dialect: CsvDialect, first_line: int, limits: Limits
) -> tuple[Grid, str]:
    """Split some whole lines of a file, which start at `first_line`, into cells.

    Return the complete rows, and the text of the last row if it ends inside quotation marks
    (otherwise ""). That text belongs at the start of the next block.
    """
    check_size(0, dialect.width, limits)
    # This extra row comes back unchanged only if every quotation mark before it is closed.
    sentinel = "\0" + dialect.quote
    sentinel_row = sentinel + dialect.ascii_separator * (dialect.width - 1) + "\n"
    if not text.endswith("\n"):
        sentinel_row = "\n" + sentinel_row
    data = _encode_for_arrow(text, dialect) + sentinel_row.encode()

    result = _read_csv(data, dialect)
    columns = [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        for column in result.table.columns
    ]
    if result.irregular_rows:
        columns = _insert_irregular_rows(columns, result, dialect, limits)
    start_lines = _find_start_lines(data, columns, dialect, first_line)

    is_complete = columns[0][-1].as_py() == sentinel
    unfinished_row = "" if is_complete else text.split("\n", start_lines[-1])[-1]
    # The last row is either the sentinel, or the unfinished row that has swallowed it.
    return Grid(columns, first_line + start_lines, result.widths).take(slice(-1)), unfinished_row


def unclosed_quote_error(line: int) -> UserError:
    """Return the error for a quotation mark on this line that is not properly closed."""
    return UserError(
        "A quotation mark on line {line} opens a cell that is never properly closed. Remove or "
        "close it, or check the separator.",
        line=line,
        controls=["separator"],
    )


def _encode_for_arrow(text: str, dialect: CsvDialect) -> bytes:
    """Return the text as UTF-8, without its padding and with a separator of one byte."""
    if dialect.separator == " ":
        text = text.replace("\t", " ")
    if dialect.padding:
        text = re.sub(dialect.padding, "", text)
    return text.replace(dialect.separator, dialect.ascii_separator).encode(errors="replace")


def _read_csv(data: bytes, dialect: CsvDialect) -> _ArrowResult:
    """Run Arrow's CSV reader, with every cell as text, and set aside the rows of other widths."""
    irregular_rows: list[Any] = []

    def set_aside(row: Any) -> str:
        """Record a row of another width, and tell Arrow to skip it."""
        irregular_rows.append(row)
        return "skip"

    names = [str(index) for index in range(dialect.width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data if data.endswith(b"\n") else data + b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 2),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.ascii_separator,
            quote_char=dialect.quote,
            newlines_in_values=True,
            ignore_empty_lines=dialect.width > 1,  # in a single column they are empty cells
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, "string"), check_utf8=False),
    )
    widths = np.full(len(table) + len(irregular_rows), dialect.width, np.int32)
    positions = [row.number - 1 for row in irregular_rows]
    widths[positions] = [row.actual_columns for row in irregular_rows]
    return _ArrowResult(table, widths, irregular_rows)


def _insert_irregular_rows(
    columns: list[StringArray], result: _ArrowResult, dialect: CsvDialect, limits: Limits
) -> list[StringArray]:
    """Put the rows that were set aside back into the columns, and pad all rows to one width."""
    width = max(int(result.widths.max()), 2)
    check_size(0, width, limits)
    check_size(len(result.irregular_rows), width, limits)
    padded_text = "\n".join(
        row.text + dialect.ascii_separator * (width - row.actual_columns)
        for row in result.irregular_rows
    )
    irregular_columns = _read_csv(padded_text.encode(), replace(dialect, width=width)).table.columns
    regular_columns = columns + [pa.repeat("", len(result.table))] * (width - len(columns))
    # The inner sort puts the regular rows first, as they are joined below. The outer one undoes it.
    file_order = np.argsort(np.argsort(result.widths != dialect.width, kind="stable"))
    return [
        pa.concat_arrays([regular, *irregular.chunks]).take(file_order)
        for regular, irregular in zip(regular_columns, irregular_columns, strict=True)
    ]


def _find_start_lines(
    data: bytes, columns: list[StringArray], dialect: CsvDialect, first_line: int
) -> Ints:
    """Return the line of `data`, from 0, on which each row of its `columns` starts.

    Raise `UserError` if a cell of several lines is badly quoted. `first_line` is for that message.
    """
    line_ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    is_nonempty = np.diff(line_ends, prepend=-1) > 1
    # Arrow skips empty lines, except in a single column.
    start_lines = np.flatnonzero(is_nonempty | (dialect.width == 1))
    if len(start_lines) <= len(columns[0]):
        return start_lines

    # There are more lines than rows, so some cells hold line breaks.
    line_break = "\n+" if dialect.width > 1 else "\n"
    extra_lines = sum(pc.count_substring_regex(cells, line_break).to_numpy() for cells in columns)
    first_of_each_row: Ints = np.cumsum(extra_lines + 1) - extra_lines - 1
    start_lines = start_lines[first_of_each_row]
    row_offsets = np.append(0, line_ends + 1)[start_lines]
    for cells in columns:
        row = _find_badly_quoted_cell(cells[:-1], data, row_offsets, dialect)
        if row is not None:
            raise unclosed_quote_error(first_line + start_lines[row])
    return start_lines


def _find_badly_quoted_cell(
    cells: StringArray, data: bytes, row_offsets: Ints, dialect: CsvDialect
) -> int | None:
    """Return the row of the first cell that spans lines only because of a stray quotation mark.

    Such a cell has swallowed other rows. `row_offsets` says where each row starts in `data`.
    """
    quote, separator = dialect.quote, dialect.separator
    rows: list[int] = pc.indices_nonzero(pc.match_substring(cells, "\n")).to_pylist()
    for row in rows:
        cell = cells[row].as_py()
        properly_quoted = f"{quote}{cell.replace(quote, 2 * quote)}{quote}".encode()
        # Two ditto marks, each typed alone to mean "as above", enclose everything between them.
        is_between_dittos = cell[0] in (separator, "\n") and cell[-1] == separator != " "
        if (
            is_between_dittos
            or properly_quoted not in data[row_offsets[row] : row_offsets[row + 1]]
        ):
            return row
    return None
