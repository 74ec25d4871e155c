"""Each effect as a difference in probability, averaged over the rows fitted."""

from dataclasses import dataclass, replace

import numpy as np

from logreg.analysis.effects import Change, Moves, changes
from logreg.analysis.inference import critical_value
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.encoding import Encoding
from logreg.data.hints import few_values
from logreg.fitting import progress
from logreg.model.fitted import FinalFit

MOST_CELLS = 4e8  # in all the design matrices together
FEWEST_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Margin:
    """Each array has an entry for each output."""

    change: Change
    before: Array
    after: Array
    half_width: Array  # of the 95% interval of their difference


def margins(
    fit: FinalFit, covariance: Array, dataset: Dataset, moves: Moves
) -> tuple[list[Margin], int]:
    """Every row is predicted before a change and after it. Also the rows, if they are a sample."""
    encoding, theta, task = fit.model.encoding, fit.model.theta, fit.model.target.family
    wanted = [
        _as_seen(each, dataset)
        for each in changes(encoding, moves, {})
        if can_move_alone(encoding, each.feature)
    ]
    rows = len(dataset.y)
    size = max(int(MOST_CELLS / (2 * len(wanted) * fit.problem.X.stored_width + 1)), FEWEST_ROWS)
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
    for change in progress.each(wanted):
        (before, start), (after, end) = map(
            mean_and_gradient, change.before_and_after(encoding, values)
        )
        variances = np.sum((end - start) @ covariance * (end - start), axis=1)
        half = critical_value(fit) * np.sqrt(np.maximum(variances, 0))
        found.append(Margin(change, before, after, half))
    return found, size * (size < rows)


def can_move_alone(encoding: Encoding, feature: int) -> bool:
    """In a product with its own source, a new column would lend rows a slope that none has."""
    leaders = set(encoding.formula_inputs(feature))
    return not any(
        feature in each.feature_indices and each.feature_indices & leaders
        for each in encoding.terms
    )


def _as_seen(change: Change, dataset: Dataset) -> Change:
    """A number with two values moves between them, as a step up from the higher is no case."""
    two = None if change.between else few_values(dataset.column(change.feature), 2)
    between = change.between if two is None else (two[0], two[-1])
    return replace(change, between=between, depends_on=())
