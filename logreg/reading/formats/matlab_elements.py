"""This module checks the structure of a MATLAB file before SciPy reads it.

SciPy uses each element's type as an index without checking it, so a damaged file can crash the
whole process. It also unpacks a variable whatever its size.
"""

import struct
import zlib
from collections.abc import Iterator

from logreg.common.limits import Limits
from logreg.reading.formats.size_checks import check_unpacked_size

# These numbers are from MathWorks's "MAT-File Format".
_HEADER_BYTES = 128
_TAG_BYTES = 8
_FLAGS_BYTES = 16
_COMPRESSED_TYPE = 15
_VALUE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_SPARSE_CLASS = 5
_NUMERIC_CLASSES = range(_SPARSE_CLASS, 16)
_COMPLEX_FLAG = 0x800


def check_elements(data: bytes, limits: Limits) -> None:
    """Raise `ValueError` if a numeric variable is malformed, or `UserError` if it is too large."""
    order = "<" if data[:_HEADER_BYTES].endswith(b"IM") else ">"
    unpacked_bytes = 0
    for element_type, content in _elements(memoryview(data)[_HEADER_BYTES:], order, alignment=1):
        variable = content
        if element_type == _COMPRESSED_TYPE:
            unpacked = zlib.decompressobj().decompress(content, limits.unpacked_bytes + 1)
            unpacked_bytes += len(unpacked)
            check_unpacked_size(unpacked_bytes, limits)
            variable = memoryview(unpacked)[_TAG_BYTES:]
        _check_variable(variable, order)


def _check_variable(variable: memoryview, order: str) -> None:
    """Raise `ValueError` unless a numeric variable has all the parts that its flags promise."""
    (flags,) = struct.unpack_from(f"{order}I", variable, _TAG_BYTES)
    array_class = flags & 0xFF
    if array_class not in _NUMERIC_CLASSES:
        return
    expected_count = 3  # the dimensions, the name and the values
    if array_class == _SPARSE_CLASS:
        expected_count += 2  # the row indices and the starts of the columns
    if flags & _COMPLEX_FLAG:
        expected_count += 1
    parts = _elements(variable[_FLAGS_BYTES:], order, alignment=_TAG_BYTES)
    for _ in range(expected_count):
        part = next(parts, None)
        if part is None or part[0] not in _VALUE_TYPES:
            raise ValueError("A numeric variable has an absent or invalid element.")


def _elements(data: memoryview, order: str, alignment: int) -> Iterator[tuple[int, memoryview]]:
    """Yield the type and the content of each element. Each is padded to `alignment` bytes."""
    position = 0
    while position + _TAG_BYTES <= len(data):
        element_type, size = struct.unpack_from(f"{order}II", data, position)
        position += _TAG_BYTES
        if element_type > 0xFFFF:  # a small element has its size and its content within the tag
            yield element_type & 0xFFFF, data[position - 4 : position]
        else:
            yield element_type, data[position : position + size]
            position += size + -size % alignment
