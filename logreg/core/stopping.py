"""When a run has converged: its gradient is flat, and its cost is that of the optimum."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from logreg.core.losses import Array
from logreg.core.newton import rounding
from logreg.core.optimum import solve
from logreg.core.problem import Problem
from logreg.core.run import Run
from logreg.core.state import State

TOL = 1e-8  # the relative gap in cost at which a run has converged
DIVERGED = 1e6  # times the starting cost


class Finish:
    """A flat gradient is cheap to see but proves nothing: a long valley is flat too.

    So the first flat gradient has the optimum worked out, once, to compare costs with.
    """

    def __init__(self, problem: Problem, tol: float, tick: Callable[[], None]) -> None:
        problem.check_sizes()
        self._problem, self._tol, self._tick = problem, tol, tick
        self._optimum: Run | None = None
        self._highest_cost = math.inf
        # A gradient has the units of its column times those of the scores. Between 1 and 1,000
        # they count as well scaled, and at the usual `tol` the limit is then 1e-6.
        units = problem.column_sizes * problem.score_size
        self._limits = math.sqrt(tol) / 100 * np.clip(1, units / 1_000, units)
        self._intercept_limit = self._limits.item(0)
        self._longest = float(np.sum(self._limits**2)) * problem.classes

    @property
    def unreachable(self) -> bool:
        """Whether the search for the optimum has found that there is none."""
        return self._optimum is not None and self._optimum.status != "converged"

    def candidates(self, state: State) -> NDArray[np.bool_]:
        """Which thetas of a stack are worth asking `reached` about."""
        low: NDArray[np.bool_] = state.cost <= self._highest_cost
        return low & self._is_flat(state.theta, state.gradient) if low.any() else low

    def reached(self, theta: Array, cost: float, gradient: Array) -> bool:
        # This runs at every step, so the cheapest ways to say no come first.
        if abs(gradient.item(0)) > self._intercept_limit or cost > self._highest_cost:
            return False
        if not self._problem.l1 and np.vdot(gradient, gradient) > self._longest:
            return False
        if not self._is_flat(theta, gradient):
            return False
        if self._optimum is None:
            self._optimum = solve(
                self._problem, tol=self._tol / 100, start=theta, on_progress=lambda _: self._tick()
            )
            self._highest_cost = -math.inf if self.unreachable else self._allow(self._optimum.cost)
        return bool(cost <= self._highest_cost)

    def _is_flat(self, theta: Array, gradient: Array) -> NDArray[np.bool_]:
        steepness = np.abs(gradient)
        if self._problem.l1:
            penalty = self._problem.l1 / len(self._problem.y)
            w, pull = theta[..., 1:, :], gradient[..., 1:, :]
            # At zero, the penalty holds a weight against any pull up to its own strength.
            steepness[..., 1:, :] = np.abs(pull + penalty * np.sign(w)) - penalty * (w == 0)
        return np.asarray((steepness <= self._limits).all(axis=(-2, -1)))

    def _allow(self, lowest: float) -> float:
        problem = self._problem
        # A perfect line costs nothing, and no gap is small beside nothing.
        least = 1e-6 * float(problem.y.var()) if problem.loss.name == "linear" else 0.0
        return lowest + 0.99 * self._tol * max(lowest, least) + 100 * rounding(problem)
