"""Newton's method for finding the exact optimum, with as few Hessians as is safe.

A Hessian takes as long as several passes over the rows. So one Hessian is reused, with BFGS
updates, for as long as the search makes quick progress with it.

Progress is measured by the *gain* of a step: the decrease in cost that the quadratic approximation
predicts (half the squared Newton decrement). Near the optimum, it equals the remaining gap in cost.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from logreg.core import Array
from logreg.core.descent import State, move
from logreg.core.problem import Penalty
from logreg.core.solvers import line_search, predicted_decrease
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.convergence import rounding_cost
from logreg.fitting.factored_hessian import FactoredHessian
from logreg.fitting.records import RunStatus

MAX_ITERATIONS = 200

# An old Hessian is replaced when a step leaves more than this share of the previous gain. The
# share is larger where a new Hessian is expensive.
MAX_GAIN_RATIO = 0.1
MAX_GAIN_RATIO_IF_EXPENSIVE = 0.35
EXPENSIVE_WORK_PER_ROW = 100  # a Hessian is expensive if its size cubed exceeds this per row
MIN_ACHIEVED_SHARE = 0.3  # of the decrease that the gradient predicts; an exact Hessian achieves ½
MAX_POLISH_GAIN_RATIO = 0.8  # if a final step leaves more of the gain, only rounding remains

# These two gains are relative to the cost.
FAINT_GAIN = 1e-9  # a smaller gain cannot be measured reliably as the difference of two costs
NEGLIGIBLE_GAIN = 1e-13  # a smaller gain can barely change the cost at all

# A "flat" step has a negligible gain but is long. The search stops after about this many.
MAX_FLAT_STEPS_UNPENALISED = 3
MAX_FLAT_STEPS = 30
LONG_STEP = 0.3  # as a change in a row's score; under separation, Newton's steps stay near 1
LONG_STEP_IF_SINGULAR = LONG_STEP / 100  # the ridge on a singular Hessian shortens its steps
SATURATED_SCORE = 70  # a row whose class is decided by this many log-odds no longer affects the fit


class NewtonStart(NamedTuple):
    """The state and the Hessian from which `minimise` starts."""

    state: State
    hessian: FactoredHessian
    is_sampled: bool = False  # whether the Hessian comes from a sample shown to be representative


def minimise(
    problem: BlockedProblem,
    start: NewtonStart,
    tol: float,
    record: Callable[[State], None],
    max_iterations: int = MAX_ITERATIONS,
) -> tuple[State, RunStatus]:
    """Take Newton steps until the gap to the optimum is at most the share `tol` of the cost.

    Every state, including the first, is passed to `record`. Return the last state and its status,
    which is UNFINISHED if the iterations ran out or there seems to be no finite optimum.
    """
    state, hessian, is_sampled = start
    hessian_source = problem if is_sampled else hessian.problem  # the rows for any new Hessian
    is_fresh = not is_sampled  # whether the Hessian was computed from those rows at this theta
    is_quadratic = problem.loss.is_quadratic and not problem.penalty.l1
    is_penalised = problem.penalty != Penalty()
    max_gain_ratio = _max_gain_ratio(problem)
    previous_gain = math.inf
    flat_steps = 0

    record(state)
    while state.step < max_iterations and not _is_completely_separated(problem, state):
        direction = hessian.newton_direction(state)
        gain = _predicted_gain(problem, state, direction)

        # Finish if little is left to gain, according to a Hessian that can be trusted here.
        is_near = is_quadratic or gain <= _acceptable_gain(
            problem, state, max(tol, NEGLIGIBLE_GAIN)
        )
        if is_near and (is_fresh or is_sampled or hessian.is_valid_at(state.theta)):
            if gain <= NEGLIGIBLE_GAIN * state.cost:
                flat_steps += 1
            # A penalty guarantees an optimum, however flat the cost is around it.
            if flat_steps > MAX_FLAT_STEPS or not _is_long_step(hessian, state.theta, direction):
                return _polish(problem, state, hessian, direction, tol, record), RunStatus.CONVERGED
            if not is_penalised and flat_steps >= MAX_FLAT_STEPS_UNPENALISED:
                break

        # Try a step. `after` is `state` itself if none is taken.
        if is_fresh:
            is_faint = gain <= FAINT_GAIN * state.cost
            after = _try_full_step(problem, state, direction) if is_faint else state
            if after is state:
                after = line_search(problem, state, direction)
            if after is state:
                # Rounding hides what is left to gain. That is the optimum, if one must exist.
                if is_faint and is_penalised:
                    return state, RunStatus.CONVERGED
                break
        elif is_near or gain > max_gain_ratio * previous_gain:
            after = state
        else:
            after = _try_full_step(problem, state, direction)

        # Replace the Hessian or update it. Under l1 the working set of columns changes with every
        # step, and only a sample's Hessian is sure to cover them all.
        if after is state or is_near or (problem.penalty.l1 and not is_sampled):
            hessian = FactoredHessian.at_state(hessian_source, after)
            is_fresh = True
            is_sampled = False
        else:
            hessian = hessian.with_bfgs_update(state, after)
            is_fresh = False

        if after is not state:
            state = after
            previous_gain = gain
            record(state)
    return state, RunStatus.UNFINISHED


def _max_gain_ratio(problem: BlockedProblem) -> float:
    """Return the share of its gain that a step may leave, before an old Hessian is replaced."""
    coefficient_count = (problem.X.term_count + 1) * problem.output_count
    is_expensive = coefficient_count**3 > EXPENSIVE_WORK_PER_ROW * len(problem.y)
    return MAX_GAIN_RATIO_IF_EXPENSIVE if is_expensive else MAX_GAIN_RATIO


def _acceptable_gain(problem: BlockedProblem, state: State, tol: float) -> float:
    """Return the gain at which to stop. A gain is an estimate, so it gets only half of `tol`."""
    return float(tol * state.cost / 2 + rounding_cost(problem))


def _predicted_gain(problem: BlockedProblem, state: State, direction: Array) -> float:
    """Return the decrease in cost that this Newton step predicts. Under l1 it is an upper bound."""
    linear_decrease = abs(predicted_decrease(problem, state, direction))
    return linear_decrease if problem.penalty.l1 else linear_decrease / 2


def _try_full_step(problem: BlockedProblem, state: State, direction: Array) -> State:
    """Return the state after the whole step, or `state` itself if the cost fell too little."""
    predicted = predicted_decrease(problem, state, direction)
    trial = move(problem, state, state.theta + direction)
    decrease = state.cost - trial.cost
    if predicted <= FAINT_GAIN * state.cost and np.isfinite(decrease):
        # Rounding would dominate the difference of two costs, so integrate the gradient instead.
        decrease = predicted - np.vdot(trial.gradient - state.gradient, direction) / 2
    return trial if decrease > MIN_ACHIEVED_SHARE * predicted > 0 else state


def _polish(
    problem: BlockedProblem,
    state: State,
    hessian: FactoredHessian,
    direction: Array,
    tol: float,
    record: Callable[[State], None],
) -> State:
    """Refine the last digits of theta with whole Newton steps, and return the final state.

    `direction` is the first step. This stops when the gain meets `tol`, or no longer shrinks.
    """
    gain = _predicted_gain(problem, state, direction)
    # Under l1 one whole step is always needed, because only that makes coefficients exactly zero.
    must_step = bool(problem.penalty.l1) and gain > 0
    while must_step or gain > _acceptable_gain(problem, state, tol):
        after = move(problem, state, state.theta + direction)
        direction = hessian.newton_direction(after)
        remaining_gain = _predicted_gain(problem, after, direction)
        if not (must_step or remaining_gain < MAX_POLISH_GAIN_RATIO * gain):
            break
        state = after
        gain = remaining_gain
        must_step = False
        record(state)
    return state


def _is_completely_separated(problem: BlockedProblem, state: State) -> bool:
    """Return whether the cost is low enough to prove that there is no finite optimum.

    A misclassified row costs at least log 2 times its weight. A smaller total loss therefore means
    that every row is classified correctly. Half of log 2 leaves a margin.
    """
    if not (problem.can_separate and problem.loss.has_classes):
        return False
    total_loss = state.cost * problem.m
    limit = math.log(2) / 2
    return bool(total_loss < limit and total_loss < limit * problem.weights.min())


def _is_long_step(hessian: FactoredHessian, theta: Array, direction: Array) -> bool:
    """Return whether the step changes the score of some row a lot, though that row still matters.

    A small gain then does not prove convergence. It happens while theta grows without limit, and
    while the curvature of an outlier hides that of the other rows.
    """
    problem = hessian.problem
    if problem.loss.is_quadratic:
        return False
    theta, direction = theta[: problem.column_count], direction[: problem.column_count]
    limit = LONG_STEP_IF_SINGULAR if hessian.is_singular else LONG_STEP
    for rows in problem.X.row_blocks(problem.X.rows_per_block(problem.output_count)):
        block = problem.X[rows]
        moves_far = np.abs(block @ direction).max(axis=1) > limit
        if moves_far.any():
            z, z_change = block[moves_far] @ np.stack([theta, direction])
            if problem.output_count > 1:  # measure each class against the row's likeliest class
                likeliest = np.arange(len(z))[:, None], z.argmax(axis=1, keepdims=True)
                z, z_change = z - z[likeliest], z_change - z_change[likeliest]
            if np.any((np.abs(z_change) > limit) & (np.abs(z) < SATURATED_SCORE)):
                return True
    return False
