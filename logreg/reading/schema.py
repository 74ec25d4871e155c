"""A schema records every decision about how a file is written, whether guessed or set."""

from dataclasses import dataclass
from typing import Literal

ColumnKind = Literal["number", "category", "date"]

# A column of percentages has one of these three units.
PERCENT_SIGN = "%"  # 45% is read as 45, and a bare 0.5 is ambiguous
PERCENT = "percent"  # 45% is read as 45, and a bare 0.5 as 0.5
FRACTION = "fraction"  # 45% is read as 0.45, and a bare 0.5 as 0.5
PERCENTAGE_UNITS = (PERCENT_SIGN, PERCENT, FRACTION)


@dataclass(frozen=True)
class FileLayout:
    """This says where a file's cells are. A field is None if it does not apply to the format.

    Apart from `file_format`, each field has the name of the setting that overrides it.
    """

    file_format: str = "text"  # "text", "workbook", "Parquet", "SPSS", "Stata" or "ARFF"
    encoding: str | None = None
    separator: str | None = None  # a space stands for any run of spaces and tabs
    sheet: str | None = None
    header_row: int | None = None  # the header's line in the file, from 1; 0 for no header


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
    levels: tuple[str, ...] = ()  # the categories, in the order of `labels.sort_levels`

    @property
    def replacements(self) -> dict[str, str]:
        """Return the spellings that change a cell, as a mapping from the cell to its new text."""
        return {cell: meaning for cell, meaning in self.spellings if cell != meaning}


@dataclass(frozen=True)
class Schema:
    """This holds a file's layout, and the format of each column by the column's name."""

    layout: FileLayout
    column_formats: dict[str, ColumnFormat]
