"""The decimal mark for columns whose own cells, like 1.234, can be read either way."""

import re

from logreg.data.reading.arrays import Ints
from logreg.data.reading.columns import Typed
from logreg.data.reading.wording import quoted
from logreg.errors import UserError


def settle_mark(
    typed: Typed, proven: set[str], separator: str | None, lines: Ints
) -> tuple[str, str | None]:
    """The mark for this column, and a note if it is a guess. `proven` are the file's marks."""
    cell, name = typed.undecided[0], quoted(typed.column.name)
    sign = "," if "," in cell else "."
    if len(proven) == 1 and not typed.marks:
        (mark,) = proven
        if not (mark == sign == "." and typed.looks_grouped and separator == ";"):
            return mark, None
    digits = re.sub(r"[^\d.,]", "", cell).strip(".")
    large, small = digits.replace(sign, ""), digits.replace(",", ".")
    if separator != ";" and not typed.marks:
        if sign == "." and not typed.looks_grouped:
            return ".", None if separator == "," else _guess(cell, name, small)
        if sign == "," and not proven and (separator == "," or typed.unit in ("$", "£")):
            return ".", _guess(cell, name, large)
    raise UserError(
        f"In {name}, {quoted(cell)} on line {lines[typed.undecided_row]} may mean {large} or "
        f"{small}. Set the decimal mark (--decimal) to a point or a comma."
    )


def _guess(cell: str, name: str, reading: str) -> str:
    return (
        f"In {name}, {quoted(cell)} was read as {reading}. If that is wrong, set the decimal "
        "mark (--decimal) to a comma."
    )
