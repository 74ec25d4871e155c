"""A schema records every decision about how a file is written, whether guessed or set."""

from dataclasses import dataclass
from typing import Literal

ColumnKind = Literal["number", "category", "date"]

# A column of percentages has one of these three units.
PERCENT_SIGN = "%"  # 45% is read as 45, and a bare 0.5 is ambiguous
PERCENT = "percent"  # 45% is read as 45, and a bare 0.5 as 0.5
FRACTION = "fraction"  # 45% is read as 0.45, and a bare 0.5 as 0.5
PERCENTAGE_UNITS = (PERCENT_SIGN, PERCENT, FRACTION)

DEFAULT_LATEST_YEAR = 2068  # two-digit years mean 1969 to 2068, as in POSIX


@dataclass(frozen=True)
class FileLayout:
    """This says where a file's cells are. A field is None if it does not apply to the format.

    Apart from `file_format`, each field has the name of the setting that overrides it.
    """

    file_format: str = "text"  # "text", "workbook", or the value of another `FileType`
    encoding: str | None = None
    separator: str | None = None  # a space stands for any run of spaces and tabs
    sheet: str | None = None
    # The header's line in the file, from 1. It is 0 for no header, or None for two joined lines.
    header_row: int | None = None


@dataclass(frozen=True)
class ColumnFormat:
    """This says how one column is written. Given it, a cell's value depends on that cell alone.

    The names of the fields are keys in model files, so renaming one changes that file format.
    """

    kind: ColumnKind
    decimal: str | None = None  # the decimal mark, "." or ","; None if it is not known
    thousands: bool = False  # whether the other mark groups digits, as in 1,234
    accounting: bool = False  # whether (5) and 5- are negative numbers
    unit: str = ""
    order: str | None = None  # whether dates have the "day" or the "month" first, if known
    missing: tuple[str, ...] = ()  # missing markers in addition to the standard ones
    not_missing: tuple[str, ...] = ()  # standard markers that are values here, as NA for Namibia
    spellings: tuple[tuple[str, str], ...] = ()  # pairs of a cell and the text to read it as
    levels: tuple[str, ...] = ()  # in the order that the file declares, or else sorted
    codes: tuple[tuple[str, str], ...] = ()  # pairs of a stored code and the label that it has
    blank: str | None = None  # the text to read an empty cell as, unless that is missing
    multipliers: bool = False  # whether a suffix multiplies, so that 1.2K is 1200
    latest_year: int = DEFAULT_LATEST_YEAR  # the last that a two-digit year can mean
    label: str = ""  # the file's description of the column, which does not affect its values

    @property
    def replacements(self) -> dict[str, str]:
        """Return the spellings that change a cell, as a mapping from the cell to its new text."""
        return {cell: meaning for cell, meaning in self.spellings if cell != meaning}


@dataclass(frozen=True)
class Schema:
    """This holds a file's layout, and the format of each column by the column's name."""

    layout: FileLayout
    column_formats: dict[str, ColumnFormat]
