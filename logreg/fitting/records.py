"""The record of a solver's run, and the recorder that builds it in a bounded amount of memory."""

from collections.abc import Container
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from logreg.common.progress import start_stopwatch
from logreg.core import Array

IterationArray = NDArray[np.int64]

EARLY_ITERATIONS = 30  # these first iterations are all recorded
MAX_CURVE_POINTS = 400  # the most costs in a run
MAX_PATH_POINTS = 200  # the most thetas in a run
MAX_BUFFERED_COSTS = 20_000  # a recorder downsamples its costs whenever it holds this many
INTERIM_CURVE_POINTS = 10 * MAX_CURVE_POINTS  # enough to be downsampled again at the end

RECENT_ITERATIONS = 50  # the test for oscillation looks at this many of the last costs
MIN_RISE = 1e-9  # a smaller relative rise in the cost is only rounding
MIN_NOISY_RISE = 1e-2  # mini-batches always make the cost jitter, so only a large rise counts
ITERATIONS_PER_RISE = 5  # a run oscillates if its cost rises at least once in this many
MIN_JUMP = 1e-6  # a smaller relative change in theta is not a jump
RETURN_PRECISION = 100  # theta has returned if it is this many times closer than it jumped


class RunStatus(StrEnum):
    """How a run ended. The values appear in the JSON summary and in an estimator's `status_`."""

    CONVERGED = "converged"
    UNFINISHED = "unfinished"  # it ran out of iterations, was stopped, or has no optimum
    DIVERGED = "diverged"


class RunEnding(StrEnum):
    """A `RunStatus` with oscillation as a case of its own. Project files store the values."""

    CONVERGED = "converged"
    UNFINISHED = "unfinished"
    DIVERGED = "diverged"
    OSCILLATING = "oscillating"


@dataclass(frozen=True, eq=False)
class Run:
    """The result of one solver's training run, with a sample of its history."""

    theta: Array  # at the last iteration
    status: RunStatus
    iterations: int
    cost: float  # at the last iteration
    learning_rate: float | None  # None if the solver has no learning rate
    is_oscillating: bool  # only an unfinished run can be
    seconds: float
    cost_iterations: IterationArray  # the iterations, from 0, at which `costs` were recorded
    costs: Array
    path_iterations: IterationArray  # the iterations, from 0, at which `path` was recorded
    path: Array  # a stack of thetas, shaped (len(path_iterations), n + 1, k)

    @property
    def ending(self) -> RunEnding:
        """The status, or OSCILLATING for an unfinished run that oscillates."""
        return RunEnding.OSCILLATING if self.is_oscillating else RunEnding(self.status.value)


def path_schedule(iterations: int) -> frozenset[int]:
    """Return the iterations at which to record theta: all early ones, then geometrically fewer.

    The gaps are odd, so that the record shows both sides of a path that zigzags.
    """
    schedule = list(range(EARLY_ITERATIONS + 1))
    points_left = MAX_PATH_POINTS - len(schedule) - 1  # one is reserved for the last iteration
    while schedule[-1] < iterations and points_left:
        latest = schedule[-1]
        gap = latest * ((iterations / latest) ** (1 / points_left) - 1)
        odd_gap = int(gap / 2) * 2 + 1
        schedule.append(latest + odd_gap)
        points_left -= 1
    return frozenset(schedule)


def downsample_costs(
    iterations: IterationArray, costs: Array, max_points: int
) -> tuple[IterationArray, Array]:
    """Reduce a cost curve to at most `max_points`, without losing its spikes and dips.

    This keeps the early iterations and the last one. It divides the others into ever longer
    intervals, and keeps the lowest and the highest cost of each.
    """
    if len(iterations) <= max_points:
        return iterations, costs
    interval_count = (max_points - EARLY_ITERATIONS - 1) // 2
    fractions = (np.arange(interval_count) / interval_count) ** 2
    edges = EARLY_ITERATIONS + (iterations[-1] - EARLY_ITERATIONS) * fractions
    starts = np.unique(np.r_[:EARLY_ITERATIONS, np.searchsorted(iterations, edges)])
    lengths = np.diff(starts, append=len(iterations))
    is_retained = np.zeros(len(iterations), dtype=bool)
    for extreme in (np.minimum, np.maximum):
        extreme_indices = np.flatnonzero(costs == extreme.reduceat(costs, starts).repeat(lengths))
        first_in_each_interval = extreme_indices[np.searchsorted(extreme_indices, starts)]
        is_retained[first_in_each_interval] = True
    is_retained[-1] = True
    return iterations[is_retained], costs[is_retained]


