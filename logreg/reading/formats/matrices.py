"""This module lays out a matrix of features and a vector of labels as a table."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from logreg.common.limits import Limits
from logreg.reading.formats.detect import FileType
from logreg.reading.formats.grid import FileContents
from logreg.reading.formats.typed_tables import BLOCK_CELLS, make_contents

LABEL_NAME = "y"
MIN_BLOCK_ROWS = 2_000  # each column of a block has a fixed cost, which adds up in a wide matrix


def matrix_contents(
    file_type: FileType, features: Any, labels: Any, limits: Limits, first_number: int = 1
) -> FileContents:
    """Return the columns x1, x2, … and then y, which is left out if `labels` is None.

    `features` is a NumPy array or a SciPy CSR matrix. `first_number` is that of its first column.
    """
    names = [f"x{first_number + position}" for position in range(features.shape[1])]
    if labels is not None:
        names.append(LABEL_NAME)
    return make_contents(file_type, names, _batches(features, labels), limits)


def _batches(features: Any, labels: Any) -> Iterator[list[Any]]:
    """Yield blocks of rows as Arrow columns, so that a sparse matrix is never expanded whole."""
    row_count, width = features.shape
    block_rows = max(BLOCK_CELLS // (width + 1), MIN_BLOCK_ROWS)
    for start in range(0, row_count, block_rows):
        block = features[start : start + block_rows]
        columns = list(block.T if isinstance(block, np.ndarray) else block.toarray().T)
        if labels is not None:
            columns.append(labels[start : start + block_rows])
        yield [pa.array(column, from_pandas=True) for column in columns]
