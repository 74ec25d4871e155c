"""Each feature's effect alone, with an intercept and no penalty unless its rows need one."""

from dataclasses import dataclass, replace

from logreg.analysis import inference
from logreg.analysis.effect_units import EffectUnits
from logreg.analysis.effects import Effect, estimate_effects
from logreg.common import progress
from logreg.common.limits import Limits
from logreg.data.dataset import Dataset
from logreg.model.final_fit import fit_final_model
from logreg.model.fitted import FinalFit
from logreg.settings import ColumnSettings, FinalSettings


@dataclass(frozen=True, eq=False)
class UnadjustedEffects:
    # By feature, the two values compared, and outcome.
    effects: dict[tuple[int, tuple[float, float] | None, int], Effect]
    methods: dict[int, str]  # by feature, where it is not the plain one


def estimate_unadjusted_effects(
    dataset: Dataset,
    fit: FinalFit,
    moves: EffectUnits,
    columns: ColumnSettings,
    firth: bool,
    limits: Limits,
) -> UnadjustedEffects:
    crude, encoding = UnadjustedEffects({}, {}), fit.model.encoding
    recipe = FinalSettings(**vars(columns), firth=firth)
    for at, feature in enumerate(progress.track(dataset.features)):
        if encoding.lows[at] == encoding.highs[at]:
            continue
        own = replace(dataset, features=(feature,), row_values=dataset.row_values[:, [at]])
        bends = at in encoding.splines
        alone = fit_final_model(own, replace(recipe, splines=(feature.name,) * bends), limits)
        if alone.method != "mle":
            crude.methods[at] = alone.method_label
        covariance = inference.covariance_matrix(alone)
        estimates = inference.estimate_coefficients(alone, covariance)
        own_moves = EffectUnits(
            [moves.increments[at]], {0: moves.compared_values[at]} if bends else {}
        )
        for each in estimate_effects(alone, covariance, estimates, own_moves, {}):
            crude.effects[at, each.change.between if each.change else None, each.outcome] = each
    return crude
