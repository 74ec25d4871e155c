"""These helpers connect Arrow, which stores and searches text quickly, with NumPy.

Patterns that go to Arrow use the RE2 syntax, which has no lookahead or lookbehind.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

StringArray: TypeAlias = Any  # an Arrow array of strings, whole or in chunks
Mask: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[Any]  # integers of any width

# Spaces of every width, and the invisible characters that come along with pasted text.
WHITESPACE = " \t\n\v\f\u00a0\u2007\u2009\u202f\u3000\u200b\u200e\u200f\ufeff"

# Exports write ="007" to stop Excel from dropping the zeros. The group is the text inside.
_EXCEL_TEXT_FORMULA = '^="(.*)"$'


def string_array(strings: Sequence[str]) -> StringArray:
    """Convert Python strings to an Arrow array."""
    return pa.array(strings, pa.string())


def look_up_codes(by_level: Iterable[float], codes: Floats) -> Floats:
    """Return `by_level[code]` for each code, and NaN where the code is NaN."""
    entries = np.array([*by_level, np.nan], dtype=np.float64)
    return entries[np.nan_to_num(codes, nan=-1).astype(np.intp)]


def to_mask(flags: Any) -> Mask:
    """Convert an Arrow array of booleans to a writable NumPy array."""
    return np.array(flags.to_numpy(zero_copy_only=False), dtype=bool)


def matches_regex(cells: StringArray, pattern: str) -> Mask:
    """Return which cells contain a match of the pattern."""
    return to_mask(pc.match_substring_regex(cells, pattern))


def is_in(cells: StringArray, strings: Collection[str]) -> Mask:
    """Return which cells are equal to one of the strings."""
    return to_mask(pc.is_in(cells, string_array(list(strings))))


def is_blank(cells: StringArray) -> Mask:
    """Return which cells are empty or hold only whitespace."""
    return to_mask(pc.equal(pc.utf8_trim(cells, WHITESPACE), ""))


def to_floats(cells: StringArray) -> Floats:
    """Convert plain numbers such as "-1.5" to floats, and nulls to NaN.

    Any other text raises `pyarrow.ArrowInvalid`.
    """
    return np.array(pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False))


def factorize(cells: StringArray) -> tuple[StringArray, Ints]:
    """Return the distinct cells (the labels), and for each cell the index of its label.

    The labels are trimmed afterwards, so the same label can occur more than once.
    """
    encoded = pc.dictionary_encode(cells)
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    labels = pc.utf8_trim(encoded.dictionary, WHITESPACE)
    labels = pc.replace_substring_regex(labels, _EXCEL_TEXT_FORMULA, r"\1")
    return labels, encoded.indices.to_numpy()
