"""A run once more, for what its record leaves out: gradients, memory and every step."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from logreg.core import Array
from logreg.core.descent import State, descend
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.records import Run
from logreg.fitting.solver_registry import SOLVERS
from logreg.model.run import starting_theta
from logreg.settings import RunSettings

MAX_TABLE_CELLS = 2_000_000  # in a table of steps


def descent_states(problem: BlockedProblem, settings: RunSettings) -> Iterator[State]:
    """With no end, unless the solver cannot move."""
    solver = SOLVERS[settings.solver]
    options = solver.step_arguments(
        problem, settings.learning_rate, settings.batch_size, settings.seed
    )
    step = partial(solver.step_function(problem), **options)
    return descend(problem, step, starting_theta(problem, settings.start))


@np.errstate(all="ignore")
def theta_after_one_iteration(problem: BlockedProblem, settings: RunSettings) -> Array:
    return list(islice(descent_states(problem, settings), 2))[-1].theta


@np.errstate(all="ignore")
def states_along_path(
    problem: BlockedProblem, settings: RunSettings, run: Run
) -> dict[int, list[State]]:
    """For each step of the run's path, its state and the next, if there is one."""
    found: dict[int, list[State]] = {int(step): [] for step in run.path_iterations}
    for state in islice(descent_states(problem, settings), run.iterations + 2):
        for step in {state.step - 1, state.step} & found.keys():
            found[step].append(state)
    return found


def max_table_iterations(problem: BlockedProblem) -> int:
    return MAX_TABLE_CELLS // (2 * problem.zero_theta().size + 2)


@np.errstate(all="ignore")
def iteration_table(problem: BlockedProblem, settings: RunSettings, last: int) -> Array:
    """A row for each step: J, then θ, then ∇J."""
    taken = islice(descent_states(problem, settings), min(last, max_table_iterations(problem)) + 1)
    return np.array([np.concatenate([[s.cost], *s.theta.T, *s.gradient.T]) for s in taken])
