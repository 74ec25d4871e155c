"""The proximal Newton step for an l1 penalty (the lasso), found by an active set method.

The step minimises the cost's quadratic approximation plus Σ penaltyⱼ·|xⱼ|. While no coefficient
changes sign the penalty is linear, and one linear solve finds the minimum. So the method is a
search for the right signs (feature-sign search). A coefficient whose sign is 0 is exactly zero.

The exported script copies this source, so it may use only NumPy, the core and `tick`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg.common.progress import tick
from logreg.core import Array
from logreg.core.descent import State
from logreg.core.problem import Problem
from logreg.core.solvers import line_search, scale_to_unit_diagonal

MIN_ENTRY_LIMIT = 10  # at least this many coefficients may join the active set in one round
ENTRY_SLACK = 1e-11  # a gradient that exceeds the penalty by less than this share of it is rounding
MAX_TRIAL_LENGTHS = 12  # the most step lengths to compare when coefficients would change sign


def lasso_newton(problem: Problem, state: State) -> State:
    """Take one proximal Newton step, with a line search. This is `newton` for an l1 penalty."""
    hessian, scales = scale_to_unit_diagonal(problem.hessian(state.theta))
    gradient = state.gradient.T.ravel() / scales
    all_entries = np.arange(len(scales))
    direction = lasso_step(problem, state.theta, all_entries, hessian, gradient, scales)
    return line_search(problem, state, direction.reshape(state.theta.T.shape).T)


def lasso_step(
    problem: Problem, theta: Array, entries: Any, hessian: Array, gradient: Array, scales: Array
) -> Any:
    """Return the proximal Newton step for these entries of theta.T.ravel(), in theta's units.

    `hessian` and `gradient` cover only those entries, and have already been divided by `scales`.
    """
    current = theta.T.ravel()[entries]
    is_penalised = problem.penalty_mask[entries % len(theta), 0]
    penalty = is_penalised * problem.penalty.l1 / problem.m / scales
    minimum = minimise_lasso_quadratic(hessian, gradient, current * scales, penalty)
    # The step to zero is written as −current, so that rounding cannot miss zero.
    return np.where(minimum == 0, -current, (minimum - current * scales) / scales)


def minimise_lasso_quadratic(
    hessian: Array, gradient: Array, start: Array, penalty: Array
) -> Array:
    """Return the x that minimises gᵀd + ½·dᵀHd + Σ penalty·|x|, where d = x − start.

    H must be positive definite. Each round solves for the active coefficients (those that are
    non-zero or unpenalised). Once their signs hold, it admits zeros that violate optimality.
    """
    x = start.copy()
    gradient_at_x = gradient.copy()
    is_unpenalised = penalty == 0
    is_best_for_signs = False  # whether x is the lowest point among those with its signs
    max_rounds = 100 + 10 * len(x)  # only a guard against cycles that rounding could cause
    for _ in range(max_rounds):
        tick()
        signs = np.sign(x)
        if is_best_for_signs:
            entering = _choose_entering(x, gradient_at_x, penalty)
            if not len(entering):
                break
            signs[entering] = -np.sign(gradient_at_x[entering])
        while True:
            active = np.flatnonzero(is_unpenalised | (signs != 0))
            active_hessian = hessian[np.ix_(active, active)]
            active_gradient = (gradient_at_x + penalty * signs)[active]
            step = np.asarray(np.linalg.solve(active_hessian, -active_gradient), dtype=float)
            # An entering coefficient that would move against its sign must stay at zero.
            moves_backwards = (x[active] == 0) & (step * signs[active] < 0)
            if not moves_backwards.any():
                break
            signs[active[moves_backwards]] = 0
        if is_best_for_signs and not signs[x == 0].any():
            break  # none of the entering coefficients could move
        x[active], is_best_for_signs = _step_without_sign_changes(
            x[active], step, active_hessian, active_gradient, is_unpenalised[active]
        )
        gradient_at_x = gradient + hessian @ (x - start)
    return x


def _choose_entering(x: Array, gradient: Array, penalty: Array) -> NDArray[np.intp]:
    """Return the indices of the zero coefficients whose gradients most exceed their penalties."""
    is_active = (penalty == 0) | (x != 0)
    excess = np.where(is_active, 0, np.abs(gradient) - penalty * (1 + ENTRY_SLACK))
    limit = max(MIN_ENTRY_LIMIT, np.count_nonzero(x) // 2)
    return np.argsort(-excess)[: min(limit, np.count_nonzero(excess > 0))]


def _step_without_sign_changes(
    x: Array, step: Array, hessian: Array, gradient: Array, is_unpenalised: NDArray[np.bool_]
) -> tuple[Array, bool]:
    """Move x along `step`, but stop each penalised coefficient at zero if it would change sign.

    If any would, several step lengths are tried, and the one that most lowers the quadratic
    approximation of the cost (given by `hessian` and `gradient`) is taken.

    Return the new x, and whether the whole step was possible with no coefficient stopping.
    """
    crosses_zero = ~is_unpenalised & (x * (x + step) < 0)
    if not crosses_zero.any():
        return x + step, True
    length_to_zero = np.full(len(x), np.inf)
    length_to_zero[crosses_zero] = -x[crosses_zero] / step[crosses_zero]
    # Going as far as the first zero always helps. Going further may settle many signs at once.
    stops = np.append(np.sort(length_to_zero[crosses_zero]), 1)
    ranks = np.unique(np.geomspace(1, len(stops), MAX_TRIAL_LENGTHS).round().astype(int))
    lengths = stops[ranks - 1, None]
    moves = np.where(length_to_zero <= lengths, -x, lengths * step)
    cost_changes = moves @ gradient + np.vecdot(moves @ hessian, moves) / 2
    return x + moves[np.argmin(cost_changes)], False
