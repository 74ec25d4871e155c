"""Stage 5 fits the model again, to all the rows and all the way to the optimum."""

from dataclasses import dataclass

from logreg.analysis.threshold import choose_final_threshold
from logreg.common.cache import cached_property
from logreg.data.feature import Feature
from logreg.encoding.levels import learn_levels
from logreg.experiment.data import DataStages
from logreg.experiment.stages import Stages
from logreg.model.final_fit import fit_final_model
from logreg.model.fitted import FinalFit
from logreg.model.penalty import resolve_l2
from logreg.settings import FinalSettings, PenaltySettings, ThresholdSettings


@dataclass(frozen=True, eq=False)
class FinalModelStages(Stages):
    """Fit the model that is explained, saved and used to predict. The run plays no part in it."""

    _data: DataStages

    @property
    def l2(self) -> float:
        """The final fit's λ: the user's, or a fallback if there are more terms than rows."""
        settings = self._settings.subset(PenaltySettings)
        return self._cached(resolve_l2, self._data.dataset, settings).l2

    @property
    def features(self) -> tuple[Feature, ...]:
        """The features with the levels that the final fit retains, found without fitting it."""
        return self._cached(learn_levels, self._data.dataset, self._data.column_settings).features

    @cached_property
    def fit(self) -> FinalFit:
        """The optimum on all the rows, or a penalised substitute if there is no optimum."""
        settings = self._settings.subset(FinalSettings)
        return self._cached(
            fit_final_model, self._data.dataset, settings, self._limits, doing="Fitting all rows"
        )

    @cached_property
    def threshold(self) -> float:
        """The probability above which the final model predicts the positive class."""
        return self._cached(
            choose_final_threshold, self.fit, self._settings.subset(ThresholdSettings)
        )
