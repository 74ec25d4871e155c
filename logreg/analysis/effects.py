"""What each feature goes with: the change in score for a step in it, and its curve."""

from dataclasses import dataclass
from functools import partial
from itertools import groupby, product

import numpy as np
from scipy import sparse
from scipy.special import logit

from logreg.analysis.diagnostics import term_spread
from logreg.analysis.inference import critical_value
from logreg.analysis.metrics import Groups, grouped
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.encoding import Encoding
from logreg.data.feature import Feature
from logreg.data.hints import few_values
from logreg.data.sampling import mean_and_spread, quantiles
from logreg.errors import UserError, naming
from logreg.fitting.design import scores
from logreg.model.fitted import FinalFit
from logreg.reading.arrays import Mask, texts
from logreg.reading.dates import read_dates
from logreg.settings import Pairs
from logreg.typed import typed_numbers

SPREADS_FOR_ONE_UNIT = (1 / 3, 25)
CURVE_POINTS = 80
MOST_STRATA = 12
COMPARED_SHARES, MOST_COMPARED = (0.5, 0.1, 0.9), 12
CONTRASTS_AT_ONCE = 200

Stratum = tuple[tuple[int, float], ...]  # features, and the values that they are held at
Strata = dict[int, list[Stratum]]  # for each feature that has any


@dataclass(frozen=True)
class Moves:
    """The changes in each feature that effects are given for."""

    increments: list[float]
    compared_values: dict[int, list[float]]  # a spline's values, the reference first


@dataclass(frozen=True)
class Change:
    """A move `between` two levels or values of a feature, or else a step up from where it is."""

    feature: int
    between: tuple[float, float] | None
    increment: float
    depends_on: tuple[int, ...]  # the features that it shares a product with, perhaps itself
    stratum: Stratum = ()

    def before_and_after(self, encoding: Encoding, values: Array) -> tuple[Array, Array]:
        """These rows before it, and after."""
        before, after, own = values.copy("F"), values.copy("F"), values[:, self.feature]
        if not encoding.dependent_features.dependents_of(
            [self.feature]
        ):  # a gap is as its filling, and can step up
            own = np.nan_to_num(own, nan=encoding.typical[self.feature])
        before[:, self.feature], after[:, self.feature] = self.between or (
            own,
            own + self.increment,
        )
        follow = partial(encoding.dependent_features.recompute, moved=[self.feature])
        return follow(before), follow(after)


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


def choose_moves(dataset: Dataset, encoding: Encoding, steps: Pairs, compared: Pairs) -> Moves:
    """The user's, or else `default_step` and `default_values`."""
    moves, typed_steps, typed_values = Moves([], {}), dict(steps), dict(compared)
    for at, feature in enumerate(dataset.features):
        name, step = feature.name, 1.0
        if at in encoding.splines:
            moves.compared_values[at] = (
                typed_values_of(feature, typed_values[name])
                if name in typed_values
                else default_values(feature, dataset.column(at), dataset.cases.entry_counts)
            )
        elif name in typed_steps and not feature.levels:
            step = _typed_step(name, typed_steps[name])
        elif not feature.levels:
            known = ~np.isnan(column := dataset.column(at))
            step = default_step(column[known], dataset.cases.weights[known])
        moves.increments.append(step)
    return moves


