"""Whether some direction sorts the classes with no row on the wrong side.

Along such a direction the likelihood rises for ever, so there is no finite optimum. Rows may lie
on the boundary itself (partial separation). Cheap proofs either way come first; a linear
programme settles what they cannot.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog

from logreg.analysis.information import free_hessian, free_weights
from logreg.core import Array, Problem, Run, scores
from logreg.core.progress import Tick

ROWS_PER_ROUND = 500
MOST_TERMS_TO_NARROW_DOWN = 100
SECONDS_PER_ROUND = 20
TOLERANCE = 1e-9


def separating_terms(problem: Problem, optimum: Run, tick: Tick) -> tuple[int, ...]:
    """Columns of X that separate the classes; none if the unpenalised optimum is finite."""
    if optimum.status == "converged" and _is_finite_optimum(problem, optimum.theta):
        return ()
    if alone := _separating_alone(problem):
        return alone
    margins = _margins(scores(problem.X, optimum.theta), problem.y)
    everything = tuple(range(problem.X.shape[1]))
    if margins.min() > 0 and len(everything) > MOST_TERMS_TO_NARROW_DOWN:
        return everything
    found = _linear_programme(problem, margins, tick)
    if found is None:  # out of time, so the solver's own verdict has to do
        return () if optimum.status == "converged" else everything
    return found or (everything if margins.min() > 0 else ())


def _is_finite_optimum(problem: Problem, theta: Array) -> bool:
    """Under separation Newton's next step always moves some score by 1 or more."""
    free = free_weights(problem)
    hessian = free_hessian(problem, theta)
    sizes = np.tile(problem.column_sizes[:, 0], problem.classes)[free]
    curvatures, axes = np.linalg.eigh(hessian / np.outer(sizes, sizes))
    if curvatures[0] < 1e-10:  # flat enough for rounding to hide the step
        return False
    gradient = problem.cost_and_gradient(theta)[1].ravel(order="F")[free] / sizes
    step = np.zeros(theta.size)
    step[free] = axes @ (gradient @ axes / curvatures) / sizes
    return bool(np.abs(scores(problem.X, step.reshape(theta.shape, order="F"))).max() < 0.05)


def _separating_alone(problem: Problem) -> tuple[int, ...]:
    """Terms with a cut that leaves every class wholly on one side, as a rare level often has."""
    if not problem.intercept:
        return ()
    classes = [problem.X[problem.y == label] for label in np.unique(problem.y)]
    lows = np.array([rows.min(axis=0) for rows in classes])
    highs = np.array([rows.max(axis=0) for rows in classes])
    found = []
    for term, (low, high) in enumerate(zip(lows.T, highs.T, strict=True)):
        order = np.lexsort((high, low))
        gap = np.maximum.accumulate(high[order])[:-1] <= low[order][1:]
        if gap.any() and low.min() < high.max():
            found.append(term)
    return tuple(found)


def _margins(z: Array, y: Array) -> Array:
    """How far each row's own class is ahead of each rival, (rows, classes). Its own entry is ∞."""
    if z.shape[1] == 1:
        z = np.column_stack([np.zeros(len(z)), z])
    own = np.arange(len(y)), y.astype(np.intp)
    margins: Array = z[own][:, None] - z
    margins[own] = np.inf
    return margins


def _linear_programme(
    problem: Problem, fitted_margins: Array, tick: Tick
) -> tuple[int, ...] | None:
    """Maximises the summed margins, with none negative and ‖w‖₁ ≤ 1 so that few terms are named.

    It starts from the rows that the fit finds hardest and adds those that an answer gets wrong,
    so the programme stays small however many rows there are.
    """
    A, y = _conditioned(problem), problem.y.astype(np.intp)
    classes, width = fitted_margins.shape[1], A.shape[1]
    identity = np.eye(classes)[:, 1:]  # the first class keeps zero weights
    total = ((classes * identity[y] - 1).T @ A).ravel()
    is_weight = np.tile(np.arange(width) > 0, classes - 1)
    active = _smallest(fitted_margins, np.inf)
    while True:
        tick()
        rows, rivals = np.divmod(active, classes)
        signed = ((identity[y[rows]] - identity[rivals])[:, :, None] * A[rows, None]).reshape(
            len(rows), -1
        )
        # Each unknown is split into a positive and a negative part, to bound the sum of sizes.
        result = linprog(
            np.r_[-total, total] / len(y),
            A_ub=np.vstack([np.hstack([-signed, signed]), np.r_[is_weight, is_weight]]),
            b_ub=np.r_[np.zeros(len(rows)), 1],
            bounds=(0, 1e4),
            options={"time_limit": SECONDS_PER_ROUND, "primal_feasibility_tolerance": 1e-10},
        )
        if result.x is None or not result.success:
            return None
        direction = np.subtract(*np.split(result.x, 2)).reshape(classes - 1, width).T
        margins = _margins(np.column_stack([np.zeros(len(y)), A @ direction]), problem.y)
        wrong = np.setdiff1d(_smallest(margins, -TOLERANCE), active)
        if len(wrong) == 0:
            if margins[np.isfinite(margins)].max() < 1000 * TOLERANCE:
                return ()
            return tuple(np.flatnonzero(np.abs(direction[1:]).max(axis=1) > TOLERANCE).tolist())
        active = np.r_[active, wrong]


def _conditioned(problem: Problem) -> Array:
    """[1, X] with the same answer, rescaled so that one outlier cannot squash the other rows."""
    A = np.empty((len(problem.y), problem.X.shape[1] + 1))
    A[:, 0] = problem.intercept
    for at, column in enumerate(problem.X.T, start=1):
        deviations = column - np.median(column) if problem.intercept else column
        sizes = np.abs(deviations[deviations != 0])
        A[:, at] = deviations / (np.median(sizes) if len(sizes) else 1)
    A /= np.maximum(np.linalg.norm(A, axis=1, keepdims=True), 1e-300)
    return A


def _smallest(margins: Array, below: float) -> NDArray[np.intp]:
    flat = margins.ravel()
    candidates = np.flatnonzero(flat < below)
    return candidates[np.argsort(flat[candidates])[:ROWS_PER_ROUND]]
