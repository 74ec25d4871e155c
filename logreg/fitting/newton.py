"""Newton's method as the final fit uses it, with as few Hessians as is safe.

The gain of a step is the fall in cost that it predicts, which near the optimum is the gap that
remains. A Hessian costs several passes over the rows, so one is kept, and corrected by BFGS, for
as long as the gain shrinks quickly.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from logreg.core import Array
from logreg.core.descent import State, move
from logreg.core.problem import Penalty
from logreg.core.solvers import line_search, predicted_decrease
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.convergence import rounding_cost
from logreg.fitting.factored_hessian import FactoredHessian
from logreg.fitting.records import RunStatus

MAX_ITERATIONS = 200
# The share of the gain that may be left after a step on an old Hessian: more if a new is dear.
QUICK, PATIENT = 0.1, 0.35
RESOLVED = 1e-9  # the smallest relative gain that is read from the costs themselves
FLAT = 1e-13  # a relative gain that the cost can barely show
UNPENALISED_CREEP, PENALISED_CREEP = 3, 30  # how many flat but long steps are taken
LONG_STEP = 0.3  # in a row's score. Where the classes separate, Newton's steps stay near 1.
DECIDED = 70  # a lead in score at which a row has stopped mattering


class NewtonStart(NamedTuple):
    """Where the search starts, and with which Hessian."""

    state: State
    hessian: FactoredHessian
    is_sampled: bool = False  # whether the Hessian is that of a sample shown to be representative


def minimise(
    problem: BlockedProblem,
    opening: NewtonStart,
    tol: float,
    record: Callable[[State], None],
    most_steps: int = MAX_ITERATIONS,
) -> tuple[State, RunStatus]:
    """Step until the gap in cost is at most `tol` of the cost, passing each state to `record`."""
    state, curvature, sampled = opening
    source = problem if sampled else curvature.problem  # the rows that new Hessians come from
    quadratic = not (problem.loss.has_classes or problem.penalty.l1)
    unpenalised = problem.penalty == Penalty()
    fresh = not sampled  # whether the Hessian was made from `source` at this very theta
    quick = PATIENT if state.theta.size**3 > 100 * len(problem.y) else QUICK
    last_gain, creeping = math.inf, 0
    record(state)
    while state.step < most_steps and not (problem.can_separate and _separates(problem, state)):
        direction = curvature.newton_direction(state)
        gain = _gain(problem, state, direction)
        near = quadratic or gain <= _allowance(problem, state, max(tol, FLAT))
        if near and (fresh or sampled or curvature.is_valid_at(state.theta)):
            creeping += gain <= FLAT * state.cost
            # A penalty guarantees an optimum, however flat the ground around it.
            if creeping > PENALISED_CREEP or not _moves_far(curvature, state.theta, direction):
                return _polish(
                    problem, state, curvature, direction, tol, record
                ), RunStatus.CONVERGED
            if unpenalised and creeping >= UNPENALISED_CREEP:
                break

        if fresh:
            is_faint = gain <= RESOLVED * state.cost
            after = _step_as_predicted(problem, state, direction) if is_faint else state
            after = line_search(problem, state, direction) if after is state else after
            if after is state:
                # Rounding hides what is left to gain. That is the optimum, if one must exist.
                if is_faint and not unpenalised:
                    return state, RunStatus.CONVERGED
                break
        elif near or gain > quick * last_gain:
            after = state
        else:
            after = _step_as_predicted(problem, state, direction)

        # Under l1 the columns in play change, and only a sample's Hessian is sure to hold them all.
        if after is state or near or (problem.penalty.l1 and not sampled):
            curvature, fresh, sampled = FactoredHessian.at_state(source, after), True, False
        else:
            curvature, fresh = curvature.with_bfgs_update(state, after), False
        if after is not state:
            state, last_gain = after, gain
            record(state)
    return state, RunStatus.UNFINISHED


def _allowance(problem: BlockedProblem, state: State, tol: float) -> float:
    """Half of what `tol` allows, since the gain only estimates the gap."""
    return float(tol * state.cost / 2 + rounding_cost(problem))


def _gain(problem: BlockedProblem, state: State, direction: Array) -> float:
    return abs(predicted_decrease(problem, state, direction)) / (1 if problem.penalty.l1 else 2)


def _step_as_predicted(problem: BlockedProblem, state: State, direction: Array) -> State:
    """The whole step, or `state` itself if the cost shows the Hessian to be misleading."""
    promised = predicted_decrease(problem, state, direction)
    trial = move(problem, state, state.theta + direction)
    fall = state.cost - trial.cost
    if promised <= RESOLVED * state.cost and np.isfinite(fall):
        # Rounding would swamp the difference of two costs. The gradients still tell how it bent.
        fall = promised - np.vdot(trial.gradient - state.gradient, direction) / 2
    return trial if fall > 0.3 * promised > 0 else state


def _polish(
    problem: BlockedProblem,
    state: State,
    curvature: FactoredHessian,
    direction: Array,
    tol: float,
    record: Callable[[State], None],
) -> State:
    """Whole steps, for the last digits of theta, until only rounding is left of the gain."""
    gain = _gain(problem, state, direction)
    # Under l1, only a whole step lands weights freshly on zero.
    owed = bool(problem.penalty.l1) and gain > 0
    while owed or gain > _allowance(problem, state, tol):
        after = move(problem, state, state.theta + direction)
        direction = curvature.newton_direction(after)
        left = _gain(problem, after, direction)
        if not (owed or left < 0.8 * gain):
            break
        state, gain, owed = after, left, False
        record(state)
    return state


def _separates(problem: BlockedProblem, state: State) -> bool:
    """A case on the wrong side costs at least log 2, so a smaller total means that none is."""
    total, limit = state.cost * problem.m, math.log(2) / 2
    return bool(total < limit and total < limit * problem.weights.min())


def _moves_far(curvature: FactoredHessian, theta: Array, direction: Array) -> bool:
    """Whether the step is long for a row that still matters, so that its gain says little.

    That is so while theta runs off to infinity, and while an outlier's curvature hides the rest.
    """
    problem = curvature.problem
    if not problem.loss.has_classes:
        return False
    # The ridge that makes a singular Hessian invertible also shortens its steps.
    long = LONG_STEP / 100 if curvature.is_singular else LONG_STEP
    for rows in problem.X.row_blocks(problem.X.rows_per_block(problem.output_count)):
        block = problem.X[rows]
        far = np.abs(block @ direction).max(axis=1) > long
        if far.any():
            z, change = block[far] @ np.stack([theta, direction])
            if problem.output_count > 1:
                leader = np.arange(len(z))[:, None], z.argmax(axis=1, keepdims=True)
                z, change = z - z[leader], change - change[leader]
            if np.any((np.abs(change) > long) & (np.abs(z) < DECIDED)):
                return True
    return False
