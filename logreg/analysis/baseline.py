"""The opponent: scikit-learn on the same rows, weights, terms and penalty, to the same accuracy."""

import time
import warnings
from dataclasses import dataclass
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

TOLERANCES = (1e-6, 1e-10)  # the first is the limit on our own run's gradient
MAX_NEWTON_WEIGHTS = 1000  # past this, forming Hessians costs more than L-BFGS's extra steps
# The solvers for L1 cannot be interrupted and can crawl, so they get this many cells to visit.
L1_WORK = 200_000_000
QUICK_CELLS = 200_000

# Its cost says whether it converged. Catching warnings instead would not be safe among threads.
for category in (UserWarning, RuntimeWarning):
    warnings.filterwarnings("ignore", category=category, module=r"sklearn\.(linear_model|utils)")


@dataclass(frozen=True, eq=False)
class Baseline:
    theta: Array
    cost: float
    seconds: float  # of the one fit that is kept
    missed_optimum: bool  # of the optimum


def fit_baseline(problem: BlockedProblem, lowest: float | None) -> Baseline:
    """At the loosest tolerance that reaches the `lowest` cost, if there is one."""
    estimator = _classifier(problem) if problem.loss.has_classes else _regressor(problem)
    weights = None if (problem.weights == 1).all() else problem.weights
    matrix = _matrix(problem.X)

    def timed(tol: float) -> float:
        start = time.perf_counter()
        estimator.set_params(tol=tol).fit(matrix, problem.labels, weights)
        return time.perf_counter() - start

    is_direct = isinstance(estimator, linear_model.LinearRegression)  # its tol is a cut-off in rank
    for tol in (1e-14,) if is_direct else TOLERANCES:
        seconds = timed(tol) if is_quick_to_fit(problem) else call_cancellably(partial(timed, tol))
        theta = problem.zero_theta()
        theta[1:] = np.atleast_2d(estimator.coef_).T
        theta[0] = estimator.intercept_ - sparse.issparse(matrix) * problem.X.offsets @ theta
        cost = problem.cost(theta)
        is_short = lowest is not None and not cost <= max_converged_cost(problem, lowest)
        most = getattr(estimator, "max_iter", None)
        if not is_short or (most and np.max(estimator.n_iter_) >= most):
            break
    return Baseline(theta, cost, seconds, is_short)


def is_quick_to_fit(problem: BlockedProblem) -> bool:
    return len(problem.y) * problem.zero_theta().size < QUICK_CELLS and not problem.penalty.l1


def _matrix(X: DesignMatrix) -> Array | sparse.csr_array:
    """In the form that suits scikit-learn. A sparse one leaves the offsets to the intercept."""
    if not X.categories:
        return X.numbers
    if (
        X.term_count <= 5 * X.stored_width
    ):  # its sparse solvers are several times slower on so few zeros
        return np.vstack(
            [X[rows].to_dense()[:, 1:] for rows in X.row_blocks(X.rows_per_gram_block())]
        )
    indicators = [
        sparse.csc_array((np.ones(len(X)), (np.arange(len(X)), codes)), shape=(len(X), levels))
        for codes, levels in X.categories
    ]
    raw = sparse.hstack([*indicators, sparse.csc_array(X.numbers)], format="csc")
    terms = (raw[:, X.raw_columns[1:] - 1] @ sparse.diags_array(X.scales[1:])).tocsr()
    terms.indices, terms.indptr = sparse.safely_cast_index_arrays(terms)  # as saga needs them
    return terms


def _regressor(problem: BlockedProblem) -> Any:
    l1, l2 = problem.penalty.l1, problem.penalty.l2
    if l1:
        return linear_model.ElasticNet(
            alpha=(l1 + l2) / problem.m,
            l1_ratio=l1 / (l1 + l2),
            fit_intercept=problem.has_intercept,
            max_iter=_passes(problem) * 10,
        )
    if l2:
        return linear_model.Ridge(alpha=l2, fit_intercept=problem.has_intercept)
    return linear_model.LinearRegression(fit_intercept=problem.has_intercept)


def _classifier(problem: BlockedProblem) -> Any:
    l1, strength = problem.penalty.l1, problem.penalty.l1 + problem.penalty.l2
    estimator = linear_model.LogisticRegression(fit_intercept=problem.has_intercept, random_state=0)
    if "alpha" in estimator.get_params():  # scikit-learn 1.10 replaces C with its inverse
        estimator.set_params(alpha=strength)
    else:
        estimator.set_params(C=1 / strength if strength else np.inf)
    if l1:
        return estimator.set_params(
            solver="saga", l1_ratio=l1 / strength, max_iter=_passes(problem)
        )
    if problem.zero_theta().size > MAX_NEWTON_WEIGHTS:
        return estimator.set_params(solver="lbfgs", max_iter=1000)
    return estimator.set_params(solver="newton-cholesky", max_iter=100)


def _passes(problem: BlockedProblem) -> int:
    cells = len(problem.y) * ((problem.X.stored_width + 1) * problem.output_count + 10)
    return int(np.clip(L1_WORK // cells, 20, 50_000))
