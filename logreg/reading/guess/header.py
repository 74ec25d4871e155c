"""This module finds the row that names the columns, and the row where the data starts."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from logreg.common.errors import UserError
from logreg.reading.formats.grid import Grid
from logreg.reading.formats.size_checks import SPARE_ROWS
from logreg.reading.guess.profile import (
    PROFILE_ROWS,
    DataProfile,
    count_filled,
    is_comment,
    looks_numeric,
)
from logreg.reading.vocabulary import any_of, phrases
from logreg.settings import ReadSettings

# The search covers about this many cells at the top of the file, but at least this many rows.
HEAD_CELLS = 100_000
MIN_HEAD_ROWS = 20
MAX_HEADING_ROWS = 3  # a header with its units, questions or rules has no more rows than this
MIN_NUMBERED_COLUMNS = 5  # fewer numbers could be in sequence by chance
ROW_NAMES_CHECKED = 1_000

# A cell of a row of units: text in brackets, bare signs, °C, kg, km/h, years or a currency.
UNIT = re.compile(
    r"[(\[{].*[)\]}]|\W+|°[cf]|[kmcµμ]?[gmls]|\w{1,5}/\w{1,4}|"
    + any_of(phrases("time_unit", "currency")),
    re.IGNORECASE,
)
# A year, a range or a date, such as 2019, 18-24, 1/22/20 or 22.1.2020.
PERIOD = re.compile(r"(19|20)\d\d|\d+[-–/]\d+([-/]\d+)?|\d+\.\d+\.\d+")
_UNSIGNED_NUMBER = re.compile(r"\d{1,9}(\.\d+)?")
# A cell of a line that is drawn under a header, such as "-----".
RULE = re.compile(r"[-–—=:+]*")


class HeaderFinder:
    """This compares the first rows of a file with a profile of the data further down.

    `rows` holds those first rows, and every `index` is a position among them. `first_data` is
    the index of the first row that looks like a record.
    """

    def __init__(self, grid: Grid, settings: ReadSettings) -> None:
        row_count = min(SPARE_ROWS, max(HEAD_CELLS // len(grid.columns), MIN_HEAD_ROWS))
        self.rows = grid.rows(0, row_count)
        self._lines = grid.lines
        sample = [row for row in self.rows[1:] if not is_comment(row)] or self.rows[-1:]
        # Rows of one cell are titles and footnotes, unless the table has nothing else.
        sample = [row for row in sample if count_filled(row) > 1] or sample
        self.profile = DataProfile(sample[len(sample) // 2 :][-PROFILE_ROWS:], settings)
        self.first_data = next(filter(self._starts_data, range(len(self.rows))), len(self.rows))

    def find_header(self) -> int | None:
        """Return the index of the row that names the columns, or None if no row seems to."""
        profile = self.profile
        if not profile.numeric_columns:
            # In a table of text, a header is a row whose cells do not occur again.
            first = min(self.first_data, len(self.rows) - 1)
            is_record = 2 * self._count_repeated_labels(first) > count_filled(self.rows[first])
            return None if is_record else first
        if self.first_data < len(self.rows) and self._has_numeric_names(self.first_data):
            return self.first_data

        # Otherwise it is among the rows of words just above the data. A tie goes to the upper row,
        # except over two columns, where a line such as "Exported by, Ann" is as wide as the header.
        candidates = sorted(self._find_headings(), reverse=len(profile.used_columns) <= 2)
        return max(candidates, key=self._score_as_names, default=None)

    def find_data_start(self, header: int | None) -> int:
        """Return the index of the first row of data, given the index of the header, if any.

        This skips units, questions and rules below a header. With no header, it skips titles.
        """
        if header is None:
            start = min(self.first_data, len(self.rows) - 1)
            while start and not self._is_title(self.rows[start - 1]):
                start -= 1
            return start
        start = header + 1
        for row in self.rows[start : start + MAX_HEADING_ROWS]:
            is_rule = all(map(RULE.fullmatch, row))
            is_all_words = self.profile.is_heading(row) and not self.profile.count_numbers(row)
            if not (is_rule or (is_all_words and not self._count_repeated_labels(start))):
                break
            start += 1
        return start

    def _starts_data(self, index: int) -> bool:
        """Return whether a row is full and has numbers, with no heading just below it."""
        row, profile = self.rows[index], self.profile
        if not profile.is_full(row) or is_comment(row):
            return False
        if not profile.numeric_columns:
            return True
        nearby = self.rows[index : index + MAX_HEADING_ROWS]
        return profile.count_numbers(row) > 0 and not any(map(profile.is_heading, nearby))

    def _find_headings(self) -> list[int]:
        """Return the indices of the rows just above the data that could be the header."""
        headings: list[int] = []
        for index in reversed(range(self.first_data)):
            row = self.rows[index]
            if self._may_name_columns(index):
                headings.append(index)
                has_empty_line_above = self._lines[index] - self._lines[index - 1] > 1
                nearly_all = len(self.profile.used_columns) - 1
                if has_empty_line_above and self._score_as_names(index) >= nearly_all:
                    break
            elif headings and (self.profile.count_numbers(row) or count_filled(row) < 2):
                break
        return headings

    def _score_as_names(self, index: int) -> float:
        """Return roughly how many good column names a row has.

        Each distinct cell counts 1, or a half if it is a unit or a number. Each cell that is also
        a value of its column costs 1, and so does a first cell such as "Exported:".
        """
        row = self.rows[index]
        score = sum(
            0.5 if UNIT.fullmatch(cell) or looks_numeric(cell) else 1 for cell in set(row) - {""}
        )
        if row[0].endswith(":"):
            score -= 1
        return score - self.profile.count_known_labels(row)

    def _may_name_columns(self, index: int) -> bool:
        """Return whether a row is wide enough to be the header, and has words above numbers."""
        row, profile = self.rows[index], self.profile
        filled, column_count = count_filled(row), len(profile.used_columns)
        # NumPy writes its header as a comment, directly above the data and as wide.
        if is_comment(row) and (index + 1 != self.first_data or filled != column_count):
            return False
        is_wide = filled > 1 and 2 * filled >= profile.typical_fill
        if profile.count_words(row) == 1 and profile.count_numbers(row):
            # This may be a row of data with one mistyped cell.
            return is_wide and self._has_numeric_names(index)
        # R and pandas leave the index unnamed, so two columns may have a single name.
        needs_one_name = column_count == 1 or (column_count == 2 and not row[0])
        return (is_wide or needs_one_name) and profile.count_words(row) > 0

    def _has_numeric_names(self, index: int) -> bool:
        """Return whether a row with numbers is a header: of years, wavelengths, or 0, 1, 2, …"""
        row, profile = self.rows[index], self.profile
        rows_above = self.rows[:index][-MAX_HEADING_ROWS:]
        rows_below = self.rows[index + 1 :][:PROFILE_ROWS]
        if any(profile.is_heading(above) and profile.is_full(above) for above in rows_above):
            return False
        has_duplicates = len(set(row) - {""}) < count_filled(row)
        if not rows_below or has_duplicates or self._count_repeated_labels(index):
            return False

        columns = [column for column in profile.numeric_columns if looks_numeric(row[column])]
        names = [row[column] for column in columns]
        cells_below = [below[column] for below in rows_below for column in columns]
        if all(map(PERIOD.fullmatch, names)):
            periods_below = sum(bool(PERIOD.fullmatch(cell)) for cell in cells_below)
            return 2 * periods_below < len(cells_below)
        if not all(map(_UNSIGNED_NUMBER.fullmatch, names)):
            return False
        if profile.count_words(row):
            directions = {float(right) > float(left) for left, right in pairwise(names)}
            is_monotonic = len(directions) <= 1
            return is_monotonic and (
                len(names) >= MIN_NUMBERED_COLUMNS or all(map(str.isdigit, names))
            )
        # Above data that is not all whole numbers, even "0, 1" stands out.
        has_non_integers = any(cell and not cell.isdigit() for cell in cells_below)
        min_names = 2 if has_non_integers else MIN_NUMBERED_COLUMNS
        return len(names) >= min_names and names == [str(n) for n in range(len(names))]

    def _count_repeated_labels(self, index: int) -> int:
        """Return how many of a row's cells in text columns occur again further down."""
        row = self.rows[index]
        later_rows = [later for later in self.rows[index + 1 :] if later != row]
        return sum(
            any(later[column] == cell for later in later_rows)
            for column, cell in enumerate(row)
            if cell and column not in self.profile.numeric_columns
        )

    def _is_title(self, row: Sequence[str]) -> bool:
        """Return whether a row above the data is a comment or a title, and so is not a record."""
        profile = self.profile
        if is_comment(row):
            return True
        if profile.count_known_labels(row) or all(map(profile.is_missing, row)):
            return False
        if not profile.count_numbers(row):
            return True
        return not profile.is_full(row) and profile.count_words(row) > 0


