"""Rows that sum up or comment on the data: totals, subtotals and footnotes."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow.compute as pc

from logreg.reading.arrays import (
    WHITESPACE,
    Floats,
    Mask,
    StringArray,
    factorize,
    is_blank,
    is_in,
    matches_regex,
    to_mask,
)
from logreg.reading.formats.grid import Grid
from logreg.reading.guess.header import DataProfile, filled, is_comment, is_figure
from logreg.reading.parse.numbers import read_plain, split_numbers
from logreg.settings import ReadSettings

TAIL_ROWS = 60
LABEL_COLUMNS = 3
COLUMNS_CHECKED = 8
MOST_SUBTOTALS = 1_000

_TOTAL = (
    r"(?i)^((grand |sub-? ?|overall )?(totals?|sum)\b.{0,20}|.{1,40} total|totaal|totale|totalt"
    r"|totaux|summe|gesamt\w*|insgesamt|ergebnis|somme|suma|soma|summa|razem|итого|всего|合计|总计"
    r"|合計|총계|합계):?$"
)
_STATISTIC = (
    r"(?i)^((mean|average|avg|median)\b.{0,20}|min|max|minimum|maximum|sd|std|stdev|count|n|all"
    r"|mittelwert|durchschnitt|moyenne|media|média|promedio|gemiddelde|среднее|平均值?)\.?:?$"
)
_MARGIN = re.compile(_TOTAL + r"|^(all|both|overall)( \w+)?$")


def find_summaries(grid: Grid, settings: ReadSettings) -> Mask:
    found = np.zeros(len(grid), bool)
    if len(grid) > 2:
        tail = _Tail(grid, settings)
        end = tail.end_of_data()
        found[end:] = True
        found[tail.subtotals(end)] = True
        for rows in tail.margins():
            found |= rows
    return found


def _rough_numbers(cells: StringArray) -> Floats:
    """By the column's likelier decimal mark, which is enough to recognise a total."""
    if (plain := read_plain(cells, ".")) is not None:
        return plain
    labels, codes = factorize(cells)
    written = split_numbers(labels)
    return written.values_preferring(max(".,", key=lambda mark: written.proves(mark).sum()))[codes]


