"""A head start on many rows: the optimum and the Hessian of a sample of them.

The sample only proposes steps. Every cost and gradient that judges them comes from all rows.
"""

import math

import numpy as np
from numpy.typing import NDArray

from logreg.core.curvature import Curvature, is_positive_definite
from logreg.core.losses import Array
from logreg.core.newton import Opening, minimise
from logreg.core.problem import Problem
from logreg.core.state import begin
from logreg.core.strata import Stratified, every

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


def opening(problem: Problem, start: Array | None) -> Opening:
    """The first state and Hessian: from a sample where one will serve, else from `start` or 0."""
    stride = _stride(problem)
    if stride and (found := _from_sample(problem, stride)):
        return found
    state = begin(problem, problem.zeros() if start is None else start)
    return Opening(state, Curvature.at(problem, state))


def _weights(problem: Problem) -> int:
    return int(problem.X.shape[1] + 1) * max(1, problem.classes - 1)


def _stride(problem: Problem) -> int | None:
    m, weights = len(problem.y), _weights(problem)
    too_few = m / STRIDES[0] < max(LEAST_ROWS, LEAST_ROWS_PER_WEIGHT * weights)
    # A line needs only one Hessian in any case.
    if too_few or problem.loss.name == "linear":
        return None
    ample = AMPLE_ROWS_PER_WEIGHT * weights
    return max((stride for stride in STRIDES if m / stride >= ample), default=STRIDES[0])


def _from_sample(problem: Problem, stride: int) -> Opening | None:
    """Solve the sample, with Hessians from a smaller pilot, and then see if it can be trusted."""
    sample, zeros = every(problem, stride, copy=True), problem.zeros()
    pilot_rows = max(LEAST_ROWS, PILOT_ROWS_PER_WEIGHT * _weights(problem))
    pilot = every(sample, len(sample.y) // pilot_rows)
    curvature, agreed = _by_halves(pilot, zeros, PILOT_AGREEMENT)
    # The halves also agree about a level that neither of them has met.
    has_rare_values = not agreed or bool(np.equal(pilot.X, pilot.X[0]).all(axis=0).any())
    rare_classes = _rare_classes(sample)
    if has_rare_values or len(rare_classes):
        unusual = np.isin(problem.y, rare_classes)
        if has_rare_values:
            unusual |= _far_out(problem.X, sample.X)
        if 0 < np.count_nonzero(unusual) / len(unusual) <= MOST_UNUSUAL:
            sample = Stratified.of(problem, unusual, stride)
            pilot = every(sample, max(1, min(5, len(problem.y) // stride // pilot_rows)))
        else:
            pilot = sample
        curvature = Curvature.of(pilot, zeros, pilot.hessian(zeros))

    # A sample's optimum is ten times this from the true one, so more precision would be wasted.
    tol = RARE_TOL if has_rare_values else 0.1 * zeros.size / len(sample.y)
    first = Opening(begin(sample, zeros), curvature)
    found, status = minimise(sample, first, tol, lambda _: None, SAMPLE_STEPS)
    if status != "converged":
        return None
    curvature, agreed = _by_halves(sample, found.theta, AGREEMENT)
    state = begin(problem, found.theta + curvature.direction(found) if agreed else found.theta)
    if not state.cost < math.log(max(2, problem.classes)):  # the cost at zero
        return None
    if agreed:
        return Opening(state, curvature, sampled=True)
    return Opening(state, Curvature.at(problem, state))


def _by_halves(sample: Problem, theta: Array, factor: float) -> tuple[Curvature, bool]:
    """The sample's curvature, and whether its odd and even rows agree on it in every direction.

    They do not where a direction owes its curvature to a few rows: a rare level, or an outlier.
    """
    odd, even = (every(sample, 2, first).hessian(theta) for first in (0, 1))
    curvature = Curvature.of(sample, theta, (odd + even) / 2)
    sizes = np.sqrt(odd.diagonal() + even.diagonal())
    odd, even = (half / sizes / sizes[:, None] for half in (odd, even))
    agreed = not curvature.singular and all(
        is_positive_definite(factor * one - other, ridge=1e-13)
        for one, other in ((odd, even), (even, odd))
    )
    return curvature, agreed


def _rare_classes(sample: Problem) -> NDArray[np.intp]:
    counts = np.bincount(sample.y.astype(np.intp), minlength=max(2, sample.classes))
    return np.flatnonzero(counts < RARE_CLASS * len(sample.y))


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
