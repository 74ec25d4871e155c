"""The training loop, which runs a solver, records its iterations and decides when to stop."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial

import numpy as np

from logreg.common import progress
from logreg.core import Array
from logreg.core.descent import State, descend
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.convergence import (
    DEFAULT_TOL,
    DIVERGENCE_FACTOR,
    has_small_gradient,
    max_converged_cost,
)
from logreg.fitting.records import Run, RunRecorder, RunStatus, path_schedule
from logreg.fitting.solver_registry import DEFAULT_BATCH_SIZE, SOLVERS

# The arguments are a function that builds the run so far, the iterations done and the seconds
# taken. The callback returns True to end the run there, or raises an exception to cancel it.
OnProgress = Callable[[Callable[[], Run], int, float], bool | None]


class _StopTraining(Exception):
    """The progress callback asked for the run to end at its current iteration."""


def train(
    problem: BlockedProblem,
    solver: str,
    min_cost: float | None,
    *,
    learning_rate: float | None = None,
    iterations: int = 1000,
    batch_size: int = DEFAULT_BATCH_SIZE,
    seed: int = 0,
    start: Array | None = None,
    tol: float = DEFAULT_TOL,
    on_progress: OnProgress | None = None,
) -> Run:
    """Run a solver until it converges, diverges or has done `iterations` iterations.

    Args:
        solver: A key of `SOLVERS`.
        min_cost: The optimum's cost, or None if there is no optimum. It only decides whether the
            run has converged, and never steers it. With ∞, a small gradient alone decides.
        learning_rate: None chooses one from the data.
        seed: Decides the order of the mini-batches.
        start: The first theta, which is `problem.initial_theta()` by default.
        tol: The relative gap from `min_cost` within which the run has converged.
        on_progress: Is called every few hundredths of a second, and can stop the run.
    """
    method = SOLVERS[solver]
    step = method.make_step(problem, learning_rate, batch_size, seed)
    if start is None:
        start = problem.initial_theta()

    def forward_progress(job: progress.Job) -> None:
        """Pass the run so far to `on_progress`, and stop the run if it returns True."""
        completed = recorder.count - 1
        if on_progress and completed >= 0 and on_progress(recorder.to_run, completed, job.seconds):
            raise _StopTraining

    with progress.report_to(forward_progress) if on_progress else nullcontext():
        recorder = RunRecorder(
            step.keywords.get("rate"), path_schedule(iterations), is_noisy=method.uses_batches
        )
        with suppress(_StopTraining):
            _descend_and_record(
                problem, step, start, [recorder], iterations=iterations, min_cost=min_cost, tol=tol
            )
        return recorder.to_run()


def train_many(
    problem: BlockedProblem,
    solver: str,
    min_cost: float | None,
    learning_rates: Sequence[float] | Array,
    *,
    iterations: int,
    start: Array | None = None,
) -> list[Run]:
    """Return the run that `train` would give at each learning rate, computing them all at once.

    The thetas are stacked, so that they share every matrix product. Each run's `seconds` is
    therefore the time for all of them. The solver must be one with `can_train_many`.
    """
    stacked_rates = np.reshape(learning_rates, (-1, 1, 1))
    step = partial(SOLVERS[solver].step_function(problem), rate=stacked_rates)
    schedule = path_schedule(iterations)
    recorders = [RunRecorder(float(learning_rate), schedule) for learning_rate in learning_rates]
    if start is None:
        start = problem.initial_theta()
    starts = np.tile(start, (len(learning_rates), 1, 1))
    _descend_and_record(
        problem, step, starts, recorders, iterations=iterations, min_cost=min_cost, tol=DEFAULT_TOL
    )
    return [recorder.to_run() for recorder in recorders]


@np.errstate(all="ignore")  # a run that overflows is a result, reported as diverged
def _descend_and_record(
    problem: BlockedProblem,
    step: Callable[..., State],
    start: Array,
    recorders: list[RunRecorder],
    *,
    iterations: int,
    min_cost: float | None,
    tol: float,
) -> None:
    """Apply `step` until every run has ended, and give each recorder its run's states and status.

    `start` is one theta with one recorder, or a stack of thetas with a recorder for each.
    """
    problem.check_overflow()
    converged_cost = max_converged_cost(problem, min_cost, tol)
    diverged_cost = math.inf
    # With no optimum to reach, a solver with a line search would go on until the numbers overflow.
    # It stops at a small gradient instead, which does not count as converging.
    stops_without_optimum = min_cost is None and recorders[0].learning_rate is None
    stopped_status = RunStatus.UNFINISHED if stops_without_optimum else RunStatus.CONVERGED
    active_recorders = dict(enumerate(recorders))
    stack_shape = (-1, *start.shape[-2:])

    for state in descend(problem, step, start):
        costs = state.cost.ravel().tolist()
        thetas = state.theta.reshape(stack_shape)
        if state.step == 0:
            diverged_cost = DIVERGENCE_FACTOR * costs[0]
        is_gradient_small = None  # computed for the whole stack, and only if it is needed
        for index, recorder in list(active_recorders.items()):
            cost = costs[index]
            if math.isfinite(cost):
                recorder.add(cost, thetas[index])
            if not cost <= diverged_cost:  # written this way to catch NaN too
                active_recorders.pop(index).status = RunStatus.DIVERGED
            elif cost <= converged_cost or stops_without_optimum:
                if is_gradient_small is None:
                    is_gradient_small = has_small_gradient(problem, state, tol)
                if is_gradient_small[index]:
                    active_recorders.pop(index).status = stopped_status
        if not active_recorders or state.step >= iterations:
            return

    # The line search found no lower cost. At the optimum's cost, the gradient cannot get smaller.
    if state.cost <= converged_cost:
        recorders[0].status = RunStatus.CONVERGED
