import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from logreg.common import progress
from logreg.common.errors import UserError
from logreg.common.formatting import counted
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.records import Run
from logreg.fitting.separation import Optimum
from logreg.fitting.training import train
from logreg.settings import RunSettings

LOOKAHEAD_ITERATIONS = 20
MAX_STARTING_COST = 1e250


def starting_theta(problem: BlockedProblem, start: tuple[float, ...] | None) -> Array:
    """With no intercept, its place in θ is zero whatever was given for it."""
    theta = problem.zero_theta()
    if start is None:
        return theta
    if len(start) != theta.size:
        each = f", for each of {problem.output_count} classes in turn" * (problem.output_count > 1)
        raise UserError(
            f"The start has {counted(len(start), 'number')}, and θ needs {theta.size:,}: the "
            f"intercept and then {counted(problem.X.term_count, 'term')}{each}.",
            "start",
        )
    theta[:] = np.reshape(start, theta.shape, order="F")
    if not problem.has_intercept:
        theta[0] = 0
    if not problem.cost(theta) < MAX_STARTING_COST:
        raise UserError("The cost at this start is too large to work with.", "start")
    return theta


def run_solver(
    problem: BlockedProblem, optimum: Optimum, settings: RunSettings, most_seconds: float = math.inf
) -> Run:
    """A run that is out of time, by its own limit or by its workspace's, ends there unfinished."""
    tell = progress.make_relay()

    def is_late(run_so_far: Callable[[], Run], steps: int, seconds: float) -> bool:
        return bool(tell(steps / (settings.iterations or 1), run_so_far)) or seconds > most_seconds

    return train(
        problem, settings.solver, optimum.min_cost, learning_rate=settings.learning_rate, seed=settings.seed,
        iterations=settings.iterations, batch_size=settings.batch_size, on_progress=is_late,
        start=starting_theta(problem, settings.start),
    )  # fmt: skip


def run_lookahead(problem: BlockedProblem, optimum: Optimum, settings: RunSettings) -> Run:
    """The first steps that would follow from a start, beside the run that stays there."""
    steps = min(settings.iterations or LOOKAHEAD_ITERATIONS, LOOKAHEAD_ITERATIONS)
    return run_solver(problem, optimum, replace(settings, iterations=steps))