def header_index_on_line(grid: Grid, line: int) -> int | None:
    """Return the index of the row on the line that the user gave as the header row.

    Line 0 means that there is no header, and gives None.
    """
    if line == 0:
        return None
    if line not in grid.lines:
        raise UserError(
            "No row starts on line {line}. Set the header row to the line that names the columns, "
            "or to 0 for none.",
            line=line,
            controls=["header_row"],
        )
    return int(np.searchsorted(grid.lines, line))


def no_rows_error() -> UserError:
    """Return the error for a file that has nothing below its header."""
    return UserError(
        "The file has a header but no rows of data. If its first line is data, set the header row "
        "to 0.",
        controls=["header_row"],
    )


def read_column_names(grid: Grid, header: int, body: Grid, separator: str | None) -> list[str]:
    """Return the names in the row `header` of the grid, aligned with the columns of `body`.

    Each name is put on one line. An empty one is filled from the row above, which may name groups
    of columns. The names may still be empty or repeated.
    """
    names = grid.row(header)[: grid.widths[header]]
    if names[0] == "#" and len(names) > body.usual_width:
        names = names[1:]  # the sign of a comment, as in "# x y"
    elif names[0].startswith("# ") and not names[0].startswith("# of "):
        names[0] = names[0].removeprefix("# ")
    elif len(names) + 1 == body.usual_width and _has_row_names(body, separator):
        names = ["", *names]

    if header and grid.lines[header] - grid.lines[header - 1] == 1:
        above = grid.row(header - 1)
        if count_filled(above) > 1 and not is_comment(above):
            names = [name or group for name, group in zip(names, above, strict=False)]
    return list(map(to_one_line, names))


def to_one_line(name: str) -> str:
    """Return a name with spaces for its line breaks, and with its accents composed."""
    return " ".join(map(str.strip, unicodedata.normalize("NFC", name).splitlines()))


def _has_row_names(body: Grid, separator: str | None) -> bool:
    """Return whether the first column holds R's row names, which have no name in the header."""
    rows = body.take(slice(ROW_NAMES_CHECKED))
    labels = rows.columns[0].to_pylist()
    if len(set(labels)) < len(labels) or not rows.has_content(rows.usual_width - 1).any():
        return False
    if not any(map(looks_numeric, labels)):
        return True
    if separator == ",":
        # The extra cell may instead come from a decimal comma, so only 1, 2, 3, … is accepted.
        return bool(labels == [str(row + 1) for row in range(len(rows))])
    return all(map(str.isdecimal, labels))
