"""A head start on many rows: the optimum and the Hessian of a sample of them.

The sample only proposes steps. Every cost and gradient that judges them comes from all rows.
"""

import math

import numpy as np
from numpy.typing import NDArray

from logreg.core import Array
from logreg.core.descent import initial_state
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import DesignMatrix
from logreg.fitting.factored_hessian import FactoredHessian
from logreg.fitting.linear_algebra import try_cholesky
from logreg.fitting.newton import NewtonStart, minimise
from logreg.fitting.records import RunStatus

# Primes, so that rows which repeat in a cycle, such as months, are all met.
STRIDES = (11, 13, 17, 19, 23, 29, 37, 47, 59, 79, 101, 149, 211, 307, 503)
LEAST_ROWS = 2_000
PILOT_ROWS_PER_WEIGHT, LEAST_ROWS_PER_WEIGHT, AMPLE_ROWS_PER_WEIGHT = 30, 60, 2_000
SAMPLE_STEPS = 40
RARE_TOL = 1e-9  # a rare level's weight matters little to the cost, and settles last
AGREEMENT, PILOT_AGREEMENT = 2.5, 4  # the factor within which two halves must bend alike
RARE_ROWS = 150  # a column that rests on fewer of the sample's rows is not known well enough
RARE_CLASS = 0.04
MOST_UNUSUAL = 0.15  # the share of rows beyond which keeping them all would save too little


def choose_start(problem: BlockedProblem, start: Array | None) -> NewtonStart:
    """The first state and Hessian: from a sample where one will serve, else from `start` or 0."""
    stride = _stride(problem)
    if stride and (found := _from_sample(problem, stride)):
        return found
    state = initial_state(problem, problem.zero_theta())
    if start is not None and (given := initial_state(problem, start)).cost < state.cost:
        state = given
    return NewtonStart(state, FactoredHessian.at_state(problem, state))


def _unknowns(problem: BlockedProblem) -> int:
    return (problem.X.term_count + 1) * max(1, problem.output_count - 1)


def _stride(problem: BlockedProblem) -> int | None:
    rows, unknowns = len(problem.y), _unknowns(problem)
    too_few = rows / STRIDES[0] < max(LEAST_ROWS, LEAST_ROWS_PER_WEIGHT * unknowns)
    if too_few or not problem.loss.has_classes:  # a line needs only one Hessian in any case
        return None
    ample = AMPLE_ROWS_PER_WEIGHT * unknowns
    return max((stride for stride in STRIDES if rows / stride >= ample), default=STRIDES[0])


def weighted_subsample(
    problem: BlockedProblem, rows: NDArray[np.intp], whole: int = 0
) -> BlockedProblem:
    """The first `whole` of these rows stand for themselves, and the rest for all the others."""
    weights = problem.weights[rows]
    weights[whole:] *= (problem.m - weights[:whole].sum()) / (weights[whole:].sum() or 1)
    return problem.select_rows(rows, weights)


def _every(problem: BlockedProblem, stride: int, whole: int = 0, first: int = 0) -> BlockedProblem:
    """Evenly spaced rows, which suit sorted files too, after the first `whole`."""
    return weighted_subsample(
        problem, np.r_[:whole, whole + first : len(problem.y) : stride], whole
    )


