"""The steps from bytes to a table, in order."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from logreg.data.reading.body import Body, find_body
from logreg.data.reading.columns import Source, Typed, type_column
from logreg.data.reading.decimal_mark import settle_mark
from logreg.data.reading.grid import Grid, Progress
from logreg.data.reading.left_out import reasons_to_leave_out
from logreg.data.reading.missing import Markers
from logreg.data.reading.notes import notes_on_columns
from logreg.data.reading.sources import check_separated, find_sources
from logreg.data.reading.splitting import split
from logreg.data.reading.text import as_utf8, find_dialect, find_encoding
from logreg.data.reading.wording import all_quoted, quoted
from logreg.data.reading.workbook import is_workbook, read_sheet
from logreg.data.table import Cells, Format, Kind, Table
from logreg.errors import UserError
from logreg.limits import LOCAL, MB, Limits

WORK_IT_OUT = Format()
WORKERS = 2
LONG_COLUMN = 100_000

_MARKUP = re.compile(rb"\s*(<(\?xml|!doctype|html|table)|\{\\rtf|(\[\s*)?\{\s*\")", re.IGNORECASE)


def read_table(
    data: bytes,
    format: Format = WORK_IT_OUT,
    limits: Limits = LOCAL,
    on_progress: Callable[[float], None] | None = None,
) -> Table:
    """Read CSV, other separated text or an .xlsx workbook.

    `on_progress` gets the fraction done, and may raise to cancel.
    """
    return _read(data, format, limits, None, on_progress or _ignore)[0]


def read_new_rows(
    data: bytes, kinds: Mapping[str, Kind], format: Format = WORK_IT_OUT, limits: Limits = LOCAL
) -> tuple[Table, Cells]:
    """Read rows to predict: the columns in `kinds` get that kind, and no record is dropped."""
    table, body = _read(data, format, limits, kinds, _ignore)
    columns = [column.to_pylist() for column in body.grid.columns]
    header = body.header or [f"x{position + 1}" for position in range(body.width)]
    while len(columns) > len(header) and not any(columns[-1]):
        columns.pop()
    header = header + [""] * (len(columns) - len(header))
    return table, Cells(tuple(header), list(zip(*columns, strict=True)))


def _ignore(_: float) -> None:
    pass


def _read(
    data: bytes,
    format: Format,
    limits: Limits,
    kinds: Mapping[str, Kind] | None,
    progress: Progress,
) -> tuple[Table, Body]:
    if format.decimal not in (None, ".", ","):
        raise UserError("Set the decimal mark (--decimal) to a point or a comma.")
    given = format
    grid, format, sheets = _read_grid(
        data, format, limits, kinds or (), lambda done: progress(done / 2)
    )
    markers = Markers(format)
    body = find_body(grid, format, markers, limits, kinds)
    notes = [*_notes_on_file(given, format, sheets), *body.notes]

    sources, typed_names = find_sources(body, kinds or {}, notes)
    if kinds is None and format.separator:
        check_separated(sources, body.names is None and given.separator is None)
    columns, decimal = _type_columns(sources, markers, format, body, notes, progress)
    reasons = reasons_to_leave_out([typed.column for typed in columns], typed_names)
    for typed, source, reason in zip(columns, sources, reasons, strict=True):
        typed.column = replace(typed.column, left_out=None if source.kind else reason)
    notes += notes_on_columns(columns, body.grid.lines)
    format = replace(format, header_row=body.header_line, decimal=decimal)
    table = Table(tuple(t.column for t in columns), body.grid.lines, format, sheets, tuple(notes))
    return table, body


def _notes_on_file(given: Format, used: Format, sheets: tuple[str, ...]) -> Iterator[str]:
    if used.encoding and not given.encoding and not used.encoding.startswith(("utf", "ascii")):
        yield (
            f"The encoding seems to be {used.encoding}. If letters or signs look wrong, set the "
            "encoding (--encoding)."
        )
    if used.sheet and len(sheets) > 1:
        others = all_quoted([sheet for sheet in sheets if sheet != used.sheet])
        yield f"Read the sheet {quoted(used.sheet)}, and not {others}."


def _read_grid(
    data: bytes, format: Format, limits: Limits, known: Collection[str], progress: Progress
) -> tuple[Grid, Format, tuple[str, ...]]:
    if len(data) > limits.file_bytes:
        raise UserError(
            f"The file is over the limit of {limits.file_bytes / MB:,g} MB. Use fewer rows or "
            "columns."
        )
    if is_workbook(data):
        grid, sheet, sheets = read_sheet(data, format.sheet, limits, progress)
        return grid, replace(format, encoding=None, separator=None, sheet=sheet), sheets
    if format.sheet is not None:
        raise UserError(f"The file is not a workbook, so it has no sheet {quoted(format.sheet)}.")
    encoding = format.encoding or find_encoding(data)
    text = as_utf8(data, encoding)
    if _MARKUP.match(text):
        raise UserError(
            "This file is a web page, XML, JSON or a document, not a table. Save the table as "
            "CSV or .xlsx."
        )
    # Under one known name, neither "New York" nor 1,5 is two cells.
    one_column = len(known) == 1 and text.startswith(f"{min(known)}\n".encode())
    dialect = find_dialect(text, format.separator or ("\t" if one_column else None))
    grid = split(text, dialect, limits, progress)
    return grid, replace(format, encoding=encoding, separator=dialect.separator), ()


def _type_columns(
    sources: list[Source],
    markers: Markers,
    format: Format,
    body: Body,
    notes: list[str],
    progress: Progress,
) -> tuple[list[Typed], str | None]:
    """The typed columns, and their decimal mark: None if the file uses both."""
    columns = []
    # Arrow works outside Python's lock, so long columns can be read side by side.
    pool = ThreadPoolExecutor(WORKERS if len(body.grid) > LONG_COLUMN else 1)
    try:
        for typed in pool.map(lambda source: type_column(source, markers, format.decimal), sources):
            columns.append(typed)
            progress(0.5 + len(columns) / len(sources) / 2)
    finally:
        pool.shutdown(cancel_futures=True)
    proven = set[str]().union(*(typed.marks for typed in columns))
    used, guesses = set(proven), []
    for index, typed in enumerate(columns):
        if typed.undecided:
            lines = body.grid.lines
            mark, guess = settle_mark(typed, typed.undecided, proven, format.separator, lines)
            if mark != ".":
                columns[index] = type_column(sources[index], markers, None, likely=mark)
            used.add(mark)
            guesses += [guess] if guess else []
    notes += guesses[:1]
    if format.decimal:
        return columns, format.decimal
    if len(used) > 1:
        notes.append("The file has both decimal points and decimal commas, and both were read.")
        return columns, None
    return columns, used.pop() if used else "."
