"""Each feature's effect alone, with an intercept and no penalty unless its rows need one."""

from dataclasses import dataclass, replace

from logreg import pipeline
from logreg.analysis import inference
from logreg.analysis.effects import Moves
from logreg.analysis.findings import Finding, find
from logreg.data.dataset import Dataset
from logreg.fitting import progress
from logreg.limits import Limits
from logreg.model.fitted import FinalFit
from logreg.settings import ColumnSettings, FinalSettings


@dataclass(frozen=True, eq=False)
class Crude:
    # By feature, the two values compared, and outcome.
    effects: dict[tuple[int, tuple[float, float] | None, int], Finding]
    methods: dict[int, str]  # by feature, where it is not the plain one


def fit_each_alone(
    dataset: Dataset,
    fit: FinalFit,
    moves: Moves,
    columns: ColumnSettings,
    firth: bool,
    limits: Limits,
) -> Crude:
    crude, encoding = Crude({}, {}), fit.model.encoding
    recipe = FinalSettings(**vars(columns), firth=firth)
    for at, feature in enumerate(progress.each(dataset.features)):
        if encoding.lows[at] == encoding.highs[at]:
            continue
        own = replace(dataset, features=(feature,), row_values=dataset.row_values[:, [at]])
        bends = at in encoding.splines
        alone = pipeline.final_fit(own, replace(recipe, splines=(feature.name,) * bends), limits)
        if alone.method != "mle":
            crude.methods[at] = alone.method_label
        covariance = inference.covariance(alone)
        estimates = inference.coefficients(alone, covariance)
        own_moves = Moves([moves.increments[at]], {0: moves.compared_values[at]} if bends else {})
        for each in find(alone, covariance, estimates, own_moves, {}):
            crude.effects[at, each.change.between if each.change else None, each.outcome] = each
    return crude
