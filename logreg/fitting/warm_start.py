"""The start of Newton's method. On a long table, it is the optimum and Hessian of a sample of rows.

There are three sets of rows: all rows, the *sample* (every 11th row or fewer), and a smaller
*pilot* that gives the Hessians for solving the sample. Unusual rows, such as those of a rare class,
join the sample and the pilot in full.

The sample only proposes steps. Every cost and gradient that judges them comes from all rows.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from logreg.core import Array
from logreg.core.descent import initial_state
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import DesignMatrix, IntArray
from logreg.fitting.factored_hessian import FactoredHessian
from logreg.fitting.linear_algebra import try_cholesky
from logreg.fitting.newton import NewtonStart, minimise
from logreg.fitting.records import RunStatus

# The distance between sampled rows is a prime, so that rows in a cycle, such as months, all appear.
STRIDES = (11, 13, 17, 19, 23, 29, 37, 47, 59, 79, 101, 149, 211, 307, 503)
MIN_ROWS = 2_000  # in a sample and in a pilot
PILOT_ROWS_PER_PARAMETER = 30
MIN_SAMPLE_ROWS_PER_PARAMETER = 60
AMPLE_SAMPLE_ROWS_PER_PARAMETER = 2_000  # the stride grows for as long as it leaves this many
MAX_PILOT_STRIDE_WITH_UNUSUAL_ROWS = 5

MAX_SAMPLE_ITERATIONS = 40
SAMPLING_ERROR_SHARE = 0.1  # a sample is solved to within this share of its own sampling error
RARE_VALUE_TOL = 1e-9  # a rare level's coefficient barely affects the cost, and so converges last

# A Hessian is trusted if those of the odd and the even rows agree within these factors.
SAMPLE_AGREEMENT = 2.5
PILOT_AGREEMENT = 4
AGREEMENT_RIDGE = 1e-13  # lets two halves agree about a direction that is flat in both

RARE_ROWS = 150  # a level or a value is rare if the sample would have fewer rows with it
RARE_CLASS_SHARE = 0.04
MAX_UNUSUAL_SHARE = 0.15  # with more unusual rows than this, a sample would save too little


class _SamplePlan(NamedTuple):
    """A sample, and what is needed to solve it."""

    sample: BlockedProblem
    pilot_hessian: FactoredHessian  # at the initial theta
    unusual_count: int  # the sample starts with this many unusual rows, which keep their weights
    has_rare_values: bool  # whether some coefficient may depend on only a few rows


def choose_start(problem: BlockedProblem, start: Array | None) -> NewtonStart:
    """Return the first state and Hessian for Newton's method.

    They come from a sample if the table is long enough and the sample works. Otherwise the first
    theta is the problem's initial one, or `start` if that has a lower cost.
    """
    stride = _choose_stride(problem)
    if stride and (sampled_start := _start_from_sample(problem, stride)):
        return sampled_start
    state = initial_state(problem, problem.initial_theta())
    if start is not None:
        given_state = initial_state(problem, start)
        if given_state.cost < state.cost:
            state = given_state
    return NewtonStart(state, FactoredHessian.at_state(problem, state))


def weighted_subsample(
    problem: BlockedProblem, rows: IntArray, unscaled_count: int = 0
) -> BlockedProblem:
    """Return the problem on these rows, with weights scaled up to keep the same total weight.

    The first `unscaled_count` rows keep their own weights. The others represent all remaining rows.
    """
    weights = problem.weights[rows]
    remaining_weight = problem.m - weights[:unscaled_count].sum()
    weights[unscaled_count:] *= remaining_weight / (weights[unscaled_count:].sum() or 1)
    return problem.select_rows(rows, weights)


def _parameter_count(problem: BlockedProblem) -> int:
    """Return the number of coefficients to estimate. One class of several is redundant."""
    return (problem.X.term_count + 1) * max(1, problem.output_count - 1)


def _choose_stride(problem: BlockedProblem) -> int | None:
    """Return the distance between the sample's rows, or None if a sample would not help."""
    if problem.loss.is_quadratic:  # it needs only one Hessian in any case
        return None
    row_count = len(problem.y)
    parameter_count = _parameter_count(problem)
    if row_count / STRIDES[0] < max(MIN_ROWS, MIN_SAMPLE_ROWS_PER_PARAMETER * parameter_count):
        return None
    ample_rows = AMPLE_SAMPLE_ROWS_PER_PARAMETER * parameter_count
    return max(
        (stride for stride in STRIDES if row_count / stride >= ample_rows), default=STRIDES[0]
    )


