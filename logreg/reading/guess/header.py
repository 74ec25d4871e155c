"""Which row names the columns, and where the data start."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from logreg.common.errors import UserError
from logreg.reading.formats.grid import SPARE_ROWS, Grid
from logreg.reading.parse.cells import MISSING_MARKERS, SHEET_ERROR
from logreg.settings import ReadSettings

PROFILE_ROWS = 30
HEAD_CELLS = 100_000

# Digits with the signs that numbers, dates and times have, and perhaps a currency or a unit.
_FIGURE = re.compile(
    r"(?:[A-Z]{0,2}\$|[A-Z]{3} |[^\w#\[])*\d(?:[\W\d]|(?<=[\d.])[eET](?=[-+\d]))*(?:[A-Z]{3}|Z)?"
    r"|[-+]?(?i:inf|infinity)"
)
_COMMENT = re.compile(r"#(?![\w/]+[!?]?$)|//|```|% |sep=")
_UNIT = re.compile(
    r"[(\[{].*[)\]}]|\W+|°[cf]|[kmcµμ]?[gmls]|\w{1,5}/\w{1,4}|years?|days?|usd|eur|gbp",
    re.IGNORECASE,
)
_PERIOD = re.compile(r"(19|20)\d\d|\d+[-–/]\d+([-/]\d+)?|\d+\.\d+\.\d+")


def is_figure(cell: str) -> bool:
    return len(cell) < 40 and _FIGURE.fullmatch(cell) is not None


def is_comment(row: Sequence[str]) -> bool:
    return _COMMENT.match(row[0]) is not None and row[0] != "#"


def filled(row: Sequence[str]) -> int:
    return len(row) - row.count("")


def _shape(cell: str) -> str:
    return re.sub(r"-?\d[\d.,]*", "9", cell)


class DataProfile:
    """What each column holds in some rows that are surely data."""

    def __init__(self, rows: Sequence[Sequence[str]], settings: ReadSettings) -> None:
        self._markers = {"", *map(str.lower, (*MISSING_MARKERS, *settings.missing))}
        columns = [
            [c for c in column if not self.is_missing(c)] for column in zip(*rows, strict=True)
        ]
        self.used = [at for at, column in enumerate(zip(*rows, strict=True)) if any(column)]
        self.usual_fill = sorted(map(filled, rows))[len(rows) // 2]
        counts = [sum(c[0].isdigit() or is_figure(c) for c in column) for column in columns]
        self.figures = [at for at in self.used if 2 * counts[at] > len(columns[at])]
        # What records have among their figures, be it 74 bhp or "none", is no sign of a heading.
        records = [row for row in rows if any(row[at][:1].isdigit() for at in self.figures)]
        self._shapes = {at: {_shape(row[at]) for row in records} for at in self.figures}
        self._labels = {
            at: {c.casefold() for c in columns[at]} for at in self.used if at not in self._shapes
        }

    def is_missing(self, cell: str) -> bool:
        return cell.lower() in self._markers or re.match(SHEET_ERROR, cell) is not None

    def words(self, row: Sequence[str]) -> int:
        """How many columns of figures hold a word in this row."""
        cells = (row[at] for at in self.figures if _shape(row[at]) not in self._shapes[at])
        return sum(not is_figure(cell) and not self.is_missing(cell) for cell in cells)

    def figures_in(self, row: Sequence[str]) -> int:
        present = sum(not self.is_missing(row[at]) for at in self.figures)
        return present - self.words(row)

    def familiar(self, row: Sequence[str]) -> int:
        """How many of the row's labels also occur in their column."""
        return sum(row[at].casefold() in labels for at, labels in self._labels.items())

    def is_full(self, row: Sequence[str]) -> bool:
        return filled(row) >= max(0.6 * self.usual_fill, min(self.usual_fill, 2))

    def is_heading(self, row: Sequence[str]) -> bool:
        return self.words(row) >= max(self.figures_in(row), 1) and not self.familiar(row)


