"""When a run has converged: its gradient is flat, and its cost is that of the optimum."""

import math

import numpy as np

from logreg.core.descent import State
from logreg.fitting.blocked_problem import BlockedProblem

DEFAULT_TOL = 1e-8  # the relative gap in cost at which a run has converged
DIVERGENCE_FACTOR = 1e6  # times the starting cost


def rounding_cost(problem: BlockedProblem) -> float:
    """The cost of being wrong only in the last digits of every score."""
    return (1e-15 * problem.score_scale) ** 2


def max_converged_cost(
    problem: BlockedProblem, lowest: float | None, tol: float = DEFAULT_TOL
) -> float:
    """The highest cost that counts as the `lowest`. With no optimum, none does."""
    if lowest is None:
        return -math.inf
    # A perfect line costs nothing, and no gap is small beside nothing.
    least = 0.0 if problem.loss.has_classes else 1e-6 * float(problem.y.var())
    share = 0.99 * tol
    return max(lowest * (1 + share), lowest + share * least) + 100 * rounding_cost(problem)


def has_small_gradient(problem: BlockedProblem, state: State, tol: float) -> list[bool]:
    """For each theta of the state. Alone it proves nothing: a long valley is flat too."""
    # A gradient has the units of its column times those of the scores. Between 1 and 1,000 they
    # count as well scaled, and at the usual `tol` the limit is then 1e-6.
    units = problem.column_scales * problem.score_scale
    limits = math.sqrt(tol) / 100 * np.minimum(np.maximum(units / 1_000, 1), units)
    steepness = np.abs(state.gradient)
    if force := problem.penalty.l1 / problem.m:
        w, pull = state.theta[..., 1:, :], state.gradient[..., 1:, :]
        # At zero, the penalty holds a weight against any pull up to its own strength.
        steepness[..., 1:, :] = np.abs(pull + force * np.sign(w)) - force * (w == 0)
    return list(np.ravel((steepness <= limits).all(axis=(-2, -1))).tolist())
