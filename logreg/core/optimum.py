"""The optimum, by the fastest sound method: the final fit and the coefficients against λ."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from logreg.core.losses import Array, identity
from logreg.core.newton import minimise
from logreg.core.problem import Problem
from logreg.core.progress import Clock, OnProgress
from logreg.core.rotation import Rotation
from logreg.core.run import Recorder, Run, Status
from logreg.core.sampling import opening
from logreg.core.state import State

TIGHT = 1e-22  # a gap in cost is the square of an error in theta
PATH_TOL = 1e-12


@np.errstate(all="ignore")
def solve(
    problem: Problem,
    *,
    tol: float = TIGHT,
    start: Array | None = None,
    on_progress: OnProgress | None = None,
) -> Run:
    """Minimise the cost to within a relative gap of `tol`.

    The status is "unfinished" where no finite optimum was found, as when the classes separate,
    and "diverged" where the data give no finite cost at all.
    """
    recorder = Recorder(rate=None)
    restore: Callable[[Array], Array] = identity
    status: Status = "unfinished"

    def so_far() -> Run:
        return recorder.run(recorder.path[len(recorder.path) - 1], status, clock.seconds)

    def record(state: State) -> None:
        recorder.add(state.cost)
        recorder.path[state.step] = restore(state.theta)
        clock.tick()

    clock = Clock(None if on_progress is None else lambda: on_progress(so_far))
    if start is not None and problem.classes > 1 and not problem.l1:
        start = start - start.mean(axis=1, keepdims=True)  # as the optimum's rows do, sum to zero

    first = None if _is_wide(problem) else opening(problem, start)
    if first is None or (first.curvature.singular and not problem.l1):
        if np.isfinite(problem.X.sum()):
            rotation = Rotation.of(problem)
            problem, restore = rotation.problem, rotation.restore
            start = None if start is None else rotation.rotate(start)
        first = opening(problem, start)
    with clock:
        if np.isfinite(first.state.cost) and np.isfinite(first.state.gradient).all():
            _, status = minimise(problem, first, tol, record)
        else:
            status = "diverged"
            record(first.state)
    return so_far()


def penalty_path(
    problem: Problem,
    strengths: Sequence[float] | Array,
    *,
    on_progress: Callable[[], object] | None = None,
) -> Array:
    """The optimum at each strength l2 + l1, in the problem's own mix, as (p, n + 1, k)."""
    l1_share = problem.l1 / (problem.l1 + problem.l2) if problem.l1 else 0.0
    thetas = np.empty((len(strengths), *problem.zeros().shape))
    restore: Callable[[Array], Array] = identity
    if _is_wide(problem):
        rotation = Rotation.of(replace(problem, l2=1.0))
        problem, restore = rotation.problem, rotation.restore

    def report(_: object = None) -> None:
        if on_progress is not None:
            on_progress()

    theta = None
    # The strongest penalty is the easiest, and each optimum is a good start for the next.
    for index in np.argsort(strengths)[::-1]:
        strength = float(strengths[index])
        penalised = replace(problem, l1=l1_share * strength, l2=(1 - l1_share) * strength)
        theta = solve(penalised, tol=PATH_TOL, start=theta, on_progress=report).theta
        thetas[index] = restore(theta)
        report()
    return thetas


def _is_wide(problem: Problem) -> bool:
    """Whether a rotation would leave fewer columns. An l1 penalty does not survive one."""
    return problem.X.shape[1] > len(problem.y) and not problem.l1