def _systematic_sample(
    problem: BlockedProblem, stride: int, unusual_count: int = 0, offset: int = 0
) -> BlockedProblem:
    """Sample the first `unusual_count` rows, and every `stride`th of the rest from `offset` on.

    Evenly spaced rows represent a sorted file too.
    """
    rows = np.r_[:unusual_count, unusual_count + offset : len(problem.y) : stride]
    return weighted_subsample(problem, rows, unusual_count)


def _start_from_sample(problem: BlockedProblem, stride: int) -> NewtonStart | None:
    """Solve a sample and return its optimum as a start, or None if that is no improvement.

    The start has the sample's Hessian if that can be trusted, and otherwise that of all rows.
    """
    sample, pilot_hessian, unusual_count, has_rare_values = _plan_sample(problem, stride)
    first_state = initial_state(sample, problem.initial_theta())
    if has_rare_values:
        tol = RARE_VALUE_TOL
    else:
        # The relative gap between a sample's optimum and the true one is about parameters / rows.
        tol = SAMPLING_ERROR_SHARE * first_state.theta.size / len(sample.y)
    optimum, status = minimise(
        sample,
        NewtonStart(first_state, pilot_hessian),
        tol=tol,
        record=lambda _state: None,
        max_iterations=MAX_SAMPLE_ITERATIONS,
    )
    if status is not RunStatus.CONVERGED:
        return None

    hessian, is_trusted = _split_half_hessian(
        sample, optimum.theta, SAMPLE_AGREEMENT, unusual_count
    )
    theta = optimum.theta + hessian.newton_direction(optimum) if is_trusted else optimum.theta
    state = initial_state(problem, theta)
    if not state.cost < first_state.cost:
        return None
    if is_trusted:
        return NewtonStart(state, hessian, is_sampled=True)
    return NewtonStart(state, FactoredHessian.at_state(problem, state))


def _plan_sample(problem: BlockedProblem, stride: int) -> _SamplePlan:
    """Draw the sample and its pilot, and add the unusual rows if a plain sample would miss some."""
    initial_theta = problem.initial_theta()
    sample = _systematic_sample(problem, stride)
    pilot_rows = max(MIN_ROWS, PILOT_ROWS_PER_PARAMETER * _parameter_count(problem))
    pilot_stride = len(sample.y) // pilot_rows
    pilot = _systematic_sample(sample, pilot_stride)
    pilot_hessian, is_trusted = _split_half_hessian(pilot, initial_theta, PILOT_AGREEMENT)
    # The two halves also agree about a rare value that neither contains, so look for that too.
    has_rare_values = not is_trusted or _has_constant_column(pilot.X.numbers)
    rare_classes = _find_rare_classes(sample)
    if not (has_rare_values or len(rare_classes) or problem.X.categories):
        return _SamplePlan(sample, pilot_hessian, unusual_count=0, has_rare_values=False)

    is_unusual = np.isin(problem.labels, rare_classes) | _is_in_rare_level(problem.X, stride)
    if has_rare_values:
        is_unusual |= _is_outlying(problem.X.numbers, sample.X.numbers)
    unusual_count = int(np.count_nonzero(is_unusual))
    if 0 < unusual_count / len(is_unusual) <= MAX_UNUSUAL_SHARE:
        # If no class is rare, then the rows were unusual for their values.
        has_rare_values = has_rare_values or not len(rare_classes)
        ordinary_rows = stride * np.flatnonzero(~is_unusual[::stride])
        rows = np.append(np.flatnonzero(is_unusual), ordinary_rows)
        sample = weighted_subsample(problem, rows, unusual_count)
        pilot_stride = min(MAX_PILOT_STRIDE_WITH_UNUSUAL_ROWS, pilot_stride)
        pilot = _systematic_sample(sample, pilot_stride, unusual_count)
    else:
        unusual_count = 0
        pilot = sample
    pilot_hessian = FactoredHessian.from_hessian(pilot, initial_theta, pilot.hessian(initial_theta))
    return _SamplePlan(sample, pilot_hessian, unusual_count, has_rare_values)


