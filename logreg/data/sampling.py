"""Choose a sample of rows to stand for all of them, where using all would be too slow."""

import math

import numpy as np
from numpy.typing import NDArray

from logreg.core import Array

MIN_ROWS_PER_CLASS = 20  # so that a rare class is not lost


def stratified_sample(y: Array, size: int, by_class: bool) -> NDArray[np.intp]:
    """Return the sorted indices of about `size` random rows. The same `y` gives the same rows.

    With `by_class`, `y` holds the codes of classes, and each class is sampled in proportion to its
    size, but keeps at least `MIN_ROWS_PER_CLASS` rows if it has that many.
    """
    if len(y) <= size:
        return np.arange(len(y))
    random = np.random.default_rng(0)
    if not by_class:
        return np.sort(random.choice(len(y), size, replace=False))
    samples = []
    for class_code in range(int(y.max()) + 1):
        rows = np.flatnonzero(y == class_code)
        proportional_size = math.ceil(size * len(rows) / len(y))
        sample_size = max(proportional_size, min(MIN_ROWS_PER_CLASS, len(rows)))
        samples.append(random.choice(rows, sample_size, replace=False))
    return np.sort(np.concatenate(samples))
