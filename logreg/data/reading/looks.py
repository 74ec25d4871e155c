"""What single cells look like, for telling the rows of a table from the lines around it."""

import re
from collections.abc import Sequence

from logreg.data.reading.missing import Markers

# Digits with the signs that numbers, dates and times have, and perhaps a short currency.
_FIGURE = re.compile(
    r"(?:[A-Z]{0,2}\$|[A-Z]{3} |[^\w#\[])*\d(?:[\W\d]|(?<=[\d.])[eET](?=[-+\d]))*"
    r"(?:[A-Z]{3}|[ap]m|[AP]M|Z|kr\.?|zł|Kč)?|[-+]?(?i:inf|infinity)"
)
_COMMENT = re.compile(r"#(?![\w/]+[!?]?$)|//|```|% |sep=|(?i:@(relation|attribute|data)\b)")

UNIT = (
    r"°[cf]?|[kmcµμunpd]?(?:g|m|l|s|mol|pa|w|wh|j|v|hz|cal)[23²³]?|[a-zµμ]{1,5}/[a-z²³]{1,4}2?"
    r"|(?:year|yr|month|week|day|hour|hr|min|sec|lb|mile)s?|h|ft|in|mph|mmhg|bpm|ppm|cc|hp|sqft"
)


def is_figure(cell: str) -> bool:
    return len(cell) < 40 and _FIGURE.fullmatch(cell) is not None


def is_comment(row: Sequence[str]) -> bool:
    return _COMMENT.match(row[0]) is not None and row[0] != "#"


def filled(row: Sequence[str]) -> int:
    return len(row) - row.count("")


class Profile:
    """What each column holds in some rows that are surely data."""

    def __init__(self, rows: Sequence[Sequence[str]], markers: Markers) -> None:
        self.markers = markers
        columns = [[cell for cell in column if cell] for column in zip(*rows, strict=True)]
        self.size = len(rows)
        self.used = [index for index, column in enumerate(columns) if column]
        self.usual_fill = sorted(map(filled, rows))[len(rows) // 2]
        self.figures: list[int] = []
        self.labels: dict[int, set[str]] = {}
        for index in self.used:
            words = [cell for cell in columns[index] if not is_figure(cell)]
            labels = [word.casefold() for word in words if word not in markers]
            if len(columns[index]) - len(words) > len(labels):
                self.figures.append(index)
            self.labels[index] = set(labels)
        # Words such as "none" that records have among their figures say nothing of a heading.
        records = [row for row in rows if self.figures_in(row)]
        self._usual_words = {row[i] for row in records for i in self.figures}

    def words_for_figures(self, row: Sequence[str]) -> int:
        """How many columns of figures hold a word in this row."""
        cells = (row[index] for index in self.figures if row[index] not in self._usual_words)
        return sum(not is_figure(cell) and cell not in self.markers for cell in cells)

    def figures_in(self, row: Sequence[str]) -> int:
        return sum(is_figure(row[index]) for index in self.figures)

    def is_wordy(self, row: Sequence[str]) -> bool:
        return self.words_for_figures(row) >= max(self.figures_in(row), 1)

    def familiar(self, row: Sequence[str]) -> int:
        """How many of the row's labels also occur in their column."""
        return sum(row[index].casefold() in labels for index, labels in self.labels.items())
