"""The descent loop, which starts from some theta and applies a solver's step again and again."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from logreg.core.losses import Array
from logreg.core.problem import Problem


class State(NamedTuple):
    step: int  # the number of iterations so far
    theta: Array
    cost: Any
    gradient: Array
    memory: tuple[Any, ...] = ()  # what the solver keeps between iterations, such as a velocity


def initial_state(problem: Problem, theta: Array) -> State:
    return State(0, theta, *problem.cost_and_gradient(theta))


def move(problem: Problem, state: State, theta: Array, *memory: Any) -> State:
    """Return the state that follows `state`, with the cost and gradient at the new `theta`."""
    return State(state.step + 1, theta, *problem.cost_and_gradient(theta), memory)


def descend(problem: Problem, step: Callable[..., State], theta: Array) -> Iterator[State]:
    """Yield each state from `theta` on, until `step` returns the state that it was given."""
    previous, state = None, initial_state(problem, theta)
    while state is not previous:
        yield state
        previous, state = state, step(problem, state)
