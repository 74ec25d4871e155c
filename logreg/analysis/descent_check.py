"""Checks the costs or the weights from a student's own gradient descent against ours.

If they differ, we run gradient descent again with each of several common mistakes, to find one that
gives the student's numbers.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice, repeat, tee
from typing import NamedTuple

import numpy as np

from logreg.analysis.replay import descent_states
from logreg.common import progress
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import IntArray
from logreg.fitting.solver_registry import SOLVERS
from logreg.model.run import starting_theta
from logreg.settings import RunSettings

# θ and the cost at each iteration, from iteration 0 and without end.
Descent = Iterator[tuple[Array, float]]

# This allows for single precision, or for the same sums taken in another order.
RELATIVE_TOLERANCE = 2e-6
# Rounding moves a number by at most half a unit of its last digit. This adds a small margin.
LAST_DIGIT_TOLERANCE = 0.51
OVERFLOW_SIZE = 1e30  # a number at least this large matches a pasted infinity or NaN
# Simulating sequential updates takes one gradient for each weight, so it is slow with many.
MAX_SEQUENTIAL_WEIGHTS = 40


class MistakeKind(Enum):
    """A common mistake in a student's code for gradient descent."""

    MISSING_HALF = auto()  # the ½ is left out, which doubles the value
    MISSING_MEAN = auto()  # the rows are summed and not averaged
    FLIPPED_SIGN = auto()
    NO_INTERCEPT = auto()
    SEQUENTIAL_UPDATE = auto()  # each weight is updated before the next gradient is computed
    PENALISED_INTERCEPT = auto()


class MistakeLocation(Enum):
    """The part of the student's code that holds the mistake."""

    COST = auto()
    GRADIENT = auto()
    COST_AND_GRADIENT = auto()
    PENALTY = auto()


class PenaltyFactors(NamedTuple):
    """How many times the L2 penalty is applied to the intercept and to the other weights."""

    intercept: int
    others: int


CORRECT_PENALTY = PenaltyFactors(intercept=0, others=1)
DOUBLED_PENALTY = PenaltyFactors(intercept=0, others=2)
PENALTY_WITH_INTERCEPT = PenaltyFactors(intercept=1, others=1)


@dataclass(frozen=True)
class Mistake:
    """A mistake, and how to simulate it. The defaults describe correct gradient descent."""

    kind: MistakeKind
    location: MistakeLocation = MistakeLocation.GRADIENT
    gradient_factor: float = 1.0  # multiplies the correct gradient
    cost_factor: float = 1.0  # multiplies the correct cost
    cost_penalty_factors: PenaltyFactors = CORRECT_PENALTY
    gradient_penalty_factors: PenaltyFactors = CORRECT_PENALTY
    has_intercept: bool = True
    updates_simultaneously: bool = True  # if not, the gradient is recomputed after each weight


class PastedNumbers(NamedTuple):
    """The student's numbers, each with the size of its last digit (0.01 for "3.14")."""

    values: Array
    resolutions: Array

    def matches(self, expected: Array | float, index: int | slice = slice(None)) -> bool:
        """Return whether the numbers at `index` equal `expected`, to the digits that were given.

        All numbers that have overflowed count as equal.
        """
        pasted = self.values[index]
        digit_tolerance = LAST_DIGIT_TOLERANCE * self.resolutions[index]
        tolerance = digit_tolerance + RELATIVE_TOLERANCE * np.abs(pasted)
        is_close = np.abs(pasted - expected) <= tolerance
        has_overflowed = ~(np.abs(expected) < OVERFLOW_SIZE)
        return bool(np.where(np.isfinite(pasted), is_close, has_overflowed).all())


class CostMismatch(NamedTuple):
    """The first pasted cost that differs from the expected one."""

    position: int  # among the pasted costs
    iteration: int
    expected_cost: float


class DescentCheck(NamedTuple):
    """The result of checking a student's numbers."""

    matches: bool
    mistake: Mistake | None = None  # one that gives exactly the student's numbers
    first_mismatch: CostMismatch | None = None  # only from a check of costs
    iteration: int = 0  # where our θ equals the student's; only from a check of θ


