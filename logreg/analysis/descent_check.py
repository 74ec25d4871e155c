"""Someone's own costs or weights against our descent, and against descent with a common slip."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice, repeat, tee
from typing import NamedTuple

import numpy as np

from logreg.analysis.replay import descent_states
from logreg.common import progress
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.solver_registry import SOLVERS
from logreg.model.run import starting_theta
from logreg.settings import RunSettings

Descent = Iterator[tuple[Array, float]]  # θ and J, from step 0
ROUNDING = 2e-6  # single precision, or the same sums in another order
MAX_SEQUENTIAL_WEIGHTS = 40  # weights, each of which takes a gradient of its own


class MistakeKind(StrEnum):
    """A common mistake in a student's code for gradient descent."""

    MISSING_HALF = "half"
    MISSING_MEAN = "mean"
    FLIPPED_SIGN = "sign"
    NO_INTERCEPT = "no intercept"
    SEQUENTIAL_UPDATE = "one by one"
    PENALISED_INTERCEPT = "penalised intercept"


class MistakeLocation(StrEnum):
    """The part of the student's code that holds the mistake."""

    COST = "cost"
    GRADIENT = "gradient"
    COST_AND_GRADIENT = "cost and gradient"
    PENALTY = "penalty"


class PastedNumbers(NamedTuple):
    values: Array
    resolutions: Array  # of their last digits

    def matches(self, ours: Array | float, at: int | slice = slice(None)) -> bool:
        """As far as their digits go. Numbers that have overflowed are all alike."""
        theirs = self.values[at]
        close = np.abs(theirs - ours) <= 0.51 * self.resolutions[at] + ROUNDING * np.abs(theirs)
        return bool(np.where(np.isfinite(theirs), close, ~(np.abs(ours) < 1e30)).all())


@dataclass(frozen=True)
class Mistake:
    kind: MistakeKind
    location: MistakeLocation = MistakeLocation.GRADIENT
    gradient_factor: float = 1.0  # times the right one
    cost_factor: float = 1.0
    # How often the intercept and the other weights are penalised, in the cost and the gradient.
    cost_penalty_factors: tuple[int, int] = (0, 1)
    gradient_penalty_factors: tuple[int, int] = (0, 1)
    has_intercept: bool = True
    updates_simultaneously: bool = True  # the weights are updated


class CostMismatch(NamedTuple):
    """The first of their costs that is not ours."""

    position: int  # among theirs
    iteration: int
    expected_cost: float


class DescentCheck(NamedTuple):
    matches: bool
    mistake: Mistake | None = None
    first_mismatch: CostMismatch | None = None  # of costs
    iteration: int = 0  # at which their θ is ours


def candidate_mistakes(problem: BlockedProblem, settings: RunSettings) -> list[Mistake]:
    """They are slips in the batch descent that courses set."""
    if settings.solver != "gd" or problem.penalty.l1:
        return []
    slips = [
        Mistake(MistakeKind.MISSING_HALF, MistakeLocation.COST, cost_factor=2),
        Mistake(MistakeKind.MISSING_HALF, MistakeLocation.COST_AND_GRADIENT, 2, 2),
    ]
    for name, by in ((MistakeKind.MISSING_MEAN, problem.m), (MistakeKind.FLIPPED_SIGN, -1)):
        slips += [
            Mistake(name, gradient_factor=by),
            Mistake(name, MistakeLocation.COST, cost_factor=by),
            Mistake(name, MistakeLocation.COST_AND_GRADIENT, by, by),
        ]
    slips += [Mistake(MistakeKind.NO_INTERCEPT, has_intercept=False)] * problem.has_intercept
    slips += [Mistake(MistakeKind.SEQUENTIAL_UPDATE, updates_simultaneously=False)] * (
        problem.X.term_count < MAX_SEQUENTIAL_WEIGHTS
    )
    if problem.penalty.l2:
        slips += [
            Mistake(
                MistakeKind.PENALISED_INTERCEPT,
                cost_penalty_factors=(1, 1),
                gradient_penalty_factors=(1, 1),
            ),
            Mistake(MistakeKind.MISSING_HALF, MistakeLocation.COST, cost_penalty_factors=(0, 2)),
            Mistake(
                MistakeKind.MISSING_HALF,
                MistakeLocation.PENALTY,
                cost_penalty_factors=(0, 2),
                gradient_penalty_factors=(0, 2),
            ),
        ]
    return slips


