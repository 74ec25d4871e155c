"""Each effect as a difference in probability, averaged over the rows fitted."""

from dataclasses import dataclass, replace

import numpy as np

from logreg.analysis.effect_units import EffectUnits
from logreg.analysis.effects import FeatureChange, list_changes
from logreg.analysis.inference import critical_value
from logreg.common import progress
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.stats import distinct_values_if_few
from logreg.encoding.encoding import Encoding
from logreg.model.fitted import FinalFit

MAX_CELLS = 4e8  # in all the design matrices together
MIN_ROWS = 1000


@dataclass(frozen=True, eq=False)
class MarginalEffect:
    """Each array has an entry for each output."""

    change: FeatureChange
    before: Array
    after: Array
    half_width: Array  # of the 95% interval of their difference


def average_marginal_effects(
    fit: FinalFit, covariance: Array, dataset: Dataset, moves: EffectUnits
) -> tuple[list[MarginalEffect], int]:
    """Every row is predicted before a change and after it. Also the rows, if they are a sample."""
    encoding, theta, task = fit.model.encoding, fit.model.theta, fit.model.target.family
    wanted = [
        _as_seen(each, dataset)
        for each in list_changes(encoding, moves, {})
        if can_move_alone(encoding, each.feature)
    ]
    rows = len(dataset.y)
    size = max(int(MAX_CELLS / (2 * len(wanted) * fit.problem.X.stored_width + 1)), MIN_ROWS)
    if size < rows:
        dataset = dataset.take(np.sort(np.random.default_rng(0).choice(rows, size, replace=False)))
    values, weights = encoding.feature_values(dataset), dataset.cases.weights
    shares = weights / weights.sum()

    def mean_and_gradient(rows: Array) -> tuple[Array, Array]:
        """The gradient has a row for each output, laid out as the covariance is."""
        X = encoding.design_matrix(rows)
        z = X @ theta
        slopes = shares[:, None, None] * task.hessian(z)[:, :, theta.shape[1] > 1 :]
        gradient = (X.T @ slopes.reshape(len(z), -1)).T.reshape(theta.shape[1], -1)
        return shares @ task.predict(z), gradient

    found = []
    for change in progress.track(wanted):
        (before, start), (after, end) = map(
            mean_and_gradient, change.before_and_after(encoding, values)
        )
        variances = np.sum((end - start) @ covariance * (end - start), axis=1)
        half = critical_value(fit) * np.sqrt(np.maximum(variances, 0))
        found.append(MarginalEffect(change, before, after, half))
    return found, size * (size < rows)


def can_move_alone(encoding: Encoding, feature: int) -> bool:
    """In a product with its own source, a new column would lend rows a slope that none has."""
    leaders = set(encoding.formula_inputs(feature))
    return not any(
        feature in each.feature_indices and each.feature_indices & leaders
        for each in encoding.terms
    )


def _as_seen(change: FeatureChange, dataset: Dataset) -> FeatureChange:
    """A number with two values moves between them, as a step up from the higher is no case."""
    two = None if change.between else distinct_values_if_few(dataset.column(change.feature), 2)
    between = change.between if two is None else (two[0], two[-1])
    return replace(change, between=between, depends_on=())
