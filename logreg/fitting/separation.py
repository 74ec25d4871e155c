"""Whether some direction sorts the classes with no row on the wrong side.

Along such a direction the likelihood rises for ever, so there is no finite optimum. Rows may lie
on the boundary itself (partial separation). Cheap proofs either way come first; a linear
programme settles what they cannot.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog

from logreg.common.progress import call_cancellably, tick
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import DesignMatrix
from logreg.fitting.families import LOGISTIC
from logreg.fitting.information import free_hessian, free_parameter_indices
from logreg.fitting.linear_algebra import SINGULAR_EIGENVALUE, cholesky_solve, try_cholesky
from logreg.fitting.optimum import solve
from logreg.fitting.records import Run, RunStatus

ROWS_PER_ROUND = 500
ROWS_GLANCED_AT = 1_000
MOST_TERMS_TO_NARROW_DOWN = 100
SECONDS_PER_ROUND = 20
LARGE_PROGRAMME = 50_000  # cells
TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Optimum:
    """The best weights. Where terms separate the classes there are none, only ever better ones."""

    separating_terms: tuple[int, ...]  # positions among the terms
    theta: Array | None = None
    cost: float | None = None
    is_reached: bool = False

    @property
    def min_cost(self) -> float | None:
        """The cost, if it is known well enough to judge others by."""
        return self.cost if self.is_reached else None


def find_optimum(problem: BlockedProblem) -> Optimum:
    problem = problem.without_zero_weights()
    if problem.can_separate and problem.has_intercept and (alone := _separating_alone(problem)):
        return Optimum(alone)
    run = solve(problem)
    if problem.can_separate and (together := _separating_together(problem, run)):
        return Optimum(together)
    return Optimum((), run.theta, run.cost, run.status == RunStatus.CONVERGED)


def find_separated_classes(problem: BlockedProblem, terms: tuple[int, ...]) -> list[int]:
    """The classes that these separating terms part from all the others."""
    if problem.output_count == 1:
        return [0, 1]
    X = problem.X.select_columns(np.append(0, np.add(terms, 1)))
    return [
        label
        for label in range(problem.output_count)
        if find_optimum(
            BlockedProblem.from_labels(X, problem.y[:, label], LOGISTIC, weights=problem.weights)
        ).separating_terms
    ]


def _separating_together(problem: BlockedProblem, run: Run) -> tuple[int, ...]:
    if run.status == RunStatus.CONVERGED and _is_finite_optimum(problem, run.theta):
        return ()
    margins = _margins(problem.scores(run.theta), problem.labels)
    everything = tuple(range(problem.X.term_count))
    if margins.min() > 0 and len(everything) > MOST_TERMS_TO_NARROW_DOWN:
        return everything
    found = _linear_programme(problem, margins)
    if found is None:  # out of time, so the solver's own verdict has to do
        return () if run.status == RunStatus.CONVERGED else everything
    return found or (everything if margins.min() > 0 else ())


def _is_finite_optimum(problem: BlockedProblem, theta: Array) -> bool:
    """Under separation Newton's next step always moves some score by 1 or more."""
    free = free_parameter_indices(problem)
    sizes = np.tile(problem.column_scales[:, 0], problem.output_count)[free]
    hessian = free_hessian(problem, theta) / np.outer(sizes, sizes)
    factor = try_cholesky(hessian, -SINGULAR_EIGENVALUE)
    if factor is None:  # flat enough for rounding to hide the step
        return False
    step = problem.zero_theta()
    gradient = problem.cost_and_gradient(theta)[1].T.ravel()[free] / sizes
    step.T.flat[free] = cholesky_solve(factor, gradient) / sizes
    return bool(np.abs(problem.scores(step)).max() < 0.05)


