"""What each feature goes with: the change in score for a step in it, and its curve."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from logreg.analysis.diagnostics import term_spread
from logreg.analysis.inference import critical_value
from logreg.analysis.metrics import Groups, grouped
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.encoding import Encoding
from logreg.data.hints import few_values
from logreg.data.sampling import mean_and_spread
from logreg.errors import UserError
from logreg.fitting.design import scores
from logreg.model.fitted import FinalFit
from logreg.reading.arrays import Mask
from logreg.settings import Pairs

SPREADS_FOR_ONE_UNIT = (1 / 3, 25)
CURVE_POINTS = 80
MOST_STRATA = 12

Stratum = tuple[tuple[int, float], ...]  # features, and the values that they are held at
Strata = dict[int, list[Stratum]]  # for each feature that has any


@dataclass(frozen=True)
class Change:
    """A step up in a number feature, or a move from a category's reference to another level."""

    feature: int
    level: int | None
    step: float
    depends_on: tuple[int, ...]  # the features that it shares a product with, perhaps itself
    stratum: Stratum = ()


@dataclass(frozen=True, eq=False)
class Curve:
    """Predictions along one feature with the others typical, (points, outputs), and a 95% band."""

    x: Array
    predicted: Array
    low: Array
    high: Array
    stratum: Stratum
    observed: list[Groups]  # for each output, among the stratum's rows
    fitted: list[Array]  # the mean prediction in each of those groups


def feature_steps(dataset: Dataset, odds_steps: Pairs) -> list[float]:
    """Per feature, the change that its odds ratio is for: the user's, or `default_step`."""
    typed = dict(odds_steps)
    steps = []
    for at, feature in enumerate(dataset.features):
        if feature.kind == "category":
            steps.append(1.0)
        elif feature.name in typed:
            steps.append(_typed_step(feature.name, typed[feature.name]))
        else:
            column = dataset.column(at)
            known = ~np.isnan(column)
            steps.append(default_step(column[known], dataset.cases.weights[known]))
    return steps


def default_step(values: Array, weights: Array) -> float:
    """One unit where that is sensible, otherwise a round number near the standard deviation."""
    spread = mean_and_spread(values, weights)[1]
    narrowest, widest = SPREADS_FOR_ONE_UNIT
    if spread == 0 or (spread <= widest and (spread >= narrowest or not (values % 1).any())):
        return 1.0
    power = int(np.floor(np.log10(spread)))
    round_numbers = [float(f"{digit}e{power}") for digit in (1, 2, 5, 10)]
    return min(round_numbers, key=lambda step: abs(np.log(step / spread)))


def find_strata(fit: FinalFit, dataset: Dataset, interactions: Pairs) -> Strata:
    """The combinations of the levels that each feature interacts with, as far as they are few.

    A number with two values has levels too.
    """
    encoding, found = fit.model.encoding, Strata()
    names = [feature.name for feature in encoding.features]
    products = {frozenset(encoding.features_of(term)) for term in encoding.terms}
    pairs = [(names.index(first), names.index(second)) for first, second in interactions]
    for own, other in dict.fromkeys([*pairs, *(pair[::-1] for pair in pairs)]):
        levels, column = len(encoding.features[other].levels), dataset.column(other)
        values = np.arange(levels) if levels else few_values(column, 2)
        so_far = found.get(own, [()])
        is_few = values is not None and len(so_far) * len(values) <= MOST_STRATA
        if values is not None and is_few and {own, other} in products:
            found[own] = [(*each, (other, float(value))) for each in so_far for value in values]
    return found


def partners_of(encoding: Encoding) -> dict[int, set[int]]:
    """For each feature, those that it shares a product with, perhaps itself."""
    partners: dict[int, set[int]] = defaultdict(set)
    for term in encoding.terms:
        factors = [encoding.bases[base][0] for base in term]
        for place, at in enumerate(factors):
            partners[at].update(factors[:place] + factors[place + 1 :])
    return partners


def changes(encoding: Encoding, steps: list[float], strata: Strata) -> list[list[Change]]:
    """For each base column that the model kept, one in each of its feature's strata."""
    partners = partners_of(encoding)
    bases = [encoding.bases[term[0]] for term in encoding.terms if len(term) == 1]
    return [
        [
            Change(at, level, steps[at], tuple(sorted(partners[at])), stratum)
            for stratum in strata.get(at, [()])
        ]
        for at, level in bases
    ]


def starting_values(encoding: Encoding, stratum: Stratum) -> Array:
    """Where an effect that varies is measured: outside its stratum, at medians and references."""
    values = np.where([bool(each.levels) for each in encoding.features], 0, encoding.typical)
    for at, value in stratum:
        values[at] = value
    return values


