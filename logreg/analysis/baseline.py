"""Fits scikit-learn to the same rows, weights, terms and penalty, as a baseline for our solvers."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import linear_model

from logreg.common.progress import call_cancellably
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.convergence import max_converged_cost
from logreg.fitting.design_matrix import DesignMatrix
from logreg.fitting.families import LINEAR, LOGISTIC, MULTINOMIAL, ORDINAL, POISSON, Family

# These are tried in turn. The first equals the limit on the gradient in our own runs.
TOLERANCES = (1e-6, 1e-10)
# LinearRegression does not iterate. Its `tol` is the cut-off that decides the matrix's rank.
RANK_TOLERANCE = 1e-14
# With more weights than this, forming Hessians costs more than the extra iterations of L-BFGS.
MAX_NEWTON_WEIGHTS = 1000
# The L1 solvers cannot be interrupted and can be very slow, so they may visit only this many cells.
L1_CELL_BUDGET = 200_000_000
MIN_L1_PASSES, MAX_L1_PASSES = 20, 50_000
ROW_OVERHEAD_CELLS = 10  # the fixed cost of visiting a row, counted in cells
MAX_QUICK_CELLS = 200_000  # rows times weights
# scikit-learn's sparse solvers are several times slower on a matrix with few zeros. So the matrix
# is dense unless that would make it more than this many times wider than it is stored.
MAX_DENSE_EXPANSION = 5

# The final cost shows whether a fit converged, so scikit-learn's warnings are not needed. They are
# filtered globally, because `warnings.catch_warnings` is not thread-safe.
for category in (UserWarning, RuntimeWarning):
    warnings.filterwarnings("ignore", category=category, module=r"sklearn\.(linear_model|utils)")


class Substitution(Enum):
    """How scikit-learn's model differs from ours, where it has none that is the same."""

    MULTINOMIAL = auto()  # it has no ordinal model
    NO_L1 = auto()  # its Poisson model takes no L1 penalty


@dataclass(frozen=True, eq=False)
class Baseline:
    """The result of scikit-learn's fit."""

    family: Family  # of scikit-learn's model, to which `theta` and `cost` belong
    theta: Array
    cost: float
    seconds: float  # for this fit alone, without earlier attempts at looser tolerances
    missed_optimum: bool
    substitution: Substitution | None  # with one, `theta` and `cost` cannot be compared with ours

    def scores(self, problem: BlockedProblem) -> Array:
        """Return the scores z from which the problem's family gives scikit-learn's predictions."""
        if self.family is problem.loss:
            return problem.scores(self.theta)
        predictions = self.family.predict(self.family.scores(problem.X, self.theta))
        return np.asarray(problem.loss.link(predictions))


def fit_baseline(problem: BlockedProblem, min_cost: float | None) -> Baseline:
    """Fit scikit-learn's estimator at the loosest tolerance that reaches the optimum.

    `min_cost` is the cost at the optimum, or None if there is no finite optimum.
    """
    problem, substitution = _nearest_supported_problem(problem)
    if substitution:
        min_cost = None
    estimator = _ESTIMATOR_MAKERS[problem.loss](problem)
    labels, weights = problem.labels, problem.weights
    if problem.exposures is not None:  # this has the same optimum as an offset
        labels, weights = labels / problem.exposures, weights * problem.exposures
    sample_weights = None if (weights == 1).all() else weights
    matrix = _to_sklearn_matrix(problem.X)

    def timed_fit(tolerance: float) -> float:
        """Fit the estimator, and return the seconds that it took."""
        start = time.perf_counter()
        estimator.set_params(tol=tolerance).fit(matrix, labels, sample_weights)
        return time.perf_counter() - start

    is_direct = isinstance(estimator, linear_model.LinearRegression)
    tolerances = (RANK_TOLERANCE,) if is_direct else TOLERANCES
    for tolerance in tolerances:
        if is_quick_to_fit(problem):
            seconds = timed_fit(tolerance)
        else:
            seconds = call_cancellably(partial(timed_fit, tolerance))
        theta = problem.zero_theta()
        theta[1:] = np.atleast_2d(estimator.coef_).T
        intercept = estimator.intercept_
        if sparse.issparse(matrix):  # its intercept has absorbed the offsets
            intercept = intercept - problem.X.offsets @ theta
        theta[0] = intercept
        cost = problem.cost(theta)
        missed_optimum = min_cost is not None and not cost <= max_converged_cost(problem, min_cost)
        if not missed_optimum or _reached_iteration_limit(estimator):
            break
    return Baseline(problem.loss, theta, cost, seconds, missed_optimum, substitution)


