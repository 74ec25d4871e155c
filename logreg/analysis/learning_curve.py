"""Computes the training error and the test error of the optimum as one setting changes.

Against the number of training rows, this is a learning curve. Against λ or the polynomial degree,
it is a validation curve. Both show the trade-off between bias and variance.
"""

from dataclasses import dataclass, replace

import numpy as np

from logreg.analysis.baseline_comparison import TrainAndTest, score_weights
from logreg.common import progress
from logreg.common.errors import INTERRUPTIONS, UserError
from logreg.common.limits import Limits
from logreg.core import Array
from logreg.core.problem import Penalty
from logreg.data.dataset import Dataset
from logreg.data.splits import split_dataset, subsample_dataset
from logreg.encoding.learn import count_terms
from logreg.encoding.problem import PREVIEW_ROWS, encode, is_large, make_problems
from logreg.fitting.optimum import PATH_TOL, solve
from logreg.model.penalty import resolve_l2
from logreg.settings import SPECS, PenaltySettings, SplitSettings, ThresholdSettings

TRAINING_SIZE_COUNT = 12
MIN_TRAINING_SIZE = 4
L2_VALUES = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000)
MAX_WEIGHTS = 150  # a degree above the current one is tried only up to this many weights
FALLBACK_TEST_SIZE = 1 / 3  # the share of rows held out here if the user holds out none


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    """The errors of the optimum at several values of one setting.

    Attributes:
        values: The values of the setting, in rising order.
        errors: A row for each value, with the training error and then the test error. An error is
            the share of misclassified cases, or the RMSE for a numeric target.
        current_value: The value that the setting has now.
        sample_size: The number of training cases used, if a large file was sampled.
    """

    values: list[float]
    errors: Array
    current_value: float
    sample_size: int | None


def compute_error_curve(
    train: Dataset,
    test: Dataset,
    varied_setting: str,
    settings: PenaltySettings,
    split_settings: SplitSettings,
    threshold_settings: ThresholdSettings,
    limits: Limits,
) -> ErrorCurve:
    """Fit the optimum at a range of values of `varied_setting`, and return its errors.

    `varied_setting` is "train_rows", "l2" or "degree". If there are no test rows, some training
    rows are held out instead. Values at which no model can be fitted are left out.
    """
    seed = split_settings.seed
    if not len(test.y):
        try:
            train, test = split_dataset(train, FALLBACK_TEST_SIZE, seed)
        except UserError as error:
            raise UserError("There are too few rows to hold any out.") from error
    case_count = train.cases.case_count
    size = min(split_settings.train_rows or case_count, case_count)
    sample_size = None
    if varied_setting != "train_rows" and is_large(train) and size > PREVIEW_ROWS:
        size = sample_size = PREVIEW_ROWS

    current_value: float
    values: list[float]
    if varied_setting == "train_rows":
        current_value = size
        values = _training_sizes_to_try(case_count)
    elif varied_setting == "l2":
        current_value = resolve_l2(subsample_dataset(train, size, seed), settings).l2
        values = list(L2_VALUES)
    else:
        current_value = settings.degree
        values = _degrees_to_try(train, settings)

    def errors_at(value: float) -> TrainAndTest:
        """Return the training error and the test error with the varied setting at `value`."""
        changed_size, changed_settings = size, settings
        if varied_setting == "train_rows":
            changed_size = int(value)
        elif varied_setting == "l2":
            changed_settings = replace(settings, l2=value)
        else:
            changed_settings = replace(settings, degree=int(value))
        sample = subsample_dataset(train, changed_size, seed)
        return _errors_of_optimum(sample, test, changed_settings, threshold_settings, limits)

    errors = {}
    for value in progress.track(sorted({current_value, *values})):
        try:
            errors[value] = errors_at(value)
        except UserError as error:  # too few rows, or too many terms
            if value == current_value or isinstance(error, INTERRUPTIONS):
                raise
    return ErrorCurve(list(errors), np.array(list(errors.values())), current_value, sample_size)


def _errors_of_optimum(
    train: Dataset,
    test: Dataset,
    settings: PenaltySettings,
    threshold_settings: ThresholdSettings,
    limits: Limits,
) -> TrainAndTest:
    """Fit the optimum to `train`, and return its training error and its test error."""
    l2 = resolve_l2(train, settings).l2
    is_penalised = bool(l2 or settings.l1)
    encoded = encode(train, test, settings, is_penalised, limits, order="F")
    train_problem, test_problem = make_problems(
        train, test, encoded, Penalty(l2=l2, l1=settings.l1)
    )
    theta = solve(train_problem, tol=PATH_TOL).theta
    score = score_weights(theta, train_problem, test_problem, threshold_settings)
    return TrainAndTest(1 - score.train, 1 - score.test) if train.target.classes else score.rmses


def _training_sizes_to_try(case_count: int) -> list[float]:
    """Return whole numbers up to `case_count`, evenly spaced on a log scale."""
    sizes = np.geomspace(min(MIN_TRAINING_SIZE, case_count), case_count, TRAINING_SIZE_COUNT)
    return [round(size) for size in sizes.tolist()]


def _degrees_to_try(train: Dataset, settings: PenaltySettings) -> list[float]:
    """Return every degree up to the current one, and higher ones that need few enough weights."""

    def count_weights(degree: int) -> int:
        term_count = count_terms(train, train.features, replace(settings, degree=degree))
        return term_count * train.target.outputs

    max_degree = int(SPECS["degree"].high or 1)
    return [
        degree
        for degree in range(1, max_degree + 1)
        if degree <= settings.degree or count_weights(degree) <= MAX_WEIGHTS
    ]