class RunRecorder:
    """Collects the cost of every iteration, and the theta of those in `schedule`, to build a `Run`.

    The caller sets `status` when the run ends. `is_noisy` says that the solver uses mini-batches.
    """

    def __init__(
        self, learning_rate: float | None, schedule: Container[int], *, is_noisy: bool = False
    ) -> None:
        self.learning_rate = learning_rate
        self.status = RunStatus.UNFINISHED
        self.count = 0  # of the states recorded, including the starting state
        self._schedule = schedule
        self._stopwatch = start_stopwatch()
        self._min_rise = MIN_NOISY_RISE if is_noisy else MIN_RISE
        self._path: dict[int, Array] = {}
        self._older_curve: tuple[IterationArray, Array] = np.empty(0, np.int64), np.empty(0)
        self._newer_costs: list[float] = []  # one for every iteration after the older curve

    def add(self, cost: float, theta: Array) -> None:
        """Record the next iteration."""
        if self.count in self._schedule:
            self._path[self.count] = theta
        self._last_theta = theta
        self.count += 1
        self._newer_costs.append(cost)
        if len(self._newer_costs) >= MAX_BUFFERED_COSTS:
            self._downsample_older_costs()

    def to_run(self) -> Run:
        """Return the run up to the last recorded iteration. Recording may continue afterwards."""
        status = self.status
        seconds = self._stopwatch()
        iterations, costs = self._cost_curve()
        last_iteration = int(iterations[-1])
        path = self._path | {last_iteration: self._last_theta}
        thetas = np.array(list(path.values()))
        is_oscillating = status is RunStatus.UNFINISHED and (
            self._cost_oscillates() or _alternates_between_two_points(thetas)
        )
        iterations, costs = downsample_costs(iterations, costs, MAX_CURVE_POINTS)
        return Run(
            theta=thetas[-1].copy(),
            status=status,
            iterations=last_iteration,
            cost=float(costs[-1]),
            learning_rate=self.learning_rate,
            is_oscillating=is_oscillating,
            seconds=seconds,
            cost_iterations=iterations,
            costs=costs,
            path_iterations=np.array(list(path)),
            path=thetas,
        )

    def _downsample_older_costs(self) -> None:
        """Free memory by downsampling all costs but the recent ones, which must stay complete."""
        iterations, costs = self._cost_curve()
        self._older_curve = downsample_costs(
            iterations[:-RECENT_ITERATIONS], costs[:-RECENT_ITERATIONS], INTERIM_CURVE_POINTS
        )
        del self._newer_costs[:-RECENT_ITERATIONS]

    def _cost_curve(self) -> tuple[IterationArray, Array]:
        """Return all the iterations whose costs are still held, and those costs."""
        older_iterations, older_costs = self._older_curve
        newer_iterations = np.arange(self.count - len(self._newer_costs), self.count)
        return (
            np.concatenate([older_iterations, newer_iterations]),
            np.concatenate([older_costs, self._newer_costs]),
        )

    def _cost_oscillates(self) -> bool:
        """Return whether the cost rose in a fifth of the recent iterations, or lately doubled."""
        recent = np.array(self._newer_costs[-RECENT_ITERATIONS:])
        rises = np.count_nonzero(np.diff(recent) > self._min_rise * recent[:-1])
        rises_often = rises >= max(1, (len(recent) - 1) / ITERATIONS_PER_RISE)
        # Log loss can also fall for many iterations and then jump back up in one.
        later_half = recent[len(recent) // 2 :]
        has_doubled = (np.diff(later_half) > later_half[:-1]).any()
        return bool(rises_often or has_doubled)


def _alternates_between_two_points(path: Array) -> bool:
    """Return whether theta jumps back and forth. The cost may be equal at both, and hide this."""
    if len(path) < 4:
        return False
    # Leave out the last theta, because its gap from the one before may be even.
    first, second, third = path[-4:-1]
    jump = np.abs(third - second).max()
    has_jumped = jump > MIN_JUMP * np.abs(third).max()
    return bool(has_jumped and np.abs(third - first).max() < jump / RETURN_PRECISION)
