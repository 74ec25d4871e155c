"""Times our estimators and their peers to the same accuracy, input checks included."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressor
from scipy import sparse, special
from sklearn import linear_model
from sklearn.preprocessing import OneHotEncoder

import logreg
from logreg.core import Array

GAP = 1e-8
TOLERANCES = [10 ** (-half / 2) for half in range(2, 25)]  # from 0.1 to 1e-12
FIRST_TOLERANCES = {"Ridge": 0.1, "glum": 1e-2, "newton-cholesky": 1e-3}  # only to save searching
HOPELESS = 1.5  # a peer this many times slower than the best so far is not tuned further


@dataclass(frozen=True)
class Timing:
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


def with_indicators(X: pd.DataFrame) -> sparse.csr_matrix:
    """Numbers first and then categories, as in these tables, with no column for a first level."""
    indicators = OneHotEncoder(drop="first").fit_transform(X.select_dtypes("category"))
    return sparse.hstack([X.select_dtypes("number").to_numpy(), indicators], format="csr")


class PeerComparison:
    """Every problem has l2 = 1, scikit-learn's default. Peers get their input ready made."""

    def __init__(self, X: Any, y: Array, is_linear: bool) -> None:
        self.X, self.y, self.is_linear = X, y, is_linear
        self.matrix = with_indicators(X) if isinstance(X, pd.DataFrame) else X
        self.model = partial(
            logreg.LinearRegression if is_linear else logreg.LogisticRegression, l2=1
        )
        self.lowest = self._cost(self.model(tol=1e-20).fit(X, y))

    def ours(self) -> Timing:
        model = self.model(tol=GAP)
        seconds = best_time(lambda: model.fit(self.X, self.y))
        return Timing(seconds, GAP, self._is_accurate(model))

    def peers(self) -> dict[str, Callable[[float], Any]]:
        """Each fits at a given tolerance."""
        if self.is_linear:
            return {"Ridge": lambda tol: linear_model.Ridge(tol=tol).fit(self.matrix, self.y)}

        def scikit(solver: str, tol: float) -> Any:
            model = linear_model.LogisticRegression(solver=solver, tol=tol, max_iter=5_000)
            return model.fit(self.matrix, self.y)

        def glum(X: Any, tol: float) -> Any:
            return GeneralizedLinearRegressor(
                family="binomial",
                alpha=1 / len(self.y),
                l1_ratio=0,
                gradient_tol=tol,
                drop_first=True,
            ).fit(X, self.y)

        found = {name: partial(scikit, name) for name in ("newton-cholesky", "lbfgs", "newton-cg")}
        if self.y.max() == 1:
            found["glum"] = partial(glum, self.X)
        if self.matrix is not self.X:
            found["glum, sparse"] = partial(glum, self.matrix.tocsc())
        return found

    def theirs(self) -> dict[str, Timing]:
        results: dict[str, Timing] = {}
        for name, fit in self.peers().items():
            best = min((r.seconds for r in results.values() if r.accurate), default=math.inf)
            first = FIRST_TOLERANCES.get(name.split(",")[0], 1e-4)
            with warnings.catch_warnings(action="ignore"):
                results[name] = self._tune(fit, first, HOPELESS * best + 0.05)
        return results

    def _tune(self, fit: Callable[[float], Any], first: float, limit: float) -> Timing:
        """Walk the tolerances to the loosest one that reaches the optimum, and time that."""
        index = TOLERANCES.index(first)
        result = self._attempt(fit, index)
        if result.accurate:
            while index and (looser := self._attempt(fit, index - 1)).accurate:
                index, result = index - 1, looser
        while not result.accurate and result.seconds < limit and index + 1 < len(TOLERANCES):
            index += 1
            result = self._attempt(fit, index)
        if not result.accurate or result.seconds > limit:
            return result
        again = best_time(lambda: fit(result.tol), least=1)
        return Timing(min(result.seconds, again), result.tol, accurate=True)

    def _attempt(self, fit: Callable[[float], Any], index: int) -> Timing:
        started = time.perf_counter()
        model = fit(TOLERANCES[index])
        return Timing(time.perf_counter() - started, TOLERANCES[index], self._is_accurate(model))

    def _is_accurate(self, model: Any) -> bool:
        gap = self._cost(model) / self.lowest - 1
        if gap < -GAP / 100:
            raise RuntimeError(f"{model} found a lower cost than the supposed optimum.")
        return gap <= GAP

    def _cost(self, model: Any) -> float:
        """Written out here, so that logreg is not its own judge."""
        w = np.atleast_2d(model.coef_).T
        z = self.matrix @ w + model.intercept_
        if self.is_linear:
            losses = (z[:, 0] - self.y) ** 2 / 2
        else:
            z = np.column_stack([np.zeros(len(z)), z]) if z.shape[1] == 1 else z
            losses = -special.log_softmax(z, axis=1)[np.arange(len(z)), self.y.astype(int)]
        return float(losses.sum() + np.sum(w**2) / 2) / len(z)
