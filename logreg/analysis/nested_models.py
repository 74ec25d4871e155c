"""Find out whether one fitted model is a special case of another, and test between the two."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy import linalg

from logreg.analysis import inference
from logreg.analysis.inference import HypothesisTest
from logreg.common import progress
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.linear_algebra import invert_symmetric
from logreg.model.fitted import FinalFit, FitMethod

BLOCK_CELLS = 1_000_000  # of a dense design matrix, which bounds the memory used
MIN_BLOCK_ROWS = 100
# A column lies in the span of others if its residual is at most this share of its length.
SPAN_TOLERANCE = 1e-5


class NestedTestKind(Enum):
    """The test that compares a model with a smaller one that is nested in it."""

    LIKELIHOOD_RATIO = auto()  # or if the dispersion is estimated, the F test
    PENALISED_LIKELIHOOD_RATIO = auto()  # with Firth's penalty
    WALD = auto()  # with cluster-robust standard errors


class NestedTest(NamedTuple):
    """The kind and the result of a test between two nested models."""

    kind: NestedTestKind
    test: HypothesisTest


def compare_nested_fits(small: FinalFit, large: FinalFit) -> NestedTest | None:
    """Test whether `large` fits better than `small`, which was fitted to the same rows.

    Return None if `small` is not nested in `large`, or if their methods allow no test. An ordinary
    likelihood ratio needs both fits to be at their unpenalised optimum.
    """
    methods = (small.method, large.method)
    if FitMethod.PENALISED in methods or methods == (FitMethod.FIRTH, FitMethod.MLE):
        return None
    if small.model.target.exposure != large.model.target.exposure:
        return None
    restrictions = _find_restrictions(small.problem, large.problem)
    if restrictions is None:
        return None
    small_deviance = inference.fit_statistics(small).deviance
    covariance = inference.covariance_matrix(large)
    test = inference.restriction_test(large, covariance, restrictions, lambda: small_deviance)
    if large.problem.clusters:
        return NestedTest(NestedTestKind.WALD, test)
    if large.has_profile_intervals:
        return NestedTest(NestedTestKind.PENALISED_LIKELIHOOD_RATIO, test)
    return NestedTest(NestedTestKind.LIKELIHOOD_RATIO, test)


def _find_restrictions(small: BlockedProblem, large: BlockedProblem) -> Array | None:
    """Return a matrix H such that H @ θ = 0 exactly when the large model equals the small one.

    Return None if the small model's columns are not in the span of the large model's. The columns
    are compared by least squares, because comparing their names would miss that a line lies within
    a spline, and merged levels within the separate levels.
    """
    small_width = small.X.term_count + 1 - small.first_used_column
    large_width = large.X.term_count + 1 - large.first_used_column
    if small_width >= large_width:
        return None
    products = sum(
        large_X.T @ np.hstack([large_X, small_X])
        for small_X, large_X in _dense_blocks(small, large)
    )
    gram, cross_products = np.split(np.asarray(products), [large_width], axis=1)
    combinations = invert_symmetric(gram) @ cross_products  # small_X ≈ large_X @ combinations
    sums_of_squares = sum(
        np.square([small_X - large_X @ combinations, small_X]).sum(axis=1)
        for small_X, large_X in _dense_blocks(small, large)
    )
    squared_residuals, squared_lengths = np.asarray(sums_of_squares)
    if (squared_residuals > SPAN_TOLERANCE**2 * squared_lengths).any():
        return None
    # The last columns of Q are orthogonal to every θ that the small model can express.
    Q = linalg.qr(combinations)[0]
    return np.pad(Q[:, small_width:].T, ((0, 0), (large.first_used_column, 0)))


def _dense_blocks(small: BlockedProblem, large: BlockedProblem) -> Iterator[tuple[Array, Array]]:
    """Yield the same block of rows of both design matrices, without an unused intercept column."""
    block_rows = BLOCK_CELLS // large.X.term_count + MIN_BLOCK_ROWS
    for start in progress.track(range(0, len(large.X), block_rows)):
        rows = slice(start, start + block_rows)
        yield (
            small.X[rows].to_dense()[:, small.first_used_column :],
            large.X[rows].to_dense()[:, large.first_used_column :],
        )
