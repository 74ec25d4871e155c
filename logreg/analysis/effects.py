"""What each feature goes with: the change in score for a step in it, and its curve."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from logreg.analysis.diagnostics import term_spread
from logreg.analysis.inference import critical_value
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.encoding import Encoding
from logreg.data.sampling import mean_and_spread
from logreg.errors import UserError
from logreg.fitting.design import scores
from logreg.model.fitted import FinalFit
from logreg.settings import Settings

SPREADS_FOR_ONE_UNIT = (1 / 3, 25)
CURVE_POINTS = 80


@dataclass(frozen=True)
class Change:
    """A step up in a number feature, or a move from a category's reference to another level."""

    feature: int
    level: int | None
    step: float
    depends_on: tuple[int, ...]  # the features that it shares a product with, perhaps itself


@dataclass(frozen=True, eq=False)
class Curve:
    """Predictions along one feature with the others typical, (points, outputs), and a 95% band."""

    x: Array
    predicted: Array
    low: Array
    high: Array


def feature_steps(dataset: Dataset, settings: Settings) -> list[float]:
    """Per feature, the change that its odds ratio is for: the user's, or `default_step`."""
    typed = dict(settings.odds_steps)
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


def changes(encoding: Encoding, steps: list[float]) -> list[Change]:
    """One for each base column that the model kept."""
    partners: dict[int, set[int]] = defaultdict(set)
    for term in encoding.terms:
        factors = [encoding.bases[base][0] for base in term]
        for place, at in enumerate(factors):
            partners[at].update(factors[:place] + factors[place + 1 :])
    bases = [encoding.bases[term[0]] for term in encoding.terms if len(term) == 1]
    return [Change(at, level, steps[at], tuple(sorted(partners[at]))) for at, level in bases]


def starting_values(encoding: Encoding) -> Array:
    """Where an effect that varies is measured: each number's median, each category's reference."""
    return np.where([bool(each.levels) for each in encoding.features], 0, encoding.typical)


def contrasts(encoding: Encoding, wanted: list[Change]) -> Array:
    """Rows c for which c @ θ is each change's effect on the score, from `starting_values`."""
    before = np.tile(starting_values(encoding), (len(wanted), 1))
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


def curve(fit: FinalFit, covariance: Array, feature: int) -> Curve:
    """The band is by the delta method, on the scale of the score or of each class's log-odds."""
    encoding, task = fit.model.encoding, fit.model.target.task
    levels = len(encoding.features[feature].levels)
    low, high = encoding.lows[feature], encoding.highs[feature]
    x = np.arange(float(levels)) if levels else np.linspace(low, high, CURVE_POINTS)
    values = np.tile(encoding.typical, (len(x), 1))
    values[:, feature] = x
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
    return Curve(x, predicted, task.on_own_scale(z - half), task.on_own_scale(z + half))


def _typed_step(name: str, text: str) -> float:
    try:
        step = float(text)
    except ValueError:
        step = np.nan
    if not 1e-30 < step < 1e30:
        raise UserError(f"The step for “{name}” must be a number above 0, not “{text}”.")
    return step
