"""This module finds rows that sum up or comment on the data: totals, subtotals and footnotes."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeAlias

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
from logreg.reading.guess.profile import DataProfile, count_filled, is_comment, looks_numeric
from logreg.reading.parse.numbers import DECIMAL_MARKS, parse_plain_numbers, split_numbers
from logreg.reading.vocabulary import any_of, phrases
from logreg.settings import ReadSettings

TAIL_ROWS = 60  # the first half of these last rows is taken to be data, and the rest is examined
LABEL_COLUMNS = 3  # the label of a subtotal is in one of this many first columns
MAX_COLUMNS_CHECKED = 8
MAX_SUBTOTALS = 1_000
# A total without a label is more than this many times the largest value above it.
MIN_TOTAL_RATIO = 1.5
# With fewer rows above it, a row could equal their sum, or some other statistic, by chance.
MIN_ROWS_FOR_SUM = 4
MIN_ROWS_FOR_STATISTIC = 5
MAX_SHORT_LABEL_LENGTH = 3  # "Max" or "n" is weak evidence
TOTAL_TOLERANCE = 1e-4  # relative; the parts of a total may have been rounded
MARGIN_TOLERANCE = 1e-6  # relative, for a level such as "Both sexes" that adds up the others

_TOTAL = any_of(phrases("total"))
# A label such as "Total", "Grand total:", "Sum of sales" or "North total".
_TOTAL_LABEL = (
    rf"(?i)^(({any_of(phrases('total_prefix'))}[- ]?)?{_TOTAL}([ :(,.-].{{0,20}})?"
    rf"|.{{1,40}} {any_of(phrases('total_ending'))}:?)$"
)
# A label such as "Mean", "Average age" or "Max.".
_STATISTIC_LABEL = (
    rf"(?i)^({any_of(phrases('statistic'))}\b.{{0,20}}|{any_of(phrases('statistic_alone'))})\.?:?$"
)
# A level that stands for all the others in a table of counts, such as "Total" or "Both sexes".
_MARGIN_LABEL = re.compile(rf"{_TOTAL_LABEL}|^{any_of(phrases('all_levels'))}( \w+)?$")
# The group is the digits after the last decimal mark.
_DECIMALS = re.compile(r"[.,](\d+)\D*$")
# Text that sorts before this starts with a digit or a sign, and needs no slower pattern match.
_FIRST_LETTER = "A"

_Statistic: TypeAlias = Callable[[Floats], Any]
_STATISTICS: tuple[_Statistic, ...] = (np.sum, np.mean, np.median, np.min, np.max)


def find_summary_rows(grid: Grid, settings: ReadSettings) -> Mask:
    """Return which of the rows below a header are totals, subtotals or footnotes."""
    is_summary = np.zeros(len(grid), bool)
    if len(grid) > 2:
        finder = _SummaryFinder(grid, settings)
        end = finder.find_end_of_data()
        is_summary[end:] = True
        is_summary[finder.find_subtotals(end)] = True
        for is_margin in finder.find_margins():
            is_summary |= is_margin
    return is_summary


def _parse_roughly(cells: StringArray) -> Floats:
    """Parse numbers by the column's likelier decimal mark, which is enough to recognise a total."""
    if (values := parse_plain_numbers(cells, ".")) is not None:
        return values
    labels, codes = factorize(cells)
    numbers = split_numbers(labels)
    likelier_mark = max(DECIMAL_MARKS, key=lambda mark: numbers.requires_mark(mark).sum())
    return numbers.values_preferring(likelier_mark)[codes]