def default_values(feature: Feature, column: Array, counts: Array) -> list[float]:
    """The median, and then a low and a high value, in round numbers."""
    values = quantiles(column, counts, COMPARED_SHARES)
    if not np.ptp(values):
        values = quantiles(column, counts, (0.5, 0.05, 0.95))
    decimals = 1 - int(np.floor(np.log10(np.ptp(values))))
    decimals = min(decimals, 0) if feature.kind == "date" and np.ptp(values) > 2 else decimals
    return list(dict.fromkeys(round(each, decimals) for each in values.tolist()))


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
    products = {term.feature_indices for term in encoding.terms}
    pairs = [(names.index(first), names.index(second)) for first, second in interactions]
    for own, other in dict.fromkeys([*pairs, *(pair[::-1] for pair in pairs)]):
        levels, column = len(encoding.features[other].levels), dataset.column(other)
        values = np.arange(levels) if levels else few_values(column, 2)
        so_far = found.get(own, [()])
        is_few = values is not None and len(so_far) * len(values) <= MOST_STRATA
        is_free = own not in encoding.formula_inputs(
            other
        ) and other not in encoding.formula_inputs(own)
        if values is not None and is_few and is_free and {own, other} in products:
            found[own] = [(*each, (other, float(value))) for each in so_far for value in values]
    return found


def changes(encoding: Encoding, moves: Moves, strata: Strata) -> list[Change]:
    """For each feature that the model kept, in each of its strata."""
    alone = [term.factors[0] for term in encoding.terms if not term.is_product]
    found = []
    for at, own in groupby(alone, lambda factor: factor.feature_index):
        partners = tuple(sorted(encoding.interacting_features[at]))
        ends = encoding.lows[at], encoding.highs[at]
        pairs: list[tuple[float, float] | None] = [None]
        if encoding.features[at].levels:
            pairs = [(0, factor.column_index + 1) for factor in own]
        elif at in moves.compared_values:
            pairs = [
                (moves.compared_values[at][0], value) for value in moves.compared_values[at][1:]
            ]
        elif at in partners and ends[1] - ends[0] == moves.increments[at]:
            pairs = [ends]  # a step from its median may be no case
        for pair, stratum in product(pairs, strata.get(at, [()])):
            found.append(Change(at, pair, moves.increments[at], partners, stratum))
    return found


def starting_values(encoding: Encoding, stratum: Stratum) -> Array:
    """Where an effect that varies is measured: outside its stratum, at medians and references."""
    values = np.where([bool(each.levels) for each in encoding.features], 0, encoding.typical)
    return in_stratum(encoding, values, stratum)


def in_stratum(encoding: Encoding, row: Array, stratum: Stratum) -> Array:
    row = row.copy()
    for at, value in stratum:
        row[at] = value
    return encoding.dependent_features.make_consistent(row, dict(stratum))


def within(encoding: Encoding, values: Array, stratum: Stratum) -> Mask:
    """The rows of a stratum, with gaps filled as the fit fills them."""
    rows = np.ones(len(values), dtype=bool)
    for at, value in stratum:
        rows &= np.nan_to_num(values[:, at], nan=encoding.typical[at]) == value
    return rows


def contrasts(encoding: Encoding, wanted: list[Change]) -> sparse.csr_array:
    """Rows c for which c @ θ is each change's effect on the score, from `starting_values`."""
    blocks = [sparse.csr_array((0, len(encoding.terms) + 1))]
    for start in range(0, len(wanted), CONTRASTS_AT_ONCE):
        pairs = [
            change.before_and_after(encoding, starting_values(encoding, change.stratum)[None])
            for change in wanted[start : start + CONTRASTS_AT_ONCE]
        ]
        before, after = (
            encoding.design_matrix(rows).to_dense() for rows in np.concatenate(pairs, axis=1)
        )
        blocks.append(sparse.csr_array(after - before))
    return sparse.csr_array(sparse.vstack(blocks))


def importances(fit: FinalFit) -> Array:
    """Per feature, the standard deviation of its push on the score over the rows fitted.

    A product's part is shared equally among its features. Several classes give their mean square.
    """
    problem, encoding, theta = fit.problem, fit.model.encoding, fit.model.theta
    theta = theta - theta.mean(axis=1, keepdims=True) * (problem.output_count > 1)
    shares = np.zeros((len(encoding.features), len(theta)))
    for at, term in enumerate(encoding.terms, start=1):
        own = list(term.feature_indices)
        shares[own, at] = 1 / len(own)
    spread, variances = term_spread(problem), np.zeros(len(shares))
    for at, share in enumerate(shares):
        own_terms = np.flatnonzero(share)
        weights = (share[:, None] * theta)[own_terms]
        variances[at] = np.sum(weights * (spread[np.ix_(own_terms - 1, own_terms - 1)] @ weights))
    return np.sqrt(np.maximum(variances, 0) / problem.output_count)


