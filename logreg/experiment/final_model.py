"""Stage 5: fit the model again, to all the rows and all the way to the optimum."""

from dataclasses import dataclass

from logreg import pipeline
from logreg.analysis.threshold import final_threshold
from logreg.cache import kept
from logreg.data.feature import Feature
from logreg.data.levels import learn_levels
from logreg.experiment.data import DataStages
from logreg.experiment.stages import Stages
from logreg.model.fitted import FinalFit
from logreg.settings import FinalSettings, PenaltySettings, ThresholdSettings


@dataclass(frozen=True, eq=False)
class FinalModelStages(Stages):
    """Fit the model that is explained, saved and used to predict. The run plays no part in it."""

    _data: DataStages

    @property
    def l2(self) -> float:
        """The final fit's λ: the user's, or a fallback if there are more terms than rows."""
        settings = self._settings.subset(PenaltySettings)
        return self._cached(pipeline.settle_penalty, self._data.dataset, settings)[0]

    @property
    def features(self) -> tuple[Feature, ...]:
        """The features with the levels that the final fit retains, found without fitting it."""
        return self._cached(learn_levels, self._data.dataset, self._data.column_settings)[0]

    @kept
    def fit(self) -> FinalFit:
        settings = self._settings.subset(FinalSettings)
        return self._cached(
            pipeline.final_fit, self._data.dataset, settings, self._limits, doing="Fitting all rows"
        )

    @kept
    def threshold(self) -> float:
        """The probability above which the final model predicts the positive class."""
        return self._cached(final_threshold, self.fit, self._settings.subset(ThresholdSettings))
