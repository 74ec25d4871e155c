"""This module recognises a header of two rows, and joins them into one name for each column.

Survey tools, spreadsheets and pandas write a heading above a group of columns, and each column's
own name below it. The heading is either repeated or followed by empty cells:

    id, Before,    , After,
      , Pulse,  BP, Pulse, BP       id, Before Pulse, Before BP, After Pulse, After BP
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from logreg.common.notes import Action, Note
from logreg.reading.formats.grid import Grid
from logreg.reading.guess.header import PERIOD, RULE, UNIT, HeaderFinder, to_one_line
from logreg.reading.guess.profile import count_filled, is_comment, looks_numeric
from logreg.reading.vocabulary import is_one_of

# Qualtrics ends its rows of descriptions with cells such as {"ImportId":"QID1"}.
_IMPORT_ID = re.compile(r"\{\W*ImportId")


@dataclass(frozen=True)
class TwoRowHeader:
    """This holds the joined names, and the indices of the header's first and last rows.

    The last row is the second, unless pandas has put the name of its index on a third.
    """

    first: int
    last: int
    names: list[str]

    def note(self, grid: Grid) -> Note:
        """Say that the rows were joined, and offer each of them as the only header."""
        lines = grid.lines[self.first : self.first + 2].tolist()
        return Note(
            "The header seems to take two rows, so the names on lines {upper} and {lower} are "
            "joined. To use only one of them, set the header row.",
            upper=lines[0],
            lower=lines[1],
            controls=["header_row"],
            actions=[
                Action(Note("Use only line {line} as the header", line=line), {"header_row": line})
                for line in lines
            ],
        )


def find_two_row_header(
    grid: Grid, finder: HeaderFinder, header: int | None
) -> TwoRowHeader | None:
    """Return the header of two rows, if there is one. `header` is the best single row, if any."""
    rows = finder.rows
    if header is not None and _may_be_pair(grid, finder, header) and _is_not_record(finder, header):
        return join_header_rows(rows, header)
    # Neither row need look like a header by itself, if most of its cells are empty or numeric.
    lower_rows = [finder.first_data - 1, finder.first_data] if header is None else [header]
    for lower in lower_rows:
        upper = lower - 1
        if (
            _may_be_pair(grid, finder, upper)
            and not _is_title(rows[upper], rows[lower])
            and (lower == header or _is_not_record(finder, upper))
        ):
            return join_header_rows(rows, upper)
    return None


def join_header_rows(rows: Sequence[Sequence[str]], first: int) -> TwoRowHeader:
    """Join the row `first` and the next one. The names may still be empty or repeated."""
    upper, lower = rows[first], rows[first + 1]
    counts = Counter(upper)
    names = []
    for heading, cell, name in zip(_spread_headings(upper, lower), upper, lower, strict=True):
        is_placeholder = bool(cell) and counts[cell] == 1 and _is_placeholder(name)
        parts = [heading] if is_placeholder or name == heading else [heading, name]
        names.append(to_one_line(" ".join(filter(None, parts))))

    last = first + 1
    if last + 1 < len(rows) and _names_only_the_index(rows[last + 1], names):
        last += 1
        names = [name or to_one_line(cell) for name, cell in zip(names, rows[last], strict=True)]
    return TwoRowHeader(first, last, names)


def _spread_headings(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """Return each column's heading: its cell of `upper`, or that of the group which it is in."""
    headings = list(upper)
    groups: list[list[int]] = []
    is_in_group = False
    for column, (heading, name) in enumerate(zip(upper, lower, strict=True)):
        if not name or name == heading:  # a cell that is merged over both rows heads no group
            is_in_group = False
        elif heading:
            is_in_group = True
            groups.append([column])
        elif is_in_group:
            groups[-1].append(column)

    # Nothing marks the end of the last group. If it repeats the names of the one before, then any
    # further columns, such as an outcome, are outside it. A survey has no columns of that kind.
    is_survey = any(_is_placeholder(lower[group[0]]) for group in groups)
    if len(groups) > 1 and not is_survey:
        previous, last = ([lower[column] for column in group] for group in groups[-2:])
        if last[: len(previous)] == previous:
            del groups[-1][len(previous) :]
    for group in groups:
        for column in group:
            headings[column] = upper[group[0]]
    return headings


def _is_placeholder(cell: str) -> bool:
    """Return whether a cell says only that its column holds the answer to the question above."""
    return is_one_of(cell, "answer_placeholder")


