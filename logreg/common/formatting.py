"""Formats numbers, and excerpts of the user's text, for display."""

import math
from collections.abc import Sequence

MAX_EXCERPT_LENGTH = 60
# From this size on, a number is too long to read in full, and is shown with an exponent.
MIN_SCIENTIFIC = 1e12
MAX_VECTOR_ENTRIES = 4


def quote_excerpt(text: str) -> str:
    """Return a cell or a name in quotation marks, on one line, and shortened if it is long.

    The end is kept, because the columns of one survey question differ only there.
    """
    if len(text) > 4 * MAX_EXCERPT_LENGTH:
        text = text[: 2 * MAX_EXCERPT_LENGTH] + text[-2 * MAX_EXCERPT_LENGTH :]
    text = " ".join(text.split())
    if len(text) <= MAX_EXCERPT_LENGTH:
        return f"“{text}”"
    half = MAX_EXCERPT_LENGTH // 2
    return f"“{text[:half]}…{text[-half:]}”"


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


def format_p_value(p: float) -> str:
    if math.isnan(p):
        return "–"
    return "<0.001" if p < 0.001 else f"{p:.3f}"
