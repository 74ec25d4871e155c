"""The one loop that runs any solver, records it and decides when it stops."""

import time
from collections.abc import Callable

import numpy as np

from logreg.core.problem import Problem
from logreg.core.run import Recorder, Run, Status, path_schedule
from logreg.core.solvers import SOLVERS, Options
from logreg.core.state import begin
from logreg.errors import UserError


def train(
    problem: Problem,
    solver: str,
    *,
    rate: float | None = None,
    iterations: int = 1000,
    batch_size: int = 32,
    seed: int = 0,
    on_progress: Callable[[Callable[[], Run]], bool | None] | None = None,
) -> Run:
    method = SOLVERS[solver]
    if problem.l1 and not method.takes_l1:
        raise UserError(f"{method.label} cannot take an L1 penalty. Choose gd or newton.")
    started = reported = time.perf_counter()
    decays = rate is None
    if rate is None or not method.uses_rate:
        rate = method.default_rate(problem, batch_size)
    options = Options(rate or 0.0, batch_size, seed, decays)
    recorder, schedule = Recorder(rate, noisy=method.uses_batches), path_schedule(iterations)
    status: Status = "unfinished"
    with np.errstate(all="ignore"):
        state = begin(problem, problem.zeros())
        ceiling = 1e6 * state.cost
        while True:
            recorder.costs.append(state.cost)
            if state.step in schedule:
                recorder.path[state.step] = state.theta
            if state.cost > ceiling:
                status = "diverged"
                break
            if np.abs(state.gradient).max() < 1e-6 * problem.score_size:
                status = "converged"
                break
            if state.step == iterations:
                break
            if on_progress and time.perf_counter() > reported + 0.02:
                reported = time.perf_counter()
                if on_progress(lambda: recorder.run(state.theta, status, reported - started)):
                    break
            after = method.step(problem, state, options)
            if after is state:
                break
            if not np.isfinite(after.cost):
                status = "diverged"
                break
            state = after
        return recorder.run(state.theta, status, time.perf_counter() - started)
