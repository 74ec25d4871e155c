"""Rows that sum up or comment on the data: totals, subtotals and footnotes."""

import re
from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow.compute as pc

from logreg.data.reading.arrays import Floats, Mask, mask, matches, texts
from logreg.data.reading.grid import Grid
from logreg.data.reading.looks import Profile, filled, is_comment, is_figure
from logreg.data.reading.missing import Markers
from logreg.data.reading.numbers import read_both_ways, read_roughly

TAIL_ROWS = 60
LONGEST_FOOTER = 30
LABEL_COLUMNS = 3
MOST_SUBTOTALS = 1_000

_TOTAL = re.compile(
    r"(grand |sub-? ?|overall )?(totals?|sum)\b.{0,20}|.{1,40} total|totaal|totale|totalt|totaux"
    r"|summe|gesamt\w*|insgesamt|ergebnis|somme|suma|soma|summa|razem|итого|всего|合计|总计|合計|총계"
    r"|합계",
    re.IGNORECASE,
)
_PLAIN_TOTAL = re.compile(r"((grand )?totals?|summe|gesamt|totaal|totale|итого|合计):?", re.I)
_STATISTIC = re.compile(
    r"((mean|average|avg|median)\b.{0,20}|min|max|minimum|maximum|sd|std|stdev|std\.? dev\.?"
    r"|count|n|all|mittelwert|durchschnitt|moyenne|media|média|promedio|gemiddelde|среднее|平均值?)\.?:?",
    re.IGNORECASE,
)
_STATISTICS: tuple[Callable[[Floats], float | np.floating], ...] = (
    np.sum,
    np.mean,
    np.median,
    np.min,
    np.max,
    lambda values: np.std(values, ddof=1),
    len,
)


def find_summaries(grid: Grid, markers: Markers, cautious: bool) -> Mask:
    """`cautious` keeps any row that may be a record with little in it."""
    found = np.zeros(len(grid), bool)
    if len(grid) > 1:
        end = _Tail(grid, markers, cautious).end_of_data()
        found[end:] = True
        found[_subtotals(grid.take(slice(end)))] = True
    return found


