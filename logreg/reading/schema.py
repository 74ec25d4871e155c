"""All that was decided about how a file is written."""

from dataclasses import dataclass
from typing import Literal

ColumnKind = Literal["number", "category", "date"]

# Three units for percentages. 45% is 45, 45 and 0.45; a bare 0.5 is in doubt, 0.5 and 0.5.
PERCENTAGE_UNITS = PERCENT_SIGN, PERCENT, FRACTION = "%", "percent", "fraction"


@dataclass(frozen=True)
class FileLayout:
    """Where the cells are. None does not apply to this kind of file."""

    file_format: str = "text"
    encoding: str | None = None
    separator: str | None = None  # a space stands for any run of blanks
    sheet: str | None = None
    header_row: int | None = None  # its line in the file, from 1; 0 for no header


@dataclass(frozen=True)
class ColumnFormat:
    """What one column's cells mean. With it, a cell's value depends on that cell alone."""

    kind: ColumnKind
    decimal: str | None = None  # None if nothing has settled it
    thousands: bool = False  # whether the other mark groups digits, as in 1,234
    accounting: bool = False  # whether (5) and 5- are negative
    unit: str = ""
    order: str | None = None  # which of "day" and "month" comes first, if that is settled
    missing: tuple[str, ...] = ()  # markers beside the usual ones
    not_missing: tuple[str, ...] = ()  # usual markers that are values here, as NA for Namibia
    spellings: tuple[tuple[str, str], ...] = ()  # a cell, and what it is read as
    levels: tuple[str, ...] = ()  # as `labels.in_order` sorts them

    @property
    def replacements(self) -> dict[str, str]:
        return {cell: meant for cell, meant in self.spellings if cell != meant}


@dataclass(frozen=True)
class Schema:
    layout: FileLayout
    column_formats: dict[str, ColumnFormat]  # by the columns' names
