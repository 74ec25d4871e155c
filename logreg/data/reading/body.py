"""The header and the rows of data, cut out of the grid, with every other row accounted for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logreg.data.reading.arrays import BLANKS, Mask, among, is_blank, mask, matches
from logreg.data.reading.grid import Grid, check_size
from logreg.data.reading.header import PROFILE_ROWS, Layout, find_layout
from logreg.data.reading.looks import Profile, filled, is_comment, is_figure
from logreg.data.reading.missing import Markers
from logreg.data.reading.totals import find_summaries
from logreg.data.reading.wording import on_lines, quoted
from logreg.data.table import Format, Kind
from logreg.errors import UserError
from logreg.limits import Limits
from logreg.wording import counted

LONG_ROW_SHARE = 0.1
PROBE = 1_000
GAPS = 10


@dataclass(frozen=True, eq=False)
class Body:
    grid: Grid
    width: int  # further columns of the grid hold only the overflow of rows that are too long
    header: list[str] | None  # as typed
    names: list[str] | None  # trimmed, and completed from the row above
    header_line: int
    unreadable: Mask  # rows with too many cells, whose values cannot be told apart
    notes: list[str]


def find_body(
    grid: Grid, format: Format, markers: Markers, limits: Limits, known: Mapping[str, Kind] | None
) -> Body:
    """`known` is given for new rows, of which every record has to come back."""
    cautious = known is not None
    layout = find_layout(grid, format.header_row, markers, known)
    notes = _notes_on_head(grid, layout, format)
    rows = grid.take(slice(layout.start, None))
    if not len(rows):
        raise UserError(
            "The file has a header but no rows of data. If its first line is data, set the "
            "header row (--header-row) to 0."
        )

    header = names = None
    width = int(np.bincount(rows.widths).argmax())
    if layout.header is not None:
        header = _header_cells(grid, layout.header, rows, format, notes)
        names = _names(grid, layout, header)
        # A separator at the end of the header alone adds no column.
        named = max((at + 1 for at, name in enumerate(names) if name), default=0)
        width = min(len(header), max(named, width))
        names = names[:width]
        rows = _skip(rows, _repeats(rows, names), "that repeats the header", notes)
    rows = _skip(rows, _comments(rows, width), "with a comment", notes)
    rows = _skip(rows, find_summaries(rows, markers, cautious), "of totals or remarks", notes)

    unreadable = _too_long(rows, width, notes, cautious)
    if not cautious:
        _check_one_table(rows, markers)
        rows, unreadable = rows.take(~unreadable), unreadable[~unreadable]
    _note_short_rows(rows, width, names, notes)
    above = grid.lines[layout.start - 1] if layout.start else 0
    if cautious:
        filled_lines = rows.lines[unreadable]
        rows = _with_empty_rows(rows, above, width, limits)
        unreadable = np.isin(rows.lines, filled_lines)
    _note_empty_rows(rows, above, notes)
    check_size(len(rows), width, limits)
    line = 0 if layout.header is None else int(grid.lines[layout.header])
    return Body(rows, width, header, names, line, unreadable, notes)


def _first_cells(grid: Grid, index: int) -> str:
    return quoted(", ".join(cell for cell in grid.row(index) if cell))


def _notes_on_head(grid: Grid, layout: Layout, format: Format) -> list[str]:
    notes = []
    titles = layout.start if layout.header is None else layout.header
    if titles:
        notes.append(
            f"Skipped {counted(titles, 'line')} above the table, starting {_first_cells(grid, 0)}."
        )
    if layout.header is None and format.header_row is None:
        notes.append(
            "The file seems to have no header, so its columns are called x1, x2, … If it has "
            "one, set the header row (--header-row)."
        )
    if layout.header is not None and layout.start > layout.header + 1:
        lines = grid.lines[layout.header + 1 : layout.start]
        notes.append(
            f"Skipped the units or descriptions below the header, on {on_lines(lines)}: "
            f"{_first_cells(grid, layout.header + 1)}."
        )
    return notes


def _header_cells(grid: Grid, at: int, rows: Grid, format: Format, notes: list[str]) -> list[str]:
    cells: list[str] = [column[at].as_py() for column in grid.columns[: grid.widths[at]]]
    usual = int(np.bincount(rows.widths).argmax())
    if cells[0] == "#" and len(cells) == usual + 1:  # NumPy's header is a comment
        return cells[1:]
    if usual == len(cells) + 1 and _has_row_names(rows.take(slice(PROBE)), usual, format):
        notes.append(
            "The header has one name fewer than the rows have cells, so the first column was "
            "taken for row names, as R writes them."
        )
        return ["", *cells]
    return cells


def _has_row_names(rows: Grid, width: int, format: Format) -> bool:
    first = rows.columns[0]
    if is_blank(rows.columns[width - 1]).all() or len(pc.unique(first)) < len(rows):
        return False
    if (rows.widths < width).mean() > LONG_ROW_SHARE:
        return False
    labels: list[str] = first.to_pylist()
    if not any(map(is_figure, labels)):
        return True
    if not matches(first, r"^ *\d{1,9}$").all():
        return False
    # With commas, the extra cell may instead be the decimals of a number.
    return format.separator != "," or labels == [str(row + 1) for row in range(len(rows))]


def _names(grid: Grid, layout: Layout, header: list[str]) -> list[str]:
    names = [cell.strip(BLANKS) for cell in header]
    if names[0].startswith("# ") and not names[0].startswith("# of "):
        names[0] = names[0][2:]
    if layout.groups is not None:
        names = [name or group for name, group in zip(names, grid.row(layout.groups), strict=False)]
    return names


def _skip(rows: Grid, skipped: Mask, what: str, notes: list[str]) -> Grid:
    if not skipped.any() or skipped.all():
        return rows
    lines = rows.lines[skipped]
    what = what if len(lines) == 1 else what.replace("repeats", "repeat")
    notes.append(
        f"Skipped {counted(len(lines), 'row')} {what}, on {on_lines(lines)}: "
        f"{_first_cells(rows, int(skipped.argmax()))}."
    )
    return rows.take(~skipped)


def _repeats(rows: Grid, names: list[str]) -> Mask:
    """Files that were joined end to end have their header more than once."""
    same = np.full(len(rows), filled(names) > 1 and not all(map(is_figure, filter(None, names))))
    for column, name in zip(rows.columns, names, strict=False):
        if not same.any():
            break
        same &= among(column, [name, f" {name}", f"\ufeff{name}"])
    return same


def _comments(rows: Grid, width: int) -> Mask:
    comments: Mask = mask(pc.starts_with(rows.columns[0], "#")) & (rows.widths != width)
    if comments.any():
        cells = rows.columns[0].filter(comments).to_pylist()
        comments[comments] = [cell == "#" or is_comment([cell]) for cell in cells]
    return comments


def _check_one_table(rows: Grid, markers: Markers) -> None:
    """A gap with another header below it starts a second table, whose columns are different."""
    gaps = np.concatenate([rows.empty_lines[:GAPS], rows.blank_lines[:GAPS]])
    for at in np.unique(np.searchsorted(rows.lines, gaps)).tolist():
        if not 3 <= at < len(rows) - 1:
            continue
        profile = Profile(rows.rows(max(at - PROFILE_ROWS, 0), at), markers)
        for index, row in enumerate(rows.rows(at, at + 2), at):
            if any(map(is_figure, row)) or profile.familiar(row):
                break
            if profile.words_for_figures(row) > 1:
                raise UserError(
                    f"A second table seems to start on line {rows.lines[index]}: "
                    f"{_first_cells(rows, index)}. Keep one table in each file or sheet."
                )


def _too_long(rows: Grid, width: int, notes: list[str], kept: bool) -> Mask:
    long = np.zeros(len(rows), bool)
    for column in rows.columns[width:]:
        long |= ~is_blank(column)
    # Where rows do not end in spare separators, an empty extra cell also shows a shift.
    if np.median(rows.widths) == width and width > 1:
        last = ~is_blank(rows.columns[width - 1]) if (rows.widths > width).any() else long
        long |= (rows.widths > width) & last & bool(last.mean() < 0.5)
    if not long.any():
        return long
    lines = rows.lines[long]
    problem = (
        f"more cells than the table's {counted(width, 'column')}, on {on_lines(lines)}: "
        f"{_first_cells(rows, int(long.argmax()))}"
    )
    if long.all() or len(lines) > max(LONG_ROW_SHARE * len(rows), 1):
        raise UserError(
            f"{len(lines):,} of {counted(len(rows), 'row')} have {problem}. Check the separator "
            "(--separator) and the header row (--header-row), and that any cell which holds the "
            "separator is in quotation marks."
        )
    verb = "Took no values from" if kept else "Skipped"
    notes.append(f"{verb} {counted(len(lines), 'row')} with {problem}.")
    return long


def _note_short_rows(rows: Grid, width: int, names: list[str] | None, notes: list[str]) -> None:
    if names is not None:
        width = max((index + 1 for index, name in enumerate(names) if name), default=0)
    lines = rows.lines[rows.widths < width]
    if len(lines):
        notes.append(
            f"Found {counted(len(lines), 'row')} with fewer cells than the table's {width:,} "
            f"columns, on {on_lines(lines)}. The cells at the end count as missing."
        )


def _with_empty_rows(rows: Grid, above: int, width: int, limits: Limits) -> Grid:
    """Puts back the empty rows among the data: they are records with every value missing."""
    empty = rows.empty_lines if width > 1 else np.union1d(rows.empty_lines, rows.blank_lines)
    empty = empty[(empty > above) & (empty < rows.lines[-1])]
    if not len(empty):
        return rows
    check_size(len(rows) + len(empty), len(rows.columns), limits)
    lines = np.concatenate([rows.lines, empty])
    order = np.argsort(lines)
    added = order >= len(rows)
    source = np.where(added, 0, order)
    return replace(
        rows,
        columns=[c.take(pa.array(source, mask=added)).fill_null("") for c in rows.columns],
        lines=lines[order],
        widths=np.where(added, width, rows.widths[source]),
        stored=None if rows.stored is None else rows.stored[source] & ~added[:, None],
        empty_lines=np.setdiff1d(rows.empty_lines, empty),
        blank_lines=np.setdiff1d(rows.blank_lines, empty),
    )


def _note_empty_rows(rows: Grid, above: int, notes: list[str]) -> None:
    blank = rows.blank_lines[rows.blank_lines < rows.lines[-1]]
    empty = np.sort(np.concatenate([rows.empty_lines, blank]))
    empty = empty[empty > above]
    if len(empty):
        notes.append(f"Skipped {counted(len(empty), 'empty row')}, on {on_lines(empty)}.")
