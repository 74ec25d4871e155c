"""The exact optimum of a problem, for the final fit and for the regularisation path.

`solve` chooses a start (`warm_start`), rotates the columns if they need it (`rotation`), and then
runs Newton's method (`newton`).
"""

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

# These are relative gaps in cost. The error in theta is about the square root of such a gap.
EXACT_TOL = 1e-22  # about 11 correct digits, so that in practice only rounding remains
PATH_TOL = 1e-12  # about 6 correct digits, which is enough for a chart


@np.errstate(all="ignore")
def solve(problem: BlockedProblem, *, tol: float = EXACT_TOL, start: Array | None = None) -> Run:
    """Minimise the cost to within a relative gap of `tol`. `start` is an optional guess at theta.

    The status is UNFINISHED if no finite optimum was found, as when the classes are separated. It
    is DIVERGED if the data give no finite cost at all.
    """
    recorder = RunRecorder(learning_rate=None, schedule=range(MAX_ITERATIONS))
    restore: Callable[[Array], Array] = np.asarray  # undoes the rotation, if there is one

    def record(state: State) -> None:
        """Add a state to the run, with its theta converted back to the original columns."""
        recorder.add(state.cost, restore(state.theta))

    if start is not None and problem.output_count > 1 and not problem.penalty.l1:
        start = start - start.mean(axis=1, keepdims=True)  # each row of the optimum sums to zero
    first = None if _should_rotate_for_width(problem) else choose_start(problem, start)
    if first is None or (first.hessian.is_singular and not problem.penalty.l1):
        if np.isfinite(problem.X.numbers.sum()):
            rotation = Rotation.from_problem(problem)
            problem, restore = rotation.problem, rotation.restore
            if start is not None:
                start = rotation.rotate(start)
        first = choose_start(problem, start)

    if np.isfinite(first.state.cost) and np.isfinite(first.state.gradient).all():
        _, recorder.status = minimise(problem, first, tol, record)
    else:
        recorder.status = RunStatus.DIVERGED
        record(first.state)
    return recorder.to_run()


def regularization_path(problem: BlockedProblem, strengths: Sequence[float] | Array) -> Array:
    """Return the optimal theta for each penalty strength, as a stack in the order of `strengths`.

    A strength is l1 + l2. It is divided between them in the same ratio as the problem's own
    penalty, or is all l2 if the problem has no penalty.
    """
    l1_share = problem.penalty.l1 / (problem.penalty.l1 + problem.penalty.l2 or 1)
    thetas = np.empty((len(strengths), *problem.zero_theta().shape))
    restore: Callable[[Array], Array] = np.asarray  # undoes the rotation, if there is one
    if _should_rotate_for_width(problem):
        # Any positive l2 gives the same rotation, so one serves the whole path.
        rotation = Rotation.from_problem(replace(problem, penalty=Penalty(l2=1)))
        problem, restore = rotation.problem, rotation.restore
    theta = None
    # The strongest penalty is the easiest, and each optimum is a good start for the next.
    for index in progress.track(np.argsort(strengths)[::-1]):
        strength = strengths[index]
        penalty = Penalty(l2=(1 - l1_share) * strength, l1=l1_share * strength)
        theta = solve(replace(problem, penalty=penalty), tol=PATH_TOL, start=theta).theta
        thetas[index] = restore(theta)
    return thetas


def _should_rotate_for_width(problem: BlockedProblem) -> bool:
    """Return whether there are more numeric columns than rows, so that a rotation removes some.

    The answer is always False under an l1 penalty, because a rotation would change that penalty.
    """
    return problem.X.numbers.shape[1] > len(problem.y) and not problem.penalty.l1