def curves(
    fit: FinalFit, covariance: Array, dataset: Dataset, feature: int, strata: Strata
) -> list[Curve]:
    """Predictions along one feature in each of its strata, beside what was observed there."""
    encoding, problem = fit.model.encoding, fit.problem
    values, predicted = encoding.feature_values(dataset), problem.predict(fit.model.theta)
    found = []
    for stratum in strata.get(feature, [()]):
        rows = np.flatnonzero(within(encoding, values, stratum) & ~np.isnan(values[:, feature]))
        if not len(rows):
            continue
        cases, x = dataset.cases.take(rows), values[rows, feature]
        most = len(encoding.features[feature].levels) or int(np.clip(cases.case_count // 15, 3, 10))
        observed = [
            grouped(x, each, cases.weights, most, problem.loss.has_classes, cases.clusters)
            for each in problem.y[rows].T
        ]
        member, sizes = observed[0].bin_of_row, observed[0].sizes
        fitted = [np.bincount(member, cases.weights * p) / sizes for p in predicted[rows].T]
        found.append(Curve(*_band(fit, covariance, feature, stratum), stratum, observed, fitted))
    return found


def _band(
    fit: FinalFit, covariance: Array, feature: int, stratum: Stratum
) -> tuple[Array, Array, Array, Array]:
    """By the delta method, on the scale of the score or of each class's log-odds."""
    encoding, task = fit.model.encoding, fit.model.target.family
    levels = len(encoding.features[feature].levels)
    low, high = encoding.lows[feature], encoding.highs[feature]
    x = np.arange(float(levels)) if levels else np.linspace(low, high, CURVE_POINTS)
    values = np.tile(in_stratum(encoding, encoding.typical, stratum), (len(x), 1))
    values[:, feature] = x
    X = encoding.design_matrix(encoding.dependent_features.recompute(values, [feature]))
    z = scores(X, fit.model.theta)
    predicted = task.predict(z)

    slopes = np.ones((len(x), 1, 1))  # of each output with respect to each class's score
    if z.shape[1] > 1:
        p = np.clip(predicted, 1e-15, 1 - 1e-15)
        slopes = (np.eye(z.shape[1]) - p[:, None, :])[:, :, 1:] / (1 - p[:, :, None])
        z = logit(p)
    gradients = np.einsum("ika,ij->ikaj", slopes, X.to_dense()).reshape(*z.shape, -1)
    variances = np.sum(gradients @ covariance * gradients, axis=2)
    half = critical_value(fit) * np.sqrt(np.maximum(variances, 0))
    return x, predicted, task.to_response_scale(z - half), task.to_response_scale(z + half)


def _typed_step(name: str, text: str) -> float:
    try:
        step = float(text)
    except ValueError:
        step = np.nan
    if not 1e-30 < step < 1e30:
        raise UserError(f"The step for “{name}” must be a number above 0, not “{text}”.")
    return step


def typed_values_of(feature: Feature, text: str) -> list[float]:
    with naming(f"The values to compare for “{feature.name}” cannot be used."):
        if feature.kind == "date":
            values = read_dates(texts(text.replace(",", " ").split()))["day"].tolist()
        else:
            values = typed_numbers(text)
        values = list(dict.fromkeys(values))
        if not 2 <= len(values) <= MOST_COMPARED or not all(abs(v) < 1e30 for v in values):
            raise UserError(f"Give from 2 to {MOST_COMPARED} different {feature.kind}s.")
    return values
