"""This module cuts the table out of a file, and leaves a note about every row that it skips."""

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np
import pyarrow.compute as pc

from logreg.common.errors import UserError
from logreg.common.formatting import quote_excerpt
from logreg.common.limits import Limits
from logreg.common.notes import Count, LineNumbers, Listing, Note
from logreg.reading.arrays import Ints, Mask, StringArray, is_blank, is_in, matches_regex, to_mask
from logreg.reading.formats.grid import FileContents, Grid, concatenate_grids
from logreg.reading.formats.size_checks import check_blocks, check_size
from logreg.reading.guess.header import (
    HeaderFinder,
    header_index_on_line,
    no_rows_error,
    read_column_names,
)
from logreg.reading.guess.profile import PROFILE_ROWS, DataProfile, count_filled, looks_numeric
from logreg.reading.guess.totals import find_summary_rows
from logreg.reading.guess.two_row_header import TwoRowHeader, find_two_row_header
from logreg.reading.names import default_names, make_unique_names
from logreg.reading.schema import FileLayout
from logreg.settings import ReadSettings

# If a larger share of the rows has too many cells, the separator or the header is probably wrong.
MAX_LONG_ROW_SHARE = 0.1
SAMPLE_SIZE = 100  # a quick check looks at this many rows or columns
MAX_EMPTY_LINES_CHECKED = 10  # for the start of a second table
MAX_LISTED_NAMES = 5

_COMMENT_START = "^#+( |$)"
# A semicolon, a tab, a bar, two commas, or a comma that is not between digits.
_UNSPLIT_LINE = r"[;\t|]|,.*,|\D,|,\D"
# "14;3" is what remains in the middle when "3,14;3,52" is split at its decimal commas.
_SPLIT_AT_DECIMAL_COMMAS = r"^\d+ ?[€%]?[;\t| ]-?\d+$"


@dataclass(frozen=True, eq=False)
class TableBody:
    """This holds the rows of data, still as text, under unique column names."""

    layout: FileLayout
    columns: dict[str, StringArray]
    # Each column's name in the file: "" if it has none, and None if there is no header.
    typed_names: list[str | None]
    lines: Ints  # each row's line in the file
    notes: list[Note]
    header: tuple[str, ...]  # the unique names, including those of the skipped empty columns


class _SkipReason(Enum):
    """This is a reason why a row below the header is not a record."""

    REPEATED_HEADER = auto()
    COMMENT = auto()
    SUMMARY = auto()
    EXTRA_CELLS = auto()


def find_body(contents: FileContents, settings: ReadSettings, limits: Limits) -> TableBody:
    """Read a whole file, and find its header and its rows of data.

    Titles, units, comments, totals, empty rows and empty unnamed columns are skipped with a note.
    """
    notes = list(contents.notes)
    separator = contents.layout.separator
    grid, empty_lines = _read_nonempty_rows(contents, limits)
    is_header_declared = contents.layout.header_row is not None
    header, joined, start = (
        (0, None, 1) if is_header_declared else _find_header_and_start(grid, settings, notes)
    )
    rows = grid.take(slice(start, None))
    if not len(rows):
        raise no_rows_error()

    if header is None:
        typed_names = [""] * rows.usual_width
    elif joined:
        typed_names = list(joined.names)
    else:
        typed_names = read_column_names(grid, header, rows, separator)
    # A separator at the end of the header alone adds no column.
    while len(typed_names) > rows.usual_width and not typed_names[-1]:
        typed_names.pop()
    width = len(typed_names)

    if not is_header_declared:
        header_rows = grid.rows(joined.first, joined.last + 1) if joined else [typed_names]
        rows = _select_records(rows, typed_names, header_rows, settings, notes)
    empty_lines = empty_lines[empty_lines > rows.lines[0]]
    if len(empty_lines):
        notes.append(
            Note(
                "Skipped {rows:# empty row|# empty rows}, on {lines}.",
                rows=Count(len(empty_lines)),
                lines=LineNumbers(empty_lines),
            )
        )
    check_size(len(rows), width, limits)

    cells = rows.padded_columns(width)
    used = _find_used_columns(cells, typed_names, notes)
    names = default_names(width) if header is None else make_unique_names(typed_names)
    new_names = [names[index] for index in used if names[index] != typed_names[index]]
    if header is not None and new_names:
        notes.append(
            Note(
                "Where a name is absent or repeated, the column is called {names}.",
                names=Listing.quoted(new_names, MAX_LISTED_NAMES),
            )
        )
    if separator:
        is_unconfirmed = header is None and not settings.separator
        _check_separator([cells[index] for index in used], is_unconfirmed)
    header_line = 0 if header is None else int(grid.lines[header])
    return TableBody(
        # No value of the setting joins two rows, so such a header has to be guessed every time.
        layout=replace(contents.layout, header_row=None if joined else header_line),
        columns={names[index]: cells[index] for index in used},
        typed_names=[None if header is None else typed_names[index] for index in used],
        lines=rows.lines,
        notes=notes,
        header=tuple(names),
    )