def within(encoding: Encoding, values: Array, stratum: Stratum) -> Mask:
    """The rows of a stratum, with gaps filled as the fit fills them."""
    rows = np.ones(len(values), dtype=bool)
    for at, value in stratum:
        rows &= np.nan_to_num(values[:, at], nan=encoding.typical[at]) == value
    return rows


def contrasts(encoding: Encoding, wanted: list[Change]) -> Array:
    """Rows c for which c @ θ is each change's effect on the score, from `starting_values`."""
    starts = [starting_values(encoding, change.stratum) for change in wanted]
    before = np.reshape(starts, (len(wanted), len(encoding.features)))
    after = before.copy()
    for row, change in enumerate(wanted):
        if change.level is None:
            after[row, change.feature] += change.step
        else:
            after[row, change.feature] = change.level
    return encoding.design(after).dense() - encoding.design(before).dense()


def importances(fit: FinalFit) -> Array:
    """Per feature, the standard deviation of its push on the score over the rows fitted.

    A product's part is shared equally among its features. Several classes give their mean square.
    """
    problem, encoding, theta = fit.problem, fit.model.encoding, fit.model.theta
    theta = theta - theta.mean(axis=1, keepdims=True) * (problem.outputs > 1)
    shares = np.zeros((len(encoding.features), len(theta)))
    for at, term in enumerate(encoding.terms, start=1):
        own = list(encoding.features_of(term))
        shares[own, at] = 1 / len(own)
    spread, variances = term_spread(problem), np.zeros(len(shares))
    for at, share in enumerate(shares):
        own_terms = np.flatnonzero(share)
        weights = (share[:, None] * theta)[own_terms]
        variances[at] = np.sum(weights * (spread[np.ix_(own_terms - 1, own_terms - 1)] @ weights))
    return np.sqrt(np.maximum(variances, 0) / problem.outputs)


def curves(
    fit: FinalFit, covariance: Array, dataset: Dataset, feature: int, strata: Strata
) -> list[Curve]:
    """Predictions along one feature in each of its strata, beside what was observed there."""
    encoding, problem = fit.model.encoding, fit.problem
    values, predicted = encoding.values_of(dataset), problem.predict(fit.model.theta)
    found = []
    for stratum in strata.get(feature, [()]):
        rows = np.flatnonzero(within(encoding, values, stratum) & ~np.isnan(values[:, feature]))
        if not len(rows):
            continue
        cases, x = dataset.cases.take(rows), values[rows, feature]
        most = len(encoding.features[feature].levels) or int(np.clip(cases.size // 15, 3, 10))
        observed = [
            grouped(x, each, cases.weights, most, problem.loss.has_classes, cases.clusters)
            for each in problem.y[rows].T
        ]
        member, sizes = observed[0].member, observed[0].sizes
        fitted = [np.bincount(member, cases.weights * p) / sizes for p in predicted[rows].T]
        found.append(Curve(*_band(fit, covariance, feature, stratum), stratum, observed, fitted))
    return found


def _band(
    fit: FinalFit, covariance: Array, feature: int, stratum: Stratum
) -> tuple[Array, Array, Array, Array]:
    """By the delta method, on the scale of the score or of each class's log-odds."""
    encoding, task = fit.model.encoding, fit.model.target.task
    levels = len(encoding.features[feature].levels)
    low, high = encoding.lows[feature], encoding.highs[feature]
    x = np.arange(float(levels)) if levels else np.linspace(low, high, CURVE_POINTS)
    values = np.tile(encoding.typical, (len(x), 1))
    for at, value in (*stratum, (feature, x)):
        values[:, at] = value
    X = encoding.design(values)
    z = scores(X, fit.model.theta)
    predicted = task.predict(z)

    slopes = np.ones((len(x), 1, 1))  # of each output with respect to each class's score
    if z.shape[1] > 1:
        p = np.clip(predicted, 1e-15, 1 - 1e-15)
        slopes = (np.eye(z.shape[1]) - p[:, None, :])[:, :, 1:] / (1 - p[:, :, None])
        z = logit(p)
    gradients = np.einsum("ika,ij->ikaj", slopes, X.dense()).reshape(*z.shape, -1)
    variances = np.sum(gradients @ covariance * gradients, axis=2)
    half = critical_value(fit) * np.sqrt(np.maximum(variances, 0))
    return x, predicted, task.on_own_scale(z - half), task.on_own_scale(z + half)


def _typed_step(name: str, text: str) -> float:
    try:
        step = float(text)
    except ValueError:
        step = np.nan
    if not 1e-30 < step < 1e30:
        raise UserError(f"The step for “{name}” must be a number above 0, not “{text}”.")
    return step
