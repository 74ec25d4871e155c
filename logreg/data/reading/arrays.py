"""Arrow keeps millions of cells compact and searches them quickly; NumPy does the arithmetic."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Texts: TypeAlias = Any  # an Arrow array of strings, whole or in chunks
Mask: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]

# Blanks of every width, and the invisible marks that come along with pasted text.
BLANKS = " \t\n\v\f\u00a0\u2007\u2009\u202f\u3000\u200b\u200e\u200f\ufeff"


def texts(strings: Sequence[str]) -> Texts:
    return pa.array(strings, pa.string())


def mask(flags: Any) -> Mask:
    return np.array(flags.to_numpy(zero_copy_only=False), dtype=bool)


def matches(cells: Texts, pattern: str) -> Mask:
    return mask(pc.match_substring_regex(cells, pattern))


def among(cells: Texts, strings: Sequence[str]) -> Mask:
    return mask(pc.is_in(cells, texts(strings)))


def trimmed(cells: Texts) -> Texts:
    return pc.utf8_trim(cells, BLANKS)


def is_blank(cells: Texts) -> Mask:
    return mask(pc.equal(trimmed(cells), ""))


def floats(cells: Texts) -> Floats:
    """Plainly written numbers, with NaN for null. Anything else raises ArrowInvalid."""
    values = pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
    return np.require(values, np.float64, "W")


def floats_where(cells: Texts, where: Mask) -> Floats:
    values = np.full(len(cells), np.nan)
    values[where] = floats(cells.filter(where))
    return values


def distinct(cells: Texts) -> tuple[Texts, Ints]:
    """The different cells in order of appearance, and each cell's position among them."""
    encoded = pc.dictionary_encode(cells)
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return encoded.dictionary, encoded.indices.to_numpy().astype(np.int64)