class _SummaryFinder:
    """This compares possible summary rows with a profile of the last rows (the tail) of a grid.

    A parameter named `index` is a row's position in the tail, and `column` is a column's position.
    """

    def __init__(self, grid: Grid, settings: ReadSettings) -> None:
        self.grid = grid
        self.tail_start = max(len(grid) - TAIL_ROWS, 0)
        self.tail = grid.rows(self.tail_start, len(grid))
        self.profile = DataProfile(self.tail[: len(self.tail) // 2], settings)
        self.column_values = cache(lambda column: _parse_roughly(grid.columns[column]))
        # If the file's first empty line is near its end, it detaches the later rows from the data.
        before_empty_lines = np.flatnonzero(np.diff(grid.lines) > 1) - self.tail_start
        self.first_detached = len(self.tail)
        if len(before_empty_lines) and before_empty_lines[0] >= len(self.tail) // 2:
            self.first_detached = before_empty_lines[0] + 1

    def find_end_of_data(self) -> int:
        """Return the position in the grid of the first of the totals and footnotes at its end.

        The search goes upwards, and stops at the first row that must be a record.
        """
        end = len(self.tail)
        for index in reversed(range(len(self.tail) // 2, len(self.tail))):
            column, label = self._find_label(self.tail[index])
            if self._is_footnote(index) or self._is_summary(index, column, label):
                end = index
            elif not re.match(_STATISTIC_LABEL, label) or self._is_level(column, label):
                break
        return self.tail_start + end

    def _find_label(self, row: list[str]) -> tuple[int, str]:
        """Return the column and the text of a row's first cell of words, or (0, "") with none."""
        for column, cell in enumerate(row):
            if not (self.profile.is_missing(cell) or looks_numeric(cell) or cell[0].isdigit()):
                return column, cell
        return 0, ""

    def _is_level(self, column: int, label: str) -> bool:
        """Return whether a label such as "Average" is an ordinary, repeated value of its column."""
        has_label = to_mask(pc.equal(self.grid.columns[column], label))
        return column not in self.profile.numeric_columns and has_label.sum() > 1

    def _is_footnote(self, index: int) -> bool:
        """Return whether a row is a comment or a line of text, such as "Source: our survey"."""
        row, profile = self.tail[index], self.profile
        filled = count_filled(row)
        if filled >= profile.typical_fill or profile.count_known_labels(row):
            return False
        if len(profile.used_columns) < 2:
            return False
        if is_comment(row):
            return True
        if index >= self.first_detached and (profile.count_words(row) or filled == 1):
            return True
        column, label = self._find_label(row)
        if not label or column > profile.used_columns[0] or profile.count_numbers(row):
            return False
        tail_widths = self.grid.widths[self.tail_start :]
        is_short_row = tail_widths[index] < np.median(tail_widths)
        is_prose = column in profile.numeric_columns or len(label.split()) > 2 or ":" in label
        return bool(is_short_row or (filled == 1 and is_prose))

    def _is_summary(self, index: int, label_column: int, label: str) -> bool:
        """Return whether a row holds a total or another statistic of the rows above it.

        `label` is the row's first cell of words, which is in `label_column`, or "" if it has none.
        """
        row, profile = self.tail[index], self.profile
        columns = [column for column in profile.numeric_columns if re.search(r"\d", row[column])]
        columns = columns[:MAX_COLUMNS_CHECKED]
        is_sparse = count_filled(row) < profile.typical_fill
        if not label:
            return self._is_unlabelled_total(index, columns, is_sparse)
        says_total = bool(re.match(_TOTAL_LABEL, label))
        if not says_total and not re.match(_STATISTIC_LABEL, label):
            return False
        if index >= self.first_detached or label_column in profile.numeric_columns:
            return True

        # "Max" and "Total" are also people's names and levels, so the numbers must confirm them.
        if says_total and any(self._equals_statistic(index, column, np.sum) for column in columns):
            return True
        if self._is_level(label_column, label):
            return False
        if says_total and (is_sparse or " " not in label.lower().removeprefix("grand ")):
            return True
        min_columns = 2 if len(label) <= MAX_SHORT_LABEL_LENGTH and not is_sparse else 1
        if self.tail_start + index < MIN_ROWS_FOR_STATISTIC or len(columns) < min_columns:
            return False
        return any(
            all(self._equals_statistic(index, column, statistic) for column in columns)
            for statistic in _STATISTICS
        )

    def _is_unlabelled_total(self, index: int, columns: list[int], is_sparse: bool) -> bool:
        """Return whether a row of bare numbers holds the sum of each of the given columns.

        `is_sparse` says whether the row has more empty cells than a typical row.
        """

        def stands_out(column: int) -> bool:
            """Return whether the row's value is much larger than those above it in the tail."""
            cells = self.grid.columns[column][self.tail_start :][: index + 1]
            sizes = np.abs(_parse_roughly(cells))
            return bool(sizes[-1] > MIN_TOTAL_RATIO * np.nan_to_num(sizes[:-1]).max())

        # Adding up whole columns is slow, so it is done only for a row that stands out.
        return (
            any(map(stands_out, columns))
            and self.tail_start + index >= MIN_ROWS_FOR_SUM
            and (is_sparse or len(columns) > 1)
            and all(self._equals_statistic(index, column, np.sum) for column in columns)
        )

    def _equals_statistic(self, index: int, column: int, statistic: _Statistic) -> bool:
        """Return whether a cell is, within rounding, this statistic of the cells above it."""
        values = self.column_values(column)
        value = values[self.tail_start + index]
        above = values[: self.tail_start + index]
        above = above[~np.isnan(above)]
        decimals = _DECIMALS.search(self.tail[index][column])
        decimal_places = len(decimals[1]) if decimals else 0
        tolerance = 0.5 * 10.0**-decimal_places + TOTAL_TOLERANCE * abs(value)
        if len(above) < 2 or value == 0:
            return False
        with np.errstate(all="ignore"):
            return bool(abs(statistic(above) - value) <= tolerance)

    def _numeric_column_values(self) -> Iterator[Floats]:
        """Yield the values of each of the first few numeric columns."""
        return map(self.column_values, self.profile.numeric_columns[:MAX_COLUMNS_CHECKED])

    def find_margins(self) -> Iterator[Mask]:
        """Yield the rows of each level, such as "Total", that adds up its column's other levels."""
        sampled_columns = zip(*self.grid.rows(0, TAIL_ROWS), *self.tail, strict=True)
        for cells, sample in zip(self.grid.columns, sampled_columns, strict=True):
            labels = {
                cell for cell in sample if cell >= _FIRST_LETTER and _MARGIN_LABEL.match(cell)
            }
            for label in labels:
                is_margin = is_in(pc.utf8_trim(cells, WHITESPACE), [label])
                is_part = ~is_margin & ~is_blank(cells)
                # A margin has several rows, and each of them adds up at least two others.
                has_enough_rows = 1 < is_margin.sum() <= is_part.sum() / 2
                if has_enough_rows and self._sums_agree(is_margin, is_part):
                    yield is_margin

    @np.errstate(all="ignore")
    def _sums_agree(self, is_margin: Mask, is_part: Mask) -> bool:
        """Return whether the two sets of rows have the same sum in some numeric column."""
        for values in self._numeric_column_values():
            # The fixed dose of a combined treatment adds up too, so the margin's values must vary.
            if len(np.unique(values[is_margin])) < 2:
                continue
            margin_sum, parts_sum = np.nansum(values[is_margin]), np.nansum(values[is_part])
            is_large = margin_sum > 2 * len(self.grid)  # sums of small codes agree by chance
            if is_large and np.isclose(margin_sum, parts_sum, rtol=MARGIN_TOLERANCE):
                return True
        return False

    def find_subtotals(self, end: int) -> list[int]:
        """Return the positions in the grid, before `end`, of the rows that are subtotals.

        A subtotal is labelled as a total, and adds up the rows since the previous such label.
        """
        is_labelled = np.zeros(end, bool)
        for column, cells in enumerate(self.grid.columns[:LABEL_COLUMNS]):
            if column == 0 or column not in self.profile.numeric_columns:
                is_text = to_mask(pc.greater_equal(cells[:end], _FIRST_LETTER))
                is_labelled[is_text] |= matches_regex(cells[:end].filter(is_text), _TOTAL_LABEL)
        labelled_rows = np.flatnonzero(is_labelled).tolist()
        if not 0 < len(labelled_rows) <= MAX_SUBTOTALS:
            return []

        columns = list(self._numeric_column_values())
        starts = [0, *(row + 1 for row in labelled_rows)]
        subtotals = [
            row
            for start, row in zip(starts, labelled_rows, strict=False)
            if any(_is_sum_of_rows_from(start, row, values) for values in columns)
        ]
        # A level called "Total" adds up now and then by chance, so four in five must add up.
        return subtotals if 5 * len(subtotals) >= 4 * len(labelled_rows) else []


@np.errstate(all="ignore")
def _is_sum_of_rows_from(start: int, row: int, values: Floats) -> bool:
    """Return whether `values[row]` is not zero and is the sum of `values[start:row]`."""
    total = values[row]
    return bool(total and np.isclose(np.nansum(values[start:row]), total, rtol=TOTAL_TOLERANCE))
