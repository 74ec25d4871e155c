"""When two labels are the same level, and how numbers are spelled as labels."""

import math
import unicodedata


def number_label(value: float) -> str:
    """Spell a number the shortest way that reads back the same: 2, not 2.0."""
    return repr(float(value) + 0.0).removesuffix(".0")


def label_key(label: str) -> str:
    """Equal for labels that differ only in case, spacing, Unicode form or a number's spelling."""
    text = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    try:
        value = float(text)
    except ValueError:
        return text
    # Long codes lose digits as floats, and Python alone reads 1_2 as twelve.
    exact = math.isfinite(value) and abs(value) < 2**53 and "_" not in text
    return number_label(value) if exact else text
