"""Stage 7 packages a model with all that it needs to predict new rows."""

from dataclasses import dataclass

from logreg.common.cache import cached_property
from logreg.common.source import Source
from logreg.data.dataset import Dataset
from logreg.experiment.data import DataStages
from logreg.experiment.evaluation import EvaluationStages
from logreg.experiment.final_model import FinalModelStages
from logreg.experiment.stages import Stages
from logreg.experiment.training import TrainingStages
from logreg.model.file import load_model
from logreg.model.final_fit import run_as_final_fit
from logreg.model.fitted import FinalFit
from logreg.model.saved import SavedModel, build_saved_model
from logreg.settings import FinalSettings


@dataclass(frozen=True, eq=False)
class PredictionStages(Stages):
    """Make a `SavedModel` from the final fit, from the run, or from a model file."""

    _data: DataStages
    _training: TrainingStages
    _evaluation: EvaluationStages
    _final_model: FinalModelStages

    @cached_property
    def saved_model(self) -> SavedModel:
        """The final model, ready to predict or to be written to a file."""
        return self._package(self._final_model.fit, self._final_model.threshold, self._data.dataset)

    @property
    def saved_run(self) -> SavedModel:
        """The model that the run ended at, ready to predict."""
        training = self._training
        train = self._data.split.train
        fit = self._cached(
            run_as_final_fit, training.run, training.problems.train, train, training.encoded
        )
        return self._package(fit, self._evaluation.run_score.threshold, train)

    def load_model(self, source: Source) -> SavedModel:
        """Read a model file. This does not need the experiment's own data to be usable."""
        return self._cached(load_model, source)

    def _package(self, fit: FinalFit, threshold: float, dataset: Dataset) -> SavedModel:
        """Return `fit`, which was fitted to `dataset`, as a saved model."""
        final_settings = self._settings.subset(FinalSettings)
        recorded_settings = vars(final_settings) | vars(self._evaluation.threshold_settings)
        return self._cached(
            build_saved_model,
            fit,
            threshold,
            dataset,
            self._data.roles,
            *self._data.scoring_recipe,
            recorded_settings,
        )
