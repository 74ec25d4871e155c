"""What a solver did, and how that is recorded in bounded memory."""

from collections.abc import Container
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from logreg.common.progress import start_stopwatch
from logreg.core import Array

IterationArray = NDArray[np.int64]

EARLY_ITERATIONS = 30  # all of which are recorded
MAX_CURVE_POINTS = 400
MAX_PATH_POINTS = 200
RECENT_ITERATIONS = 50  # over which a run is judged to oscillate
MAX_BUFFERED_COSTS = 20_000  # costs held in full before they are thinned


class RunStatus(StrEnum):
    """How a run ended. The values appear in the JSON summary and in an estimator's `status_`."""

    CONVERGED = "converged"
    UNFINISHED = "unfinished"
    DIVERGED = "diverged"


class RunEnding(StrEnum):
    """A `RunStatus` with oscillation as a case of its own. Project files store the values."""

    CONVERGED = "converged"
    UNFINISHED = "unfinished"
    DIVERGED = "diverged"
    OSCILLATING = "oscillating"


@dataclass(frozen=True, eq=False)
class Run:
    theta: Array
    status: RunStatus
    iterations: int
    cost: float
    learning_rate: float | None  # None where the solver has no learning rate
    is_oscillating: bool
    seconds: float
    cost_iterations: IterationArray  # the steps, from 0, at which `costs` were taken
    costs: Array
    path_iterations: IterationArray  # the steps, from 0, at which `path` was taken
    path: Array  # (p, n + 1, k)

    @property
    def ending(self) -> RunEnding:
        return RunEnding.OSCILLATING if self.is_oscillating else RunEnding(self.status.value)


def path_schedule(iterations: int) -> frozenset[int]:
    """The steps whose theta is kept. Gaps are odd, so a zigzag is seen from both of its sides."""
    later = MAX_PATH_POINTS - EARLY_ITERATIONS - 2
    steps = list(range(EARLY_ITERATIONS + 1))
    while steps[-1] < iterations and later:
        gap = steps[-1] * ((iterations / steps[-1]) ** (1 / later) - 1)
        steps.append(steps[-1] + int(gap / 2) * 2 + 1)
        later -= 1
    return frozenset(steps)


def downsample_costs(
    steps: IterationArray, costs: Array, points: int
) -> tuple[IterationArray, Array]:
    """Keep the first steps, the last, and the lowest and highest cost of ever longer intervals."""
    if len(steps) <= points:
        return steps, costs
    intervals = (points - EARLY_ITERATIONS - 1) // 2
    edges = (
        EARLY_ITERATIONS + (steps[-1] - EARLY_ITERATIONS) * (np.arange(intervals) / intervals) ** 2
    )
    starts = np.unique(np.r_[:EARLY_ITERATIONS, np.searchsorted(steps, edges)])
    lengths = np.diff(starts, append=len(steps))
    keep = np.zeros(len(steps), dtype=bool)
    for extreme in (np.minimum, np.maximum):
        reached = np.flatnonzero(costs == extreme.reduceat(costs, starts).repeat(lengths))
        keep[reached[np.searchsorted(reached, starts)]] = True
    keep[-1] = True
    return steps[keep], costs[keep]


class RunRecorder:
    """Collects a cost for every step and a theta for the scheduled ones."""

    def __init__(
        self, rate: float | None, schedule: Container[int], *, noisy: bool = False
    ) -> None:
        self.learning_rate, self._schedule, self._stopwatch = rate, schedule, start_stopwatch()
        # Mini-batches always make the cost jitter, so only a large rise counts against them.
        self.least_rise = 1e-2 if noisy else 1e-9
        self.status: RunStatus = RunStatus.UNFINISHED
        self.count = 0
        self._costs: list[float] = []  # of the steps since the last thinning
        self._path: dict[int, Array] = {}
        self._thinned: tuple[IterationArray, Array] = np.empty(0, np.int64), np.empty(0)

    def add(self, cost: float, theta: Array) -> None:
        if self.count in self._schedule:
            self._path[self.count] = theta
        self._theta = theta
        self.count += 1
        self._costs.append(cost)
        if len(self._costs) >= MAX_BUFFERED_COSTS:
            self._make_room()

    def to_run(self) -> Run:
        """Up to the last step recorded."""
        status, seconds = self.status, self._stopwatch()
        steps, costs = self._curve()
        last = int(steps[-1])
        path = self._path | {last: self._theta}
        thetas = np.array(list(path.values()))
        oscillating = status == RunStatus.UNFINISHED and (self._cost_bounces() or _flips(thetas))
        steps, costs = downsample_costs(steps, costs, MAX_CURVE_POINTS)
        return Run(
            theta=thetas[-1].copy(),
            status=status,
            iterations=last,
            cost=float(costs[-1]),
            learning_rate=self.learning_rate,
            is_oscillating=oscillating,
            seconds=seconds,
            cost_iterations=steps,
            costs=costs,
            path_iterations=np.array(list(path)),
            path=thetas,
        )

    def _make_room(self) -> None:
        """Thin all but the recent costs, finely enough for them to be thinned again at the end."""
        steps, costs = self._curve()
        self._thinned = downsample_costs(
            steps[:-RECENT_ITERATIONS], costs[:-RECENT_ITERATIONS], 10 * MAX_CURVE_POINTS
        )
        del self._costs[:-RECENT_ITERATIONS]

    def _curve(self) -> tuple[IterationArray, Array]:
        steps, costs = self._thinned
        newer = np.arange(self.count - len(self._costs), self.count)
        return np.concatenate([steps, newer]), np.concatenate([costs, self._costs])

    def _cost_bounces(self) -> bool:
        recent = np.array(self._costs[-RECENT_ITERATIONS:])
        rises = np.count_nonzero(np.diff(recent) > self.least_rise * recent[:-1])
        late = recent[len(recent) // 2 :]  # log loss can also sink for a while and then leap
        return bool(rises >= max(1, (len(recent) - 1) / 5) or (np.diff(late) > late[:-1]).any())


def _flips(path: Array) -> bool:
    """Whether theta jumps between two points, which the cost hides if they are equally high."""
    if len(path) < 4:
        return False
    first, second, third = path[-4:-1]
    jump = np.abs(third - second).max()
    return bool(jump > 1e-6 * np.abs(third).max() and np.abs(third - first).max() < jump / 100)
