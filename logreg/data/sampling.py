"""Smaller sets of rows, and single figures, that stand for all of them."""

import math

import numpy as np
from numpy.typing import NDArray

from logreg.core import Array

FEWEST_OF_A_CLASS = 20


def stratified_sample(y: Array, size: int, by_class: bool) -> NDArray[np.intp]:
    """About `size` rows in file order: each class in proportion, and no rare class lost."""
    if len(y) <= size:
        return np.arange(len(y))
    random = np.random.default_rng(0)
    if not by_class:
        return np.sort(random.choice(len(y), size, replace=False))
    chosen = []
    for label in range(int(y.max()) + 1):
        rows = np.flatnonzero(y == label)
        share = max(math.ceil(size * len(rows) / len(y)), min(FEWEST_OF_A_CLASS, len(rows)))
        chosen.append(random.choice(rows, share, replace=False))
    return np.sort(np.concatenate(chosen))