def _from_sample(problem: BlockedProblem, stride: int) -> NewtonStart | None:
    """Solve the sample, with Hessians from a smaller pilot, and then see if it can be trusted."""
    sample, zeros, whole = _every(problem, stride), problem.zero_theta(), 0
    pilot_rows = max(LEAST_ROWS, PILOT_ROWS_PER_WEIGHT * _unknowns(problem))
    spacing = len(sample.y) // pilot_rows
    pilot = _every(sample, spacing)
    curvature, agreed = _by_halves(pilot, whole, zeros, PILOT_AGREEMENT)
    # The halves also agree about a level that neither of them has met.
    numbers = pilot.X.numbers
    has_rare_values = not agreed or bool(np.equal(numbers, numbers[0]).all(axis=0).any())
    rare_classes = _rare_classes(sample)
    if has_rare_values or len(rare_classes) or problem.X.categories:
        unusual = np.isin(problem.labels, rare_classes) | _in_rare_level(problem.X, stride)
        if has_rare_values:
            unusual |= _far_out(problem.X.numbers, sample.X.numbers)
        if 0 < np.count_nonzero(unusual) / len(unusual) <= MOST_UNUSUAL:
            whole, has_rare_values = int(unusual.sum()), has_rare_values or not len(rare_classes)
            rows = np.append(np.flatnonzero(unusual), stride * np.flatnonzero(~unusual[::stride]))
            sample = weighted_subsample(problem, rows, whole)
            pilot = _every(sample, min(5, spacing), whole)
        else:
            pilot = sample
        curvature = FactoredHessian.from_hessian(pilot, zeros, pilot.hessian(zeros))

    # A sample's optimum is ten times this from the true one, so more precision would be wasted.
    tol = RARE_TOL if has_rare_values else 0.1 * zeros.size / len(sample.y)
    first = NewtonStart(initial_state(sample, zeros), curvature)
    found, status = minimise(sample, first, tol, lambda _: None, SAMPLE_STEPS)
    if status != RunStatus.CONVERGED:
        return None
    curvature, agreed = _by_halves(sample, whole, found.theta, AGREEMENT)
    state = initial_state(
        problem, found.theta + curvature.newton_direction(found) if agreed else found.theta
    )
    if not state.cost < first.state.cost:
        return None
    if agreed:
        return NewtonStart(state, curvature, is_sampled=True)
    return NewtonStart(state, FactoredHessian.at_state(problem, state))


def _by_halves(
    sample: BlockedProblem, whole: int, theta: Array, factor: float
) -> tuple[FactoredHessian, bool]:
    """The sample's curvature, and whether its odd and even rows agree on it in every direction.

    They do not where a direction owes its curvature to a few rows: a rare level, or an outlier.
    """
    odd, even = (_every(sample, 2, whole, first).hessian(theta) for first in (0, 1))
    curvature = FactoredHessian.from_hessian(sample, theta, (odd + even) / 2)
    sizes = np.sqrt(odd.diagonal() + even.diagonal())
    sizes[sizes == 0] = 1
    odd, even = (half / sizes / sizes[:, None] for half in (odd, even))
    agreed = not curvature.is_singular and all(
        try_cholesky(factor * one - other, ridge=1e-13) is not None
        for one, other in ((odd, even), (even, odd))
    )
    return curvature, agreed


def _rare_classes(sample: BlockedProblem) -> NDArray[np.intp]:
    counts = np.bincount(sample.labels.astype(np.intp), minlength=max(2, sample.output_count))
    return np.flatnonzero(counts < RARE_CLASS * len(sample.y))


def _in_rare_level(X: DesignMatrix, stride: int) -> NDArray[np.bool_]:
    rare = np.zeros(len(X), dtype=bool)
    for codes, _ in X.categories:
        rare |= (np.bincount(codes) < RARE_ROWS * stride).take(codes)
    return rare


def _far_out(X: Array, sample: Array) -> NDArray[np.bool_]:
    """The rows that stand out in a column which, in the sample, a few rows dominate."""
    mean = sample.mean(axis=0)
    squares = (sample - mean) ** 2
    variance = squares.mean(axis=0)
    # An indicator that is set in r of s rows lies √(s / r) deviations out when it is.
    far = math.sqrt(len(sample) / RARE_ROWS)
    least = (1e-6 * mean) ** 2 + 1e-60  # for a column that is constant in the sample
    thin = (squares.max(axis=0) > far**2 * variance) | (variance < least)
    # One product with X, in place of a comparison in every column.
    probe = thin / np.sqrt(variance + least)
    unusual: NDArray[np.bool_] = np.abs(X @ probe - mean @ probe) > far / 2
    return unusual
