"""Run a solver on a training problem, as the user's settings describe."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from logreg.common import progress
from logreg.common.errors import UserError
from logreg.common.notes import Count, Note
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.records import Run
from logreg.fitting.separation import Optimum
from logreg.fitting.training import train
from logreg.settings import RunSettings

LOOKAHEAD_ITERATIONS = 20
MAX_STARTING_COST = 1e250  # leaves room for the cost to grow before it overflows


def run_solver(
    problem: BlockedProblem, optimum: Optimum, settings: RunSettings, max_seconds: float = math.inf
) -> Run:
    """Run the chosen solver, and report its progress to the current job.

    The run stops unfinished after `max_seconds`, or when the job's own time is up.
    """
    report = progress.make_relay()

    def should_stop(run_so_far: Callable[[], Run], iterations: int, seconds: float) -> bool:
        is_job_out_of_time = report(iterations / (settings.iterations or 1), run_so_far)
        return bool(is_job_out_of_time) or seconds > max_seconds

    return train(
        problem,
        settings.solver,
        optimum.min_cost,
        learning_rate=settings.learning_rate,
        iterations=settings.iterations,
        batch_size=settings.batch_size,
        seed=settings.seed,
        start=starting_theta(problem, settings.start),
        on_progress=should_stop,
    )


def run_lookahead(problem: BlockedProblem, optimum: Optimum, settings: RunSettings) -> Run:
    """Run only the first few iterations, to show where descent would go from the start."""
    iterations = min(settings.iterations or LOOKAHEAD_ITERATIONS, LOOKAHEAD_ITERATIONS)
    return run_solver(problem, optimum, replace(settings, iterations=iterations))


def starting_theta(problem: BlockedProblem, start: tuple[float, ...] | None) -> Array:
    """Return the user's starting weights in the shape of θ, or else the problem's initial θ.

    `start` lists the intercept and then the terms, for each class in turn, and then any ancillary
    parameters. If the model has no intercept, that weight is zero whatever was given for it.
    """
    theta = problem.initial_theta()
    if start is None:
        return theta
    if len(start) != theta.size:
        raise UserError(_describe_wrong_length(problem, len(start), theta.size))
    theta[:] = np.reshape(start, theta.shape, order="F")
    if not problem.has_intercept:
        theta[0] = 0
    if not problem.cost(theta) < MAX_STARTING_COST:  # also true for NaN
        raise UserError("The cost at this start is too large to work with.", controls=["start"])
    return theta


def _describe_wrong_length(problem: BlockedProblem, given: int, needed: int) -> Note:
    """Return the message for a start with `given` numbers, where θ has `needed` of them."""
    if problem.output_count > 1:
        template = (
            "The start has {given:# number|# numbers}, and θ needs {needed:,}: the intercept and "
            "then {terms:# term|# terms}, for each of {classes} classes in turn."
        )
    elif problem.ancillary_count:
        template = (
            "The start has {given:# number|# numbers}, and θ needs {needed:,}: the intercept, "
            "{terms:# term|# terms} and then {gaps:# gap|# gaps} between cutpoints."
        )
    else:
        template = (
            "The start has {given:# number|# numbers}, and θ needs {needed:,}: the intercept and "
            "then {terms:# term|# terms}."
        )
    return Note(
        template,
        given=Count(given),
        needed=needed,
        terms=Count(problem.X.term_count),
        classes=problem.output_count,
        gaps=Count(problem.ancillary_count),
        controls=["start"],
    )
