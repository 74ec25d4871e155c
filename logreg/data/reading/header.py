"""Which row names the columns, and where the data start."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from logreg.data.labels import label_key
from logreg.data.reading.grid import SPARE_ROWS, Grid
from logreg.data.reading.looks import UNIT, Profile, filled, is_comment, is_figure
from logreg.data.reading.missing import Markers
from logreg.data.table import Kind
from logreg.errors import UserError

PROFILE_ROWS = 30
HEAD_CELLS = 100_000
MOST_UNIT_ROWS = 3

_UNIT = re.compile(
    rf"{UNIT}|[(\[{{].*[)\]}}]|[%‰$€£¥]|usd|eur|gbp|chf|units?|count|percent"
    r"|text|string|numeric|integer|float|continuous|discrete",
    re.IGNORECASE,
)
_PERIOD = re.compile(r"(19|20)\d\d|\d+[-–/]\d+([-/]\d+)?|\d+\.\d+\.\d+")


@dataclass(frozen=True)
class Layout:
    """Positions among the grid's rows. Those between `header` and `start` hold units."""

    header: int | None
    start: int
    groups: int | None = None  # a row above the header, which names what the header does not


def find_layout(
    grid: Grid, header_line: int | None, markers: Markers, known: Mapping[str, Kind] | None
) -> Layout:
    """`known` are names to expect, given when no row may be lost for what it holds."""
    if header_line == 0:
        return Layout(None, 0)
    if header_line is not None:
        at = _row_on_line(grid, header_line)
        head = _Head(grid.take(slice(at, None)), markers)
        return Layout(at, at + head.start_below(0, cautious=known is not None))
    head = _Head(grid, markers)
    header = head.row_naming(known or ())
    if header is None:
        header = head.find_header()
        if header is not None and known and head.holds_positions(header, known):
            return Layout(None, header)
    if header is None:
        return Layout(None, head.start_without_header())
    groups = None
    if head.is_completed_by_next(header):
        header += 1
    if header and head.completes(header - 1, header):
        groups = header - 1
    return Layout(header, head.start_below(header, cautious=known is not None), groups)


def _row_on_line(grid: Grid, line: int) -> int:
    at = int(np.searchsorted(grid.lines, min(max(line, 0), grid.lines[-1] + 1)))
    if at == len(grid) or grid.lines[at] != line:
        raise UserError(
            f"No row starts on line {line}: the file's rows are on lines {grid.lines[0]} to "
            f"{grid.lines[-1]}. Set the header row (--header-row) to the line that names the "
            "columns, or to 0 for none."
        )
    return at


