"""The opponent: scikit-learn on the same rows, terms and penalty, solved to convergence."""

import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

from logreg.core import Array, Problem

MOST_NEWTON_WEIGHTS = 1000  # past this, forming Hessians costs more than L-BFGS's extra steps
# The solvers for L1 cannot be interrupted and can crawl, so they get this many cells to visit.
L1_WORK = 200_000_000


@dataclass(frozen=True, eq=False)
class Baseline:
    theta: Array
    cost: float
    seconds: float
    converged: bool


def fit_baseline(problem: Problem, task: str) -> Baseline:
    estimator = _regressor(problem) if task == "linear" else _classifier(problem)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        start = time.perf_counter()
        estimator.fit(problem.X, problem.y)
        seconds = time.perf_counter() - start
    theta = problem.zeros()
    theta[0], theta[1:] = estimator.intercept_, np.atleast_2d(estimator.coef_).T
    gave_up = any(issubclass(each.category, ConvergenceWarning) for each in caught)
    gave_up = gave_up and np.max(estimator.n_iter_) >= estimator.max_iter
    return Baseline(theta, problem.cost(theta), seconds, converged=not gave_up)


def _regressor(problem: Problem) -> Any:
    strength = problem.l1 + problem.l2
    if problem.l1:
        return linear_model.ElasticNet(
            alpha=strength / len(problem.y),
            l1_ratio=problem.l1 / strength,
            fit_intercept=problem.intercept,
            tol=1e-10,
            max_iter=_passes(problem) * 10,
        )
    if problem.l2:
        return linear_model.Ridge(alpha=problem.l2, fit_intercept=problem.intercept)
    return linear_model.LinearRegression(fit_intercept=problem.intercept, tol=1e-14)


def _classifier(problem: Problem) -> Any:
    strength = problem.l1 + problem.l2
    estimator = linear_model.LogisticRegression(fit_intercept=problem.intercept, random_state=0)
    if "alpha" in estimator.get_params():  # scikit-learn 1.10 replaces C with its inverse
        estimator.set_params(alpha=strength)
    else:
        estimator.set_params(C=1 / strength if strength else np.inf)
    if problem.l1:
        return estimator.set_params(
            solver="saga", l1_ratio=problem.l1 / strength, tol=1e-8, max_iter=_passes(problem)
        )
    if problem.zeros().size > MOST_NEWTON_WEIGHTS:
        return estimator.set_params(solver="lbfgs", tol=1e-8, max_iter=1000)
    return estimator.set_params(solver="newton-cholesky", tol=1e-10, max_iter=100)


def _passes(problem: Problem) -> int:
    return int(np.clip(L1_WORK // (len(problem.y) * (problem.zeros().size + 10)), 20, 50_000))
