"""Stage 4 repeats the training with other solvers, learning rates and penalties."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from logreg.analysis import cross_validation, learning_curve, regularization_path, solver_sweeps
from logreg.analysis.solver_sweeps import run_at_learning_rates
from logreg.core import Array
from logreg.encoding.encoding import Encoding
from logreg.experiment.data import DataStages
from logreg.experiment.stages import Stages
from logreg.experiment.training import TrainingStages
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.records import Run
from logreg.settings import (
    PenaltySettings,
    RunSettings,
    SplitSettings,
    TermSettings,
    ThresholdSettings,
)


class RegularizationPath(NamedTuple):
    """The optimal weights at each strength of the penalty, with the terms that they belong to."""

    encoding: Encoding
    problem: BlockedProblem
    strengths: Array
    thetas: Array  # (strengths, terms + 1, outputs)


@dataclass(frozen=True, eq=False)
class TuningStages(Stages):
    """Try many values of one setting, and hold the other settings as they are."""

    _data: DataStages
    _training: TrainingStages

    @property
    def runs_by_solver(self) -> dict[str, Run]:
        """A run of every solver that can fit the training problem, by the solver's name."""
        # Neither of these two settings is used, so a change to them must not repeat the runs.
        settings = replace(self._settings.subset(RunSettings), solver="gd", learning_rate=None)
        training = self._training
        return self._cached(
            solver_sweeps.run_every_solver,
            training.problems.train,
            training.optimum,
            settings,
            doing="Racing",
        )

    def runs_at_learning_rates(self, learning_rates: Sequence[float]) -> list[Run]:
        """Return a run at each learning rate, on the preview's rows if the file is large."""
        return self._cached(
            run_at_learning_rates,
            self._training.preview_problems.train,
            self._training.preview_optimum,
            learning_rates,
            replace(self._settings.subset(RunSettings), learning_rate=None),
            doing="Trying each rate",
        )

    @property
    def error_curve(self) -> learning_curve.ErrorCurve:
        """The training and test errors at each value of the setting that `against` names."""
        settings = self._settings
        return self._cached(
            learning_curve.compute_error_curve,
            *self._data.edited_split,
            settings.against,
            settings.subset(PenaltySettings),
            settings.subset(SplitSettings),
            settings.subset(ThresholdSettings),
            self._limits,
            doing="Trying each value",
        )

    @property
    def regularization_path(self) -> RegularizationPath:
        """The optimal weights on the training set as the penalty grows."""
        l2 = self._training.l2
        encoding, problem = self._cached(
            regularization_path.make_problem_with_all_terms,
            self._data.split.train,
            self._settings.subset(TermSettings),
            self._limits,
            doing="Trying each λ",
        )
        strengths, thetas = self._cached(
            regularization_path.compute_regularization_path,
            problem,
            l2,
            self._settings.l1,
            doing="Trying each λ",
        )
        return RegularizationPath(encoding, problem, strengths, thetas)

    @property
    def l2_search(self) -> cross_validation.L2Search:
        """The cross-validated loss on the training set at each candidate for λ."""
        settings = self._settings
        return self._cached(
            cross_validation.search_l2,
            self._data.split.train,
            settings.subset(TermSettings),
            settings.l1,
            settings.folds,
            settings.seed,
            self._limits,
            doing="Trying each λ",
        )
