"""Where a solver stands, and the two ways to go on: a plain move and a line search."""

from typing import Any, NamedTuple

import numpy as np

from logreg.core.losses import Array
from logreg.core.problem import Problem

SUFFICIENT_DECREASE = 1e-4
HALVINGS = 60
COST_ROUNDING = 1e-14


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
        w = state.theta[1:]
        change += problem.l1 / len(problem.y) * np.sum(np.abs(w + direction[1:]) - np.abs(w))
    return change


def line_search(problem: Problem, state: State, direction: Array) -> State:
    """Halve the step until the cost falls by enough. Returns `state` itself if it never does."""
    promised = slope(problem, state, direction)
    rounding = COST_ROUNDING * state.cost
    length = 1.0
    for _ in range(HALVINGS if promised < 0 else 0):
        trial = move(problem, state, state.theta + length * direction)
        if trial.cost <= state.cost + SUFFICIENT_DECREASE * length * promised + rounding:
            return trial
        length /= 2
        if -promised * length < rounding:
            break
    return state
