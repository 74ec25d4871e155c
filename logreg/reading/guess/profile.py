"""A profile describes typical rows of data, so that titles, headers and totals can be told apart.

The tests here are quick and rough, because they run before any column's format is known.
"""

import re
from collections.abc import Sequence

from logreg.reading.parse.cells import MISSING_MARKERS, SPREADSHEET_ERROR
from logreg.settings import ReadSettings

PROFILE_ROWS = 30  # this many rows are enough for a profile
MAX_NUMERIC_LENGTH = 39
# A row is full if it has at least this share of the typical number of non-empty cells.
MIN_FULL_SHARE = 0.6

_NUMERIC = re.compile(
    r"(?:[A-Z]{0,2}\$|[A-Z]{3} |[^\w#\[])*"  # signs, and currencies such as US$ or EUR
    r"\d(?:[\W\d]|(?<=[\d.])[eET](?=[-+\d]))*"  # digits, punctuation, an exponent or ISO 8601's T
    r"(?:[A-Z]{3}|Z)?"  # a currency or a time zone
    r"|[-+]?(?i:inf|infinity)"
)
# A comment starts with # (unless that is one word, such as #N/A or a hashtag), // or %. A Markdown
# code fence and Excel's "sep=;" line also count.
_COMMENT = re.compile(r"#(?![\w/]+[!?]?$)|//|```|% |sep=")
_DIGIT_RUN = re.compile(r"-?\d[\d.,]*")


def looks_numeric(cell: str) -> bool:
    """Return whether a cell looks like a number, an amount of money, a date or a time."""
    return len(cell) <= MAX_NUMERIC_LENGTH and _NUMERIC.fullmatch(cell) is not None


def is_comment(row: Sequence[str]) -> bool:
    """Return whether a row starts with a comment sign. A lone # is the name of a column."""
    return _COMMENT.match(row[0]) is not None and row[0] != "#"


def count_filled(row: Sequence[str]) -> int:
    """Return the number of non-empty cells in a row."""
    return len(row) - row.count("")


def _shape_of(cell: str) -> str:
    """Replace each number in a cell with 9, so that "74 bhp" and "103.5 bhp" have one shape."""
    return _DIGIT_RUN.sub("9", cell)


class DataProfile:
    """This describes what each column holds in some rows that are surely data.

    `used_columns` are the indices of the columns that are not empty, and `numeric_columns` of
    those that are mostly numeric. `typical_fill` is the median number of non-empty cells in a row.
    """

    def __init__(self, rows: Sequence[Sequence[str]], settings: ReadSettings) -> None:
        self._missing_markers = {"", *map(str.lower, (*MISSING_MARKERS, *settings.missing))}
        columns = list(zip(*rows, strict=True))
        self.used_columns = [index for index, cells in enumerate(columns) if any(cells)]
        self.typical_fill = sorted(map(count_filled, rows))[len(rows) // 2]

        self.numeric_columns: list[int] = []
        self._labels_by_column: dict[int, set[str]] = {}
        for index in self.used_columns:
            cells = [cell for cell in columns[index] if not self.is_missing(cell)]
            numeric_count = sum(cell[0].isdigit() or looks_numeric(cell) for cell in cells)
            if 2 * numeric_count > len(cells):
                self.numeric_columns.append(index)
            else:
                self._labels_by_column[index] = {cell.casefold() for cell in cells}

        # Text that records have in a numeric column, such as "74 bhp" or "none", does not suggest
        # a heading.
        records = [
            row for row in rows if any(row[index][:1].isdigit() for index in self.numeric_columns)
        ]
        self._shapes_by_column = {
            index: {_shape_of(row[index]) for row in records} for index in self.numeric_columns
        }

    def is_missing(self, cell: str) -> bool:
        """Return whether a cell is empty, a missing marker or a spreadsheet's error."""
        return cell.lower() in self._missing_markers or bool(re.match(SPREADSHEET_ERROR, cell))

    def count_words(self, row: Sequence[str]) -> int:
        """Return how many numeric columns hold unexpected text in this row."""
        unusual_cells = (
            row[index]
            for index, shapes in self._shapes_by_column.items()
            if _shape_of(row[index]) not in shapes
        )
        return sum(not looks_numeric(cell) and not self.is_missing(cell) for cell in unusual_cells)

    def count_numbers(self, row: Sequence[str]) -> int:
        """Return how many numeric columns hold a number, or their usual text, in this row."""
        present = sum(not self.is_missing(row[index]) for index in self.numeric_columns)
        return present - self.count_words(row)

    def count_known_labels(self, row: Sequence[str]) -> int:
        """Return how many text columns hold, in this row, a label that the profiled rows have."""
        return sum(
            row[index].casefold() in labels for index, labels in self._labels_by_column.items()
        )

    def is_full(self, row: Sequence[str]) -> bool:
        """Return whether a row has about as many non-empty cells as a row of data."""
        needed = max(MIN_FULL_SHARE * self.typical_fill, min(self.typical_fill, 2))
        return count_filled(row) >= needed

    def is_heading(self, row: Sequence[str]) -> bool:
        """Return whether a row has mostly words where data has numbers, and no known label."""
        has_mostly_words = self.count_words(row) >= max(self.count_numbers(row), 1)
        return has_mostly_words and not self.count_known_labels(row)