def _separating_alone(problem: BlockedProblem) -> tuple[int, ...]:
    """Levels that lack a class, and numbers with a cut that leaves each class on one side."""
    X, labels, classes = problem.X, problem.labels.astype(np.intp), max(problem.output_count, 2)
    found = np.zeros(X.term_count + 1, dtype=bool)
    for (codes, levels), start in zip(X.categories, X.raw_starts, strict=False):
        met = np.bincount(codes * classes + labels, minlength=levels * classes).reshape(levels, -1)
        lacking = start + np.flatnonzero(met.any(axis=1) & ~met.all(axis=1))
        # A level with no term of its own, as the first has, is told apart by all the others.
        has_terms = np.isin(lacking, X.raw_columns).all()
        found |= np.isin(X.raw_columns, lacking if has_terms else start + np.arange(levels))
    glance = slice(None, None, len(X) // ROWS_GLANCED_AT + 1)
    terms = np.flatnonzero(X.is_number)
    for at in np.flatnonzero(_has_cut(X.numbers[glance], labels[glance], classes)):
        column = X.numbers[:, at : at + 1]
        found[terms[at]] = np.ptp(column) > 0 and _has_cut(column, labels, classes)[0]
    return tuple(np.flatnonzero(found[1:]).tolist())


def _has_cut(numbers: Array, labels: NDArray[np.intp], classes: int) -> NDArray[np.bool_]:
    """For each column. A class that is not among these rows lies beyond all the others."""
    parts = [numbers[labels == label] for label in range(classes)]
    lows = np.array([rows.min(axis=0, initial=np.inf) for rows in parts])
    highs = np.maximum(lows, [rows.max(axis=0, initial=-np.inf) for rows in parts])
    order = np.lexsort((highs, lows), axis=0)
    lows, highs = (np.take_along_axis(each, order, axis=0) for each in (lows, highs))
    return np.asarray((np.maximum.accumulate(highs)[:-1] <= lows[1:]).any(axis=0))


def _margins(z: Array, y: Array) -> Array:
    """How far each row's own class is ahead of each rival, (rows, classes). Its own entry is ∞."""
    if z.shape[1] == 1:
        z = np.column_stack([np.zeros(len(z)), z])
    own = np.arange(len(y)), y.astype(np.intp)
    margins: Array = z[own][:, None] - z
    margins[own] = np.inf
    return margins


def _linear_programme(problem: BlockedProblem, fitted_margins: Array) -> tuple[int, ...] | None:
    """Maximises the summed margins, with none negative and ‖w‖₁ ≤ 1 so that few terms are named.

    It starts from the rows that the fit finds hardest and adds those that an answer gets wrong,
    so the programme stays small however many rows there are.
    """
    A, y = _conditioned(problem), problem.labels.astype(np.intp)
    classes, width = fitted_margins.shape[1], A.term_count + 1
    lengths = np.maximum(np.sqrt(A**2 @ np.ones((width, 1))), 1e-300)  # each row counts as a unit
    identity = np.eye(classes)[:, 1:]  # the first class keeps zero weights
    total = (A.T @ ((classes * identity[y] - 1) / lengths)).T.ravel()
    is_weight = np.tile(np.arange(width) > 0, classes - 1)
    active = _smallest(fitted_margins, np.inf)
    while True:
        tick()
        rows, rivals = np.divmod(active, classes)
        signs, units = identity[y[rows]] - identity[rivals], A[rows].to_dense() / lengths[rows]
        signed = (signs[:, :, None] * units[:, None]).reshape(len(rows), -1)
        # Each unknown is split into a positive and a negative part, to bound the sum of sizes.
        programme = partial(
            linprog,
            np.r_[-total, total] / len(y),
            A_ub=np.vstack([np.hstack([-signed, signed]), np.r_[is_weight, is_weight]]),
            b_ub=np.r_[np.zeros(len(rows)), 1],
            bounds=(0, 1e4),
            options={"time_limit": SECONDS_PER_ROUND, "primal_feasibility_tolerance": 1e-10},
        )
        result = call_cancellably(programme) if signed.size > LARGE_PROGRAMME else programme()
        if result.x is None or not result.success:
            return None
        direction = np.subtract(*np.split(result.x, 2)).reshape(classes - 1, width).T
        margins = _margins(
            np.column_stack([np.zeros(len(y)), A @ direction / lengths]), problem.labels
        )
        wrong = np.setdiff1d(_smallest(margins, -TOLERANCE), active)
        if len(wrong) == 0:
            if margins[np.isfinite(margins)].max() < 1000 * TOLERANCE:
                return ()
            return tuple(np.flatnonzero(np.abs(direction[1:]).max(axis=1) > TOLERANCE).tolist())
        active = np.r_[active, wrong]


def _conditioned(problem: BlockedProblem) -> DesignMatrix:
    """X with the same answer, rescaled so that one outlier cannot squash the other rows."""
    numbers = np.empty(problem.X.numbers.shape, order="F")
    for at, column in enumerate(problem.X.numbers.T):
        tick()
        deviations = column - np.median(column) if problem.has_intercept else column
        sizes = np.abs(deviations[deviations != 0])
        numbers[:, at] = deviations / (np.median(sizes) if len(sizes) else 1)
    X = replace(problem.X, numbers=numbers)
    if not problem.has_intercept:
        return X
    return replace(X, scales=np.sign(X.scales), offsets=1.0 * (X.raw_columns == 0))


def _smallest(margins: Array, below: float) -> NDArray[np.intp]:
    flat = margins.ravel()
    candidates = np.flatnonzero(flat < below)
    return candidates[np.argsort(flat[candidates])[:ROWS_PER_ROUND]]
