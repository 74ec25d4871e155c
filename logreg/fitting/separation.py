"""Detects separation: a direction of theta that puts no row on the wrong side of the boundary.

Along such a direction the likelihood rises for ever, so there is no finite optimum. Some rows may
lie on the boundary itself, which is called quasi-complete separation. Cheap proofs for or against
separation come first, and a linear programme decides the remaining cases. Counts and ordered
classes are checked through an equivalent problem of two classes.

Terms are numbered from 0 here, without the intercept.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog

from logreg.common.progress import call_cancellably, tick
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import DesignMatrix, IntArray
from logreg.fitting.families import LOGISTIC
from logreg.fitting.families.family import BinaryOutcomes
from logreg.fitting.information import free_hessian, free_parameter_indices
from logreg.fitting.linear_algebra import (
    MIN_DIVISOR,
    SINGULAR_EIGENVALUE,
    cholesky_solve,
    try_cholesky,
)
from logreg.fitting.optimum import solve
from logreg.fitting.records import Run, RunStatus

SCREENING_ROWS = 1_000  # about this many rows are enough to rule out most numeric columns
MAX_SCORE_STEP_AT_OPTIMUM = 0.05  # far below 1, the least that a step can be under separation
MAX_TERMS_TO_NARROW_DOWN = 100  # with more terms, complete separation is blamed on all of them

CONSTRAINTS_PER_ROUND = 500  # added to the linear programme in each round
SECONDS_PER_ROUND = 20
MAX_FOREGROUND_CELLS = 50_000  # a larger programme runs in the background, so it can be cancelled
MAX_INTERCEPT = 1e4  # keeps the programme bounded, since the norm does not limit the intercept
FEASIBILITY_TOLERANCE = 1e-10  # how far the solver may violate a constraint
ZERO_TOLERANCE = 1e-9  # a smaller margin or coefficient in its solution counts as zero
MIN_SEPARATING_MARGIN = 1000 * ZERO_TOLERANCE  # some row's margin must reach this


@dataclass(frozen=True, eq=False)
class Optimum:
    """The result of a search for the optimum: the best theta, or the terms that prevent one."""

    separating_terms: tuple[int, ...]  # empty unless the classes are separated
    theta: Array | None = None  # None, like `cost`, if the classes are separated
    cost: float | None = None
    is_reached: bool = False  # whether the search converged

    @property
    def min_cost(self) -> float | None:
        """The optimum's cost if the search converged, so that runs can be judged against it."""
        return self.cost if self.is_reached else None


def find_optimum(problem: BlockedProblem) -> Optimum:
    """Return the problem's optimum, or the terms that separate its classes if there is none."""
    problem = problem.without_zero_weights()
    if problem.can_separate and problem.has_intercept and problem.loss.has_unordered_classes:
        single_terms = _find_single_separating_terms(problem)
        if single_terms:
            return Optimum(single_terms)
    run = solve(problem)
    if problem.can_separate:
        joint_terms = _find_jointly_separating_terms(problem, run)
        if joint_terms:
            return Optimum(joint_terms)
    return Optimum(
        separating_terms=(),
        theta=run.theta,
        cost=run.cost,
        is_reached=run.status is RunStatus.CONVERGED,
    )


def find_separated_classes(problem: BlockedProblem, terms: tuple[int, ...]) -> list[int]:
    """Return the indices of the classes that these terms separate from all the other classes."""
    if problem.loss.is_binary:
        return [0, 1]
    if not problem.loss.has_unordered_classes:
        return []
    X = problem.X.select_columns(np.append(0, np.add(terms, 1)))

    def is_separated(label: int) -> bool:
        """Return whether the terms separate this class from the rest."""
        one_against_rest = BlockedProblem.from_labels(
            X, problem.y[:, label], LOGISTIC, weights=problem.weights
        )
        return bool(find_optimum(one_against_rest).separating_terms)

    return [label for label in range(problem.output_count) if is_separated(label)]