def _nearest_supported_problem(
    problem: BlockedProblem,
) -> tuple[BlockedProblem, Substitution | None]:
    """Return the problem, or if scikit-learn cannot fit it, the nearest one that it can."""
    if problem.loss is ORDINAL:
        return replace(problem, loss=MULTINOMIAL), Substitution.MULTINOMIAL
    if problem.loss is POISSON and problem.penalty.l1:
        return replace(problem, penalty=replace(problem.penalty, l1=0.0)), Substitution.NO_L1
    return problem, None


def is_quick_to_fit(problem: BlockedProblem) -> bool:
    """Return whether scikit-learn will finish so soon that nobody needs to cancel it."""
    return problem.y.size * problem.column_count < MAX_QUICK_CELLS and not problem.penalty.l1


def _reached_iteration_limit(estimator: Any) -> bool:
    """Return whether the last fit used all its iterations, so a tighter tolerance cannot help."""
    max_iterations = getattr(estimator, "max_iter", None)
    return bool(max_iterations and np.max(estimator.n_iter_) >= max_iterations)


def _to_sklearn_matrix(X: DesignMatrix) -> Array | sparse.csr_array:
    """Return the terms, without the intercept, in the form that scikit-learn fits fastest.

    A sparse result leaves out `X.offsets`, because centring the columns would remove its zeros.
    """
    if not X.categories:
        return X.numbers
    if X.term_count <= MAX_DENSE_EXPANSION * X.stored_width:
        blocks = X.row_blocks(X.rows_per_gram_block())
        return np.vstack([X[rows].to_dense()[:, 1:] for rows in blocks])
    indicators = [
        sparse.csc_array((np.ones(len(X)), (np.arange(len(X)), codes)), shape=(len(X), level_count))
        for codes, level_count in X.categories
    ]
    unscaled = sparse.hstack([*indicators, sparse.csc_array(X.numbers)], format="csc")
    terms = (unscaled[:, X.raw_columns[1:] - 1] @ sparse.diags_array(X.scales[1:])).tocsr()
    terms.indices, terms.indptr = sparse.safely_cast_index_arrays(terms)  # saga needs 32 bits
    return terms


def _make_regressor(problem: BlockedProblem) -> Any:
    """Return scikit-learn's linear regression estimator for the problem's penalty."""
    l1, l2 = problem.penalty.l1, problem.penalty.l2
    if l1:
        return linear_model.ElasticNet(
            alpha=(l1 + l2) / problem.m,
            l1_ratio=l1 / (l1 + l2),
            fit_intercept=problem.has_intercept,
            max_iter=_max_l1_passes(problem) * 10,  # its passes are cheaper than saga's
        )
    if l2:
        return linear_model.Ridge(alpha=l2, fit_intercept=problem.has_intercept)
    return linear_model.LinearRegression(fit_intercept=problem.has_intercept)


def _make_classifier(problem: BlockedProblem) -> Any:
    """Return a LogisticRegression with the problem's penalty and the solver that suits it."""
    l1 = problem.penalty.l1
    strength = l1 + problem.penalty.l2
    estimator = linear_model.LogisticRegression(fit_intercept=problem.has_intercept, random_state=0)
    if "alpha" in estimator.get_params():  # scikit-learn 1.10 replaces C with its inverse
        estimator.set_params(alpha=strength)
    else:
        estimator.set_params(C=1 / strength if strength else np.inf)
    if l1:
        return estimator.set_params(
            solver="saga", l1_ratio=l1 / strength, max_iter=_max_l1_passes(problem)
        )
    if problem.zero_theta().size > MAX_NEWTON_WEIGHTS:
        return estimator.set_params(solver="lbfgs", max_iter=1000)
    return estimator.set_params(solver="newton-cholesky", max_iter=100)


def _make_poisson_regressor(problem: BlockedProblem) -> Any:
    """Return a PoissonRegressor, whose penalty is relative to the total of its sample weights."""
    total_weight = problem.m if problem.exposures is None else problem.weights @ problem.exposures
    is_wide = problem.column_count > MAX_NEWTON_WEIGHTS
    return linear_model.PoissonRegressor(
        alpha=problem.penalty.l2 / total_weight,
        fit_intercept=problem.has_intercept,
        solver="lbfgs" if is_wide else "newton-cholesky",
        max_iter=1000 if is_wide else 100,
    )


_ESTIMATOR_MAKERS: dict[Family, Callable[[BlockedProblem], Any]] = {
    LOGISTIC: _make_classifier,
    MULTINOMIAL: _make_classifier,
    LINEAR: _make_regressor,
    POISSON: _make_poisson_regressor,
}


def _max_l1_passes(problem: BlockedProblem) -> int:
    """Return how many passes over the rows an L1 solver can make within `L1_CELL_BUDGET`."""
    cells_per_row = (problem.X.stored_width + 1) * problem.output_count + ROW_OVERHEAD_CELLS
    passes = L1_CELL_BUDGET // (len(problem.y) * cells_per_row)
    return int(np.clip(passes, MIN_L1_PASSES, MAX_L1_PASSES))
