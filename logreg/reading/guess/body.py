"""The rows of data and their names, cut out of a file, with every other row accounted for."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from logreg.common.errors import UserError
from logreg.common.formatting import Remark, counted, on_lines, quote_excerpt, quoted
from logreg.common.limits import Limits
from logreg.reading.arrays import Ints, Mask, StringArray, is_blank, is_in, matches_regex, to_mask
from logreg.reading.formats.grid import (
    FileContents,
    Grid,
    check_size,
    concatenate_grids,
    within_limits,
)
from logreg.reading.guess.header import (
    PROFILE_ROWS,
    DataProfile,
    HeaderFinder,
    column_names,
    filled,
    is_figure,
    row_on_line,
)
from logreg.reading.guess.totals import find_summaries
from logreg.reading.names import make_unique_names
from logreg.reading.schema import FileLayout
from logreg.settings import ReadSettings

LONG_ROW_SHARE = 0.1
PROBE = 100
NO_ROWS = Remark(
    "The file has a header but no rows of data. If its first line is data, set the header row "
    "to 0.",
    "header_row",
)


@dataclass(frozen=True, eq=False)
class TableBody:
    layout: FileLayout
    columns: dict[str, StringArray]
    typed_names: list[str | None]  # "" for a column without one, None if there is no header
    lines: Ints
    notes: list[str]
    header: tuple[str, ...]  # with those that were skipped


def find_body(contents: FileContents, settings: ReadSettings, limits: Limits) -> TableBody:
    notes, blocks, empty = list(contents.notes), [], []
    for block, is_filled in within_limits(contents.blocks, limits):
        blocks.append(block.take(is_filled))
        empty.append(block.lines[~is_filled])
    grid, is_declared = concatenate_grids(blocks), contents.layout.header_row is not None
    header, start = (0, 1) if is_declared else _head(grid, settings, notes)
    rows = grid.take(slice(start, None))
    if not len(rows):
        raise UserError(NO_ROWS)
    typed = (
        [""] * rows.usual_width
        if header is None
        else column_names(grid, header, rows, contents.layout.separator)
    )
    # A separator at the end of the header alone adds no column.
    while len(typed) > rows.usual_width and not typed[-1]:
        typed.pop()
    if not is_declared:
        rows = _records(rows, typed, settings, notes)
    if len(below := (lines := np.concatenate(empty))[lines > rows.lines[0]]):
        notes.append(f"Skipped {counted(len(below), 'empty row')}, on {on_lines(below)}.")
    check_size(len(rows), len(typed), limits)

    names = (
        make_unique_names(typed)
        if header is not None
        else [f"x{at + 1}" for at in range(len(typed))]
    )
    cells = rows.padded_columns(len(typed))
    used = [
        at
        for at, name in enumerate(typed)
        if name or not is_blank(cells[at][:PROBE]).all() or not is_blank(cells[at]).all()
    ]
    if not used:
        raise UserError("The file is empty: it has no rows with values.")
    if skipped := len(typed) - len(used):
        notes.append(f"Skipped {counted(skipped, 'empty column')} with no name.")
    if header is not None and (made_up := [names[at] for at in used if names[at] != typed[at]]):
        notes.append(
            f"Where a name is absent or repeated, the column is called {quoted(made_up, 5)}."
        )
    if contents.layout.separator:
        _check_separated([cells[at] for at in used], header is None and not settings.separator)
    return TableBody(
        replace(contents.layout, header_row=0 if header is None else int(grid.lines[header])),
        {names[at]: cells[at] for at in used},
        [None if header is None else typed[at] for at in used],
        rows.lines,
        notes,
        tuple(names),
    )


def _head(grid: Grid, settings: ReadSettings, notes: list[str]) -> tuple[int | None, int]:
    """The positions of the header and of the first row of data."""
    header: int | None
    if settings.header_row is None:
        head = HeaderFinder(grid, settings)
        header = head.header()
        start = head.start(header)
        if header is None:
            notes.append(
                Remark(
                    "The file seems to have no header, so its columns are called x1, x2, … If it "
                    "has one, set the header row.",
                    "header_row",
                )
            )
    elif (header := row_on_line(grid, settings.header_row)) is None:
        start = 0
    else:
        start = header + HeaderFinder(grid.take(slice(header, None)), settings).start(0)
    if titles := start if header is None else header:
        notes.append(
            f"Skipped {counted(titles, 'line')} above the table, starting {_shown(grid, 0)}."
        )
    if header is not None and start > header + 1:
        notes.append(
            f"Skipped the units or descriptions below the header, on "
            f"{on_lines(grid.lines[header + 1 : start])}: {_shown(grid, header + 1)}."
        )
    return header, start


def _shown(grid: Grid, index: int) -> str:
    return quote_excerpt(", ".join(cell for cell in grid.row(index) if cell))


def _records(rows: Grid, names: list[str], settings: ReadSettings, notes: list[str]) -> Grid:
    def without(skipped: Mask, what: str) -> Grid:
        if not skipped.any() or skipped.all():
            return rows
        lines, first = rows.lines[skipped], _shown(rows, int(skipped.argmax()))
        notes.append(f"Skipped {counted(len(lines), 'row')} {what}, on {on_lines(lines)}: {first}.")
        return rows.take(~skipped)

    width = len(names)
    # Files that were joined end to end have their header more than once.
    repeats = np.full(len(rows), filled(names) > 1 and not all(map(is_figure, filter(None, names))))
    for column, name in zip(rows.columns, names, strict=False):
        if repeats.any():
            repeats &= is_in(column, [name, f" {name}", f"\ufeff{name}"])
    rows = without(repeats, "with the header again")
    comments = to_mask(pc.starts_with(rows.columns[0], "#")) & (rows.widths != width)
    comments[comments] = matches_regex(rows.columns[0].filter(comments), "^#+( |$)")
    rows = without(comments, "with a comment")
    rows = without(find_summaries(rows, settings), "of totals or remarks")

    long, what = (
        shifted(rows, width),
        f"with more cells than the table's {counted(width, 'column')}",
    )
    if long.all() or long.sum() > max(LONG_ROW_SHARE * len(rows), 1):
        raise UserError(
            f"There are {counted(int(long.sum()), 'row')} {what}, on {on_lines(rows.lines[long])}: "
            f"{_shown(rows, int(long.argmax()))}. Check the separator and the header "
            "row, and that any cell which holds the separator is in quotation marks.",
            "separator",
            "header_row",
        )
    _check_one_table(rows, settings)
    rows = without(long, what)
    if len(short := rows.lines[rows.widths < width - (not names[-1] and any(names))]):
        notes.append(
            f"Found {counted(len(short), 'row')} with fewer cells than the table's {width:,} "
            f"columns, on {on_lines(short)}. The cells at the end count as missing."
        )
    return rows


def shifted(rows: Grid, width: int) -> Mask:
    """Rows with too many cells, whose values cannot be told apart."""
    long = rows.has_content(width)
    # Where rows do not end in spare separators, an empty extra cell shows a shift too.
    if rows.usual_width == width and (rows.widths > width).any():
        last = ~is_blank(rows.columns[width - 1])
        long |= (rows.widths > width) & last & bool(last.mean() < 0.5)
    return long


def _check_one_table(rows: Grid, settings: ReadSettings) -> None:
    """A gap with another header below it starts a second table, whose columns are different."""
    for at in (np.flatnonzero(np.diff(rows.lines[2:-1]) > 1)[:10] + 3).tolist():
        profile = DataProfile(rows.rows(max(at - PROFILE_ROWS, 0), at), settings)
        for index, row in enumerate(rows.rows(at, at + 2), at):
            if profile.figures_in(row) or profile.familiar(row):
                break
            if profile.words(row) > 1:
                raise UserError(
                    f"A second table seems to start on line {rows.lines[index]}: "
                    f"{_shown(rows, index)}. Keep one table in each file or sheet."
                )


def _check_separated(columns: list[StringArray], headerless: bool) -> None:
    """A wrong separator leaves lines whole, or cuts numbers at their decimal commas."""
    if len(columns) == 1:
        suspects, pattern = columns, r"[;\t|]|,.*,|\D,|,\D"
    else:
        suspects, pattern = columns[1:PROBE] * headerless, r"^\d+ ?[€%]?[;\t| ]-?\d+$"
    for cells in suspects:
        if (several := matches_regex(cells[:PROBE], pattern)).mean() > 0.5:
            raise UserError(
                f"Cells such as {quote_excerpt(cells[int(several.argmax())].as_py())} seem to hold "
                "several values. Set the separator, and check that whole lines are "
                "not in quotation marks.",
                "separator",
            )
