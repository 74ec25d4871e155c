"""Formats numbers, and excerpts of the user's text, for display."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

MAX_EXCERPT_LENGTH = 60
# From this size on, a number is too long to read in full, and is shown with an exponent.
MIN_SCIENTIFIC = 1e12
MAX_VECTOR_ENTRIES = 4


class Remark(str):
    """A sentence with the controls that it speaks of, named as settings are.

    A page says where they are, and the command line gives their options.
    """

    controls: tuple[str, ...]

    def __new__(cls, text: str, *controls: str) -> "Remark":
        remark = super().__new__(cls, text)
        remark.controls = tuple(dict.fromkeys((*controls_of(text), *controls)))
        return remark

    def __add__(self, other: str) -> "Remark":
        return Remark(f"{self}{other}", *self.controls, *controls_of(other))

    def __radd__(self, other: str) -> "Remark":
        return Remark(f"{other}{self}", *self.controls)


def controls_of(text: str) -> tuple[str, ...]:
    return text.controls if isinstance(text, Remark) else ()


def counted(number: int, noun: str) -> str:
    """1 row; 1,200 rows."""
    return f"{number:,} {noun if number == 1 else noun + 's'}"


def listed(items: Iterable[str], most: int = 8) -> str:
    """a, b and c; or a, b and 12 more."""
    parts = list(items)
    if len(parts) > most:
        parts = [*parts[: most - 1], f"{len(parts) - most + 1:,} more"]
    return " and ".join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else "".join(parts)


def quoted(names: Iterable[str], most: int = 8) -> str:
    """“a”, “b” and “c”."""
    return listed((f"“{name}”" for name in names), most)


def quote_excerpt(text: str) -> str:
    """Return a cell or a name in quotation marks, on one line, and shortened if it is long."""
    text = " ".join(text[: 2 * MAX_EXCERPT_LENGTH].split())
    return f"“{text}”" if len(text) <= MAX_EXCERPT_LENGTH else f"“{text[:MAX_EXCERPT_LENGTH]}…”"


def on_lines(lines: Any) -> str:
    """line 4; lines 4, 7, 8, 9 and 12 more."""
    shown = [str(line) for line in lines[:4]] + [f"{len(lines) - 4:,} more"] * (len(lines) > 4)
    return f"{'line' if len(lines) == 1 else 'lines'} {listed(shown)}"


def format_number(value: float, digits: int = 3) -> str:
    """Round to `digits` significant digits, but keep the whole part in full. NaN becomes a dash."""
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if 10 ** (digits - 1) <= abs(value) < MIN_SCIENTIFIC:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}" if value else "0"


def format_vector(values: Sequence[float], limit: int = MAX_VECTOR_ENTRIES) -> str:
    """Show up to `limit` entries of a vector, as in "(0.043, 2.566, 340413, …)"."""
    entries = []
    for value in values[:limit]:
        if 0.01 <= abs(value) < 1000:
            entries.append(f"{value:.3f}")
        else:
            # A thousands separator would look like the comma between entries.
            entries.append(format_number(value).replace(",", ""))
    if len(values) > limit:
        entries.append("…")
    return f"({', '.join(entries)})"


def format_percent(share: float) -> str:
    return "–" if math.isnan(share) else f"{share:.1%}"


def measured(name: str, value: float) -> str:
    """One of a model's measures: accuracy as a percentage, and the others as numbers."""
    return format_percent(value) if name == "Accuracy" else format_number(value)


def format_p_value(p: float) -> str:
    if math.isnan(p):
        return "–"
    return "<0.001" if p < 0.001 else f"{p:.3f}"
