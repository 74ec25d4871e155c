"""Choose the learning rates that the slider offers, and show a run at each of them."""

import math
from dataclasses import dataclass

from logreg.analysis.solver_sweeps import best_run
from logreg.charts.figure import Figure
from logreg.charts.tuning import learning_rates_figure
from logreg.common.notes import Note
from logreg.experiment import Experiment
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.records import Run
from logreg.fitting.solver_registry import MAX_COST_GROWTH, SOLVERS, safe_learning_rate

MANTISSAS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
# The slider usually runs from 0.0001 to 1,000, and keeps two decades on each side of the default.
USUAL_LOWEST_POWER = -4
USUAL_HIGHEST_POWER = 3
DECADES_AROUND_DEFAULT = 2
MAX_DECADES = 8
# The slider's frames are precomputed only if all their runs together take about a second or less.
MAX_PRECOMPUTED_WORK = 2_000_000_000
MAX_PRECOMPUTED_ITERATIONS = 5000
ROW_OVERHEAD = 20  # computing a row's loss takes about as long as this many more columns

BACKTRACKING_NOTE = Note(
    "This automatic rate is halved for any step that would raise J above {factor} times the null "
    "model's.",
    factor=MAX_COST_GROWTH,
)


def log_spaced_values(lowest_power: int, highest_power: int) -> list[float]:
    """Return ten round numbers in each decade between two powers of ten, including both ends."""
    values = [
        float(f"{mantissa}e{power}")
        for power in range(lowest_power, highest_power)
        for mantissa in MANTISSAS
    ]
    return [*values, float(f"1e{highest_power}")]


def work_per_row(problem: BlockedProblem) -> int:
    """Estimate the arithmetic for one row's part in the cost, in multiplications."""
    return int((problem.X.stored_width + ROW_OVERHEAD) * problem.y.shape[1])


@dataclass(frozen=True)
class LearningRateView:
    """The learning rate slider and the “Which rate?” panel."""

    experiment: Experiment

    @property
    def default(self) -> float | None:
        """The rate that is chosen from the data, or None if the solver uses no learning rate."""
        settings = self.experiment.settings
        problem = self.experiment.training.problems.train
        return SOLVERS[settings.solver].default_learning_rate(problem, settings.batch_size)

    @property
    def slider_values(self) -> list[float]:
        """The usual range of rates, shifted if the default lies near or beyond either end."""
        default_power = math.floor(math.log10(self.default or 1))
        lowest = min(USUAL_LOWEST_POWER, default_power - DECADES_AROUND_DEFAULT)
        highest = max(USUAL_HIGHEST_POWER, default_power + DECADES_AROUND_DEFAULT)
        if default_power < 0:
            return log_spaced_values(lowest, min(highest, lowest + MAX_DECADES))
        return log_spaced_values(max(lowest, highest - MAX_DECADES), highest)

    @property
    def is_cheap_to_precompute(self) -> bool:
        """Whether a run at every rate on the slider can be made before anyone asks for it."""
        settings = self.experiment.settings
        if not SOLVERS[settings.solver].can_train_many or self.experiment.data.is_large:
            return False
        if settings.iterations > MAX_PRECOMPUTED_ITERATIONS:
            return False
        problem = self.experiment.training.problems.train
        work_per_run = len(problem.y) * work_per_row(problem) * settings.iterations
        return work_per_run * len(self.slider_values) <= MAX_PRECOMPUTED_WORK

    @property
    def runs(self) -> list[Run]:
        """A run at each rate on the slider, or at every third rate if the runs are slow."""
        rates = self.slider_values if self.is_cheap_to_precompute else self.slider_values[::3]
        return self.experiment.tuning.runs_at_learning_rates(rates)

    @property
    def best_run(self) -> Run:
        """The one of the `runs` with the lowest training cost."""
        return best_run(self.runs)

    @property
    def figure(self) -> Figure:
        """The final cost at each rate. For plain descent it also marks the largest safe rate."""
        safe_rate = None
        if self.experiment.settings.solver == "gd":
            safe_rate = safe_learning_rate(self.experiment.training.preview_problems.train)
        is_certain = self.experiment.data.family.has_bounded_curvature
        return learning_rates_figure(self.runs, safe_rate, is_certain, self.best_run)
