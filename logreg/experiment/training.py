"""Stage 2 encodes the training set, and runs one solver on it."""

import math
from dataclasses import dataclass, replace

from logreg.analysis import replay
from logreg.analysis.importance import rank_features
from logreg.analysis.landscape import CostLandscape, compute_landscape
from logreg.common.cache import cached_property
from logreg.common.notes import Note
from logreg.core import Array
from logreg.core.descent import State
from logreg.core.problem import Penalty
from logreg.data.feature import Feature
from logreg.encoding.adjustments import FitKind
from logreg.encoding.encoding import EncodedSplit
from logreg.encoding.levels import learn_levels
from logreg.encoding.problem import SplitProblems, encode, make_preview_problem, make_problems
from logreg.experiment.data import DataStages
from logreg.experiment.stages import Stages
from logreg.fitting.records import Run
from logreg.fitting.separation import Optimum, find_optimum
from logreg.model.fitted import Model
from logreg.model.penalty import L2Choice, resolve_l2
from logreg.model.run import run_lookahead, run_solver, starting_theta
from logreg.model.separation import SeparatedClasses, describe_separation
from logreg.settings import PenaltySettings, RunSettings, TermSettings

PREVIEW_TIME_SHARE = 0.1  # of the time limit; the full run needs the rest


@dataclass(frozen=True, eq=False)
class TrainingStages(Stages):
    """Choose λ, build the design matrices, find the optimum, and run the chosen solver."""

    _data: DataStages

    @cached_property
    def _l2_choice(self) -> L2Choice:
        settings = self._settings.subset(PenaltySettings)
        return self._cached(resolve_l2, self._data.split.train, settings)

    @property
    def l2(self) -> float:
        """The run's λ: the user's, or a fallback if there are more terms than rows."""
        return self._l2_choice.l2

    @property
    def is_penalised(self) -> bool:
        return bool(self.l2 or self._settings.l1)

    @property
    def features(self) -> tuple[Feature, ...]:
        """The features with the levels that the run retains, found without encoding any row."""
        levels = self._cached(learn_levels, self._data.split.train, self._data.column_settings)
        return levels.features

    @property
    def ranked_feature_names(self) -> list[str]:
        """The names of the features, most important first, for choosing which ones to plot."""
        train = self._data.file_split.train
        return self._cached(rank_features, train, self._data.column_settings, self._limits)

    @cached_property
    def encoded(self) -> EncodedSplit:
        """The encoding learned from the training set, and the design matrices of both sets."""
        # Only whether there is a penalty matters here, so dragging λ encodes nothing again.
        return self._cached(
            encode,
            *self._data.split,
            self._settings.subset(TermSettings),
            self.is_penalised,
            self._limits,
            doing="Making the terms",
        )

    @property
    def notes(self) -> list[Note]:
        """The notes on how the run's terms and its λ differ from what was asked for."""
        adjustments = self.encoded.describe_adjustments(FitKind.RUN)
        return [*adjustments, *self._l2_choice.notes(FitKind.RUN)]

    @cached_property
    def problems(self) -> SplitProblems:
        """The training problem, which has the penalty, and the test problem, which has none."""
        penalty = Penalty(self.l2, self._settings.l1)
        return self._cached(make_problems, *self._data.split, self.encoded, penalty)

    @cached_property
    def optimum(self) -> Optimum:
        """The optimum on the training set, which the run should converge to."""
        return self._cached(find_optimum, self.problems.train, doing="Finding the optimum")

    @cached_property
    def separation(self) -> SeparatedClasses | None:
        """The classes that are separated in the training set, or None if the run has an optimum."""
        return self._cached(
            describe_separation, self._data.dataset, self.encoded, self.problems.train, self.optimum
        )

    @cached_property
    def run_settings(self) -> RunSettings:
        """The solver's settings, with no iterations if the user has set the weights by hand."""
        settings = self._settings.subset(RunSettings)
        return replace(settings, iterations=0) if self._settings.by_hand else settings

    @property
    def starting_theta(self) -> Array:
        """The weights that the run starts from: the user's, or the family's default."""
        return starting_theta(self.problems.train, self._settings.start)

    @cached_property
    def run(self) -> Run:
        """The chosen solver's run on the training set."""
        return self._cached(
            run_solver,
            self.problems.train,
            self.optimum,
            self.run_settings,
            doing="Training",
        )

    @property
    def lookahead_run(self) -> Run:
        """The first iterations that would follow from weights that were set by hand."""
        settings = self._settings.subset(RunSettings)
        return self._cached(
            run_lookahead, self.problems.train, self.optimum, settings, doing="Training"
        )

    @property
    def states_along_path(self) -> dict[int, list[State]]:
        """The solver's states around each recorded iteration, found by repeating the run."""
        return self._cached(
            replay.states_along_path,
            self.problems.train,
            self.run_settings,
            self.run,
            doing="Retracing the run",
        )

    def model_with(self, theta: Array) -> Model:
        """Return a model with these weights and the encoding of the training set."""
        return Model(self._data.dataset.target, self.encoded.encoding, theta)

    @cached_property
    def preview_problems(self) -> SplitProblems:
        """`problems`, or a sample of their rows if the training set is large."""
        if not self._data.is_large:
            return self.problems
        return SplitProblems(
            train=self._cached(make_preview_problem, self.problems.train),
            test=self._cached(make_preview_problem, self.problems.test),
        )

    @cached_property
    def preview_optimum(self) -> Optimum:
        """The optimum of the training problem in `preview_problems`."""
        return self._cached(find_optimum, self.preview_problems.train, doing="Finding the optimum")

    def preview_run(self, learning_rate: float | None) -> Run:
        """Return a quick run on a sample of a large training set, to show before the full run."""
        return self._cached(
            run_solver,
            self.preview_problems.train,
            self.preview_optimum,
            replace(self.run_settings, learning_rate=learning_rate),
            PREVIEW_TIME_SHARE * (self._limits.seconds or math.inf),
            doing="Training",
        )

    @property
    def landscape(self) -> CostLandscape:
        """The cost on a plane of weights around the run, for the contour chart."""
        return self._cached(
            compute_landscape,
            self.preview_problems.train,
            self.optimum,
            self.run,
            doing="Surveying the cost",
        )

    def release_design_matrices(self) -> None:
        """Free the memory of the run's terms. Call this when nothing more will be asked of them."""
        self._release("encoded", "problems")
