"""The settings that produce the table: synthetic points, reading a file, and formulas."""

from dataclasses import dataclass, fields

from logreg.settings.spec import Pairs, SettingsGroup, Triples, setting

DECIMAL_MARKS = {".": "Point (1.5)", ",": "Comma (1,5)"}


@dataclass(frozen=True)
class ShapeSettings(SettingsGroup):
    """Which points to generate for "Draw your own", which has no file."""

    shape: str = setting(
        default="empty",
        label="Start from",
        help="An empty plane, or made-up points to change by hand.",
        is_about_file=True,
        choices={
            "empty": "Empty, for two classes",
            "empty_line": "Empty, for a line",
            "blobs": "Blobs",
            "xor": "XOR",
            "moons": "Moons",
            "rings": "Rings",
            "spiral": "Spiral",
            "line": "A noisy line",
            "curve": "A noisy curve",
        },
        is_row_source=True,
    )
    size: int = setting(
        default=150,
        label="Size",
        help="The number of points.",
        is_about_file=True,
        type=int,
        low=10,
        high=1000,
        increment=10,
        is_row_source=True,
    )
    noise: float = setting(
        default=0.3,
        label="Noise",
        help="How far the points stray from the shape.",
        is_about_file=True,
        type=float,
        low=0,
        high=1,
        increment=0.05,
        is_row_source=True,
    )
    balance: float = setting(
        default=0.5,
        label="Balance",
        help="The share of points in class 1.",
        is_about_file=True,
        type=float,
        low=0.02,
        high=0.98,
        increment=0.05,
        is_row_source=True,
    )


@dataclass(frozen=True)
class ReadSettings(SettingsGroup):
    """How to read the file, and how to read single columns of it."""

    encoding: str | None = setting(
        default=None,
        label="Encoding",
        help="How the file's bytes become letters, such as utf-8 or cp1252.",
        is_about_file=True,
    )
    separator: str | None = setting(
        default=None,
        label="Separator",
        help="The character between cells.",
        is_about_file=True,
    )
    header_row: int | None = setting(
        default=None,
        label="Header row",
        help="The line that names the columns, or 0 if none does.",
        is_about_file=True,
        type=int,
        low=0,
        high=10_000,
    )
    decimal: str | None = setting(
        default=None,
        label="Decimal mark",
        help="Whether one and a half is written 1.5 or 1,5.",
        is_about_file=True,
        choices=DECIMAL_MARKS,
    )
    sheet: str | None = setting(
        default=None,
        label="Sheet",
        help="The sheet of a workbook that holds the table.",
        is_about_file=True,
        resets=("header_row",),
        is_row_source=True,
    )
    missing: tuple[str, ...] = setting(
        default=(),
        label="Missing markers",
        help="Further values that mean “missing”, such as -999.",
        is_about_file=True,
        arity=1,
    )
    not_missing: tuple[str, ...] = setting(
        default=(),
        label="Not missing",
        help="Usual markers that are real values in this file, such as NA for Namibia.",
        is_about_file=True,
        arity=1,
    )
    categorical: tuple[str, ...] = setting(
        default=(),
        label="Categories",
        help="A column whose values are codes, not amounts.",
        is_about_file=True,
        arity=1,
        parts=("COLUMN",),
        column_kind="category",
        describes_new_column=True,
    )
    numeric: tuple[str, ...] = setting(
        default=(),
        label="Numbers",
        help="A column whose values are amounts, whatever they look like.",
        is_about_file=True,
        arity=1,
        parts=("COLUMN",),
        column_kind="number",
        describes_new_column=True,
    )
    dates: tuple[str, ...] = setting(
        default=(),
        label="Dates",
        help="A column whose values are dates, such as 20240229.",
        is_about_file=True,
        arity=1,
        option="date",
        parts=("COLUMN",),
        column_kind="date",
    )
    decimals: Pairs = setting(
        default=(),
        label="Decimal mark",
        help="The decimal mark of one column.",
        is_about_file=True,
        choices=DECIMAL_MARKS,
        arity=2,
        option="decimal-in",
        parts=("COLUMN", "MARK"),
    )
    units: Pairs = setting(
        default=(),
        label="Unit",
        help=(
            "A column's unit, such as kg, or none. With “fraction”, a percentage is divided by 100."
        ),
        is_about_file=True,
        arity=2,
        option="unit",
        parts=("COLUMN", "UNIT"),
    )
    date_orders: Pairs = setting(
        default=(),
        label="Date order",
        help="Which comes first in a column's dates: day or month.",
        is_about_file=True,
        choices={"day": "Day first", "month": "Month first"},
        arity=2,
        option="date-order",
        parts=("COLUMN", "ORDER"),
    )
    latest_years: Pairs = setting(
        default=(),
        label="Latest year",
        help="The last year that a two-digit year can mean in a column's dates, such as 2030.",
        is_about_file=True,
        arity=2,
        option="latest-year",
        parts=("COLUMN", "YEAR"),
    )
    blanks: Pairs = setting(
        default=(),
        label="Empty cells",
        help="What an empty cell is read as in one column: a value such as 0, or “missing”.",
        is_about_file=True,
        arity=2,
        option="blank-as",
        parts=("COLUMN", "VALUE"),
    )
    missing_in: Pairs = setting(
        default=(),
        label="Missing markers",
        help="A value that means “missing” in one column, such as 0.",
        is_about_file=True,
        arity=2,
        parts=("COLUMN", "VALUE"),
    )
    not_missing_in: Pairs = setting(
        default=(),
        label="Not missing",
        help="A marker or a code that is a real value in one column.",
        is_about_file=True,
        arity=2,
        parts=("COLUMN", "VALUE"),
    )
    spellings: Triples = setting(
        default=(),
        label="Spellings",
        help="What a cell is read as: another level, itself, or a number.",
        is_about_file=True,
        arity=3,
        option="read-as",
        parts=("COLUMN", "CELL", "VALUE"),
    )

    @property
    def columns_with_choices(self) -> list[str]:
        """The names of the columns for which the user has chosen a format."""
        items = (item for name in COLUMN_FORMAT_SETTINGS for item in getattr(self, name))
        return [column_of_item(item) for item in items]


# The settings that choose the format of single columns. Each item starts with a column's name.
COLUMN_FORMAT_SETTINGS = tuple(
    field.name for field in fields(ReadSettings) if field.metadata["spec"].parts
)


@dataclass(frozen=True)
class FormulaSettings(ReadSettings):
    """The formulas that add columns to the table and filter its rows."""

    derive: Pairs = setting(
        default=(),
        label="New columns",
        help="A new column's name, and its formula, such as “log(income)”.",
        is_about_file=True,
        arity=2,
        is_on_data_page=True,
        parts=("NAME", "FORMULA"),
        describes_new_column=True,
    )
    where: str | None = setting(
        default=None,
        label="Filter",
        help="A formula that keeps the rows for which it is true, such as “age >= 18”.",
        is_about_file=True,
        is_on_data_page=True,
        is_shared_by_models=True,
    )


def column_of_item(item: str | tuple[str, ...]) -> str:
    """Return the column that an item of a list setting is about: the item, or its first part."""
    return item if isinstance(item, str) else item[0]
