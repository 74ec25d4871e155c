"""The one loop that runs any solver from zero, records it and decides when it stops."""

import math

import numpy as np

from logreg.core.problem import Problem
from logreg.core.progress import Clock, OnProgress
from logreg.core.rates import BATCH_SIZE
from logreg.core.run import Recorder, Run, Status, path_schedule
from logreg.core.solvers import Options, solver_for
from logreg.core.state import begin
from logreg.core.stopping import DIVERGED, TOL, Finish


@np.errstate(all="ignore")  # a run that overflows is a result, reported as diverged
def train(
    problem: Problem,
    solver: str,
    *,
    rate: float | None = None,
    iterations: int = 1000,
    batch_size: int = BATCH_SIZE,
    seed: int = 0,
    tol: float = TOL,
    on_progress: OnProgress | None = None,
) -> Run:
    """Take up to `iterations` steps. With no `rate`, the solver chooses one from the data."""
    method = solver_for(problem, solver)
    status: Status = "unfinished"

    def so_far() -> Run:
        return recorder.run(state.theta, status, clock.seconds)

    clock = Clock(None if on_progress is None else lambda: on_progress(so_far))
    decays = rate is None
    if rate is None or not method.uses_rate:
        rate = method.default_rate(problem, batch_size)
    options = Options(np.array(rate or 0.0), batch_size, seed, decays, clock.tick)
    recorder, schedule = Recorder(rate, noisy=method.uses_batches), path_schedule(iterations)
    finish = Finish(problem, tol, clock.tick)

    state = begin(problem, problem.zeros())
    ceiling = DIVERGED * state.cost
    with clock:
        while True:
            recorder.add(state.cost)
            if state.step in schedule:
                recorder.path[state.step] = state.theta
            if state.cost > ceiling:
                status = "diverged"
                break
            if finish.reached(state.theta, state.cost, state.gradient):
                status = "converged"
                break
            # With no optimum to stop it, a line search would go on until the numbers gave out.
            if state.step >= iterations or (rate is None and finish.unreachable):
                break
            clock.tick()
            after = method.step(problem, state, options)
            if after is state:
                break
            if not math.isfinite(after.cost):
                status = "diverged"
                break
            state = after
    return so_far()
