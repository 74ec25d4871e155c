"""A zip file of some scripts, with the rows that they read."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa

from logreg.common import progress
from logreg.data.dataset import Dataset
from logreg.reading.arrays import StringArray, string_array

BLOCK_CELLS = 200_000


def make_zip(scripts: Mapping[str, str], rows: Iterable[bytes], dataset: Dataset) -> bytes:
    """`rows` are the parts of rows.csv, which is about as large as the dataset."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, text in scripts.items():
            archive.writestr(name, text)
        with archive.open(
            "rows.csv", "w", force_zip64=dataset.row_values.size > 50_000_000
        ) as file:
            file.writelines(rows)
    return stream.getvalue()


def iter_row_blocks(*datasets: Dataset) -> Iterator[tuple[int, Dataset]]:
    """Some rows at a time, in order, with the position of the dataset that they are from."""
    blocks = [
        (at, np.arange(start, min(start + step, len(each.y))))
        for at, each in enumerate(datasets)
        for step in [BLOCK_CELLS // len(each.features)]
        for start in range(0, len(each.y), step)
    ]
    for at, entries in progress.track(blocks):
        yield at, datasets[at].take(entries)


def to_text_cells(values: np.ndarray, levels: tuple[str, ...] = ()) -> StringArray:
    if levels:
        return string_array(levels).take(values.astype(np.intp))
    return pa.array(values, from_pandas=True).cast("string").fill_null("")