def _names_only_the_index(row: Sequence[str], names: Sequence[str]) -> bool:
    """Return whether a row has words in the first columns, which have no name, and nothing else."""
    index_width = count_filled(row)
    index_cells = row[:index_width]
    are_words = all(cell and not looks_numeric(cell) for cell in index_cells)
    return index_width > 0 and are_words and not any(names[:index_width])


def _may_be_pair(grid: Grid, finder: HeaderFinder, first: int) -> bool:
    """Return whether the row after `first` tells apart some columns that `first` does not."""
    if not 0 <= first < len(finder.rows) - 2:
        return False
    upper, lower, following = finder.rows[first : first + 3]
    line_count = 1 + sum(cells[first].as_py().count("\n") for cells in grid.columns)
    if grid.lines[first + 1] - grid.lines[first] > line_count:
        return False
    if is_comment(upper) or is_comment(lower) or any(map(_IMPORT_ID.match, [*lower, *following])):
        return False
    # A line that merely stops short, as a title or R's header does, leaves no cell empty.
    typed_width = grid.widths[first]
    if typed_width < grid.widths[first + 1] and all(upper[:typed_width]):
        return False

    names_by_heading = defaultdict(set)
    for heading, name in zip(upper[1:], lower[1:], strict=True):
        if not RULE.fullmatch(name) and not finder.profile.is_missing(name):
            names_by_heading[heading].add(name)
    if upper[0] and lower[0]:
        names_by_heading[upper[0]].add(lower[0])
    if "" in names_by_heading:
        return True
    names = [name for name in lower if name]
    if names and all(map(_is_placeholder, names)):
        return True
    is_units_row = 2 * sum(bool(UNIT.fullmatch(name)) for name in names) > len(names)
    return not is_units_row and any(len(group) > 1 for group in names_by_heading.values())


def _is_not_record(finder: HeaderFinder, first: int) -> bool:
    """Return whether the row after `first` has a cell unlike data, and none that is data."""
    profile = finder.profile
    upper, lower = finder.rows[first : first + 2]
    records = [row for row in finder.rows[first + 2 :] if row not in (upper, lower)]
    has_name = False
    for column, cell in enumerate(lower):
        if profile.is_missing(cell):
            continue
        values = [row[column] for row in records if row[column]]
        levels = set(values)
        if column in profile.numeric_columns and looks_numeric(cell):
            # A year names a column only if the column holds something other than years.
            if not PERIOD.fullmatch(cell) or any(map(PERIOD.fullmatch, levels)):
                return False
            has_name |= lower.count(cell) > 1
        elif levels == {cell}:
            # A ticked box repeats its column's name. A record would also have a first cell.
            has_name |= not lower[0] and len(values) < len(records)
        elif cell in levels:
            return False
        elif column not in profile.numeric_columns:
            has_name |= _is_placeholder(cell) or 0 < 2 * len(levels) <= len(values)
    if profile.count_words(lower):
        return True
    # A record can have one rare level, but then it has no placeholder, gap or repeated name.
    return has_name and (not _is_complete(upper, lower) or any(map(_is_placeholder, lower)))


def _is_complete(upper: Sequence[str], lower: Sequence[str]) -> bool:
    """Return whether `lower` has a different cell for every column that `upper` names."""
    pairs = zip(upper, lower, strict=True)
    has_gap = any(heading and name in ("", heading) for heading, name in pairs)
    return not has_gap and not _has_repeats(lower)


def _has_repeats(row: Sequence[str]) -> bool:
    """Return whether two of a row's non-empty cells are equal."""
    return len(set(row) - {""}) < count_filled(row)


def _is_title(upper: Sequence[str], lower: Sequence[str]) -> bool:
    """Return whether the row above some names is a title or a detail such as "Exported:, 1 May"."""
    headings = [cell for cell in upper if cell]
    if upper[0].endswith(":") or (upper[0] and len(set(headings)) == 1):
        return True
    spread = _spread_headings(upper, lower)
    if len(set(zip(spread, lower, strict=True))) > len(set(lower)) and _has_repeats(lower):
        return False  # the headings tell equal names apart
    if len(headings) == 1 or any(looks_numeric(cell) or ":" in cell for cell in headings):
        return True
    if not upper[0] or _has_repeats(upper) or not _is_complete(upper, lower):
        return False
    # "Exported by, Ann,," looks like one group of columns, but not like two.
    group_count = sum(count > 1 for count in Counter(filter(None, spread)).values())
    has_closed_group = group_count == 1 and len(headings) > 2 and bool(upper[-1])
    return group_count < 2 and not has_closed_group
