"""This package leads from a file and its settings to every result, for pages and commands.

`Experiment` lists the stages in order, and each group of stages has a module here. No other
package computes through the cache.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from logreg.common.cache import cached_property
from logreg.common.errors import UserError
from logreg.common.limits import Limits
from logreg.common.source import Source
from logreg.common.workspace import LookupWorkspace, NotCached, Workspace
from logreg.experiment.data import DataStages
from logreg.experiment.evaluation import EvaluationStages
from logreg.experiment.explanation import ExplanationStages
from logreg.experiment.final_model import FinalModelStages
from logreg.experiment.prediction import PredictionStages
from logreg.experiment.rendering import RenderingStages
from logreg.experiment.training import TrainingStages
from logreg.experiment.tuning import TuningStages
from logreg.settings import SPECS, Settings

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Experiment:
    """A data file with its settings, and every result that follows from them.

    A result is computed when it is first asked for, by a pure function of earlier results, and is
    cached in the workspace. So an experiment with one setting changed repeats only the stages that
    depend on that setting.
    """

    source: Source
    settings: Settings
    workspace: Workspace = field(default_factory=Workspace)
    test_source: Source | None = None  # a second file, which holds the test rows

    @cached_property
    def data(self) -> DataStages:
        """Stage 1: read the file, and split its rows into a training set and a test set."""
        return DataStages(self.settings, self.workspace, self.source, self.test_source)

    @cached_property
    def training(self) -> TrainingStages:
        """Stage 2: encode the training set, and run the chosen solver on it."""
        return TrainingStages(self.settings, self.workspace, self.data)

    @cached_property
    def evaluation(self) -> EvaluationStages:
        """Stage 3: score the run, and compare it with scikit-learn and the null model."""
        return EvaluationStages(self.settings, self.workspace, self.data, self.training)

    @cached_property
    def tuning(self) -> TuningStages:
        """Stage 4: repeat the training with other solvers, learning rates and penalties."""
        return TuningStages(self.settings, self.workspace, self.data, self.training)

    @cached_property
    def final_model(self) -> FinalModelStages:
        """Stage 5: fit the model again, to all the rows."""
        return FinalModelStages(self.settings, self.workspace, self.data)

    @cached_property
    def explanation(self) -> ExplanationStages:
        """Stage 6: compute the final model's intervals, effects, tests and diagnostics."""
        return ExplanationStages(
            self.settings, self.workspace, self.source, self.data, self.final_model
        )

    @cached_property
    def prediction(self) -> PredictionStages:
        """Stage 7: package a model with all that it needs to predict new rows."""
        return PredictionStages(
            self.settings,
            self.workspace,
            self.data,
            self.training,
            self.evaluation,
            self.final_model,
        )

    @cached_property
    def rendering(self) -> RenderingStages:
        """Stage 8: turn results into figures, tables and text, where that is worth caching."""
        return RenderingStages(
            self.settings,
            self.workspace,
            self.data,
            self.training,
            self.evaluation,
            self.final_model,
            self.prediction,
        )

    def write_document(self, write: Callable[["Experiment"], T], doing: str) -> T:
        """Return `write(self)`, cached until the rows or any of the settings change.

        This is for documents, such as the report, that draw on nearly every stage.
        """
        key = (*self.data.split, self.settings)
        return self.workspace.get_or_compute(write, key, lambda: write(self), doing)

    @property
    def limits(self) -> Limits:
        return self.workspace.limits

    def is_cached(self, get_result: Callable[["Experiment"], object]) -> bool:
        """Return whether `get_result(self)` would find all that it needs in the cache."""
        try:
            get_result(replace(self, workspace=LookupWorkspace(self.limits, self.workspace.cache)))
        except NotCached:
            return False
        return True

    def with_settings(self, **changes: Any) -> "Experiment":
        """Return an experiment with these settings changed, which shares this one's cache."""
        return replace(self, settings=replace(self.settings, **changes))

    def without_invalid_settings(self) -> "Experiment":
        """Return this experiment without the choices that do not suit its table's columns."""
        changes = self.data.setting_corrections
        corrected = self.with_settings(**changes) if changes else self
        start = corrected.settings.start
        with suppress(UserError):  # the same error is raised again when the run is asked for
            if start and len(start) != corrected.training.problems.train.zero_theta().size:
                return corrected.with_settings(start=None, by_hand=False)
        return corrected

    @property
    def resolved_settings(self) -> Settings:
        """The settings, with every automatic choice replaced by the value that the run used."""
        target = self.data.dataset.target
        layout = vars(self.data.schema.layout)
        guessed: dict[str, Any] = {name: value for name, value in layout.items() if name in SPECS}
        guessed |= self.data.roles.row_roles
        return replace(
            self.settings,
            target=target.name,
            task=target.family.name,
            positive=target.positive,
            order=target.classes if target.family.has_ordered_classes else (),
            features=tuple(self.data.roles.features),
            learning_rate=self.training.run.learning_rate,
            l2=self.training.l2,
            **guessed,
        )
