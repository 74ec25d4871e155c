"""Turn datasets into the optimisation problems that the solvers work on."""

from typing import NamedTuple

import numpy as np

from logreg.common.errors import UserError
from logreg.common.limits import Limits
from logreg.core.problem import Penalty
from logreg.data.dataset import Dataset
from logreg.data.sampling import stratified_sample
from logreg.encoding.encoding import EncodedSplit, MemoryOrder
from logreg.encoding.learn import learn_encoding
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import DesignMatrix
from logreg.fitting.warm_start import weighted_subsample
from logreg.settings import TermSettings

PREVIEW_ROWS = 5000  # few enough that a run on them can follow a slider


class SplitProblems(NamedTuple):
    """The problems of the training set and of the test set, under one encoding."""

    train: BlockedProblem
    test: BlockedProblem


def encode(
    train: Dataset,
    test: Dataset | None,
    settings: TermSettings,
    is_penalised: bool,
    limits: Limits,
    order: MemoryOrder = "C",
) -> EncodedSplit:
    """Learn an encoding from `train`, and build the design matrices of both sets with it.

    With no `test`, the test matrix has no rows. Collinear terms are dropped unless the fit
    `is_penalised`. `order` is the memory layout of the training matrix.
    """
    if train.target.family.has_ordered_classes and not settings.intercept:
        raise UserError(
            "An ordinal model cannot go without an intercept, because its cutpoints are its "
            "intercepts. Turn the intercept on.",
            controls=["intercept"],
        )
    encoding, train_X, adjustments = learn_encoding(
        train, settings, is_penalised=is_penalised, limits=limits, order=order
    )
    test_values = train.row_values[:0] if test is None else encoding.feature_values(test)
    test_X = encoding.design_matrix(test_values, settings.intercept)
    if not np.isfinite(test_X.numbers).all():
        raise UserError("Some test rows' terms are too large to work with. Lower the degree.")
    return EncodedSplit(encoding, train_X, test_X, tuple(adjustments))


def make_problem(
    dataset: Dataset, X: DesignMatrix, penalty: Penalty | None = None
) -> BlockedProblem:
    """Return the problem of fitting the dataset's outcomes from its design matrix `X`."""
    target = dataset.target
    cases = dataset.cases
    return BlockedProblem.from_labels(
        X,
        labels=cases.y,
        family=target.family,
        class_count=len(target.classes),
        penalty=penalty,
        weights=cases.weights,
        clusters=cases.clusters,
        exposures=cases.exposures,
    )


def make_problems(
    train: Dataset, test: Dataset, encoded: EncodedSplit, penalty: Penalty
) -> SplitProblems:
    """Return the training problem with the penalty, and the test problem without it."""
    return SplitProblems(
        train=make_problem(train, encoded.train_X, penalty),
        test=make_problem(test, encoded.test_X),
    )


def is_large(train: Dataset) -> bool:
    """Return whether a preview's sample would be less than half of these rows."""
    return len(train.y) > 2 * PREVIEW_ROWS


def make_preview_problem(problem: BlockedProblem) -> BlockedProblem:
    """Return a problem that estimates the same cost from a stratified sample of the rows."""
    rows = stratified_sample(problem.labels, PREVIEW_ROWS, by_class=problem.loss.is_stratified)
    return weighted_subsample(problem, rows)
