"""Newton's method as the final fit uses it, with as few Hessians as is safe.

The gain of a step is the fall in cost that it predicts, which near the optimum is the gap that
remains. A Hessian costs several passes over the rows, so one is kept, and corrected by BFGS, for
as long as the gain shrinks quickly.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from logreg.core.blocks import blocks_for
from logreg.core.curvature import Curvature
from logreg.core.losses import Array
from logreg.core.passes import block_scores
from logreg.core.problem import Problem
from logreg.core.run import Status
from logreg.core.state import RESOLVED, State, achieved, line_search, move, slope

MOST_STEPS = 200
QUICK = 0.1  # the share of the gain that may be left after a step on an old Hessian
FLAT = 1e-13  # a relative gain that the cost can barely show
UNPENALISED_CREEP, PENALISED_CREEP = 3, 30  # how many flat but long steps are taken
LONG_STEP = 0.3  # in a row's score. Where the classes separate, Newton's steps stay near 1.
DECIDED = 70  # a lead in score at which a row has stopped mattering


class Opening(NamedTuple):
    """Where the search starts, and with which Hessian."""

    state: State
    curvature: Curvature
    sampled: bool = False  # whether the Hessian is that of a sample shown to be representative


def minimise(
    problem: Problem,
    opening: Opening,
    tol: float,
    record: Callable[[State], None],
    most_steps: int = MOST_STEPS,
) -> tuple[State, Status]:
    """Step until the gap in cost is at most `tol` of the cost, passing each state to `record`."""
    state, curvature, sampled = opening
    source = problem if sampled else curvature.problem  # the rows that new Hessians come from
    quadratic = problem.loss.name == "linear" and not problem.l1
    unpenalised = not (problem.l1 or problem.l2)
    fresh = not sampled  # whether the Hessian was made from `source` at this very theta
    last_gain, creeping = math.inf, 0
    record(state)
    while state.step < most_steps and not (unpenalised and _separates(problem, state)):
        direction = curvature.direction(state)
        gain = _gain(problem, state, direction)
        near = quadratic or gain <= _allowance(problem, state, max(tol, FLAT))
        if near and (fresh or sampled):
            creeping += gain <= FLAT * state.cost
            # A penalty guarantees an optimum, however flat the ground around it.
            if creeping > PENALISED_CREEP or not _moves_far(curvature, state.theta, direction):
                return _polish(problem, state, curvature, direction, tol, record), "converged"
            if unpenalised and creeping >= UNPENALISED_CREEP:
                break

        if fresh:
            after = line_search(problem, state, direction)
            if after is state:
                # Rounding hides what is left to gain. That is the optimum, if one must exist.
                if not unpenalised and gain <= RESOLVED * state.cost:
                    return state, "converged"
                break
        elif near or gain > QUICK * last_gain:
            after = state
        else:
            after = _step_as_predicted(problem, state, direction)

        # Under l1 the columns in play change, and only a sample's Hessian is sure to hold them all.
        if after is state or near or (problem.l1 and not sampled):
            curvature, fresh, sampled = Curvature.at(source, after), True, False
        else:
            curvature, fresh = curvature.updated(state, after), False
        if after is not state:
            state, last_gain = after, gain
            record(state)
    return state, "unfinished"


def rounding(problem: Problem) -> float:
    """The cost of being wrong only in the last digits of every score."""
    return (1e-15 * problem.score_size) ** 2


def _allowance(problem: Problem, state: State, tol: float) -> float:
    """Half of what `tol` allows, since the gain only estimates the gap."""
    return float(tol * state.cost / 2 + rounding(problem))


def _gain(problem: Problem, state: State, direction: Array) -> float:
    return abs(slope(problem, state, direction)) / (1 if problem.l1 else 2)


def _step_as_predicted(problem: Problem, state: State, direction: Array) -> State:
    """The whole step, or `state` itself if the cost shows the Hessian to be misleading."""
    trial = move(problem, state, state.theta + direction)
    return trial if achieved(state, trial, slope(problem, state, direction)) > 0.3 else state


def _polish(
    problem: Problem,
    state: State,
    curvature: Curvature,
    direction: Array,
    tol: float,
    record: Callable[[State], None],
) -> State:
    """Whole steps, for the last digits of theta, until only rounding is left of the gain."""
    gain = _gain(problem, state, direction)
    # Under l1, only a whole step lands weights freshly on zero.
    owed = bool(problem.l1) and gain > 0
    while owed or gain > _allowance(problem, state, tol):
        after = move(problem, state, state.theta + direction)
        direction = curvature.direction(after)
        left = _gain(problem, after, direction)
        if not (owed or left < 0.8 * gain):
            break
        state, gain, owed = after, left, False
        record(state)
    return state


def _separates(problem: Problem, state: State) -> bool:
    """A row on the wrong side costs at least log 2, so a smaller total means that none is."""
    return problem.loss.name != "linear" and bool(state.cost * len(problem.y) < math.log(2) / 2)


def _moves_far(curvature: Curvature, theta: Array, direction: Array) -> bool:
    """Whether the step is long for a row that still matters, so that its gain says little.

    That is so while theta runs off to infinity, and while an outlier's curvature hides the rest.
    """
    problem = curvature.problem
    if problem.loss.name == "linear":
        return False
    # The ridge that makes a singular Hessian invertible also shortens its steps.
    long = LONG_STEP / 100 if curvature.singular else LONG_STEP
    for rows in blocks_for(problem.X, theta):
        block = problem.X[rows]
        far = np.abs(block_scores(block, direction)).max(axis=0) > long
        if far.any():
            z, change = block_scores(block[far], np.stack([theta, direction]))
            if problem.classes > 1:
                leader = z.argmax(axis=0), np.arange(z.shape[1])
                z, change = z - z[leader], change - change[leader]
            if np.any((np.abs(change) > long) & (np.abs(z) < DECIDED)):
                return True
    return False
