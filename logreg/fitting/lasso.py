"""Newton's step under an l1 penalty: the lowest point of a bowl plus Σ penaltyⱼ·|xⱼ|.

While no weight changes sign the penalty is linear, and one linear solve finds the lowest point.
So this is a search for the right signs, and a weight whose sign is 0 is exactly zero.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg.common.progress import tick
from logreg.core import Array
from logreg.core.descent import State
from logreg.core.problem import Problem
from logreg.core.solvers import line_search, scale_to_unit_diagonal

FIRST_ENTRANTS = 10
SLACK = 1e-11  # a pull that beats the penalty by less than this share of it is rounding


def lasso_newton(problem: Problem, state: State) -> State:
    bowl, sizes = scale_to_unit_diagonal(problem.hessian(state.theta))
    gradient, everything = state.gradient.T.ravel() / sizes, np.arange(len(sizes))
    step = lasso_step(problem, state.theta, everything, bowl, gradient, sizes)
    return line_search(problem, state, step.reshape(state.theta.T.shape).T)


def lasso_step(
    problem: Problem, theta: Array, entries: Any, bowl: Array, gradient: Array, sizes: Array
) -> Any:
    """For some entries of theta.T, whose sizes are divided out of the bowl and the gradient."""
    now = theta.T.ravel()[entries]
    penalty = (entries % len(theta) > 0) * problem.penalty.l1 / problem.m / sizes
    end = minimise_lasso_quadratic(bowl, gradient, now * sizes, penalty)
    return np.where(end == 0, -now, (end - now * sizes) / sizes)


def minimise_lasso_quadratic(
    hessian: Array, gradient: Array, start: Array, penalty: Array
) -> Array:
    """Minimise gᵀd + ½dᵀHd + Σ penalty·|x| over x = start + d. H is positive definite."""
    x, pull = start.copy(), gradient.copy()
    free = penalty == 0
    settled = False  # whether x is the lowest point that has its present signs
    for _ in range(100 + 10 * len(x)):
        tick()
        signs = np.sign(x)
        if settled:
            excess = np.where(free | (x != 0), 0, np.abs(pull) - penalty * (1 + SLACK))
            room = max(FIRST_ENTRANTS, np.count_nonzero(x) // 2)
            entrants = np.argsort(-excess)[: min(room, np.count_nonzero(excess > 0))]
            if not len(entrants):
                break
            signs[entrants] = -np.sign(pull[entrants])
        while True:
            active = np.flatnonzero(free | (signs != 0))
            bowl, tilt = hessian[np.ix_(active, active)], (pull + penalty * signs)[active]
            step = np.asarray(np.linalg.solve(bowl, -tilt), dtype=float)
            backwards = (x[active] == 0) & (step * signs[active] < 0)
            if not backwards.any():
                break
            signs[active[backwards]] = 0
        if settled and not signs[x == 0].any():
            break
        x[active], settled = _advance(x[active], step, bowl, tilt, free[active])
        pull = gradient + hessian @ (x - start)
    return x


def _advance(
    x: Array, step: Array, bowl: Array, tilt: Array, free: NDArray[np.bool_]
) -> tuple[Array, bool]:
    """Follow the step with each weight stopping at zero, and say whether none had to."""
    crosses = ~free & (x * (x + step) < 0)
    if not crosses.any():
        return x + step, True
    reaches_zero = np.full(len(x), np.inf)
    reaches_zero[crosses] = -x[crosses] / step[crosses]
    # Going as far as the first zero always helps; going further may settle many signs at once.
    stops = np.append(np.sort(reaches_zero[crosses]), 1)
    lengths = stops[np.unique(np.geomspace(1, len(stops), 12).round().astype(int)) - 1, None]
    moves = np.where(reaches_zero <= lengths, -x, lengths * step)
    heights = moves @ tilt + np.vecdot(moves @ bowl, moves) / 2
    return x + moves[np.argmin(heights)], False
