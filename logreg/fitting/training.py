"""The one loop that follows a descent, records it and decides when it stops."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

import numpy as np

from logreg.common import progress
from logreg.core import Array
from logreg.core.descent import descend
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.convergence import (
    DEFAULT_TOL,
    DIVERGENCE_FACTOR,
    has_small_gradient,
    max_converged_cost,
)
from logreg.fitting.records import Run, RunRecorder, RunStatus, path_schedule
from logreg.fitting.solver_registry import DEFAULT_BATCH_SIZE, SOLVERS

# Given a function that builds the run so far, and its steps and seconds. Returns True to stop
# there, or raises to cancel.
OnProgress = Callable[[Callable[[], Run], int, float], bool | None]


class _Stopped(Exception):
    """The caller asked for the run to end where it stands."""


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
    """Up to `iterations` steps. `lowest` is the optimum's cost, or None where there is none."""
    method = SOLVERS[solver]
    options = method.step_arguments(problem, learning_rate, batch_size, seed)
    step = partial(method.step_function(problem), **options)
    start = problem.zero_theta() if start is None else start

    def report(job: progress.Job) -> None:
        steps = recorder.count - 1
        if on_progress and steps >= 0 and on_progress(recorder.to_run, steps, job.seconds):
            raise _Stopped

    with progress.report_to(report) if on_progress else nullcontext():
        recorder = RunRecorder(
            options.get("rate"), path_schedule(iterations), noisy=method.uses_batches
        )
        with suppress(_Stopped):
            _follow(problem, step, start, [recorder], iterations, min_cost, tol)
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
    """The run that `train` gives at each rate, except that `seconds` times them all."""
    step = partial(
        SOLVERS[solver].step_function(problem), rate=np.reshape(learning_rates, (-1, 1, 1))
    )
    schedule = path_schedule(iterations)
    recorders = [RunRecorder(float(rate), schedule) for rate in learning_rates]
    stack = np.tile(problem.zero_theta() if start is None else start, (len(learning_rates), 1, 1))
    _follow(problem, step, stack, recorders, iterations, min_cost, DEFAULT_TOL)
    return [recorder.to_run() for recorder in recorders]


@np.errstate(all="ignore")  # a run that overflows is a result, reported as diverged
def _follow(
    problem: BlockedProblem,
    step: Callable[..., Any],
    start: Array,
    recorders: list[RunRecorder],
    iterations: int,
    lowest: float | None,
    tol: float,
) -> None:
    """`start` is a theta, or a stack with a recorder for each."""
    problem.check_overflow()
    going, low_enough = dict(enumerate(recorders)), max_converged_cost(problem, lowest, tol)
    # With no optimum to stop it, a line search would go on until the numbers gave out.
    stops_when_flat = lowest is None and recorders[0].learning_rate is None
    ceiling, shape = math.inf, (-1, *start.shape[-2:])
    for state in descend(problem, step, start):
        costs, thetas, flat = state.cost.ravel().tolist(), state.theta.reshape(shape), None
        ceiling = ceiling if state.step else DIVERGENCE_FACTOR * costs[0]
        for at, recorder in list(going.items()):
            cost = costs[at]
            if math.isfinite(cost):
                recorder.add(cost, thetas[at])
            if not cost <= ceiling:
                going.pop(at).status = RunStatus.DIVERGED
            elif cost <= low_enough or stops_when_flat:
                flat = flat or has_small_gradient(problem, state, tol)
                if flat[at]:
                    going.pop(at).status = (
                        RunStatus.UNFINISHED if stops_when_flat else RunStatus.CONVERGED
                    )
        if not going or state.step >= iterations:
            return
    # The line search found nothing lower. At the optimum's cost, that is as flat as it gets.
    if state.cost <= low_enough:
        recorders[0].status = RunStatus.CONVERGED
