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

PREVIEW_ROWS = 5000


def encode(
    train: Dataset,
    test: Dataset | None,
    settings: TermSettings,
    penalised: bool,
    limits: Limits,
    order: MemoryOrder = "C",
) -> EncodedSplit:
    encoding, X, notes = learn_encoding(train, settings, penalised, limits, order)
    values = train.row_values[:0] if test is None else encoding.feature_values(test)
    test_X = encoding.design_matrix(values, settings.intercept)
    if not np.isfinite(test_X.numbers).all():
        raise UserError("Some test rows' terms are too large to work with. Lower the degree.")
    return EncodedSplit(encoding, X, test_X, tuple(notes))


def make_problem(
    dataset: Dataset, X: DesignMatrix, penalty: Penalty | None = None
) -> BlockedProblem:
    target, cases = dataset.target, dataset.cases
    return BlockedProblem.from_labels(
        X, cases.y, target.family, target.outputs, penalty, cases.weights, cases.clusters
    )


class SplitProblems(NamedTuple):
    train: BlockedProblem
    test: BlockedProblem


def make_problems(
    train: Dataset, test: Dataset, encoded: EncodedSplit, penalty: Penalty
) -> SplitProblems:
    return SplitProblems(
        make_problem(train, encoded.train_X, penalty), make_problem(test, encoded.test_X)
    )


def is_large(train: Dataset) -> bool:
    return len(train.y) > 2 * PREVIEW_ROWS


def make_preview_problem(problem: BlockedProblem) -> BlockedProblem:
    """The same cost, estimated from a few thousand rows."""
    rows = stratified_sample(problem.labels, PREVIEW_ROWS, by_class=problem.loss.has_classes)
    return weighted_subsample(problem, rows)
