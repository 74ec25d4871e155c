"""Stage 6: statistical inference on the final model."""

from dataclasses import dataclass

from logreg.analysis import bends, diagnostics, effects, inference, rivals
from logreg.analysis.crude import Crude, fit_each_alone
from logreg.analysis.findings import Finding, find
from logreg.analysis.inference import Estimates, Test
from logreg.analysis.margins import Margin, margins
from logreg.cache import kept
from logreg.core import Array
from logreg.experiment.data import DataStages
from logreg.experiment.final_model import FinalModelStages
from logreg.experiment.stages import Stages
from logreg.model.fitted import FinalFit
from logreg.settings import FinalSettings, ShapeSettings
from logreg.source import Source


@dataclass(frozen=True, eq=False)
class ExplanationStages(Stages):
    """Compute the final model's intervals, effects, tests and diagnostics."""

    _source: Source
    _data: DataStages
    _final_model: FinalModelStages

    @property
    def _fit(self) -> FinalFit:
        return self._final_model.fit

    @kept
    def covariance(self) -> Array:
        """The estimated covariance matrix of the weights."""
        return self._cached(inference.covariance, self._fit)

    @kept
    def coefficients(self) -> Estimates:
        """The coefficients in the file's units, with their intervals and p-values."""
        return self._cached(
            inference.coefficients, self._fit, self.covariance, doing="Working out intervals"
        )

    @kept
    def effect_units(self) -> effects.Moves:
        """The change in each feature, such as 10 years of age, that its effect is reported for."""
        return self._cached(
            effects.choose_moves,
            self._data.dataset,
            self._fit.model.encoding,
            self._settings.odds_steps,
            self._settings.compared,
        )

    @kept
    def strata(self) -> effects.Strata:
        """For each feature in an interaction, the values that the other features are held at."""
        interactions = self._settings.interactions
        return self._cached(effects.find_strata, self._fit, self._data.dataset, interactions)

    @kept
    def adjusted_effects(self) -> list[Finding]:
        """Each feature's effect with the other features held fixed."""
        return self._cached(
            find,
            self._fit,
            self.covariance,
            self.coefficients,
            self.effect_units,
            self.strata,
            doing="Working out intervals",
        )

    @property
    def unadjusted_effects(self) -> Crude:
        """Each feature's effect in a model that has no other feature."""
        return self._cached(
            fit_each_alone,
            self._data.dataset,
            self._fit,
            self.effect_units,
            self._data.column_settings,
            self._settings.firth,
            self._limits,
            doing="Fitting each feature alone",
        )

    @property
    def marginal_effects(self) -> tuple[list[Margin], int]:
        """The average marginal effects, and the size of the sample used (0 for all the rows)."""
        return self._cached(
            margins,
            self._fit,
            self.covariance,
            self._data.dataset,
            self.effect_units,
            doing="Predicting each change",
        )

    @kept
    def importances(self) -> Array:
        """The importance of each feature, in the order of the encoding's features."""
        return self._cached(effects.importances, self._fit)

    def effect_curves(self, feature_index: int) -> list[effects.Curve]:
        """Return the predictions along one feature, as a curve for each of its strata."""
        return self._cached(
            effects.curves,
            self._fit,
            self.covariance,
            self._data.dataset,
            feature_index,
            self.strata,
        )

    def can_have_spline(self, feature_index: int) -> bool:
        return self._cached(bends.can_bend, self._data.dataset, feature_index)

    def nonlinearity_tests(self, feature_indices: list[int]) -> dict[int, Test]:
        """Test a spline against a straight line, for each of these features that allows it."""
        return self._cached(
            bends.bend_tests,
            self._fit,
            self._data.dataset,
            self._settings.subset(FinalSettings),
            self._limits,
            feature_indices,
            doing="Looking for bends",
        )

    def drop_terms_tests(self, term_groups: list[list[int]]) -> list[Test]:
        """Test the model against one without each group of terms, given by their indices."""
        return self._cached(
            inference.drop_tests,
            self._fit,
            self.covariance,
            term_groups,
            doing="Testing each feature",
        )

    @property
    def variance_inflation_factors(self) -> Array:
        return self._cached(diagnostics.variance_inflation, self._fit, doing="Comparing the terms")

    @property
    def row_influence(self) -> diagnostics.Influence:
        """The leverage and Cook's distance of each row."""
        return self._cached(diagnostics.influence, self._fit, doing="Weighing each row")

    def compare_models(self, models: dict[str, FinalSettings]) -> rivals.Rivalry:
        """Fit each named model to the rows that all of them can use, and test the nested pairs."""
        settings = self._settings
        comparison_settings = rivals.Rules(
            synthetic_shape=settings.subset(ShapeSettings) if self._data.is_synthetic else None,
            edits=settings.edits,
            increments=settings.odds_steps,
            compared_values=settings.compared,
            folds=settings.folds,
            seed=settings.seed,
        )
        return self._cached(
            rivals.compare,
            self._source,
            self._data.file_table,
            self._data.table,
            self._data.roles,
            settings.subset(FinalSettings),
            models,
            comparison_settings,
            self._limits,
            doing="Fitting each model",
        )
