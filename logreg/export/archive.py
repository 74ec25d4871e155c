"""Build the downloads that are a zip file of scripts and of the rows that they read."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa

from logreg.common import progress
from logreg.data.dataset import Dataset
from logreg.reading.arrays import StringArray, string_array

BLOCK_CELLS = 200_000  # rows are converted to text in blocks of this size, to limit memory
ZIP64_MIN_CELLS = 50_000_000  # with more cells, rows.csv may pass the 2 GB limit of plain zip


def make_zip(scripts: Mapping[str, str], rows: Iterable[bytes], dataset: Dataset) -> bytes:
    """Return a zip file that holds `scripts`, which maps file names to text, and rows.csv.

    `rows` yields the content of rows.csv in pieces. `dataset` is only used to estimate its size.
    """
    needs_zip64 = dataset.row_values.size > ZIP64_MIN_CELLS
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, text in scripts.items():
            archive.writestr(name, text)
        with archive.open("rows.csv", "w", force_zip64=needs_zip64) as file:
            file.writelines(rows)
    return stream.getvalue()


def iter_row_blocks(*datasets: Dataset) -> Iterator[tuple[int, Dataset]]:
    """Yield the datasets' rows in order, a block at a time, and report the progress.

    Each item is the index of a dataset among the arguments, and a block of that dataset's rows.
    """
    blocks = []
    for index, dataset in enumerate(datasets):
        row_count = len(dataset.y)
        block_size = BLOCK_CELLS // len(dataset.features)
        for start in range(0, row_count, block_size):
            blocks.append((index, np.arange(start, min(start + block_size, row_count))))
    for index, rows in progress.track(blocks):
        yield index, datasets[index].take(rows)


def to_text_cells(values: np.ndarray, levels: tuple[str, ...] = ()) -> StringArray:
    """Convert a column to text. Codes become their `levels`, and NaN becomes an empty cell."""
    if levels:
        return string_array(levels).take(values.astype(np.intp))
    return pa.array(values, from_pandas=True).cast("string").fill_null("")
