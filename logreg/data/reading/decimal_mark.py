"""The decimal mark for columns whose own cells, like 1.234, can be read either way."""

import re

from logreg.data.reading.arrays import Ints
from logreg.data.reading.columns import Typed, Undecided
from logreg.data.reading.wording import quoted
from logreg.errors import UserError


def settle_mark(
    typed: Typed, undecided: Undecided, proven: set[str], separator: str | None, lines: Ints
) -> tuple[str, str | None]:
    """The mark for this column, and a note if it is a guess. `proven` are the file's marks."""
    cell, name = undecided.cell, quoted(typed.column.name)
    sign = "," if "," in cell else "."
    digits = re.sub(r"[^\d.,]", "", cell).strip(".")
    large, small = digits.replace(sign, ""), digits.replace(",", ".")
    if not typed.marks:
        # Where commas separate, a decimal comma in another column may be a slip or a list.
        for mark in (".",) if separator == "," else (".", ","):
            if proven == {mark} and not (mark == sign and undecided.looks_grouped):
                return mark, None
        if separator != ";" and sign == "." and not undecided.looks_grouped and proven != {","}:
            return ".", None if separator == "," else _guess(cell, name, small)
        if sign == "," and not proven and (separator == "," or typed.unit in ("$", "£")):
            return ".", _guess(cell, name, large)
    raise UserError(
        f"In {name}, {quoted(cell)} on line {lines[undecided.row]} may mean {large} or {small}. "
        "Set the decimal mark (--decimal) to a point or a comma."
    )


def _guess(cell: str, name: str, reading: str) -> str:
    return (
        f"In {name}, {quoted(cell)} was read as {reading}. If that is wrong, set the decimal "
        "mark (--decimal) to a comma."
    )
