"""One column of cells as numbers, dates or categories."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from logreg.data.labels import number_label
from logreg.data.reading.arrays import (
    Floats,
    Ints,
    Mask,
    Texts,
    among,
    distinct,
    floats_where,
    matches,
    trimmed,
)
from logreg.data.reading.dates import read_dates
from logreg.data.reading.levels import find_levels
from logreg.data.reading.looks import UNIT
from logreg.data.reading.missing import Markers
from logreg.data.reading.numbers import (
    Readings,
    clear_winner,
    read_both_ways,
    read_plain,
    rests_on_a_slip,
)
from logreg.data.reading.wording import SHOWN, all_quoted, quoted
from logreg.data.table import Column, Kind
from logreg.errors import UserError

STRAY_SHARE = 0.1
FEW_VALUES = 12
PROBE = 1_000
DATES = "it holds dates"

_BOUND = r"^(?:[<>≤≥]=? ?\d+|\d+ ?(?:\+|(?:or |and )?(?:more|over|less|fewer|above)))$"
_MEASURED = rf"(?i)^-?[\d.,]+ ?(?P<unit>{UNIT})$"
_CHOICES = r"^\d\d?(?:,\d\d?){2,}$"
_EXCEL_TEXT = r'^="(.*)"$'  # how exports stop Excel from dropping leading zeros


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    cells: Texts
    stored: Mask | None = None  # cells that a workbook holds as numbers
    kind: Kind | None = None  # imposed, whatever the cells look like


@dataclass(frozen=True)
class Undecided:
    """The first cell whose value depends on a decimal mark that its column does not prove."""

    cell: str
    row: int
    looks_grouped: bool  # as 1.200 does beside 850


@dataclass(eq=False)
class Typed:
    """A column, and what was decided on the way to it."""

    column: Column
    marks: set[str] = field(default_factory=set)  # decimal marks that its cells prove
    undecided: Undecided | None = None
    strays: list[str] = field(default_factory=list)
    stray_kinds: int = 0
    stray_rows: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    unit: str = ""
    respelled: list[tuple[str, str]] = field(default_factory=list)
    markers: list[str] = field(default_factory=list)  # taken as missing among text


def type_column(source: Source, markers: Markers, decimal: str | None, likely: str = ".") -> Typed:
    """`decimal` is the user's mark. `likely` serves where the column's own cells prove none."""
    typed = _plain_numbers(source, markers, decimal) or _Labels(source, markers).typed(
        decimal, likely
    )
    if typed.column.kind == "number":
        markers.blank_out(typed.column.values)
        if source.kind == "category":
            typed.column = _numbers_as_levels(typed.column)
    return typed


def _plain_numbers(source: Source, markers: Markers, decimal: str | None) -> Typed | None:
    if source.kind == "date":
        return None
    if source.stored is not None:
        if not (source.stored | among(source.cells, markers.spellings)).all():
            return None
        return Typed(Column(source.name, "number", floats_where(source.cells, source.stored)))
    plain = read_plain(source.cells, markers.spellings)
    if plain is None or (decimal and plain[1] and plain[1] != decimal):
        return None
    values, mark = plain
    return Typed(Column(source.name, "number", values), marks={mark} if mark else set())


def _numbers_as_levels(column: Column) -> Column:
    present = ~np.isnan(column.values)
    numbers, positions = np.unique(column.values[present], return_inverse=True)
    values = column.values.copy()
    values[present] = positions
    return Column(column.name, "category", values, tuple(map(number_label, numbers)))


class _Labels:
    """A column seen through its different cells, so that each is looked at only once."""

    def __init__(self, source: Source, markers: Markers) -> None:
        self.source, self.markers = source, markers
        labels, self.codes = distinct(source.cells)
        self.labels = trimmed(labels)
        if matches(self.labels[:PROBE], _EXCEL_TEXT).any():
            self.labels = pc.replace_substring_regex(self.labels, _EXCEL_TEXT, r"\1")
        self.present = ~markers.find(self.labels)
        self.counts = np.bincount(self.codes, minlength=len(labels)) * self.present

    def typed(self, decimal: str | None, likely: str) -> Typed:
        kind = self.source.kind
        if kind == "date":
            return self._dates() or self._categories()
        if kind != "number" and self.present.any() and not self._has_digits():
            return self._categories()
        readings = read_both_ways(self.labels)
        numeric = readings.valid & self.present
        if kind != "category" and 2 * self.counts[numeric].sum() < self.counts.sum():
            typed = self._measurements(decimal, likely)
            if typed:
                return typed
        if kind == "number" or self._is_numbers(numeric):
            return self._numbers(readings, decimal, likely)
        if kind == "category":
            return self._categories()
        return self._dates() or self._categories(self._why_mixed(numeric))

    def _has_digits(self) -> bool:
        return bool(matches(self.labels, r"[0-9０-９٠-٩۰-۹०-९]").any())

    def _measurements(self, decimal: str | None, likely: str) -> Typed | None:
        """Numbers that carry their unit, as in "72 kg". A few such values are categories."""
        imposed = self.source.kind == "number"
        if not imposed and len(self.labels) <= FEW_VALUES:
            return None
        found = pc.extract_regex(self.labels[:PROBE], _MEASURED).drop_null()
        if not len(found):
            return None
        unit = Counter(found.field("unit").to_pylist()).most_common(1)[0][0]
        ending = rf"(?i)(\d) ?\Q{unit.removesuffix('s') if len(unit) > 2 else unit}\Es?$"
        readings = read_both_ways(pc.replace_substring_regex(self.labels, ending, r"\1"))
        if not imposed and not self._few_strays(readings.valid):
            return None
        return replace(self._numbers(readings, decimal, likely), unit=unit)

    def _few_strays(self, valid: Mask) -> bool:
        total = self.counts.sum()
        return bool(self.counts[~valid].sum() <= max(STRAY_SHARE * total, 1 if total > 4 else 0))

    def _is_numbers(self, numeric: Mask) -> bool:
        strays = self.present & ~numeric
        if self.source.kind == "category":
            return not strays.any()
        if not self._few_strays(numeric):
            return False
        # Beside 1,2,4 a cell such as 1,3 is a survey's ticked boxes, not a fraction.
        if matches(self.labels.filter(strays), _CHOICES).sum() > 1:
            return False
        # In 0, 1, 2, 3+ the last is an answer like the others, not a slip.
        bounds = matches(self.labels.filter(strays & (self.counts > 1)), _BOUND)
        return not (bounds.any() and numeric.sum() <= FEW_VALUES)

    def _why_mixed(self, numeric: Mask) -> str | None:
        """A measurement with many words in it would become one indicator for each value."""
        words = self.present & ~numeric
        if numeric.sum() <= FEW_VALUES or numeric.sum() < 4 * words.sum():
            return None
        return (
            f"it mixes numbers with text such as {all_quoted(self._commonest(words)[:2])}, which "
            "you can add to the missing markers (--missing)"
        )

    def _commonest(self, where: Mask) -> list[str]:
        found = np.flatnonzero(where)
        order = np.argsort(-self.counts[found], kind="stable")
        return list(dict.fromkeys(self.labels.take(found[order[:SHOWN]]).to_pylist()))

    def _numbers(self, readings: Readings, decimal: str | None, likely: str) -> Typed:
        stored = self.source.stored
        written = self.counts
        if stored is not None:
            written = np.bincount(self.codes[~stored], minlength=len(written)) * self.present
        votes = readings.votes(written)
        proven = clear_winner(votes)
        numbers = readings.with_mark(decimal) if decimal else readings.preferring(proven or likely)
        numbers[~self.present] = np.nan
        unit = self._settle_units(readings.units, numbers)
        values = numbers[self.codes]
        if stored is not None:
            values[stored] = floats_where(self.source.cells, stored)[stored]

        typed = self._with_strays("number", values)
        typed.marks, typed.unit = set(votes), unit
        undecided = readings.ambiguous & (written > 0)
        if decimal or not undecided.any():
            return typed
        cells = self.labels.filter(undecided)
        decisive = self.labels.filter(readings.decisive & (written > 0))
        as_fractions = proven is not None and proven in cells[0].as_py()
        if not proven or (as_fractions and rests_on_a_slip(cells, decisive)):
            bare = (readings.point == readings.comma) & (readings.point != 0) & self.present
            typed.undecided = Undecided(
                cells[0].as_py(),
                row=int(np.argmax(undecided[self.codes])),
                looks_grouped=bool(bare.any() and matches(cells, r"0\D*$").any()),
            )
        return typed

    def _settle_units(self, units: Texts, numbers: Floats) -> str:
        """The column's currency or per cent sign. Amounts in any other become NaN."""
        names, unit_of = distinct(units)
        bare = among(units, [""])
        counts = np.bincount(unit_of, self.counts * (~bare & ~np.isnan(numbers)))
        if not counts.any():
            return ""
        unit: str = names[int(counts.argmax())].as_py()
        numbers[~bare & (unit_of != counts.argmax())] = np.nan
        others = np.abs(numbers[bare & ~np.isnan(numbers)])
        if unit == "%" and len(others) and others.max() <= 1 and (others % 1).any():
            numbers[~bare] /= 100  # 45% among fractions is 0.45
            return ""
        return unit

    def _dates(self) -> Typed | None:
        imposed = self.source.kind == "date"
        if not imposed and np.isnan(read_dates(self.labels[:PROBE])[0]).all():
            return None
        days, certain = read_dates(self.labels)
        days[~self.present] = np.nan
        if not imposed and not self._few_strays(~np.isnan(days)):
            return None
        if certain:
            return self._with_strays("date", days[self.codes], DATES)
        if imposed:
            raise UserError(
                f"In {quoted(self.source.name)}, a date such as "
                f"{quoted(self._commonest(~np.isnan(days))[0])} may have its day or its month "
                "first. Write the dates with the year first, as in 2024-02-01."
            )
        return self._categories(DATES)

    def _with_strays(self, kind: Kind, values: Floats, left_out: str | None = None) -> Typed:
        rows = np.flatnonzero(np.isnan(values) & self.present[self.codes])
        strays = np.zeros(len(self.labels), bool)
        strays[self.codes[rows]] = True
        return Typed(
            Column(self.source.name, kind, values, left_out=left_out),
            strays=self._commonest(strays),
            stray_kinds=len(pc.unique(self.labels.filter(strays))),
            stray_rows=rows,
        )

    def _categories(self, left_out: str | None = None) -> Typed:
        labels = self.labels.filter(self.present)
        levels = find_levels(labels, self.counts[self.present], self.markers.own)
        positions = np.full(len(self.labels), np.nan)
        positions[self.present] = levels.positions
        absent = self.labels.filter(~self.present).to_pylist()
        return Typed(
            Column(self.source.name, "category", positions[self.codes], levels.names, left_out),
            respelled=levels.respelled,
            markers=[cell for cell in absent if cell.lower() in self.markers.usual],
        )
