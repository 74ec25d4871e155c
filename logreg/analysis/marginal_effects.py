"""Computes average marginal effects: each effect as a difference in the mean prediction."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from logreg.analysis.effect_units import EffectUnits
from logreg.analysis.effects import FeatureChange, list_changes
from logreg.analysis.inference import critical_value
from logreg.common import progress
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.stats import distinct_values_if_few
from logreg.encoding.encoding import Encoding
from logreg.model.fitted import FinalFit, Model

# Each effect needs two design matrices. If they would have more cells than this in all, the rows
# are sampled, but never to fewer than MIN_SAMPLE_SIZE.
MAX_CELLS = 4e8
MIN_SAMPLE_SIZE = 1000


@dataclass(frozen=True, eq=False)
class MarginalEffect:
    """The mean prediction before and after a change. Each array has an entry for each output."""

    change: FeatureChange
    before: Array
    after: Array
    half_width: Array  # of the confidence interval of `after - before`


class MarginalEffects(NamedTuple):
    """The average marginal effects of all the features."""

    effects: list[MarginalEffect]
    sample_size: int  # the number of rows averaged over if they are a sample, or 0 if all are used


def average_marginal_effects(
    fit: FinalFit, covariance: Array, dataset: Dataset, units: EffectUnits
) -> MarginalEffects:
    """Predict every row before and after each feature's change, and average the predictions.

    The confidence intervals come from the delta method.
    """
    encoding = fit.model.encoding
    changes = [
        _keep_within_two_values(change, dataset)
        for change in list_changes(encoding, units, strata={})
        if can_move_alone(encoding, change.feature)
    ]
    row_count = len(dataset.y)
    cells_per_row = 2 * len(changes) * fit.problem.X.stored_width + 1
    max_rows = max(int(MAX_CELLS / cells_per_row), MIN_SAMPLE_SIZE)
    sample_size = 0
    if row_count > max_rows:
        sample_size = max_rows
        sample = np.random.default_rng(0).choice(row_count, sample_size, replace=False)
        dataset = dataset.take(np.sort(sample))
    values = encoding.feature_values(dataset)
    weights = dataset.cases.weights
    row_shares = weights / weights.sum()
    if dataset.cases.exposures is not None:
        row_shares = row_shares * dataset.cases.exposures  # which turns each rate into a count

    effects = []
    for change in progress.track(changes):
        values_before, values_after = change.before_and_after(encoding, values)
        before, gradient_before = _mean_prediction(fit.model, values_before, row_shares)
        after, gradient_after = _mean_prediction(fit.model, values_after, row_shares)
        gradient = gradient_after - gradient_before
        variances = np.sum(gradient @ covariance * gradient, axis=1)
        half_width = critical_value(fit) * np.sqrt(np.maximum(variances, 0))
        effects.append(MarginalEffect(change, before, after, half_width))
    return MarginalEffects(effects, sample_size)


def can_move_alone(encoding: Encoding, feature_index: int) -> bool:
    """Return whether a feature can be changed meaningfully while all others stay as they are.

    A derived feature cannot if it shares a product term with a feature that it is computed from.
    Changing it alone would give the rows a slope that no real row has.
    """
    inputs = set(encoding.formula_inputs(feature_index))
    return not any(
        feature_index in term.feature_indices and term.feature_indices & inputs
        for term in encoding.terms
    )


def _keep_within_two_values(change: FeatureChange, dataset: Dataset) -> FeatureChange:
    """Return the change to apply to all rows: from low to high if a number has only two values.

    Raising such a number from its higher value would describe no real case. The result depends on
    no other feature, because the effect is averaged over them.
    """
    between = change.between
    if between is None:
        two_values = distinct_values_if_few(dataset.column(change.feature), 2)
        if two_values is not None:
            between = two_values[0], two_values[-1]
    return replace(change, between=between, depends_on=())


def _mean_prediction(model: Model, values: Array, row_shares: Array) -> tuple[Array, Array]:
    """Return the weighted mean prediction for these rows, and its gradient in the weights θ.

    The gradient has a row for each output, and its columns are in the order of the covariance.
    """
    family = model.target.family
    X = model.encoding.design_matrix(values)
    z = family.scores(X, model.theta)
    weighted = row_shares[:, None, None] * family.prediction_derivatives(z, model.ancillary_theta)
    by_equation, by_ancillary = np.split(weighted, [model.relative_theta.shape[1]], axis=2)
    gradient = (X.T @ by_equation.reshape(len(z), -1)).T.reshape(weighted.shape[1], -1)
    return row_shares @ family.predict(z), np.hstack([gradient, by_ancillary.sum(axis=0)])
