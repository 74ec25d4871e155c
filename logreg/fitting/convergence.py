"""The tests for convergence. A run has converged when its gradient is small and its cost minimal.

Both tests are needed, because the gradient is also small on the floor of a long, narrow valley.
"""

import math

import numpy as np

from logreg.core.descent import State
from logreg.fitting.blocked_problem import BlockedProblem

DEFAULT_TOL = 1e-8  # a converged run's cost is within this share of the optimum's cost
DIVERGENCE_FACTOR = 1e6  # a run has diverged when its cost is this many times its starting cost

SCORE_PRECISION = 1e-15  # the relative rounding error of a score
ROUNDING_MARGIN = 100  # a gap of this many times `rounding_cost` is always accepted
TOL_MARGIN = 0.99  # keeps the accepted gap just inside `tol`
# A perfect fit to numbers costs 0, and no gap is small relative to 0. So for a numeric target, the
# gap is measured against at least this share of the null model's deviance.
MIN_DEVIANCE_SHARE = 1e-6
MAX_WELL_SCALED = 1_000  # a gradient with units from 1 up to this size gets the standard limit


def rounding_cost(problem: BlockedProblem) -> float:
    """Return the cost that rounding errors in the last digit of every score would cause."""
    return (SCORE_PRECISION * problem.target_scale) ** 2


def max_converged_cost(
    problem: BlockedProblem, min_cost: float | None, tol: float = DEFAULT_TOL
) -> float:
    """Return the highest cost that is within the relative tolerance `tol` of `min_cost`.

    If `min_cost` is None there is no optimum, and the result is −∞ so that no cost qualifies.
    """
    if min_cost is None:
        return -math.inf
    cost_floor = 0.0 if problem.loss.has_classes else MIN_DEVIANCE_SHARE * _null_deviance(problem)
    allowed_share = TOL_MARGIN * tol
    limit = max(min_cost * (1 + allowed_share), min_cost + allowed_share * cost_floor)
    return limit + ROUNDING_MARGIN * rounding_cost(problem)


def _null_deviance(problem: BlockedProblem) -> float:
    """Return the mean deviance of the null model, which for squared error is y's variance."""
    z = problem.null_scores(problem)
    return 2 * float(problem.loss.value(z, problem.loss.predict(z), problem.y).mean())


def has_small_gradient(problem: BlockedProblem, state: State, tol: float) -> list[bool]:
    """Return whether every entry of the gradient is close to zero, for each theta in the state.

    On well-scaled data the limit is √tol / 100, which is 1e-6 by default. On other data it follows
    the units of each entry, which are those of its column times those of the target.
    """
    units = problem.column_scales * problem.target_scale
    limits = math.sqrt(tol) / 100 * np.minimum(np.maximum(units / MAX_WELL_SCALED, 1), units)
    magnitudes = np.abs(state.gradient)
    if l1 := problem.penalty.l1 / problem.m:
        # Use the subgradient: l1 holds a coefficient at zero against any gradient smaller than l1.
        theta, penalties = state.theta, l1 * problem.penalty_mask
        magnitudes = np.abs(state.gradient + penalties * np.sign(theta)) - penalties * (theta == 0)
    return list(np.ravel((magnitudes <= limits).all(axis=(-2, -1))).tolist())
