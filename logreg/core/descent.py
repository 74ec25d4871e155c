"""Descent: start somewhere, and take one step after another."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from logreg.core.losses import Array
from logreg.core.problem import Problem


class State(NamedTuple):
    step: int
    theta: Array
    cost: Any
    gradient: Array
    memory: tuple[Any, ...] = ()  # the solver's own, such as a velocity


def initial_state(problem: Problem, theta: Array) -> State:
    return State(0, theta, *problem.cost_and_gradient(theta))


def move(problem: Problem, state: State, theta: Array, *memory: Any) -> State:
    return State(state.step + 1, theta, *problem.cost_and_gradient(theta), memory)


def descend(problem: Problem, step: Callable[..., State], theta: Array) -> Iterator[State]:
    """Every state from `theta` on, until the solver cannot move. The caller may stop sooner."""
    before, state = None, initial_state(problem, theta)
    while state is not before:
        yield state
        before, state = state, step(problem, state)