def _read_nonempty_rows(contents: FileContents, limits: Limits) -> tuple[Grid, Ints]:
    """Return all the file's rows that are not empty, and the line numbers of the empty ones."""
    blocks = []
    empty_lines = []
    for block, has_content in check_blocks(contents.blocks, limits):
        blocks.append(block.take(has_content))
        empty_lines.append(block.lines[~has_content])
    return concatenate_grids(blocks), np.concatenate(empty_lines)


def _find_header_and_start(
    grid: Grid, settings: ReadSettings, notes: list[Note]
) -> tuple[int | None, TwoRowHeader | None, int]:
    """Find where the header and the data start, and add to `notes`.

    Return the index of the header (or None), its two rows if it has two, and the index of the data.
    """
    header: int | None
    joined = None
    if settings.header_row is None:
        finder = HeaderFinder(grid, settings)
        header = finder.find_header()
        if joined := find_two_row_header(grid, finder, header):
            header = joined.first
        start = finder.find_data_start(joined.last if joined else header)
        if header is None:
            notes.append(
                Note(
                    "The file seems to have no header, so its columns are called x1, x2, … If it "
                    "has one, set the header row.",
                    controls=["header_row"],
                )
            )
    elif (header := header_index_on_line(grid, settings.header_row)) is None:
        start = 0
    else:
        finder = HeaderFinder(grid.take(slice(header, None)), settings)
        start = header + finder.find_data_start(header=0)

    title_count = start if header is None else header
    if title_count:
        notes.append(
            Note(
                "Skipped {count:# line|# lines} above the table, starting {row}.",
                count=Count(title_count),
                row=_quote_row(grid, 0),
            )
        )
    if joined:
        notes.append(joined.note(grid))
    header_end = joined.last if joined else header
    if header_end is not None and start > header_end + 1:
        notes.append(
            Note(
                "Skipped the units or descriptions below the header, on {lines}: {row}.",
                lines=LineNumbers(grid.lines[header_end + 1 : start]),
                row=_quote_row(grid, header_end + 1),
            )
        )
    return header, joined, start


def _quote_row(grid: Grid, index: int) -> str:
    """Return the start of a row's text, in quotation marks, for use in a message."""
    return quote_excerpt(", ".join(cell for cell in grid.row(index) if cell))


def _find_used_columns(
    columns: list[StringArray], typed_names: list[str], notes: list[Note]
) -> list[int]:
    """Return the indices of the columns that have a name or a value, and note any others."""
    used = [
        index
        for index, (name, cells) in enumerate(zip(typed_names, columns, strict=False))
        # The first rows nearly always answer the question, and are much quicker to check.
        if name or not is_blank(cells[:SAMPLE_SIZE]).all() or not is_blank(cells).all()
    ]
    if not used:
        raise UserError("The file is empty: it has no rows with values.")
    if skipped := len(typed_names) - len(used):
        notes.append(
            Note(
                "Skipped {columns:# empty column|# empty columns} with no name.",
                columns=Count(skipped),
            )
        )
    return used


def _select_records(
    rows: Grid,
    names: list[str],
    header_rows: list[list[str]],
    settings: ReadSettings,
    notes: list[Note],
) -> Grid:
    """Return the rows below the header that are records, and add a note on each kind skipped."""
    width = len(names)

    def skip(rows: Grid, is_skipped: Mask, reason: _SkipReason) -> Grid:
        """Return the other rows and add a note, unless that would skip no rows or all of them."""
        if not is_skipped.any() or is_skipped.all():
            return rows
        notes.append(_note_on_skipped_rows(rows, is_skipped, reason, width))
        return rows.take(~is_skipped)

    is_header = np.logical_or.reduce([_repeats_header(rows, row) for row in header_rows])
    rows = skip(rows, is_header, _SkipReason.REPEATED_HEADER)
    rows = skip(rows, _is_comment_line(rows, width), _SkipReason.COMMENT)
    rows = skip(rows, find_summary_rows(rows, settings), _SkipReason.SUMMARY)
    is_long = _has_extra_cells(rows, width)
    _check_few_long_rows(rows, is_long, width)
    _check_single_table(rows, settings)
    rows = skip(rows, is_long, _SkipReason.EXTRA_CELLS)

    ends_in_unnamed_column = not names[-1] and any(names)
    min_width = width - 1 if ends_in_unnamed_column else width
    short_lines = rows.lines[rows.widths < min_width]
    if len(short_lines):
        notes.append(
            Note(
                "Found {rows:# row|# rows} with fewer cells than the table's {width:,} columns, on "
                "{lines}. The cells at the end count as missing.",
                rows=Count(len(short_lines)),
                width=width,
                lines=LineNumbers(short_lines),
            )
        )
    return rows


