"""Training and held-out error at the optimum, as one setting changes."""

from dataclasses import dataclass, replace

import numpy as np

from logreg.analysis.baseline_comparison import score_weights
from logreg.common import progress
from logreg.common.errors import INTERRUPTIONS, UserError
from logreg.common.limits import Limits
from logreg.core import Array
from logreg.core.problem import Penalty
from logreg.data.dataset import Dataset
from logreg.data.splits import split_dataset, subsample_dataset
from logreg.encoding.learn import count_terms
from logreg.encoding.problem import PREVIEW_ROWS, encode, is_large, make_problems
from logreg.fitting.optimum import solve
from logreg.model.penalty import resolve_l2
from logreg.settings import SPECS, PenaltySettings, SplitSettings, ThresholdSettings

SIZES = 12
L2_VALUES = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000)
MAX_WEIGHTS = 150  # at a degree above the present one
STAND_IN_SHARE = 1 / 3


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    values: list[float]
    errors: Array  # (values, 2): the share classed wrongly or the RMSE, for training and held out
    current_value: float
    sample_size: int | None  # the training cases that stand for a large file's


def compute_error_curve(
    train: Dataset,
    test: Dataset,
    against: str,
    settings: PenaltySettings,
    rows: SplitSettings,
    thresholds: ThresholdSettings,
    limits: Limits,
) -> ErrorCurve:
    """With no test rows, some of the training rows are held out in their place."""
    if not len(test.y):
        try:
            train, test = split_dataset(train, STAND_IN_SHARE, rows.seed)
        except UserError as error:
            raise UserError("There are too few rows to hold any out.") from error
    whole, sample = train.cases.case_count, None
    size = min(rows.train_rows or whole, whole)
    if against != "train_rows" and is_large(train) and size > PREVIEW_ROWS:
        size = sample = PREVIEW_ROWS

    def errors_at(size: int, settings: PenaltySettings) -> list[float]:
        fitted = subsample_dataset(train, size, rows.seed)
        l2 = resolve_l2(fitted, settings)[0]
        encoded = encode(fitted, test, settings, bool(l2 or settings.l1), limits, "F")
        problems = make_problems(fitted, test, encoded, Penalty(l2, settings.l1))
        entry = score_weights(solve(problems[0], tol=1e-12).theta, *problems, thresholds)
        return [1 - entry.train, 1 - entry.test] if train.target.classes else entry.rmses

    present: float
    values: list[float]
    if against == "train_rows":
        present, values = (
            size,
            np.geomspace(min(4, whole), whole, SIZES).round().astype(int).tolist(),
        )
    elif against == "l2":
        present = resolve_l2(subsample_dataset(train, size, rows.seed), settings)[0]
        values = list(L2_VALUES)
    else:
        present, values = settings.degree, _degrees(train, settings)
    found = {}
    for value in progress.track(sorted({present, *values})):
        try:
            if against == "train_rows":
                found[value] = errors_at(int(value), settings)
            else:
                found[value] = errors_at(size, replace(settings, **{against: value}))  # type: ignore[arg-type]
        except UserError as error:  # too few rows, or too many terms
            if value == present or isinstance(error, INTERRUPTIONS):
                raise
    return ErrorCurve(list(found), np.array(list(found.values())), present, sample)


def _degrees(train: Dataset, settings: PenaltySettings) -> list[float]:
    def weights(degree: int) -> int:
        terms = count_terms(train, train.features, replace(settings, degree=degree))
        return terms * train.target.outputs

    every = range(1, int(SPECS["degree"].high or 1) + 1)
    return [each for each in every if each <= settings.degree or weights(each) <= MAX_WEIGHTS]