@np.errstate(all="ignore")
def check_costs(
    problem: BlockedProblem, settings: RunSettings, given: PastedNumbers, steps: list[int] | None
) -> DescentCheck:
    """Their first cost may be from before the first step, or after it. A lone one may be last."""
    listed = np.arange(len(given.values)) if steps is None else np.array(steps)
    numberings = [listed, listed + 1, *[listed - 1] * int(listed[0] > 0)]
    numberings += [np.array([settings.iterations])] * (steps is None and len(listed) == 1)

    def partings(descent: Descent) -> list[CostMismatch | None]:
        copies = tee((cost for _, cost in descent), len(numberings))
        return list(map(_parting, copies, repeat(given), numberings))

    ours = partings(_right(problem, settings))
    if None in ours:
        return DescentCheck(True)
    for slip in progress.track(candidate_mistakes(problem, settings)):
        if None in (slipped := partings(_slipped(problem, settings, slip))):
            return DescentCheck(False, slip, ours[slipped.index(None)])
    # Their numbering is the one that agrees the longest, and then comes the nearest.
    parting = max(
        filter(None, ours),
        key=lambda p: (p.position, -abs(p.expected_cost - given.values[p.position])),
    )
    return DescentCheck(False, None, parting)


@np.errstate(all="ignore")
def check_theta(
    problem: BlockedProblem, settings: RunSettings, is_theirs: Callable[[Array], bool]
) -> DescentCheck:
    """A loop may count its iterations one more, or one fewer."""
    last = settings.iterations

    def step_reached(descent: Descent) -> int | None:
        ends = islice(enumerate(descent), max(last - 1, 0), last + 2)
        found = [step for step, (theta, _) in ends if is_theirs(theta)]
        return last if last in found else next(iter(found), None)

    if (step := step_reached(_right(problem, settings))) is not None:
        return DescentCheck(True, iteration=step)
    for slip in progress.track(
        [
            each
            for each in candidate_mistakes(problem, settings)
            if each.location is not MistakeLocation.COST
        ]
    ):
        if step_reached(_slipped(problem, settings, slip)) is not None:
            return DescentCheck(False, slip)
    return DescentCheck(False)


def _parting(
    costs: Iterator[float], given: PastedNumbers, steps: np.ndarray
) -> CostMismatch | None:
    done = 0
    for at, step in enumerate(steps.tolist()):
        cost = next(islice(costs, step - done, None))
        done = step + 1
        if not given.matches(cost, at):
            return CostMismatch(at, step, cost)
    return None


def _right(problem: BlockedProblem, settings: RunSettings) -> Descent:
    for state in descent_states(problem, settings):
        yield state.theta, float(state.cost)
    yield from repeat((state.theta, float(state.cost)))  # the solver has arrived


def _slipped(problem: BlockedProblem, settings: RunSettings, slip: Mistake) -> Descent:
    rate = settings.learning_rate or SOLVERS["gd"].default_learning_rate(problem) or 0.0
    theta, l2 = starting_theta(problem, settings.start), problem.penalty.l2 / problem.m
    theta[0] *= slip.has_intercept

    def by_weight(first: float, others: float) -> Array:
        return np.where(np.arange(len(theta)) == 0, first, others)[:, None]

    more_cost, more_pull = (
        by_weight(*each) - by_weight(0, 1)
        for each in (slip.cost_penalty_factors, slip.gradient_penalty_factors)
    )
    scale = slip.gradient_factor * by_weight(slip.has_intercept, 1)

    def measure(theta: Array) -> tuple[float, Array]:
        cost, gradient = problem.cost_and_gradient(theta)
        cost += l2 / 2 * (more_cost * theta**2).sum()
        return slip.cost_factor * float(cost), scale * (gradient + l2 * more_pull * theta)

    while np.isfinite(theta).all():
        cost, gradient = measure(theta)
        yield theta, cost
        theta = theta - rate * gradient if slip.updates_simultaneously else theta.copy()
        for at in () if slip.updates_simultaneously else range(len(theta)):
            theta[at] -= rate * measure(theta)[1][at]
    yield from repeat((theta, np.nan))