def _note_on_skipped_rows(rows: Grid, is_skipped: Mask, reason: _SkipReason, width: int) -> Note:
    """Say why some rows of a table of `width` columns are skipped, and quote the first of them."""
    count = Count(int(is_skipped.sum()))
    lines = LineNumbers(rows.lines[is_skipped])
    first = _quote_row(rows, int(is_skipped.argmax()))
    match reason:
        case _SkipReason.REPEATED_HEADER:
            return Note(
                "Skipped {rows:# row|# rows} with the header again, on {lines}: {first}.",
                rows=count,
                lines=lines,
                first=first,
            )
        case _SkipReason.COMMENT:
            return Note(
                "Skipped {rows:# row|# rows} with a comment, on {lines}: {first}.",
                rows=count,
                lines=lines,
                first=first,
            )
        case _SkipReason.SUMMARY:
            return Note(
                "Skipped {rows:# row|# rows} of totals or remarks, on {lines}: {first}.",
                rows=count,
                lines=lines,
                first=first,
            )
        case _SkipReason.EXTRA_CELLS:
            return Note(
                "Skipped {rows:# row|# rows} with more cells than the table's "
                "{columns:# column|# columns}, on {lines}: {first}.",
                rows=count,
                columns=Count(width),
                lines=lines,
                first=first,
            )


def _repeats_header(rows: Grid, names: list[str]) -> Mask:
    """Return which rows repeat the header, as they do in files that were joined end to end."""
    # A single name, or names that are all numbers, could equal a record by chance.
    is_distinctive = count_filled(names) > 1 and not all(map(looks_numeric, filter(None, names)))
    is_repeat = np.full(len(rows), is_distinctive)
    for cells, name in zip(rows.columns, names, strict=False):
        if not is_repeat.any():
            break
        is_repeat &= is_in(cells, [name, f" {name}", f"\ufeff{name}"])
    return is_repeat


def _is_comment_line(rows: Grid, width: int) -> Mask:
    """Return which rows start with "# " and do not have the table's `width`."""
    # The quick test goes first, so that the pattern is matched against only a few rows.
    is_comment = to_mask(pc.starts_with(rows.columns[0], "#"))
    is_comment &= rows.widths != width
    is_comment[is_comment] = matches_regex(rows.columns[0].filter(is_comment), _COMMENT_START)
    return is_comment


def _has_extra_cells(rows: Grid, width: int) -> Mask:
    """Return which rows have more cells than `width`, so that their values may have shifted."""
    is_long = rows.has_content(first_column=width)
    # An empty extra cell shows a shift too, if a value has moved into a mostly empty last column.
    if rows.usual_width == width and (rows.widths > width).any():
        has_last_value = ~is_blank(rows.columns[width - 1])
        if has_last_value.mean() < 0.5:
            is_long |= (rows.widths > width) & has_last_value
    return is_long


def _check_few_long_rows(rows: Grid, is_long: Mask, width: int) -> None:
    """Raise `UserError` if too many rows have extra cells for them to be simply skipped."""
    if is_long.all() or is_long.sum() > max(MAX_LONG_ROW_SHARE * len(rows), 1):
        raise UserError(
            "There are {rows:# row|# rows} with more cells than the table's "
            "{columns:# column|# columns}, on {lines}: {first}. Check the separator and the header "
            "row, and that any cell which holds the separator is in quotation marks.",
            rows=Count(int(is_long.sum())),
            columns=Count(width),
            lines=LineNumbers(rows.lines[is_long]),
            first=_quote_row(rows, int(is_long.argmax())),
            controls=["separator", "header_row"],
        )


def _check_single_table(rows: Grid, settings: ReadSettings) -> None:
    """Raise `UserError` if an empty line is followed by the header of a second table."""
    # The first table needs at least three rows, and the second at least two.
    after_empty_lines = np.flatnonzero(np.diff(rows.lines[2:-1]) > 1) + 3
    for start in after_empty_lines[:MAX_EMPTY_LINES_CHECKED].tolist():
        profile = DataProfile(rows.rows(max(start - PROFILE_ROWS, 0), start), settings)
        # The second header may be below a title.
        for index, row in enumerate(rows.rows(start, start + 2), start):
            if profile.count_numbers(row) or profile.count_known_labels(row):
                break
            if profile.count_words(row) > 1:
                raise UserError(
                    "A second table seems to start on line {line}: {row}. Keep one table in each "
                    "file or sheet.",
                    line=int(rows.lines[index]),
                    row=_quote_row(rows, index),
                )


def _check_separator(columns: list[StringArray], is_unconfirmed: bool) -> None:
    """Raise `UserError` if a wrong separator has left lines whole or cut numbers in two.

    `is_unconfirmed` says that the separator was guessed, and that no header confirms it.
    """
    if len(columns) == 1:
        suspects, pattern = columns, _UNSPLIT_LINE
    elif is_unconfirmed:
        suspects, pattern = columns[1:SAMPLE_SIZE], _SPLIT_AT_DECIMAL_COMMAS
    else:
        return
    for cells in suspects:
        has_several_values = matches_regex(cells[:SAMPLE_SIZE], pattern)
        if has_several_values.mean() > 0.5:
            raise UserError(
                "Cells such as {cell} seem to hold several values. Set the separator, and check "
                "that whole lines are not in quotation marks.",
                cell=quote_excerpt(cells[int(has_several_values.argmax())].as_py()),
                controls=["separator"],
            )
