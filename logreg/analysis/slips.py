"""Someone's own costs or weights against our descent, and against descent with a common slip."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from logreg.analysis.steps import states
from logreg.core import Array
from logreg.fitting import progress
from logreg.fitting.blocks import BlockedProblem
from logreg.fitting.methods import SOLVERS
from logreg.pipeline import starting_point
from logreg.settings import RunSettings

Descent = Iterator[tuple[Array, float]]  # θ and J, from step 0
ROUNDING = 2e-6  # single precision, or the same sums in another order


class Given(NamedTuple):
    values: Array
    units: Array  # of their last digits

    def agrees(self, ours: Array | float, at: int | slice = slice(None)) -> bool:
        """As far as their digits go. Numbers that have overflowed are all alike."""
        theirs = self.values[at]
        close = np.abs(theirs - ours) <= 0.51 * self.units[at] + ROUNDING * np.abs(theirs)
        return bool(np.where(np.isfinite(theirs), close, ~(np.abs(ours) < 1e30)).all())


@dataclass(frozen=True)
class Slip:
    name: str
    gradient: float = 1.0  # times the right one
    cost: float = 1.0
    penalty: float = 0.0  # more of it, in the cost
    pull: float = 0.0  # and in the gradient


class Parting(NamedTuple):
    """The first of their costs that is not ours."""

    at: int  # among theirs
    step: int
    ours: float


class Verdict(NamedTuple):
    matches: bool
    slip: Slip | None = None
    parting: Parting | None = None  # of costs
    step: int = 0  # at which their θ is ours, or else the last


def slips_for(problem: BlockedProblem, settings: RunSettings) -> list[Slip]:
    """They are slips in the batch descent that courses set."""
    if settings.solver != "gd" or problem.penalty.l1:
        return []
    m = problem.m
    slips = [Slip("mean", m), Slip("mean", m, m), Slip("mean", cost=m)]
    slips += [Slip("sign", -1), Slip("sign", cost=-1), Slip("sign", -1, -1), Slip("one by one")]
    slips += [Slip("no intercept")] * problem.intercept
    slips += [Slip("half", cost=2), Slip("half", 2, 2)]
    if problem.penalty.l2:
        slips += [
            Slip("penalised intercept"),
            Slip("half", penalty=1),
            Slip("half", penalty=1, pull=1),
        ]
    return slips


@np.errstate(all="ignore")
def check_costs(
    problem: BlockedProblem, settings: RunSettings, given: Given, steps: list[int] | None
) -> Verdict:
    """Their first cost may be from before the first step, or after it. A lone one may be last."""
    listed = np.arange(len(given.values)) if steps is None else np.array(steps)
    numberings = [listed, listed + 1, *[listed - 1] * int(listed[0] > 0)]
    numberings += [np.array([settings.iterations])] * (steps is None and len(listed) == 1)

    def partings(slip: Slip | None) -> Iterator[Parting | None]:
        for each in numberings:
            descent = _slipped(problem, settings, slip) if slip else _right(problem, settings)
            yield _parting(descent, given, each)

    ours = list(partings(None))
    if None in ours:
        return Verdict(True)
    parting = max(filter(None, ours), key=lambda each: each.at)
    for slip in progress.each(slips_for(problem, settings)):
        if None in partings(slip):
            return Verdict(False, slip, parting)
    return Verdict(False, None, parting)


@np.errstate(all="ignore")
def check_theta(
    problem: BlockedProblem, settings: RunSettings, is_theirs: Callable[[Array], bool]
) -> Verdict:
    """A loop may count its iterations one more, or one fewer."""
    last = settings.iterations

    def step_reached(descent: Descent) -> int | None:
        ends = islice(enumerate(descent), max(last - 1, 0), last + 2)
        found = [step for step, (theta, _) in ends if is_theirs(theta)]
        return last if last in found else next(iter(found), None)

    if (step := step_reached(_right(problem, settings))) is not None:
        return Verdict(True, step=step)
    for slip in progress.each([each for each in slips_for(problem, settings) if _moves(each)]):
        if step_reached(_slipped(problem, settings, slip)) is not None:
            return Verdict(False, slip, step=last)
    return Verdict(False, step=last)


def _moves(slip: Slip) -> bool:
    """Whether it changes θ, and not only the cost that is reported."""
    return slip.gradient != 1 or bool(slip.pull) or (slip.cost, slip.penalty) == (1, 0)


def _parting(descent: Descent, given: Given, steps: np.ndarray) -> Parting | None:
    done = 0
    for at, step in enumerate(steps.tolist()):
        _, cost = next(islice(descent, step - done, None))
        done = step + 1
        if not given.agrees(cost, at):
            return Parting(at, step, cost)
    return None


def _right(problem: BlockedProblem, settings: RunSettings) -> Descent:
    for state in states(problem, settings):
        yield state.theta, float(state.cost)
    while True:  # the solver has arrived
        yield state.theta, float(state.cost)


def _slipped(problem: BlockedProblem, settings: RunSettings, slip: Slip) -> Descent:
    rate = settings.learning_rate or SOLVERS["gd"].default_rate(problem) or 0.0
    theta, l2 = starting_point(problem, settings.start), problem.penalty.l2 / problem.m
    shares = np.ones((len(theta), 1))
    shares[0] = 0
    if slip.name == "no intercept":
        theta[0] = 0
    # What is penalised beyond what is right.
    more_cost, more_pull = slip.penalty * shares, slip.pull * shares
    if slip.name == "penalised intercept":
        more_cost = more_pull = 1 - shares

    def measure(theta: Array) -> tuple[float, Array]:
        cost, gradient = problem.cost_and_gradient(theta)
        cost += l2 / 2 * (more_cost * theta**2).sum()
        gradient = slip.gradient * (gradient + l2 * more_pull * theta)
        return slip.cost * float(cost), gradient * (shares if slip.name == "no intercept" else 1)

    while True:
        cost, gradient = measure(theta)
        yield theta, cost
        if slip.name != "one by one":
            theta = theta - rate * gradient
            continue
        theta = theta.copy()
        for at in range(len(theta)):
            theta[at] -= rate * measure(theta)[1][at]
