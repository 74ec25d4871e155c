"""The optimum, by Newton's method."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from logreg.core.curvature import Curvature
from logreg.core.losses import Array
from logreg.core.problem import Problem
from logreg.core.run import Recorder, Run, Status
from logreg.core.state import begin, line_search, slope


def solve(
    problem: Problem,
    *,
    tol: float = 1e-20,
    start: Array | None = None,
    on_progress: Callable[[Callable[[], Run]], bool | None] | None = None,
) -> Run:
    started, recorder = time.perf_counter(), Recorder(None)
    state = begin(problem, problem.zeros() if start is None else start)
    status: Status = "unfinished"
    while True:
        recorder.costs.append(state.cost)
        recorder.path[state.step] = state.theta
        if on_progress and on_progress(lambda: recorder.run(state.theta, status, 0.0)):
            break
        direction = Curvature.at(problem, state.theta).direction(state.theta, state.gradient)
        if -slope(problem, state, direction) <= tol * state.cost:
            status = "converged"
            break
        after = line_search(problem, state, direction)
        if after is state or state.step == 30:
            if -slope(problem, state, direction) <= 1e-14 * (
                state.cost + problem.score_size**2 * 1e-6
            ):
                status = "converged"
            break
        state = after
    return recorder.run(state.theta, status, time.perf_counter() - started)


def penalty_path(
    problem: Problem,
    strengths: Sequence[float] | Array,
    *,
    on_progress: Callable[[], object] | None = None,
) -> Array:
    share = problem.l1 / (problem.l1 + problem.l2) if problem.l1 else 0.0
    thetas = []
    for strength in strengths:
        thetas.append(solve(replace(problem, l1=share * strength, l2=(1 - share) * strength)).theta)
        if on_progress:
            on_progress()
    return np.array(thetas)
