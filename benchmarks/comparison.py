"""Times our fits against those of other libraries (the peers), at the same accuracy.

The times include each library's checks of its input, but not the time to one-hot encode the data
for a peer. `peers` has a comparison for each family.
"""

import math
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder

from logreg.core import Array

MAX_COST_GAP = 1e-8  # a fit is accurate if its cost is within this share of the optimum's
TOLERANCES = [10 ** (-half / 2) for half in range(2, 25)]  # from 0.1 to 1e-12
# Where the search for each peer's tolerance starts. This only saves time.
FIRST_TOLERANCES = {
    "Ridge": 0.1,
    "glum": 1e-2,
    "glum, sparse": 1e-2,
    "newton-cholesky": 1e-3,
    "polr": 1e-8,
}
DEFAULT_FIRST_TOLERANCE = 1e-4
MAX_SLOWDOWN = 1.5  # a peer this many times slower than the best so far is not tuned further
SLOWDOWN_GRACE_SECONDS = 0.05  # added to that limit, so that noise cannot end a quick search

TIMING_SECONDS = 0.7  # `best_time` repeats its work for about this long
MAX_TIMING_RUNS = 200
MAX_SECONDS_TO_REPEAT = 2  # a slower peer is timed only once
BLAS_SPIN_SECONDS = 0.15  # BLAS threads keep a core busy for about this long after their work

FitAtTolerance = Callable[[float], Any]  # fits a peer with this tolerance, and returns the model


@dataclass(frozen=True)
class Timing:
    """How long a fit took at some tolerance, and whether it reached the optimum."""

    seconds: float
    tol: float
    is_accurate: bool  # if not, an accurate fit would take at least `seconds`


def best_time(work: Callable[[], object], *, min_runs: int = 3) -> float:
    """Call `work` repeatedly, at least `min_runs` times, and return its fewest seconds."""
    time.sleep(BLAS_SPIN_SECONDS)  # so that the previous measurement does not slow this one
    times: list[float] = []
    while len(times) < min_runs or (sum(times) < TIMING_SECONDS and len(times) < MAX_TIMING_RUNS):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def one_hot_encode(X: pd.DataFrame) -> sparse.csr_matrix:
    """Return the numeric columns, followed by an indicator for every level but the first."""
    indicators = OneHotEncoder(drop="first").fit_transform(X.select_dtypes("category"))
    return sparse.hstack([X.select_dtypes("number").to_numpy(), indicators], format="csr")


class PeerComparison(ABC):
    """Times our fit of one dataset and the peers' fits, each to the same cost."""

    def __init__(self, X: Any, y: Array) -> None:
        self.X = X
        self.y = y
        self.matrix = one_hot_encode(X) if isinstance(X, pd.DataFrame) else X
        self.min_cost = self._cost(self._fit_logreg(1e-20))

    @abstractmethod
    def _fit_logreg(self, tol: float) -> Any:
        """Return our own fit, to within this relative gap in cost."""

    @abstractmethod
    def _peers(self) -> dict[str, FitAtTolerance]:
        """Return the peers that can fit this dataset, by name."""

    @abstractmethod
    def _cost(self, model: Any) -> float:
        """Return a fitted model's cost. It is written out here, so logreg does not judge itself."""

    def time_logreg(self) -> Timing:
        """Time our own fit."""
        seconds = best_time(lambda: self._fit_logreg(MAX_COST_GAP))
        return Timing(seconds, MAX_COST_GAP, self._is_accurate(self._fit_logreg(MAX_COST_GAP)))

    def time_peers(self) -> dict[str, Timing]:
        """Time each peer at the loosest tolerance at which it is accurate. The keys are names."""
        timings: dict[str, Timing] = {}
        for name, fit in self._peers().items():
            accurate_times = [timing.seconds for timing in timings.values() if timing.is_accurate]
            max_seconds = (
                MAX_SLOWDOWN * min(accurate_times, default=math.inf) + SLOWDOWN_GRACE_SECONDS
            )
            first_tolerance = FIRST_TOLERANCES.get(name, DEFAULT_FIRST_TOLERANCE)
            with warnings.catch_warnings(action="ignore"):
                timings[name] = self._time_at_loosest_tolerance(fit, first_tolerance, max_seconds)
        return timings

    def _time_at_loosest_tolerance(
        self, fit: FitAtTolerance, first_tolerance: float, max_seconds: float
    ) -> Timing:
        """Search `TOLERANCES` for the loosest that gives an accurate fit, and time the fit there.

        The search stops early, with an inaccurate result, once a fit takes over `max_seconds`.
        """
        index = TOLERANCES.index(first_tolerance)
        timing = self._time_once(fit, TOLERANCES[index])
        while timing.is_accurate and index > 0:
            looser = self._time_once(fit, TOLERANCES[index - 1])
            if not looser.is_accurate:
                break
            index -= 1
            timing = looser
        while (
            not timing.is_accurate and timing.seconds < max_seconds and index + 1 < len(TOLERANCES)
        ):
            index += 1
            timing = self._time_once(fit, TOLERANCES[index])
        if not timing.is_accurate or timing.seconds > max_seconds:
            return timing
        if timing.seconds > MAX_SECONDS_TO_REPEAT:
            return timing
        repeated_seconds = best_time(lambda: fit(timing.tol), min_runs=1)
        return Timing(min(timing.seconds, repeated_seconds), timing.tol, is_accurate=True)

    def _time_once(self, fit: FitAtTolerance, tol: float) -> Timing:
        """Fit a peer once at this tolerance, and return its time and whether it was accurate."""
        started = time.perf_counter()
        model = fit(tol)
        seconds = getattr(model, "seconds", time.perf_counter() - started)  # R times itself
        return Timing(seconds, tol, self._is_accurate(model))

    def _is_accurate(self, model: Any) -> bool:
        """Return whether the model's cost is within `MAX_COST_GAP` of the optimum's."""
        gap = self._cost(model) / self.min_cost - 1
        if gap < -MAX_COST_GAP / 100:
            raise RuntimeError(f"{model} found a lower cost than the supposed optimum.")
        return gap <= MAX_COST_GAP
