"""The optimum, by the fastest sound method: the final fit and the coefficients against λ."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from logreg.common import progress
from logreg.core import Array
from logreg.core.descent import State
from logreg.core.problem import Penalty
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.newton import MAX_ITERATIONS, minimise
from logreg.fitting.records import Run, RunRecorder, RunStatus
from logreg.fitting.rotation import Rotation
from logreg.fitting.warm_start import choose_start

TIGHT = 1e-22  # a gap in cost is the square of an error in theta
PATH_TOL = 1e-12


@np.errstate(all="ignore")
def solve(problem: BlockedProblem, *, tol: float = TIGHT, start: Array | None = None) -> Run:
    """Minimise the cost to within a relative gap of `tol`.

    The status is "unfinished" where no finite optimum was found, as when the classes separate,
    and "diverged" where the data give no finite cost at all.
    """
    recorder = RunRecorder(None, range(MAX_ITERATIONS))
    restore: Callable[[Array], Array] = np.asarray
    l1 = problem.penalty.l1

    def record(state: State) -> None:
        recorder.add(state.cost, restore(state.theta))

    if start is not None and problem.output_count > 1 and not l1:
        start = start - start.mean(axis=1, keepdims=True)  # as the optimum's rows do, sum to zero
    first = None if _is_wide(problem) else choose_start(problem, start)
    if first is None or (first.hessian.is_singular and not l1):
        if np.isfinite(problem.X.numbers.sum()):
            rotation = Rotation.of(problem)
            problem, restore = rotation.problem, rotation.restore
            start = None if start is None else rotation.rotate(start)
        first = choose_start(problem, start)
    if np.isfinite(first.state.cost) and np.isfinite(first.state.gradient).all():
        _, recorder.status = minimise(problem, first, tol, record)
    else:
        recorder.status = RunStatus.DIVERGED
        record(first.state)
    return recorder.to_run()


def regularization_path(problem: BlockedProblem, strengths: Sequence[float] | Array) -> Array:
    """The optimum at each strength l2 + l1, in the problem's own mix, as (p, n + 1, k)."""
    l1_share = problem.penalty.l1 / (problem.penalty.l1 + problem.penalty.l2 or 1)
    thetas = np.empty((len(strengths), *problem.zero_theta().shape))
    restore: Callable[[Array], Array] = np.asarray
    if _is_wide(problem):
        rotation = Rotation.of(replace(problem, penalty=Penalty(l2=1)))
        problem, restore = rotation.problem, rotation.restore
    theta = None
    # The strongest penalty is the easiest, and each optimum is a good start for the next.
    for at in progress.track(np.argsort(strengths)[::-1]):
        penalty = Penalty((1 - l1_share) * strengths[at], l1_share * strengths[at])
        theta = solve(replace(problem, penalty=penalty), tol=PATH_TOL, start=theta).theta
        thetas[at] = restore(theta)
    return thetas


def _is_wide(problem: BlockedProblem) -> bool:
    """Whether a rotation would leave fewer columns. An l1 penalty does not survive one."""
    return problem.X.numbers.shape[1] > len(problem.y) and not problem.penalty.l1
