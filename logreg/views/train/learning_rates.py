"""The learning rates on the slider, and the runs at them."""

import math
from dataclasses import dataclass, replace

from logreg.analysis.solver_sweeps import best_run, run_at_learning_rates
from logreg.charts.figure import Figure
from logreg.charts.tuning import learning_rates_figure
from logreg.experiment import Experiment
from logreg.fitting.records import Run
from logreg.fitting.solver_registry import SOLVERS, safe_learning_rate
from logreg.settings import RunSettings

MANTISSAS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
MAX_DECADES = 8
# Frames are sent ahead only if all their runs together take about a second or less.
MAX_PRECOMPUTED_WORK = 2_000_000_000
MAX_PRECOMPUTED_ITERATIONS = 5000


def log_spaced_values(lowest_power: int, highest_power: int) -> list[float]:
    """Ten to a decade, nearly evenly spaced on a log scale."""
    powers = range(lowest_power, highest_power)
    return [
        *(float(f"{m}e{power}") for power in powers for m in MANTISSAS),
        float(f"1e{highest_power}"),
    ]


@dataclass(frozen=True)
class LearningRateView:
    experiment: Experiment

    @property
    def default(self) -> float | None:
        settings = self.experiment.settings
        return SOLVERS[settings.solver].default_learning_rate(
            self.experiment.training.problems[0], settings.batch_size
        )

    @property
    def slider_values(self) -> list[float]:
        """0.0001 to 1,000, moved if the data's own rate lies near either end or beyond."""
        usual = math.floor(math.log10(self.default or 1))
        low, high = min(-4, usual - 2), max(3, usual + 2)
        if usual < 0:
            return log_spaced_values(low, min(high, low + MAX_DECADES))
        return log_spaced_values(max(low, high - MAX_DECADES), high)

    @property
    def is_cheap_to_precompute(self) -> bool:
        settings = self.experiment.settings
        return (
            SOLVERS[settings.solver].can_train_many
            and not self.experiment.data.is_large
            and settings.iterations <= MAX_PRECOMPUTED_ITERATIONS
            and self._work(len(self.slider_values)) <= MAX_PRECOMPUTED_WORK
        )

    @property
    def runs(self) -> list[Run]:
        """On a large file they use the preview's rows, and costly ones only every third rate."""
        experiment, rates = (
            self.experiment,
            self.slider_values if self.is_cheap_to_precompute else self.slider_values[::3],
        )
        settings = replace(experiment.settings.subset(RunSettings), learning_rate=None)
        return experiment.work(
            run_at_learning_rates, experiment.training.preview_problems[0], experiment.training.preview_optimum, rates, settings,
            doing="Trying each rate",
        )  # fmt: skip

    @property
    def best_run(self) -> Run:
        return best_run(self.runs)

    @property
    def figure(self) -> Figure:
        is_plain = self.experiment.settings.solver == "gd"
        safe = (
            safe_learning_rate(self.experiment.training.preview_problems[0]) if is_plain else None
        )
        return learning_rates_figure(self.runs, safe, self.best_run)

    def _work(self, rates: int) -> int:
        problem = self.experiment.training.problems[0]
        per_step: int = len(problem.y) * (problem.X.stored_width + 20) * problem.output_count
        return per_step * rates * self.experiment.settings.iterations
