from dataclasses import replace

import numpy as np

from logreg.common.limits import Limits
from logreg.data.dataset import Dataset
from logreg.data.synthetic import EMPTY_SHAPES, generate_synthetic_csv
from logreg.reading.from_source import read_source
from logreg.reading.table import Table
from logreg.settings import ReadSettings, ShapeSettings


def read_synthetic_table(shape: ShapeSettings, settings: ReadSettings, limits: Limits) -> Table:
    return read_source(generate_synthetic_csv(shape), settings, limits)


def as_synthetic_dataset(dataset: Dataset, shape: str) -> Dataset:
    """Nothing is guessed about made-up rows, and an empty plane keeps only their columns."""
    dataset = replace(dataset, decisions=())
    if shape not in EMPTY_SHAPES:
        return dataset
    none = dataset.cases.take(np.arange(0))
    return replace(
        dataset,
        row_values=dataset.row_values[:0],
        row_lines=dataset.lines[:0],
        cases=none,
        rows_read=0,
    )
