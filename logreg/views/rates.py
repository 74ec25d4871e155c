"""Runs at every learning rate on the slider: for frames sent ahead, and to find the best."""

import math
from dataclasses import dataclass, replace

from logreg.charts.costs import rates_figure
from logreg.charts.figure import Figure
from logreg.experiment import PROBLEM, Experiment
from logreg.fitting import progress
from logreg.fitting.methods import SOLVERS, safe_rate
from logreg.fitting.records import Run
from logreg.fitting.runs import train, train_many

MANTISSAS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
MOST_DECADES = 8
# Frames are sent ahead only if all their runs together take about a second or less.
MOST_WORK_AHEAD = 2_000_000_000
MOST_ITERATIONS_AHEAD = 5000


def round_numbers(lowest_power: int, highest_power: int) -> list[float]:
    """Ten to a decade, nearly evenly spaced on a log scale."""
    powers = range(lowest_power, highest_power)
    return [
        *(float(f"{m}e{power}") for power in powers for m in MANTISSAS),
        float(f"1e{highest_power}"),
    ]


@dataclass(frozen=True)
class Rates:
    experiment: Experiment

    @property
    def default(self) -> float | None:
        settings = self.experiment.settings
        return SOLVERS[settings.solver].default_rate(
            self.experiment.problems[0], settings.batch_size
        )

    @property
    def values(self) -> list[float]:
        """0.0001 to 1,000, moved if the data's own rate lies near either end or beyond."""
        usual = math.floor(math.log10(self.default or 1))
        low, high = min(-4, usual - 2), max(3, usual + 2)
        if usual < 0:
            return round_numbers(low, min(high, low + MOST_DECADES))
        return round_numbers(max(low, high - MOST_DECADES), high)

    @property
    def is_cheap(self) -> bool:
        settings = self.experiment.settings
        return (
            SOLVERS[settings.solver].trains_many
            and not self.experiment.is_large
            and settings.iterations <= MOST_ITERATIONS_AHEAD
            and self._work(len(self.values)) <= MOST_WORK_AHEAD
        )

    @property
    def key(self) -> tuple[object, ...]:
        """Everything about the run but its rate."""
        return replace(self.experiment.settings, learning_rate=None).key("run")

    @property
    def runs(self) -> list[Run]:
        """On a large file they use the preview's rows, and costly ones only every third rate."""
        experiment, settings = self.experiment, self.experiment.settings

        def compute(_: object) -> list[Run]:
            values, steps = self.values if self.is_cheap else self.values[::3], settings.iterations
            same = experiment.small_problems[0], settings.solver, experiment.small_lowest
            if SOLVERS[settings.solver].trains_many:
                return train_many(*same, values, iterations=steps)
            size, seed = settings.batch_size, settings.seed
            return [
                train(*same, rate=rate, iterations=steps, batch_size=size, seed=seed)
                for rate in progress.each(values)
            ]

        return experiment.stage("rates", PROBLEM, compute, self.key, doing="Trying each rate")

    @property
    def best(self) -> Run:
        """The lowest training cost; among those that converge, the fewest steps."""
        runs = self.runs
        converged = [run for run in runs if run.status == "converged"]
        if converged:
            return min(converged, key=lambda run: run.iterations)
        return min(runs, key=lambda run: (run.status == "diverged", run.cost))

    @property
    def figure(self) -> Figure:
        is_plain = self.experiment.settings.solver == "gd"
        safe = safe_rate(self.experiment.small_problems[0]) if is_plain else None
        return rates_figure(self.runs, safe, self.best)

    def _work(self, rates: int) -> int:
        problem = self.experiment.problems[0]
        per_step: int = len(problem.y) * (problem.X.width + 20) * problem.outputs
        return per_step * rates * self.experiment.settings.iterations