class _Tail:
    def __init__(self, grid: Grid, settings: ReadSettings) -> None:
        self.grid, self.offset = grid, max(len(grid) - TAIL_ROWS, 0)
        self.rows = grid.rows(self.offset, len(grid))
        self.profile = DataProfile(self.rows[: len(self.rows) // 2], settings)
        self.numbers = cache(lambda at: _rough_numbers(grid.columns[at]))
        # Whether an empty row sets each row apart from the data, in a file that has no others.
        gaps = np.flatnonzero(np.diff(grid.lines) > 1) - self.offset
        self.apart = gaps[0] + 1 if len(gaps) and gaps[0] >= len(self.rows) // 2 else len(self.rows)

    def end_of_data(self) -> int:
        """The first of the last rows that is surely no record, where none after it need be one."""
        end = len(self.rows)
        for at in range(len(self.rows) - 1, len(self.rows) // 2 - 1, -1):
            column, label = self._label(self.rows[at])
            if self._is_remark(at) or self._sums_up(at, column, label):
                end = at
            elif not re.match(_STATISTIC, label) or self._is_level(column, label):
                break
        return self.offset + end

    def _label(self, row: list[str]) -> tuple[int, str]:
        words = ((at, cell) for at, cell in enumerate(row) if not self.profile.is_missing(cell))
        return next((w for w in words if not is_figure(w[1]) and not w[1][0].isdigit()), (0, ""))

    def _is_level(self, column: int, label: str) -> bool:
        """Whether a label such as "Average" is an ordinary value of its column."""
        same = to_mask(pc.equal(self.grid.columns[column], label))
        return column not in self.profile.figures and same.sum() > 1

    def _is_remark(self, at: int) -> bool:
        row, profile = self.rows[at], self.profile
        column, label = self._label(row)
        short = self.grid.widths[self.offset + at] < np.median(self.grid.widths[self.offset :])
        if filled(row) >= profile.usual_fill or profile.familiar(row) or len(profile.used) < 2:
            return False
        if is_comment(row) or (at >= self.apart and (profile.words(row) or filled(row) == 1)):
            return True
        if not label or column > profile.used[0] or profile.figures_in(row):
            return False
        is_text = column in profile.figures or len(label.split()) > 2 or ":" in label
        return bool(short or (filled(row) == 1 and is_text))

    def _sums_up(self, at: int, column: int, label: str) -> bool:
        row, profile, is_total = self.rows[at], self.profile, re.match(_TOTAL, label)
        cells = [each for each in profile.figures if re.search(r"\d", row[each])][:COLUMNS_CHECKED]
        sparse = filled(row) < profile.usual_fill
        if not label:
            # Only a row that stands out is worth adding up whole columns for.
            nearby = (
                np.abs(_rough_numbers(self.grid.columns[c][self.offset :][: at + 1])) for c in cells
            )
            stands_out = any(near[-1] > 1.5 * np.nan_to_num(near[:-1]).max() for near in nearby)
            enough = self.offset + at > 3 and (sparse or len(cells) > 1)
            return enough and stands_out and all(self._agrees(at, c, "sum") for c in cells)
        if not is_total and not re.match(_STATISTIC, label):
            return False
        if at >= self.apart or column in profile.figures:
            return True
        # "Max" and "Total" are also names and levels, so their figures have to bear them out.
        adds_up = bool(is_total) and any(self._agrees(at, c, "sum") for c in cells)
        if adds_up or self._is_level(column, label):
            return adds_up
        if is_total and (sparse or " " not in label.lower().removeprefix("grand ")):
            return True
        enough = self.offset + at > 4 and len(cells) > (len(label) < 4 and not sparse)
        statistics = ("sum", "mean", "median", "min", "max")
        return enough and any(all(self._agrees(at, c, s) for c in cells) for s in statistics)

    def _agrees(self, at: int, column: int, statistic: str) -> bool:
        numbers = self.numbers(column)
        above, value = numbers[: self.offset + at], numbers[self.offset + at]
        above = above[~np.isnan(above)]
        decimals = re.search(r"[.,](\d+)\D*$", self.rows[at][column])
        rounding = 0.5 * 10.0 ** -len(decimals[1] if decimals else "") + 1e-4 * abs(value)
        with np.errstate(all="ignore"):
            return bool(
                len(above) > 1 and value and abs(getattr(np, statistic)(above) - value) <= rounding
            )

    def margins(self) -> Iterator[Mask]:
        """The rows of a level such as "Total", where it adds up its column's other levels."""
        ends = zip(*self.grid.rows(0, TAIL_ROWS), *self.rows, strict=True)
        for cells, seen in zip(self.grid.columns, ends, strict=True):
            for label in {each for each in seen if each >= "A" and _MARGIN.match(each)}:
                own = is_in(pc.utf8_trim(cells, WHITESPACE), [label])
                rest = ~own & ~is_blank(cells)
                if 1 < own.sum() <= rest.sum() / 2 and self._add_up(own, rest):
                    yield own

    @np.errstate(all="ignore")
    def _add_up(self, totals: Mask, parts: Mask) -> bool:
        columns = map(self.numbers, self.profile.figures[:COLUMNS_CHECKED])
        # A combined treatment's fixed dose adds up too, and sums of small codes agree by chance.
        varying = (each for each in columns if len(np.unique(each[totals])) > 1)
        sums = ((np.nansum(each[totals]), np.nansum(each[parts])) for each in varying)
        return any(
            ours > 2 * len(parts) and np.isclose(ours, theirs, 1e-6) for ours, theirs in sums
        )

    def subtotals(self, end: int) -> list[int]:
        """Rows labelled as totals that do add up the rows since the last one."""
        labelled = np.zeros(end, bool)
        for at, cells in enumerate(self.grid.columns[:LABEL_COLUMNS]):
            if at == 0 or at not in self.profile.figures:
                worded = to_mask(pc.greater_equal(cells[:end], "A"))
                labelled[worded] |= matches_regex(cells[:end].filter(worded), _TOTAL)
        rows = np.flatnonzero(labelled)
        if not 0 < len(rows) <= MOST_SUBTOTALS:
            return []
        columns, adding_up = list(map(self.numbers, self.profile.figures[:COLUMNS_CHECKED])), []
        for start, stop in zip([0, *(rows + 1)], rows, strict=False):
            with np.errstate(all="ignore"):
                if any(
                    c[stop] and np.isclose(np.nansum(c[start:stop]), c[stop], 1e-4) for c in columns
                ):
                    adding_up.append(int(stop))
        # A level called "Total" adds up only now and then, by chance.
        return adding_up if 5 * len(adding_up) >= 4 * len(rows) else []
