"""Poisson regression, for a target that counts events. Read the other core modules first.

The expected count is h = eᶻ, with z = X @ theta + offset. The offset is the logarithm of the row's
exposure, such as its years of follow-up, so that X @ theta is the logarithm of a rate.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logreg.core.descent import State
from logreg.core.losses import Array
from logreg.core.problem import Problem


class PoissonLoss:
    max_curvature = np.inf  # the second derivative is h itself, which has no upper bound

    def predict(self, z: Array) -> Any:
        return np.exp(z)

    def value(self, z: Array, h: Array, y: Array) -> Any:
        """Return h − y − y·log(h / y), half the deviance, rearranged to keep all its digits."""
        log_ratio = z - np.log(np.maximum(y, 1))
        return y * (np.expm1(log_ratio) - log_ratio) + (y == 0) * h

    def gradient(self, h: Array, y: Array) -> Any:
        return h - y

    def hessian(self, z: Array) -> Any:
        return np.exp(z)[:, :, None]


@dataclass(frozen=True, eq=False)
class PoissonProblem(Problem):
    offset: Array  # (m, 1): the logarithm of each row's exposure

    def scores(self, theta: Array) -> Any:
        return self.X @ theta + self.offset

    def take(self, rows: Any) -> "Problem":
        """Return the same problem on only these rows."""
        X, y, weights = self.X[rows], self.y[rows], self.weights[rows]
        return replace(self, X=X, y=y, weights=weights, offset=self.offset[rows])

    def total_curvatures(self) -> Any:
        """Return Σ weight·y·x² for each column. A row's curvature is h, which ends up near y."""
        return (self.X**2).T @ (self.weights[:, None] * self.y)


def backtrack(
    problem: Problem,
    state: State,
    step: Callable[..., State],
    rate: float,
    max_cost: float,
    **arguments: Any,
) -> State:
    """Take a solver's `step`, and halve its rate for as long as J would rise above `max_cost`.

    When the curvature has no bound, no fixed learning rate is safe from every start. With this
    limit on the cost, a run cannot diverge.
    """
    while rate > 0:
        trial = step(problem, state, rate=rate, **arguments)
        if trial.cost <= max(max_cost, state.cost):
            return trial
        rate /= 2
    return state
