"""Arrow keeps millions of cells compact and searches them quickly; NumPy does the arithmetic."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

StringArray: TypeAlias = Any  # an Arrow array of strings, whole or in chunks
Mask: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[Any]  # of whatever width

# Blanks of every width, and the invisible marks that come along with pasted text.
WHITESPACE = " \t\n\v\f\u00a0\u2007\u2009\u202f\u3000\u200b\u200e\u200f\ufeff"


def string_array(strings: Sequence[str]) -> StringArray:
    return pa.array(strings, pa.string())


def look_up_codes(by_level: Iterable[float], codes: Floats) -> Floats:
    """Each code's entry. A missing code stays missing."""
    entries = np.array([*by_level, np.nan], dtype=np.float64)
    return entries[np.nan_to_num(codes, nan=-1).astype(np.intp)]


def to_mask(flags: Any) -> Mask:
    return np.array(flags.to_numpy(zero_copy_only=False), dtype=bool)


def matches_regex(cells: StringArray, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(cells, pattern))


def is_in(cells: StringArray, strings: Collection[str]) -> Mask:
    return to_mask(pc.is_in(cells, string_array(list(strings))))


def is_blank(cells: StringArray) -> Mask:
    return to_mask(pc.equal(pc.utf8_trim(cells, WHITESPACE), ""))


def to_floats(cells: StringArray) -> Floats:
    """Plainly written numbers, with NaN for null. Anything else raises ArrowInvalid."""
    return np.array(pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False))


def factorize(cells: StringArray) -> tuple[StringArray, Ints]:
    """The different cells, trimmed, and each cell's position among them."""
    encoded = pc.dictionary_encode(cells)
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    labels = pc.utf8_trim(encoded.dictionary, WHITESPACE)
    # ="007" is how exports stop Excel from dropping the zeros.
    return pc.replace_substring_regex(labels, '^="(.*)"$', r"\1"), encoded.indices.to_numpy()