def candidate_mistakes(problem: BlockedProblem, settings: RunSettings) -> list[Mistake]:
    """Return the mistakes that are possible for this problem, in the order in which to try them.

    There are none unless the solver is batch gradient descent with no L1 penalty, which is the
    exercise that courses set.
    """
    if settings.solver != "gd" or problem.penalty.l1:
        return []
    half, both = MistakeKind.MISSING_HALF, MistakeLocation.COST_AND_GRADIENT
    mistakes = [
        Mistake(half, MistakeLocation.COST, cost_factor=2),
        Mistake(half, both, gradient_factor=2, cost_factor=2),
    ]
    for kind, factor in ((MistakeKind.MISSING_MEAN, problem.m), (MistakeKind.FLIPPED_SIGN, -1)):
        mistakes += [
            Mistake(kind, MistakeLocation.GRADIENT, gradient_factor=factor),
            Mistake(kind, MistakeLocation.COST, cost_factor=factor),
            Mistake(kind, both, gradient_factor=factor, cost_factor=factor),
        ]
    if problem.has_intercept and not problem.loss.has_ordered_classes:
        mistakes.append(Mistake(MistakeKind.NO_INTERCEPT, has_intercept=False))
    if problem.X.term_count < MAX_SEQUENTIAL_WEIGHTS:
        mistakes.append(Mistake(MistakeKind.SEQUENTIAL_UPDATE, updates_simultaneously=False))
    if problem.penalty.l2:
        mistakes += [
            Mistake(
                MistakeKind.PENALISED_INTERCEPT,
                cost_penalty_factors=PENALTY_WITH_INTERCEPT,
                gradient_penalty_factors=PENALTY_WITH_INTERCEPT,
            ),
            Mistake(half, MistakeLocation.COST, cost_penalty_factors=DOUBLED_PENALTY),
            Mistake(
                half,
                MistakeLocation.PENALTY,
                cost_penalty_factors=DOUBLED_PENALTY,
                gradient_penalty_factors=DOUBLED_PENALTY,
            ),
        ]
    return mistakes


@np.errstate(all="ignore")
def check_costs(
    problem: BlockedProblem,
    settings: RunSettings,
    pasted: PastedNumbers,
    iterations: list[int] | None,
) -> DescentCheck:
    """Compare the student's costs with ours, and look for a mistake that explains any difference.

    `iterations` holds the student's iteration number for each cost, or is None if none were given.
    """
    numberings = _possible_numberings(len(pasted.values), iterations, settings.iterations)

    def find_mismatches(descent: Descent) -> list[CostMismatch | None]:
        """Return the first mismatch under each numbering, or None where all the costs match."""
        copies = tee((cost for _, cost in descent), len(numberings))
        return [
            _first_mismatch(costs, pasted, numbering)
            for costs, numbering in zip(copies, numberings, strict=True)
        ]

    def plausibility(mismatch: CostMismatch) -> tuple[int, float]:
        """Rank a numbering by how long it agrees with our costs, and then by how near it comes."""
        return mismatch.position, -abs(mismatch.expected_cost - pasted.values[mismatch.position])

    mismatches = find_mismatches(_correct_descent(problem, settings))
    if None in mismatches:
        return DescentCheck(matches=True)
    for mistake in progress.track(candidate_mistakes(problem, settings)):
        mismatches_with_mistake = find_mismatches(_mistaken_descent(problem, settings, mistake))
        if None in mismatches_with_mistake:
            mismatch = mismatches[mismatches_with_mistake.index(None)]
            return DescentCheck(matches=False, mistake=mistake, first_mismatch=mismatch)
    mismatch = max(filter(None, mismatches), key=plausibility)
    return DescentCheck(matches=False, first_mismatch=mismatch)


