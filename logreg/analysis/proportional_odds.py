"""Brant's test of the proportional odds assumption.

An ordinal model gives a term the same odds ratio at every cutpoint. The test fits a separate
logistic regression at each cutpoint, and asks whether their coefficients differ by more than chance
allows (Brant, 1990, Biometrics 46:1171).
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import combinations_with_replacement

import numpy as np
from scipy import linalg, stats

from logreg.analysis.inference import HypothesisTest, parameter_gradients, wald_statistic
from logreg.common import progress
from logreg.core import Array
from logreg.encoding.encoding import Encoding
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import IntArray
from logreg.fitting.families import LOGISTIC
from logreg.fitting.information import inverse_information
from logreg.fitting.separation import find_optimum
from logreg.model.fitted import FinalFit, FitMethod

SIGNIFICANCE = 0.05
MAX_WEIGHTS = 1500  # in all the separate models together, whose covariance is a dense matrix
# The test costs several fits, so it samples a larger file. So many rows reveal any departure that
# matters, provided that every class keeps enough of them.
MAX_ROWS = 50_000
MIN_SAMPLED_ROWS_PER_CLASS = 100


class Untestable(Enum):
    """Why the assumption cannot be tested."""

    PENALISED = auto()  # a penalised fit has no valid tests
    TOO_MANY_TERMS = auto()
    TOO_FEW_CASES = auto()  # some cutpoint's rows are separated, or the groups are too few


@dataclass(frozen=True, eq=False)
class ProportionalOddsTest:
    """The test of all the terms together, and of each feature's own terms."""

    overall: HypothesisTest
    by_feature: dict[int, HypothesisTest]  # by the feature's index in the encoding
    sample_size: int = 0  # the number of rows tested if they are a sample, or 0 if all are used

    @property
    def is_rejected(self) -> bool:
        return self.overall.p_value < SIGNIFICANCE


def brant_test(fit: FinalFit) -> ProportionalOddsTest | Untestable:
    """Test whether an ordinal model's terms have the same coefficients at every cutpoint."""
    problem, encoding = fit.problem, fit.model.encoding
    if fit.method is FitMethod.PENALISED:
        return Untestable.PENALISED
    if (problem.y.shape[1] - 1) * problem.column_count > MAX_WEIGHTS:
        return Untestable.TOO_MANY_TERMS
    if sample := _sample_rows(problem):
        result = _test_rows(sample, encoding)
        if isinstance(result, ProportionalOddsTest):  # if not, a rare level needs all its rows
            return replace(result, sample_size=len(sample.y))
    return _test_rows(problem, encoding)


def _sample_rows(problem: BlockedProblem) -> BlockedProblem | None:
    """Return a random sample of a large problem's rows, if each is a single independent case."""
    row_count = len(problem.y)
    if row_count <= MAX_ROWS or problem.clusters or (problem.weights != 1).any():
        return None
    rows = np.sort(np.random.default_rng(0).choice(row_count, MAX_ROWS, replace=False))
    sample = problem.select_rows(rows, problem.weights[rows])
    return sample if sample.y.sum(axis=0).min() >= MIN_SAMPLED_ROWS_PER_CLASS else None


def _test_rows(problem: BlockedProblem, encoding: Encoding) -> ProportionalOddsTest | Untestable:
    """Fit a logistic regression at each cutpoint, and compare their weights."""
    cutpoint_count = problem.y.shape[1] - 1
    models = []
    for cutpoint in progress.track(range(cutpoint_count)):
        is_above = (problem.labels > cutpoint).astype(np.float64)
        binary = replace(problem, y=is_above[:, None], loss=LOGISTIC)
        theta = find_optimum(binary).theta
        if theta is None:
            return Untestable.TOO_FEW_CASES
        models.append((binary, theta))
    weights = np.concatenate([theta[:, 0] for _, theta in models])
    covariance = _joint_covariance(problem, models)

    def test_terms(terms: list[int]) -> HypothesisTest:
        """Test whether these terms' weights stay the same from each cutpoint to the next."""
        selection = np.eye(problem.column_count)[np.add(terms, 1)]  # column 0 is the intercept
        differences = np.kron(np.diff(np.eye(cutpoint_count), axis=0), selection)
        tested = np.flatnonzero(differences.any(axis=0))
        differences = differences[:, tested]
        chi_squared = wald_statistic(
            differences @ weights[tested],
            differences @ covariance[np.ix_(tested, tested)] @ differences.T,
        )
        p_value = stats.chi2.sf(chi_squared, len(differences))
        return HypothesisTest(chi_squared, len(differences), float(p_value))

    overall = test_terms(list(range(len(encoding.terms))))
    if np.isnan(overall.p_value):
        return Untestable.TOO_FEW_CASES
    by_feature = {
        feature: test_terms(
            [index for index, term in enumerate(encoding.terms) if feature in term.feature_indices]
        )
        for feature in encoding.used_features
    }
    return ProportionalOddsTest(overall, by_feature)


def _joint_covariance(problem: BlockedProblem, models: list[tuple[BlockedProblem, Array]]) -> Array:
    """Return the covariance of all the separate models' weights, which share the same rows.

    It is a sandwich. The middle is the covariance of the models' gradients, which is Brant's
    formula for independent rows, and is otherwise estimated from the clusters.
    """
    bread = linalg.block_diag(*(inverse_information(binary, theta) for binary, theta in models))
    h = np.hstack([binary.predict(theta) for binary, theta in models])
    if clusters := problem.clusters:
        errors = problem.weights[:, None] * (h - np.hstack([binary.y for binary, _ in models]))

        def row_gradients(rows: IntArray) -> Array:
            return parameter_gradients(errors[rows, None], problem.X[rows], 0)[:, 0]

        meat = clusters.sum_outer_products(row_gradients, len(bread))
        meat *= clusters.small_sample_correction
    else:
        blocks = np.empty((len(models), problem.column_count) * 2)
        origin = np.zeros(problem.column_count)
        for lower, upper in combinations_with_replacement(range(len(models)), 2):
            # A row that is above the upper cutpoint is above the lower one too.
            covariances = problem.weights * h[:, upper] * (1 - h[:, lower])
            gram = problem.X.centred_gram(origin, covariances)
            blocks[lower, :, upper] = blocks[upper, :, lower] = gram
        meat = blocks.reshape(bread.shape)
    return np.asarray(bread @ meat @ bread)
