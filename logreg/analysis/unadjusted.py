"""Estimates unadjusted (crude) effects: each feature's effect in a model with no other feature."""

from dataclasses import dataclass, replace

from logreg.analysis.effect_units import EffectUnits
from logreg.analysis.effects import Effect, estimate_effects
from logreg.analysis.inference import covariance_matrix, estimate_coefficients
from logreg.common import progress
from logreg.common.limits import Limits
from logreg.data.dataset import Dataset
from logreg.model.final_fit import fit_final_model
from logreg.model.fitted import FinalFit, FitMethod, MethodUsed
from logreg.settings import ColumnSettings, FinalSettings


@dataclass(frozen=True, eq=False)
class UnadjustedEffects:
    """The unadjusted effects of all the features.

    Attributes:
        effects: Each effect, by (feature index, `FeatureChange.between`, `Effect.outcome`).
        methods: By feature index, the method of each fit that is not plain maximum likelihood.
    """

    effects: dict[tuple[int, tuple[float, float] | None, int], Effect]
    methods: dict[int, MethodUsed]


def estimate_unadjusted_effects(
    dataset: Dataset,
    fit: FinalFit,
    units: EffectUnits,
    column_settings: ColumnSettings,
    use_firth: bool,
    limits: Limits,
) -> UnadjustedEffects:
    """Fit one model for each feature that is not constant, and return the effects.

    Each model has an intercept, and no penalty unless its rows need one. A feature has a spline if
    it has one in `fit`, the model with all the features.
    """
    encoding = fit.model.encoding
    settings = FinalSettings(**vars(column_settings), firth=use_firth)
    effects = {}
    methods = {}
    for index, feature in enumerate(progress.track(dataset.features)):
        if encoding.lows[index] == encoding.highs[index]:
            continue
        has_spline = index in encoding.splines
        single_dataset = replace(
            dataset, features=(feature,), row_values=dataset.row_values[:, [index]]
        )
        single_settings = replace(settings, splines=(feature.name,) if has_spline else ())
        single_units = EffectUnits(
            increments=[units.increments[index]],
            compared_values={0: units.compared_values[index]} if has_spline else {},
        )
        single_fit = fit_final_model(single_dataset, single_settings, limits)
        if single_fit.method is not FitMethod.MLE:
            methods[index] = single_fit.method_used
        covariance = covariance_matrix(single_fit)
        coefficients = estimate_coefficients(single_fit, covariance)
        for effect in estimate_effects(single_fit, covariance, coefficients, single_units, {}):
            between = effect.change.between if effect.change else None
            effects[index, between, effect.outcome] = effect
    return UnadjustedEffects(effects, methods)