class HeaderFinder:
    """The first rows of a file, judged against the data further down."""

    def __init__(self, grid: Grid, settings: ReadSettings) -> None:
        count = min(SPARE_ROWS, max(HEAD_CELLS // len(grid.columns), 20))
        self.grid, self.rows = grid, grid.rows(0, count)
        later = [row for row in self.rows[1:] if not is_comment(row)] or self.rows[-1:]
        # Lone cells are titles and footnotes, unless the table has nothing else.
        later = [row for row in later if filled(row) > 1] or later
        self.profile = DataProfile(later[len(later) // 2 :][-PROFILE_ROWS:], settings)
        self.first_data = next(filter(self._starts_data, range(len(self.rows))), len(self.rows))

    def _starts_data(self, index: int) -> bool:
        """Whether this is a well-filled row of figures, with no heading just below it."""
        row, profile = self.rows[index], self.profile
        if not profile.is_full(row) or is_comment(row):
            return False
        nearby = self.rows[index : index + 3]
        return not profile.figures or (
            profile.figures_in(row) > 0 and not any(map(profile.is_heading, nearby))
        )

    def header(self) -> int | None:
        first, profile = self.first_data, self.profile
        if not profile.figures:  # a header is then a row whose cells do not come again
            first = min(first, len(self.rows) - 1)
            return None if 2 * self._recurring(first) > filled(self.rows[first]) else first
        # It is among the rows of words just above the data, or else has figures for names.
        if first < len(self.rows) and self._names_with_figures(first):
            return first
        block = self._headings_above(first)
        # Above a table of two columns, "Exported by, Ann" is as wide as the header.
        block.sort(reverse=len(profile.used) <= 2)
        best = max(block, key=self._names, default=None)
        if best is not None and best + 1 in block:
            # A row with gaps that the next row fills names only groups of columns.
            gaps = [at for at in profile.used[1:] if not self.rows[best][at]]
            best += bool(gaps) and all(self.rows[best + 1][at] for at in gaps)
        return best

    def _headings_above(self, first: int) -> list[int]:
        found: list[int] = []
        for index in reversed(range(first)):
            if self._may_name_columns(index):
                found.append(index)
                has_gap_above = self.grid.lines[index] - self.grid.lines[index - 1] > 1
                if has_gap_above and self._names(index) >= len(self.profile.used) - 1:
                    break
            elif found and (
                self.profile.figures_in(self.rows[index]) or filled(self.rows[index]) < 2
            ):
                break
        return found

    def _names(self, index: int) -> float:
        """Names are many, all different, and neither figures, units nor levels."""
        row = self.rows[index]
        merits = (0.5 if _UNIT.fullmatch(n) or is_figure(n) else 1 for n in set(row) - {""})
        return sum(merits) - self.profile.familiar(row) - row[0].endswith(":")

    def _may_name_columns(self, index: int) -> bool:
        row, profile = self.rows[index], self.profile
        # NumPy's header is a comment.
        if is_comment(row) and (index + 1 != self.first_data or filled(row) != len(profile.used)):
            return False
        wide = filled(row) > 1 and 2 * filled(row) >= profile.usual_fill
        # R and pandas leave the index unnamed, so two columns may have one name.
        alone = len(profile.used) == 1 or (len(profile.used) == 2 and not row[0])
        if profile.words(row) == 1 and profile.figures_in(row):  # perhaps data, with one slip
            return wide and self._names_with_figures(index)
        return (wide or alone) and profile.words(row) > 0

    def _names_with_figures(self, index: int) -> bool:
        """Whether a row that has figures is a header: of years, wavelengths, or 0, 1, 2."""
        row, profile = self.rows[index], self.profile
        below = self.rows[index + 1 :][:PROFILE_ROWS]
        above = [r for r in self.rows[:index][-3:] if profile.is_heading(r) and profile.is_full(r)]
        if above or not below or len(set(row) - {""}) < filled(row) or self._recurring(index):
            return False
        figures = [at for at in profile.figures if is_figure(row[at])]
        if all(_PERIOD.fullmatch(row[at]) for at in figures):
            periods = sum(bool(_PERIOD.fullmatch(other[at])) for other in below for at in figures)
            return 2 * periods < len(below) * len(figures)
        names = [row[at] for at in figures]
        if not all(re.fullmatch(r"\d{1,9}(\.\d+)?", name) for name in names):
            return False
        if profile.words(row):
            rising = {float(b) > float(a) for a, b in pairwise(names)}
            return len(rising) <= 1 and (len(names) > 4 or all(map(str.isdigit, names)))
        fractions = any(not other[at].isdigit() for other in below for at in figures if other[at])
        return names == list(map(str, range(len(names)))) and len(names) > (1 if fractions else 4)

    def _recurring(self, index: int) -> int:
        """How many of the row's labels come again further down their column."""
        row = self.rows[index]
        others = [other for other in self.rows[index + 1 :] if other != row]
        labels = [at for at, cell in enumerate(row) if cell and at not in self.profile.figures]
        return sum(any(other[at] == row[at] for other in others) for at in labels)

    def start(self, header: int | None) -> int:
        """Past any units, questions or rules under the header; without one, past the titles."""
        profile = self.profile
        if header is None:
            start = min(self.first_data, len(self.rows) - 1)
            while start and not self._is_title(self.rows[start - 1]):
                start -= 1
            return start
        start = header + 1
        for row in self.rows[start : start + 3]:
            is_rule = all(re.fullmatch(r"[-–—=:+]*", cell) for cell in row)
            describes = profile.is_heading(row) and not profile.figures_in(row)
            if not (is_rule or (describes and not self._recurring(start))):
                break
            start += 1
        return start

    def _is_title(self, row: Sequence[str]) -> bool:
        profile = self.profile
        is_record = profile.familiar(row) or all(map(profile.is_missing, row))
        is_record = is_record or (
            profile.figures_in(row) and (profile.is_full(row) or not profile.words(row))
        )
        return is_comment(row) or not is_record


def row_on_line(grid: Grid, line: int) -> int | None:
    """None for line 0, which stands for no header."""
    if line and line not in grid.lines:
        raise UserError(
            f"No row starts on line {line}. Set the header row to the line that "
            "names the columns, or to 0 for none.",
            "header_row",
        )
    return int(np.searchsorted(grid.lines, line)) if line else None


def column_names(grid: Grid, header: int, body: Grid, separator: str | None) -> list[str]:
    """As typed, on one line, and lined up with the rows. A group's name above fills a gap."""
    names = grid.row(header)[: grid.widths[header]]
    if names[0] == "#" and len(names) > body.usual_width:
        names = names[1:]
    elif names[0].startswith("# ") and not names[0].startswith("# of "):
        names[0] = names[0][2:]
    elif len(names) + 1 == body.usual_width and _has_row_names(body.take(slice(1_000)), separator):
        names = ["", *names]
    above = (
        grid.row(header - 1) if header and grid.lines[header] - grid.lines[header - 1] == 1 else []
    )
    if filled(above) > 1 and not is_comment(above):
        names = [name or group for name, group in zip(names, above, strict=False)]
    return [
        " ".join(map(str.strip, unicodedata.normalize("NFC", name).splitlines())) for name in names
    ]


def _has_row_names(rows: Grid, separator: str | None) -> bool:
    """R writes no name above them."""
    labels = rows.columns[0].to_pylist()
    if len(set(labels)) < len(labels) or not rows.has_content(rows.usual_width - 1).any():
        return False
    # With commas, the extra cell may instead be the decimals of a number.
    is_counting = separator != "," or labels == [str(row + 1) for row in range(len(rows))]
    return not any(map(is_figure, labels)) or (is_counting and all(map(str.isdecimal, labels)))
