"""Times our estimators and their peers to the same accuracy, input checks included."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from glum import GeneralizedLinearRegressor
from sklearn import linear_model

import logreg
from logreg.core import Problem, scores, solve

GAP = 1e-8
TOLERANCES = [10 ** (-half / 2) for half in range(2, 25)]  # from 0.1 to 1e-12
FIRST_TOLERANCES = {"Ridge": 0.1, "glum": 1e-2, "newton-cholesky": 1e-3}  # only to save searching
HOPELESS = 1.5  # a peer this many times slower than the best so far is not tuned further


@dataclass(frozen=True)
class Result:
    seconds: float
    tol: float
    accurate: bool  # if not, the peer would need at least `seconds`


def best_time(work: Callable[[], object], *, budget: float = 0.7, least: int = 3) -> float:
    """The shortest of as many runs as fit in `budget` seconds."""
    time.sleep(0.15)  # the last contender's BLAS threads spin for a while before they sleep
    times: list[float] = []
    while len(times) < least or (sum(times) < budget and len(times) < 200):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def peers(problem: Problem) -> dict[str, Callable[[float], Any]]:
    """Each peer at a given tolerance. Every problem has l2 = 1, scikit-learn's default."""
    if problem.loss.name == "linear":
        return {"Ridge": lambda tol: linear_model.Ridge(tol=tol)}

    def scikit(solver: str) -> Callable[[float], Any]:
        return lambda tol: linear_model.LogisticRegression(solver=solver, tol=tol, max_iter=5_000)

    found = {solver: scikit(solver) for solver in ("newton-cholesky", "lbfgs", "newton-cg")}
    if problem.classes == 1:
        found["glum"] = lambda tol: GeneralizedLinearRegressor(
            family="binomial", alpha=1 / len(problem.y), l1_ratio=0, gradient_tol=tol
        )
    return found


class Contest:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.lowest = self._cost(solve(problem).theta)

    def ours(self) -> Result:
        linear = self.problem.loss.name == "linear"
        model = (logreg.LinearRegression if linear else logreg.LogisticRegression)(l2=1, tol=GAP)
        seconds = best_time(lambda: self._fit(model))
        return Result(seconds, GAP, self._is_accurate(model))

    def theirs(self) -> dict[str, Result]:
        results: dict[str, Result] = {}
        for name, make in peers(self.problem).items():
            best = min((r.seconds for r in results.values() if r.accurate), default=math.inf)
            results[name] = self._tune(
                make, FIRST_TOLERANCES.get(name, 1e-4), HOPELESS * best + 0.05
            )
        return results

    def _tune(self, make: Callable[[float], Any], first: float, limit: float) -> Result:
        """Walk the tolerances to the loosest one that reaches the optimum, and time that."""
        index = TOLERANCES.index(first)
        result = self._attempt(make, index)
        if result.accurate:
            while index and (looser := self._attempt(make, index - 1)).accurate:
                index, result = index - 1, looser
        while not result.accurate and result.seconds < limit and index + 1 < len(TOLERANCES):
            index += 1
            result = self._attempt(make, index)
        if not result.accurate or result.seconds > limit:
            return result
        again = best_time(lambda: self._fit(make(result.tol)), least=1)
        return Result(min(result.seconds, again), result.tol, accurate=True)

    def _attempt(self, make: Callable[[float], Any], index: int) -> Result:
        model = make(TOLERANCES[index])
        started = time.perf_counter()
        self._fit(model)
        return Result(time.perf_counter() - started, TOLERANCES[index], self._is_accurate(model))

    def _fit(self, model: Any) -> None:
        with warnings.catch_warnings(action="ignore"):
            model.fit(self.problem.X, self.problem.y)

    def _is_accurate(self, model: Any) -> bool:
        theta = np.vstack([np.ravel(model.intercept_), np.atleast_2d(model.coef_).T])
        gap = self._cost(theta) / self.lowest - 1
        if gap < -GAP / 100:
            raise RuntimeError(f"{model} found a lower cost than the supposed optimum.")
        return gap <= GAP

    def _cost(self, theta: Any) -> float:
        """By the textbook formulas, so that the fast path is not its own judge."""
        X, y = self.problem.X, self.problem.y
        penalty = float(np.sum(theta[1:] ** 2)) / 2 / len(y)
        return self.problem.loss.value(scores(X, theta), y) + penalty
