"""Read generated rows in the same way as the rows of a file."""

from dataclasses import replace

import numpy as np

from logreg.common.limits import Limits
from logreg.data.dataset import Dataset
from logreg.data.synthetic import EMPTY_SHAPES, generate_synthetic_csv
from logreg.reading.from_source import read_source
from logreg.reading.table import Table
from logreg.settings import ReadSettings, ShapeSettings


def read_synthetic_table(shape: ShapeSettings, settings: ReadSettings, limits: Limits) -> Table:
    """Generate the points of a shape as CSV, and read that as a table."""
    return read_source(generate_synthetic_csv(shape), settings, limits)


def as_synthetic_dataset(dataset: Dataset, shape: str) -> Dataset:
    """Return a generated dataset without its notes on guesses, which only concern real files.

    An empty shape also loses its rows, which were generated only to define its columns.
    """
    dataset = dataset.with_notes([])
    if shape not in EMPTY_SHAPES:
        return dataset
    return replace(
        dataset,
        row_values=dataset.row_values[:0],
        row_lines=dataset.lines[:0],
        cases=dataset.cases.take(np.arange(0)),
        rows_read=0,
    )
