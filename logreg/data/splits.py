"""Which rows are for training, and which are held out."""

import numpy as np
from sklearn.model_selection import train_test_split

from logreg.data.dataset import Dataset, Rows
from logreg.errors import UserError
from logreg.wording import counted


def split(dataset: Dataset, test_size: float, seed: int) -> tuple[Rows, Rows]:
    """Training and test rows, exactly as scikit-learn's `train_test_split` gives them."""
    rows = np.arange(len(dataset.y))
    if test_size == 0:
        return rows, rows[:0]
    target = dataset.target
    advice = "Set the test share (--test-size) to 0"
    for label, size in zip(target.classes, _class_sizes(dataset, rows), strict=True):
        if size < 2:
            raise UserError(
                f"Too few rows to split: the class “{label}” of “{target.name}” has only one. "
                f"{advice}, or, if it is a slip, add it to the missing markers (--missing)."
            )
    held_out = int(np.ceil(test_size * len(rows)))
    if held_out >= len(target.classes) and len(rows) - held_out >= max(len(target.classes), 2):
        labels = dataset.y if target.classes else None
        train, test = train_test_split(
            rows, test_size=test_size, random_state=seed, stratify=labels
        )
        if _class_sizes(dataset, train).all():
            return train, test
    raise UserError(
        f"Too few rows to split: {counted(len(rows), 'row')} cannot be shared between training and "
        f"a test share of {test_size:.0%}. {advice}, or change it."
    )


def _class_sizes(dataset: Dataset, rows: Rows) -> Rows:
    classes = len(dataset.target.classes)
    return np.bincount(dataset.y[rows].astype(np.intp), minlength=classes) if classes else rows[:0]