class _Tail:
    def __init__(self, grid: Grid, markers: Markers, cautious: bool) -> None:
        self.grid, self.cautious = grid, cautious
        self.offset = max(len(grid) - TAIL_ROWS, 0)
        self.rows = grid.rows(self.offset, len(grid))
        self.profile = Profile(self.rows[: len(self.rows) // 2], markers)
        self.numbers = cache(lambda index: read_roughly(grid.columns[index]))
        # Whether empty rows set each row apart from the data, in a file that has no others.
        gaps = np.sort(np.concatenate([grid.empty_lines, grid.blank_lines]))
        gaps = gaps[(gaps > grid.lines[0]) & (gaps < grid.lines[-1])]
        self.apart = grid.lines[self.offset :] > (gaps[0] if len(gaps) else np.inf)
        if self.apart[: len(self.rows) // 2 + 1].any():
            self.apart[:] = False

    def end_of_data(self) -> int:
        start = len(self.rows)
        lowest = max(start - LONGEST_FOOTER, 1)
        while start > lowest and self._may_be_footer(start - 1):
            start -= 1
        # The footer starts at the first row that surely belongs to it.
        for at in range(start, len(self.rows)):
            if self._is_footer(at):
                return self.offset + at
        return len(self.grid)

    def _label(self, row: list[str]) -> tuple[int, str]:
        words = ((i, cell) for i, cell in enumerate(row) if cell and not is_figure(cell))
        return next((pair for pair in words if pair[1] not in self.profile.markers), (0, ""))

    def _may_be_footer(self, at: int) -> bool:
        row = self.rows[at]
        label = self._label(row)[1]
        if _TOTAL.fullmatch(label) or _STATISTIC.fullmatch(label):
            return not self._is_level(at)
        return self._is_remark(at) or (not label and self._is_unlabelled_total(at))

    def _is_footer(self, at: int) -> bool:
        row = self.rows[at]
        index, label = self._label(row)
        total = _TOTAL.fullmatch(label)
        if not total and not _STATISTIC.fullmatch(label):
            return True
        if self.apart[at] or (index in self.profile.figures and (total or not self.cautious)):
            return True
        sparse = filled(row) < self.profile.usual_fill
        if _PLAIN_TOTAL.fullmatch(label) and (sparse or not self.cautious):
            return True
        # "Max" and "Total" are also names, so their figures have to bear them out.
        checks = [self._agrees(at, statistic) for statistic in _STATISTICS[: 1 if total else None]]
        if total:
            return any(checks[0]) and self.offset + at > 1
        enough = 1 if sparse else 2
        return self.offset + at > 4 and any(len(c) >= enough and all(c) for c in checks)

    def _is_level(self, at: int) -> bool:
        """Whether the row's label, such as "Average", is an ordinary value of its column."""
        index, label = self._label(self.rows[at])
        if index in self.profile.figures:
            return False
        same = pc.sum(pc.equal(self.grid.columns[index], label)).as_py() or 0
        return bool(same > 1) and not any(self._agrees(at, np.sum))

    def _is_remark(self, at: int) -> bool:
        row, profile = self.rows[at], self.profile
        index, label = self._label(row)
        short = self.grid.widths[self.offset + at] < np.median(self.grid.widths[self.offset :])
        if is_comment(row) and (short or filled(row) < profile.usual_fill):
            return True
        if self.apart[at] and filled(row) < profile.usual_fill and profile.is_wordy(row):
            return not self.cautious or not profile.familiar(row)
        if not label or index > profile.used[0] or len(profile.used) < 2 or profile.familiar(row):
            return False
        if self.apart[at] and 2 * filled(row) <= profile.usual_fill + 1:
            return True
        if filled(row) > 1:
            return not self.cautious and bool(short) and not profile.figures_in(row)
        if self.cautious:
            return bool(short) and len(label.split()) > 2
        return index in profile.figures or len(label.split()) > 2 or ":" in label

    def _is_unlabelled_total(self, at: int) -> bool:
        row, profile = self.rows[at], self.profile
        cells = [index for index in profile.figures if is_figure(row[index])]
        if self.offset + at < 4 or not cells:
            return False
        if len(cells) == 1 and filled(row) >= profile.usual_fill:
            return False
        # Only a row that stands out is worth adding up whole columns for.
        nearby = [other[index] for other in self.rows[: at + 1] for index in cells]
        sizes = np.abs(read_both_ways(texts(nearby)).preferring(".")).reshape(-1, len(cells))
        if not (sizes[-1] > 1.5 * np.nan_to_num(sizes[:-1]).max(axis=0)).any():
            return False
        return all(self._column_agrees(at, index, np.sum) for index in cells)

    def _agrees(self, at: int, statistic: Callable[[Floats], float | np.floating]) -> list[bool]:
        cells = [index for index in self.profile.figures if is_figure(self.rows[at][index])]
        return [self._column_agrees(at, index, statistic) for index in cells[:8]]

    def _column_agrees(
        self, at: int, index: int, statistic: Callable[[Floats], float | np.floating]
    ) -> bool:
        numbers = self.numbers(index)
        above, value = numbers[: self.offset + at], numbers[self.offset + at]
        above = above[~np.isnan(above)]
        if len(above) < 2:
            return False
        with np.errstate(all="ignore"):
            expected = float(statistic(above))
        # A grand total below subtotals is half of all that stands above it.
        halves = (1, 2) if _TOTAL.fullmatch(self._label(self.rows[at])[1]) else (1,)
        return any(_is_rounded(expected / n, value, self.rows[at][index]) for n in halves)


def _is_rounded(exact: float, value: float, cell: str) -> bool:
    decimals = re.search(r"[.,](\d+)\D*$", cell)
    rounding = 0.5 * 10.0 ** -len(decimals[1]) if decimals else 0.5
    return bool(value != 0 and abs(exact - value) <= rounding + 1e-4 * abs(value))


def _subtotals(grid: Grid) -> list[int]:
    """Rows labelled as totals that do add up the rows since the last one."""
    first = grid.row(0)
    labelled = np.zeros(len(grid), bool)
    for index, column in enumerate(grid.columns[:LABEL_COLUMNS]):
        if index == 0 or not is_figure(first[index]):
            worded = mask(pc.greater_equal(column, "A"))
            if worded.any():
                labelled[worded] |= matches(column.filter(worded), f"(?i)^(?:{_TOTAL.pattern})$")
    candidates = np.flatnonzero(labelled)
    if not 0 < len(candidates) <= MOST_SUBTOTALS:
        return []
    figures = [index for index, cell in enumerate(first) if is_figure(cell)][:8]
    numbers = [read_roughly(grid.columns[index]) for index in figures]
    adds_up = []
    for start, stop in zip([0, *(candidates + 1)], candidates, strict=False):
        with np.errstate(all="ignore"):
            sums = [(np.nansum(column[start:stop]), column[stop]) for column in numbers]
            if any(value != 0 and abs(total - value) <= 1e-4 * abs(value) for total, value in sums):
                adds_up.append(int(stop))
    # A level called "Total" adds up only now and then, by chance.
    return adds_up if 5 * len(adds_up) >= 4 * len(candidates) else []
