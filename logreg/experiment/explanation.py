"""Stage 6 does statistical inference on the final model."""

from dataclasses import dataclass, replace

from logreg.analysis import diagnostics, effects, inference, model_comparison, nonlinearity
from logreg.analysis.effect_curves import EffectCurve, effect_curves
from logreg.analysis.effect_units import EffectUnits, choose_effect_units
from logreg.analysis.effects import Effect, estimate_effects
from logreg.analysis.importance import feature_importances
from logreg.analysis.inference import Estimates, HypothesisTest
from logreg.analysis.marginal_effects import MarginalEffects, average_marginal_effects
from logreg.analysis.proportional_odds import ProportionalOddsTest, Untestable, brant_test
from logreg.analysis.unadjusted import UnadjustedEffects, estimate_unadjusted_effects
from logreg.common.cache import cached_property
from logreg.common.source import Source
from logreg.core import Array
from logreg.experiment.data import DataStages
from logreg.experiment.final_model import FinalModelStages
from logreg.experiment.stages import Stages
from logreg.model.fitted import FinalFit
from logreg.settings import FinalSettings, ShapeSettings


@dataclass(frozen=True, eq=False)
class ExplanationStages(Stages):
    """Compute the final model's intervals, effects, tests and diagnostics."""

    _source: Source
    _data: DataStages
    _final_model: FinalModelStages

    @property
    def _fit(self) -> FinalFit:
        return self._final_model.fit

    @cached_property
    def covariance(self) -> Array:
        """The estimated covariance matrix of the weights."""
        return self._cached(inference.covariance_matrix, self._fit)

    @cached_property
    def coefficients(self) -> Estimates:
        """The coefficients in the file's units, with their intervals and p-values."""
        return self._cached(
            inference.estimate_coefficients,
            self._fit,
            self.covariance,
            doing="Working out intervals",
        )

    @property
    def cutpoints(self) -> Estimates:
        """An ordinal model's cutpoints, with their intervals."""
        return self._cached(inference.estimate_cutpoints, self._fit, self.covariance)

    @property
    def proportional_odds_test(self) -> ProportionalOddsTest | Untestable:
        """Whether an ordinal model's features have the same odds ratio at every cutpoint."""
        return self._cached(brant_test, self._fit, doing="Testing proportional odds")

    @cached_property
    def effect_units(self) -> EffectUnits:
        """The change in each feature, such as 10 years of age, that its effect is reported for."""
        return self._cached(
            choose_effect_units,
            self._data.dataset,
            self._fit.model.encoding,
            self._settings.odds_steps,
            self._settings.compared,
        )

    @cached_property
    def strata(self) -> effects.Strata:
        """For each feature in an interaction, the values that the other features are held at."""
        interactions = self._settings.interactions
        return self._cached(effects.find_strata, self._fit, self._data.dataset, interactions)

    @cached_property
    def adjusted_effects(self) -> list[Effect]:
        """Each feature's effect with the other features held fixed."""
        return self._cached(
            estimate_effects,
            self._fit,
            self.covariance,
            self.coefficients,
            self.effect_units,
            self.strata,
            doing="Working out intervals",
        )

    @property
    def unadjusted_effects(self) -> UnadjustedEffects:
        """Each feature's effect in a model that has no other feature."""
        return self._cached(
            estimate_unadjusted_effects,
            self._data.dataset,
            self._fit,
            self.effect_units,
            self._data.column_settings,
            self._settings.firth,
            self._limits,
            doing="Fitting each feature alone",
        )

    @property
    def marginal_effects(self) -> MarginalEffects:
        """The average change in the predicted probability for a change in each feature."""
        return self._cached(
            average_marginal_effects,
            self._fit,
            self.covariance,
            self._data.dataset,
            self.effect_units,
            doing="Predicting each change",
        )

    @cached_property
    def importances(self) -> Array:
        """The importance of each feature, in the order of the encoding's features."""
        return self._cached(feature_importances, self._fit)

    def effect_curves(self, feature_index: int) -> list[EffectCurve]:
        """Return the predictions along one feature, as a curve for each of its strata."""
        return self._cached(
            effect_curves,
            self._fit,
            self.covariance,
            self._data.dataset,
            feature_index,
            self.strata,
        )

    def can_have_spline(self, feature_index: int) -> bool:
        """Return whether the feature is a number with enough distinct values for a spline."""
        return self._cached(nonlinearity.can_have_spline, self._data.dataset, feature_index)

    def nonlinearity_tests(self, feature_indices: list[int]) -> dict[int, HypothesisTest]:
        """Test a spline against a straight line, for each of these features that allows it."""
        return self._cached(
            nonlinearity.nonlinearity_tests,
            self._fit,
            self._data.dataset,
            self._settings.subset(FinalSettings),
            self._limits,
            feature_indices,
            doing="Looking for bends",
        )

    def drop_terms_tests(self, term_groups: list[list[int]]) -> list[HypothesisTest]:
        """Test the model against one without each group of terms, given by their indices."""
        return self._cached(
            inference.drop_terms_tests,
            self._fit,
            self.covariance,
            term_groups,
            doing="Testing each feature",
        )

    @property
    def variance_inflation_factors(self) -> Array:
        return self._cached(
            diagnostics.variance_inflation_factors, self._fit, doing="Comparing the terms"
        )

    @property
    def row_influence(self) -> diagnostics.RowInfluence:
        """The leverage and Cook's distance of each row."""
        return self._cached(diagnostics.row_influence, self._fit, doing="Weighing each row")

    def compare_models(self, models: dict[str, FinalSettings]) -> model_comparison.ModelComparison:
        """Fit each named model to the rows that all of them can use, and test the nested pairs."""
        settings = self._settings
        if self._data.family.predicts_counts:  # an exposure implies this, but a model may have none
            settings = replace(settings, task=self._data.family.name)
        comparison_settings = model_comparison.ComparisonSettings(
            synthetic_shape=settings.subset(ShapeSettings) if self._data.is_synthetic else None,
            edits=settings.edits,
            increments=settings.odds_steps,
            compared_values=settings.compared,
            folds=settings.folds,
            seed=settings.seed,
        )
        return self._cached(
            model_comparison.compare_models,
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
