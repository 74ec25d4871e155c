"""Repeats a run to recover what a `Run` does not store: gradients, solver memory and every θ."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from logreg.core import Array
from logreg.core.descent import State, descend
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.records import Run
from logreg.fitting.solver_registry import SOLVERS
from logreg.model.run import starting_theta
from logreg.settings import RunSettings

MAX_TABLE_CELLS = 2_000_000  # in the result of `iteration_table`


def descent_states(problem: BlockedProblem, settings: RunSettings) -> Iterator[State]:
    """Yield the solver's state at each iteration from 0. It ends only if the solver cannot move."""
    solver = SOLVERS[settings.solver]
    step = solver.make_step(problem, settings.learning_rate, settings.batch_size, settings.seed)
    return descend(problem, step, starting_theta(problem, settings.start))


@np.errstate(all="ignore")
def theta_after_one_iteration(problem: BlockedProblem, settings: RunSettings) -> Array:
    """Return θ after one iteration from the start, or the start if the solver cannot move."""
    first_states = list(islice(descent_states(problem, settings), 2))
    return first_states[-1].theta


@np.errstate(all="ignore")
def states_along_path(
    problem: BlockedProblem, settings: RunSettings, run: Run
) -> dict[int, list[State]]:
    """Return, for each iteration in the run's stored path, its state and the next state, if any."""
    states: dict[int, list[State]] = {int(iteration): [] for iteration in run.path_iterations}
    for state in islice(descent_states(problem, settings), run.iterations + 2):
        for iteration in (state.step - 1, state.step):
            if iteration in states:
                states[iteration].append(state)
    return states


def max_table_iterations(problem: BlockedProblem) -> int:
    """Return the number of iterations that fit in a table of `MAX_TABLE_CELLS` cells."""
    column_count = 2 * problem.zero_theta().size + 2  # θ, ∇J, the iteration and the cost
    return MAX_TABLE_CELLS // column_count


@np.errstate(all="ignore")
def iteration_table(problem: BlockedProblem, settings: RunSettings, last_iteration: int) -> Array:
    """Return a row for each iteration from 0, with the cost, then θ, then the gradient.

    The table ends at `last_iteration`, or at `max_table_iterations` if that is smaller.
    """
    row_count = min(last_iteration, max_table_iterations(problem)) + 1
    states = islice(descent_states(problem, settings), row_count)
    return np.array(
        [np.concatenate([[state.cost], *state.theta.T, *state.gradient.T]) for state in states]
    )