def _find_single_separating_terms(problem: BlockedProblem) -> tuple[int, ...]:
    """Return the terms that cause separation on their own, which needs no fit to find.

    They are the levels in which some class never occurs, and the numeric columns with a threshold
    that has each class entirely on one side.
    """
    X = problem.X
    labels = problem.labels.astype(np.intp)
    class_count = max(problem.output_count, 2)
    is_separating = np.zeros(X.term_count + 1, dtype=bool)

    for (codes, level_count), raw_start in zip(X.categories, X.raw_starts, strict=False):
        counts = np.bincount(codes * class_count + labels, minlength=level_count * class_count)
        counts = counts.reshape(level_count, class_count)
        lacks_a_class = counts.any(axis=1) & ~counts.all(axis=1)
        raw_columns = raw_start + np.flatnonzero(lacks_a_class)
        if not np.isin(raw_columns, X.raw_columns).all():
            # The reference level has no term of its own. All the other levels together identify it.
            raw_columns = raw_start + np.arange(level_count)
        is_separating |= np.isin(X.raw_columns, raw_columns)

    screened = slice(None, None, len(X) // SCREENING_ROWS + 1)
    may_separate = _has_separating_threshold(X.numbers[screened], labels[screened], class_count)
    number_columns = np.flatnonzero(X.is_number)
    for index in np.flatnonzero(may_separate):
        column = X.numbers[:, index : index + 1]
        if np.ptp(column) > 0 and _has_separating_threshold(column, labels, class_count)[0]:
            is_separating[number_columns[index]] = True
    return tuple(np.flatnonzero(is_separating[1:]).tolist())


def _has_separating_threshold(
    numbers: Array, labels: IntArray, class_count: int
) -> NDArray[np.bool_]:
    """Return whether each column has a threshold with some classes below it and the rest above.

    Rows may lie on the threshold. A class with no rows counts as lying above all the others.
    """
    class_rows = [numbers[labels == label] for label in range(class_count)]
    lows = np.array([rows.min(axis=0, initial=np.inf) for rows in class_rows])
    highs = np.maximum(lows, [rows.max(axis=0, initial=-np.inf) for rows in class_rows])
    # Sort the classes' ranges, and look for one that starts after all earlier ones have ended.
    order = np.lexsort((highs, lows), axis=0)
    lows = np.take_along_axis(lows, order, axis=0)
    highs = np.take_along_axis(highs, order, axis=0)
    return np.asarray((np.maximum.accumulate(highs)[:-1] <= lows[1:]).any(axis=0))


def _find_jointly_separating_terms(problem: BlockedProblem, run: Run) -> tuple[int, ...]:
    """Return terms that together separate the classes, or none. `run` is the result of `solve`."""
    has_converged = run.status is RunStatus.CONVERGED
    if has_converged and _is_finite_optimum(problem, run.theta):
        return ()
    if binary_outcomes := problem.loss.as_binary_outcomes(problem.y):
        return _find_terms_separating(binary_outcomes, problem.X)
    margins = _class_margins(problem.scores(run.theta), problem.labels)
    is_completely_separated = margins.min() > 0
    all_terms = tuple(range(problem.X.term_count))
    if is_completely_separated and len(all_terms) > MAX_TERMS_TO_NARROW_DOWN:
        return all_terms
    terms = _find_terms_by_linear_programme(problem, margins)
    if terms is None:  # the programme ran out of time, so rely on whether the fit converged
        return () if has_converged else all_terms
    if is_completely_separated and not terms:
        return all_terms
    return terms


def _find_terms_separating(outcomes: BinaryOutcomes, X: DesignMatrix) -> tuple[int, ...]:
    """Return the terms of X that separate these cases of two classes, or none."""
    binary_X = X[outcomes.rows].append_numbers(outcomes.indicators)
    optimum = find_optimum(BlockedProblem.from_labels(binary_X, outcomes.labels, LOGISTIC))
    return tuple(term for term in optimum.separating_terms if term < X.term_count)


def _is_finite_optimum(problem: BlockedProblem, theta: Array) -> bool:
    """Return whether Newton's next step from `theta` is small, which rules out separation.

    Under separation, that step always changes some row's score by 1 or more.
    """
    free = free_parameter_indices(problem)
    scales = np.tile(problem.column_scales[:, 0], problem.output_count)[free]
    hessian = free_hessian(problem, theta) / np.outer(scales, scales)
    factor = try_cholesky(hessian, ridge=-SINGULAR_EIGENVALUE)
    if factor is None:  # some direction is so flat that rounding could hide the step
        return False
    gradient = problem.cost_and_gradient(theta)[1].T.ravel()[free] / scales
    step = problem.zero_theta()
    step.T.flat[free] = cholesky_solve(factor, gradient) / scales
    return problem.max_score_change(step) < MAX_SCORE_STEP_AT_OPTIMUM


def _class_margins(z: Array, labels: Array) -> Array:
    """Return how far the score of each row's true class exceeds that of each class.

    The result is shaped (rows, classes), and the entry for the true class itself is ∞.
    """
    if z.shape[1] == 1:
        z = np.column_stack([np.zeros(len(z)), z])
    true_class = np.arange(len(labels)), labels.astype(np.intp)
    margins: Array = z[true_class][:, None] - z
    margins[true_class] = np.inf
    return margins


def _find_terms_by_linear_programme(
    problem: BlockedProblem, fitted_margins: Array
) -> tuple[int, ...] | None:
    """Return the terms of a separating direction, () if there is none, or None if the solver fails.

    The programme maximises the sum of all margins, with none of them negative. It uses constraint
    generation, to stay small however many rows there are: it starts with the smallest of
    `fitted_margins` as constraints, and then adds those that its solution violates.
    """
    X = _rescale_robustly(problem)
    labels = problem.labels.astype(np.intp)
    class_count = fitted_margins.shape[1]
    column_count = X.term_count + 1
    # Each row is divided by its norm, so that all rows count equally.
    row_norms = np.maximum(np.sqrt(X**2 @ np.ones((column_count, 1))), MIN_DIVISOR)
    # The unknowns are the coefficients of every class but the first, whose coefficients are zero.
    class_vectors = np.eye(class_count)[:, 1:]
    margin_sums = (X.T @ ((class_count * class_vectors[labels] - 1) / row_norms)).T.ravel()
    mean_margins = margin_sums / len(labels)
    is_term = np.tile(np.arange(column_count) > 0, class_count - 1)

    constrained = _smallest_margin_indices(fitted_margins, below=np.inf)
    while True:
        tick()
        rows, other_classes = np.divmod(constrained, class_count)
        signs = class_vectors[labels[rows]] - class_vectors[other_classes]
        unit_rows = X[rows].to_dense() / row_norms[rows]
        constraints = (signs[:, :, None] * unit_rows[:, None]).reshape(len(rows), -1)
        solution = _maximise_in_l1_ball(mean_margins, constraints, is_term)
        if solution is None:
            return None
        direction = solution.reshape(class_count - 1, column_count).T
        z = np.column_stack([np.zeros(len(labels)), X @ direction / row_norms])
        margins = _class_margins(z, problem.labels)
        violated = np.setdiff1d(_smallest_margin_indices(margins, -ZERO_TOLERANCE), constrained)
        if len(violated) == 0:
            break
        constrained = np.r_[constrained, violated]

    if margins[np.isfinite(margins)].max() < MIN_SEPARATING_MARGIN:
        return ()
    return tuple(np.flatnonzero(np.abs(direction[1:]).max(axis=1) > ZERO_TOLERANCE).tolist())


def _maximise_in_l1_ball(
    objective: Array, constraints: Array, is_term: NDArray[np.bool_]
) -> Array | None:
    """Return the w that maximises objective·w, with constraints·w ≥ 0 and Σ|w[is_term]| ≤ 1.

    The l1 norm favours a solution with few terms. Return None if the solver fails or times out.
    """
    # Each unknown is split into a positive and a negative part, which makes the norm linear.
    run_solver = partial(
        linprog,
        np.r_[-objective, objective],
        A_ub=np.vstack([np.hstack([-constraints, constraints]), np.r_[is_term, is_term]]),
        b_ub=np.r_[np.zeros(len(constraints)), 1],
        bounds=(0, MAX_INTERCEPT),
        options={
            "time_limit": SECONDS_PER_ROUND,
            "primal_feasibility_tolerance": FEASIBILITY_TOLERANCE,
        },
    )
    is_large = constraints.size > MAX_FOREGROUND_CELLS
    result = call_cancellably(run_solver) if is_large else run_solver()
    if result.x is None or not result.success:
        return None
    positive_part, negative_part = np.split(result.x, 2)
    return np.asarray(positive_part - negative_part)


def _rescale_robustly(problem: BlockedProblem) -> DesignMatrix:
    """Return X with its numeric columns centred and scaled by medians, and with 0/1 indicators.

    This does not change whether the classes are separated. Medians are used so that one outlier
    cannot make the differences between all other rows tiny. Without an intercept it only scales.
    """
    numbers = np.empty(problem.X.numbers.shape, order="F")
    for index, column in enumerate(problem.X.numbers.T):
        tick()
        deviations = column - np.median(column) if problem.has_intercept else column
        distances = np.abs(deviations[deviations != 0])
        numbers[:, index] = deviations / (np.median(distances) if len(distances) else 1)
    X = replace(problem.X, numbers=numbers)
    if not problem.has_intercept:
        return X
    return replace(X, scales=np.sign(X.scales), offsets=np.where(X.raw_columns == 0, 1.0, 0.0))


def _smallest_margin_indices(margins: Array, below: float) -> IntArray:
    """Return the flat indices of the smallest margins under `below`, as many as one round takes."""
    flat_margins = margins.ravel()
    candidates = np.flatnonzero(flat_margins < below)
    return candidates[np.argsort(flat_margins[candidates])[:CONSTRAINTS_PER_ROUND]]