def _split_half_hessian(
    sample: BlockedProblem, theta: Array, max_ratio: float, unusual_count: int = 0
) -> tuple[FactoredHessian, bool]:
    """Return the sample's Hessian at `theta`, and whether it can be trusted to represent all rows.

    It is trusted if the Hessians of the odd and the even rows agree within `max_ratio` in every
    direction. They do not if a direction depends on a few rows, as with a rare level or an outlier.
    The sample's first `unusual_count` rows belong to both halves.
    """
    halves = (
        _systematic_sample(sample, stride=2, unusual_count=unusual_count, offset=offset)
        for offset in (0, 1)
    )
    odd, even = (half.hessian(theta) for half in halves)
    hessian = FactoredHessian.from_hessian(sample, theta, (odd + even) / 2)
    scales = np.sqrt(odd.diagonal() + even.diagonal())
    scales[scales == 0] = 1
    odd, even = (half / scales / scales[:, None] for half in (odd, even))
    is_trusted = (
        not hessian.is_singular
        and try_cholesky(max_ratio * odd - even, AGREEMENT_RIDGE) is not None
        and try_cholesky(max_ratio * even - odd, AGREEMENT_RIDGE) is not None
    )
    return hessian, is_trusted


def _has_constant_column(numbers: Array) -> bool:
    return bool(np.equal(numbers, numbers[0]).all(axis=0).any())


def _find_rare_classes(sample: BlockedProblem) -> IntArray:
    """Return the indices of the classes that have less than `RARE_CLASS_SHARE` of the rows."""
    if not sample.loss.has_classes:
        return np.arange(0)
    counts = np.bincount(sample.labels.astype(np.intp), minlength=max(2, sample.y.shape[1]))
    return np.flatnonzero(counts < RARE_CLASS_SHARE * len(sample.y))


def _is_in_rare_level(X: DesignMatrix, stride: int) -> NDArray[np.bool_]:
    """Return whether each row has a level that a sample with this stride would see too seldom."""
    is_rare = np.zeros(len(X), dtype=bool)
    for codes, _ in X.categories:
        is_rare |= (np.bincount(codes) < RARE_ROWS * stride).take(codes)
    return is_rare


def _is_outlying(numbers: Array, sample_numbers: Array) -> NDArray[np.bool_]:
    """Return whether each row is far from the mean in a column that depends on few sampled rows.

    Such a column is constant in the sample, or gets most of its variance from a few rows.
    """
    mean = sample_numbers.mean(axis=0)
    squares = (sample_numbers - mean) ** 2
    variance = squares.mean(axis=0)
    # If an indicator is 1 in r of s rows, a 1 is about √(s / r) standard deviations from the mean.
    rare_distance = math.sqrt(len(sample_numbers) / RARE_ROWS)
    min_variance = (1e-6 * mean) ** 2 + 1e-60  # below this, a column is constant in the sample
    has_few_rows = (squares.max(axis=0) > rare_distance**2 * variance) | (variance < min_variance)
    # Add up the z-scores of those columns: one matrix product is faster than a test of each column.
    z_weights = np.where(has_few_rows, 1.0, 0.0) / np.sqrt(variance + min_variance)
    summed_z_scores: Array = numbers @ z_weights - mean @ z_weights
    return np.abs(summed_z_scores) > rare_distance / 2