class _Head:
    """The first rows of a file, judged against the data further down."""

    def __init__(self, grid: Grid, markers: Markers) -> None:
        count = min(SPARE_ROWS, max(HEAD_CELLS // len(grid.columns), 20))
        self.rows = grid.rows(0, count)
        self.lines, self.widths = grid.lines[:count], grid.widths[:count]
        self.markers = markers
        later = [row for row in self.rows[1:] if not is_comment(row)] or self.rows[-1:]
        # Lone cells are titles and footnotes, unless the table has nothing else.
        later = [row for row in later if filled(row) > 1] or later
        self.profile = Profile(later[len(later) // 2 :][-PROFILE_ROWS:], markers)
        self.first_data = self._find_first_data()

    def _find_first_data(self) -> int:
        """The first well-filled row of figures that has no heading just below it."""
        profile = self.profile
        for index, row in enumerate(self.rows):
            if not self._is_full(row) or is_comment(row):
                continue
            if not profile.figures:
                return index
            nearby = self.rows[index : index + 3]
            if profile.figures_in(row) and not any(map(self._is_heading, nearby)):
                return index
        return len(self.rows)

    def _is_full(self, row: Sequence[str]) -> bool:
        return filled(row) >= max(0.6 * self.profile.usual_fill, min(self.profile.usual_fill, 2))

    def _is_heading(self, row: Sequence[str]) -> bool:
        return self.profile.is_wordy(row) and not self.profile.familiar(row)

    def row_naming(self, known: Collection[str]) -> int | None:
        keys = {label_key(name) for name in known}
        rows = self.rows[: self.first_data + 20] if keys else []
        hits = [len(keys.intersection(map(label_key, row))) for row in rows]
        best = max(hits, default=0)
        # Names that are numbers can turn up in any row of data.
        if best == 0 or (best < len(keys) and all(map(is_figure, keys))):
            return None
        index = hits.index(best)
        return index if index <= self.first_data or 2 * best > len(keys) else None

    def holds_positions(self, index: int, known: Mapping[str, Kind]) -> bool:
        """Whether this row could be data for columns that are known only as x1, x2, …"""
        cells = {f"x{at + 1}": cell for at, cell in enumerate(self.rows[index])}
        numbers = [cells.get(name, "") for name, kind in known.items() if kind == "number"]
        return cells.keys() >= known.keys() and (not numbers or any(map(is_figure, numbers)))

    def find_header(self) -> int | None:
        if not self.profile.figures:
            return self._header_among_text()
        first = self.first_data
        if first < len(self.rows) and self._names_with_figures(first):
            return first
        candidates = [index for index in range(first) if self._may_name_columns(index)]
        if not candidates:
            return None
        best = max(candidates, key=self._merit)
        return self._past_details(best, candidates)

    def _may_name_columns(self, index: int) -> bool:
        row = self.rows[index]
        if is_comment(row) and (row[0][0] == "@" or self.widths[index] != np.median(self.widths)):
            return False
        used = len(self.profile.used)
        wide = filled(row) > 1 and 2 * filled(row) >= self.profile.usual_fill
        # R and pandas leave the index unnamed, so two columns may have one name.
        alone = used == 1 or (used == 2 and not row[0])
        words = self.profile.words_for_figures(row)
        if words == 1 and self.profile.figures_in(row):  # perhaps data, with one slip
            return wide and self._names_with_figures(index)
        return (wide or alone) and words > 0

    def _merit(self, index: int) -> float:
        """Names are many, all different, not figures or units, and close above the data."""
        row = self.rows[index]
        names = {cell for cell in row[: max(self.profile.used) + 1] if cell}
        merit = sum(0.5 if _UNIT.fullmatch(n) or is_figure(n) else 1 for n in names)
        merit = len(names) if index == 0 and not any(map(is_figure, names)) else merit
        last = min(self.first_data, len(self.rows) - 1)
        gap = self.lines[last] - self.lines[index] > last - index
        far = last - index > MOST_UNIT_ROWS + 1
        detail = is_comment(row) or row[0].endswith(":")
        return merit - 0.75 * (int(gap) + far + detail) - self.profile.familiar(row)

    def _past_details(self, best: int, candidates: list[int]) -> int:
        """Above a table of two columns, "Exported by, Ann" is as wide as the header."""
        profile = self.profile
        if len(profile.used) > 2:
            return best
        for index in range(best + 1, self.first_data):
            row = self.rows[index]
            if not self._is_heading(row):
                break
            named = len(set(row) - {""}) == len(profile.used) and not profile.figures_in(row)
            if index in candidates and named and not self._has_units(row):
                best = index
        return best

    def _names_with_figures(self, index: int) -> bool:
        """Whether a row that has figures is a header: of years, wavelengths, or 0, 1, 2."""
        row, profile = self.rows[index], self.profile
        below = self.rows[index + 1 :][:PROFILE_ROWS]
        cells = [cell for cell in row if cell]
        if not below or len(set(cells)) < len(cells) or self._recurring(index):
            return False
        if any(self._is_heading(r) and self._is_full(r) for r in self.rows[:index][-3:]):
            return False
        figures = [i for i in profile.figures if is_figure(row[i])]
        if all(_PERIOD.fullmatch(row[i]) for i in figures):
            periods = sum(bool(_PERIOD.fullmatch(other[i])) for other in below for i in figures)
            if 2 * periods < len(below) * len(figures):
                return True
        if not all(re.fullmatch(r"\d{1,9}(\.\d+)?", row[i]) for i in figures):
            return False
        numbers = [float(row[i]) for i in figures]
        steps = {b - a for a, b in pairwise(numbers)}
        if profile.words_for_figures(row):
            in_order = len({step > 0 for step in steps}) <= 1
            return in_order and (len(numbers) > 4 or all(row[i].isdigit() for i in figures))
        fractions = any(not other[i].isdigit() for other in below for i in figures if other[i])
        counting = [row[i] for i in figures] == [str(n) for n in range(len(figures))]
        return counting and len(figures) > (1 if fractions else 4)

    def _recurring(self, index: int) -> int:
        """How many of the row's labels come again further down their column."""
        row = self.rows[index]
        others = [other for other in self.rows[index + 1 :] if other != row]
        labels = [i for i, cell in enumerate(row) if cell and i not in self.profile.figures]
        return sum(any(other[i] == row[i] for other in others) for i in labels)

    def _header_among_text(self) -> int | None:
        """Without figures to go by, a header is a row whose cells do not come again."""
        near = range(min(self.first_data, len(self.rows) - 1), len(self.rows))[:MOST_UNIT_ROWS]
        index = max(near, key=lambda at: len(set(self.rows[at]) - {""}))
        if len(set(self.rows[near[0]]) - {""}) >= len(self.profile.used) - 1:
            index = near[0]
        return None if 2 * self._recurring(index) > filled(self.rows[index]) else index

    def is_completed_by_next(self, header: int) -> bool:
        """Whether this row only names groups, and the next the columns within them."""
        if header + 1 >= self.first_data or not self._is_heading(self.rows[header + 1]):
            return False
        row, below = self.rows[header], self.rows[header + 1]
        holes = [i for i in self.profile.used[1:] if not row[i]]
        return bool(holes) and all(below[i] for i in holes) and not self._has_units(below)

    def completes(self, above: int, header: int) -> bool:
        upper, lower = self.rows[above], self.rows[header]
        adjacent = self.lines[header] - self.lines[above] == 1
        holes = any(upper[i] and not lower[i] for i in self.profile.used)
        return adjacent and holes and filled(upper) > 1 and not is_comment(upper)

    def _has_units(self, row: Sequence[str]) -> bool:
        cells = [row[index] for index in self.profile.figures if row[index] not in self.markers]
        return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) >= max(len(cells), 1)

    def start_below(self, header: int, cautious: bool) -> int:
        """Past any rows of units, questions or rules under the header."""
        start = header + 1
        below = self.rows[start : start + MOST_UNIT_ROWS]
        if len(below) > 1 and below[1][0].startswith('{"ImportId"'):  # Qualtrics
            return start + 2
        dashes = r"[-=:+]{3,}|" if cautious else r"[-–—=:+]*"
        for row in below:
            rule = all(re.fullmatch(dashes, cell) for cell in row)
            heading = self._is_heading(row) and not self.profile.figures_in(row)
            described = heading and not cautious and self._describes(start)
            if not (rule or described or (heading and self._has_units(row))):
                break
            start += 1
        return start

    def _describes(self, index: int) -> bool:
        """Whether a row of words is about the columns, and not a record with words in it."""
        row, profile = self.rows[index], self.profile
        if len({row[i] for i in profile.figures} - {""}) > 1:
            return True
        labelled = [i for i in profile.used if i not in profile.figures and row[i]]
        has_levels = any(2 * len(profile.labels[i]) < profile.size for i in labelled)
        return not labelled or (has_levels and not self._recurring(index))

    def start_without_header(self) -> int:
        """Past the titles. A row with gaps is still data."""
        start = min(self.first_data, len(self.rows) - 1)
        while start and not self._is_title(self.rows[start - 1]):
            start -= 1
        return start

    def _is_title(self, row: Sequence[str]) -> bool:
        if is_comment(row):
            return True
        if self.profile.familiar(row) or all(cell in self.markers for cell in row):
            return False
        return not self.profile.figures_in(row) or (
            self.profile.is_wordy(row) and not self._is_full(row)
        )
