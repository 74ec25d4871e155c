"""Where a solver stands, and the two ways to go on: a plain move and a line search."""

from typing import Any, NamedTuple

import numpy as np

from logreg.core.losses import Array
from logreg.core.problem import Problem

SUFFICIENT_DECREASE = 1e-4
MOST_HALVINGS = 512
RESOLVED = 1e-9  # the smallest relative change that is read from the costs themselves


class State(NamedTuple):
    step: int
    theta: Array
    cost: Any  # a number, or one for each theta of a stack
    gradient: Array
    memory: tuple[Any, ...] = ()  # the solver's own arrays, such as a velocity


def begin(problem: Problem, theta: Array) -> State:
    return State(0, theta, *problem.evaluate(theta))


def move(problem: Problem, state: State, theta: Array, *memory: Array) -> State:
    cost, gradient = problem.evaluate(theta)
    return State(state.step + 1, theta, cost, gradient, memory)


def slope(problem: Problem, state: State, direction: Array) -> float:
    """How much the cost would change over the whole step, if its smooth part did not bend."""
    change = float(np.vdot(state.gradient, direction))
    if problem.l1:
        w, d = state.theta[1:], direction[1:]
        growth = np.abs(w + d) - np.abs(w)
        # Where the sign holds, this is the same without the subtraction's rounding.
        growth = np.where(w * (w + d) > 0, np.sign(w) * d, growth)
        change += problem.l1 / len(problem.y) * float(growth.sum())
    return change


def line_search(problem: Problem, state: State, direction: Array) -> State:
    """Halve the step until the cost falls by enough. Returns `state` itself if it never does."""
    promised = slope(problem, state, direction)
    if not promised < 0:
        return state

    def attempt(halvings: int) -> State | None:
        length = 0.5**halvings
        trial = move(problem, state, state.theta + length * direction)
        return trial if achieved(state, trial, length * promised) >= SUFFICIENT_DECREASE else None

    # A wild step can need dozens of halvings, so their number is doubled and then bisected.
    too_few, enough = -1, 0
    while (best := attempt(enough)) is None:
        too_few, enough = enough, max(1, 2 * enough)
        if enough > MOST_HALVINGS:
            return state
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if (trial := attempt(middle)) is None:
            too_few = middle
        else:
            best, enough = trial, middle
    return best if (best.theta != state.theta).any() else state


def achieved(state: State, trial: State, promised: float) -> float:
    """The share of the promised change in cost that a step made: ½ for a perfect Newton step."""
    if -promised > RESOLVED * state.cost or not np.isfinite(trial.cost):
        return float((trial.cost - state.cost) / promised)
    # Rounding would swamp the difference of two costs. The gradients still tell how it bent.
    bend = np.vdot(trial.gradient - state.gradient, trial.theta - state.theta)
    return float(1 + bend / 2 / promised)
