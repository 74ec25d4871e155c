"""This module reads the sparse format of LIBSVM and SVMlight, with lines such as "+1 3:0.5 7:2"."""

import codecs
import re
from collections.abc import Collection
from typing import IO

from logreg.common.errors import UserError
from logreg.common.formatting import quote_excerpt
from logreg.common.limits import Limits
from logreg.common.notes import Note
from logreg.reading.formats.detect import FileType
from logreg.reading.formats.grid import FileContents
from logreg.reading.formats.matrices import matrix_contents
from logreg.reading.formats.size_checks import check_size

_FEATURE_NAME = re.compile(r"x([0-9]+)")


def read_libsvm(stream: IO[bytes], known_names: Collection[str], limits: Limits) -> FileContents:
    """Read a LIBSVM file, in which a feature that a line does not list is 0.

    The feature with index 3 is always x3, even if the indices start at 0. A file does not say where
    they start, so any other rule could shift the columns of new rows against those of training.
    For the same reason, every feature among `known_names` gets a column, even if no line lists it.
    """
    from sklearn.datasets import load_svmlight_file

    known_indices = [int(match[1]) for match in map(_FEATURE_NAME.fullmatch, known_names) if match]
    _check_size_by_lines(stream, limits)
    _seek_first_line(stream)
    try:
        features, labels = load_svmlight_file(stream, zero_based=True)
    except ValueError as error:
        raise UserError(
            "This LIBSVM file cannot be read. Each line must have one number as its label, and "
            "then index:value pairs in rising order. The parser reports {reason}.",
            reason=quote_excerpt(str(error)),
        ) from None

    first_index = 0 if 0 in known_indices or (features.indices == 0).any() else 1
    index_count = max([features.shape[1] - 1, *known_indices]) + 1
    check_size(len(labels), index_count - first_index + 1, limits)
    features.resize(len(labels), index_count)
    contents = matrix_contents(
        FileType.LIBSVM, features[:, first_index:], labels, limits, first_number=first_index
    )
    if first_index == 0:
        contents.notes.append(Note("The indices start at 0, so the first feature is called x0."))
    return contents


def _check_size_by_lines(stream: IO[bytes], limits: Limits) -> None:
    """Raise `UserError` at the first line that takes the file over a limit, before any parsing."""
    _seek_first_line(stream)
    row_count = highest_index = 0
    for line in stream:
        if tokens := line.partition(b"#")[0].rsplit(maxsplit=1):
            row_count += 1
            index, colon, _ = tokens[-1].partition(b":")  # a line's last index is its highest
            if colon and index.isdigit():
                highest_index = max(highest_index, int(index))
            check_size(row_count, highest_index + 1, limits)


def _seek_first_line(stream: IO[bytes]) -> None:
    """Go to the start of the file, or just past its byte order mark if it has one."""
    stream.seek(0)
    if stream.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
        stream.seek(0)