@np.errstate(all="ignore")
def check_theta(
    problem: BlockedProblem, settings: RunSettings, matches_pasted: Callable[[Array], bool]
) -> DescentCheck:
    """Compare the student's final θ with ours, and look for a mistake that explains any difference.

    `matches_pasted(theta)` says whether `theta` equals the student's. Their loop may have run once
    too often or once too seldom, so the iterations next to the last are tried too.
    """
    last = settings.iterations

    def find_matching_iteration(descent: Descent) -> int | None:
        """Return the iteration at or next to the last whose θ matches, preferring the last."""
        near_last = islice(enumerate(descent), max(last - 1, 0), last + 2)
        matching = [iteration for iteration, (theta, _) in near_last if matches_pasted(theta)]
        if last in matching:
            return last
        return matching[0] if matching else None

    iteration = find_matching_iteration(_correct_descent(problem, settings))
    if iteration is not None:
        return DescentCheck(matches=True, iteration=iteration)
    mistakes_that_change_theta = [
        mistake
        for mistake in candidate_mistakes(problem, settings)
        if mistake.location is not MistakeLocation.COST
    ]
    for mistake in progress.track(mistakes_that_change_theta):
        if find_matching_iteration(_mistaken_descent(problem, settings, mistake)) is not None:
            return DescentCheck(matches=False, mistake=mistake)
    return DescentCheck(matches=False)


def _possible_numberings(
    cost_count: int, iterations: list[int] | None, last_iteration: int
) -> list[IntArray]:
    """Return the ways in which the pasted costs could correspond to our iterations.

    The student may record the cost before or after each update, and may count from 0 or from 1.
    A single cost with no iteration number may also be the final one.
    """
    as_given = np.arange(cost_count) if iterations is None else np.array(iterations)
    numberings = [as_given, as_given + 1]
    if as_given[0] > 0:
        numberings.append(as_given - 1)
    if iterations is None and cost_count == 1:
        numberings.append(np.array([last_iteration]))
    return numberings


def _first_mismatch(
    costs: Iterator[float], pasted: PastedNumbers, iterations: IntArray
) -> CostMismatch | None:
    """Return the first pasted cost that differs from `costs` at its iteration, if there is one."""
    consumed = 0
    for position, iteration in enumerate(iterations.tolist()):
        cost = next(islice(costs, iteration - consumed, None))
        consumed = iteration + 1
        if not pasted.matches(cost, position):
            return CostMismatch(position, iteration, cost)
    return None


def _correct_descent(problem: BlockedProblem, settings: RunSettings) -> Descent:
    """Yield θ and the cost at each iteration of our solver, repeating the last if it stops."""
    for state in descent_states(problem, settings):
        yield state.theta, float(state.cost)
    yield from repeat((state.theta, float(state.cost)))


def _mistaken_descent(problem: BlockedProblem, settings: RunSettings, mistake: Mistake) -> Descent:
    """Yield θ and the cost at each iteration of gradient descent with this mistake in its code.

    Once θ has overflowed, every cost is NaN.
    """
    learning_rate = settings.learning_rate or SOLVERS["gd"].default_learning_rate(problem) or 0.0
    l2 = problem.penalty.l2 / problem.m
    theta = starting_theta(problem, settings.start)
    if not mistake.has_intercept:
        theta[0] = 0

    def per_weight(intercept: float, others: float) -> Array:
        """Return a column with one value for any intercepts and another for the terms' weights."""
        return np.where(problem.penalty_mask, others, intercept)

    correct_penalty = per_weight(*CORRECT_PENALTY)
    extra_cost_penalty = per_weight(*mistake.cost_penalty_factors) - correct_penalty
    extra_gradient_penalty = per_weight(*mistake.gradient_penalty_factors) - correct_penalty
    is_updated = per_weight(intercept=mistake.has_intercept, others=True)
    gradient_factors = mistake.gradient_factor * is_updated

    def mistaken_cost_and_gradient(theta: Array) -> tuple[float, Array]:
        """Return the cost and the gradient as the student's code would compute them."""
        cost, gradient = problem.cost_and_gradient(theta)
        cost += l2 / 2 * (extra_cost_penalty * theta**2).sum()
        gradient = gradient + l2 * extra_gradient_penalty * theta
        return mistake.cost_factor * float(cost), gradient_factors * gradient

    while np.isfinite(theta).all():
        cost, gradient = mistaken_cost_and_gradient(theta)
        yield theta, cost
        if mistake.updates_simultaneously:
            theta = theta - learning_rate * gradient
        else:
            theta = theta.copy()
            for index in range(len(theta)):
                _, gradient = mistaken_cost_and_gradient(theta)
                theta[index] -= learning_rate * gradient[index]
    yield from repeat((theta, np.nan))
