"""Estimates each feature's effect: the change in the score when that feature changes.

An effect is a contrast between two predictions, so the same code serves plain numbers, categories,
splines and interactions. Where a feature interacts with a category, its effect is estimated in each
stratum, that is, at each level of the category.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from logreg.analysis.effect_units import EffectUnits
from logreg.analysis.inference import Estimates, IntervalMethod, estimate_contrasts
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.stats import distinct_values_if_few
from logreg.encoding.encoding import Encoding
from logreg.model.fitted import FinalFit
from logreg.reading.arrays import Mask
from logreg.settings import Pairs

MAX_STRATA = 12  # for one feature
CONTRASTS_PER_BLOCK = 200  # limits the memory that their dense rows take

# Pairs of a feature's index and the value at which it is held. The empty stratum holds all rows.
Stratum = tuple[tuple[int, float], ...]
# The strata of each feature that has any, by the feature's index.
Strata = dict[int, list[Stratum]]


@dataclass(frozen=True)
class FeatureChange:
    """A change in one feature, whose effect is to be estimated.

    Attributes:
        feature: The index of the feature.
        between: Its value or level code before and after. If None, it rises by `increment`.
        increment: The size of that rise.
        depends_on: The features that share a product term with this one, so that its effect varies
            with them. A feature with a polynomial term depends on itself.
        stratum: The values at which other features are held.
    """

    feature: int
    between: tuple[float, float] | None
    increment: float
    depends_on: tuple[int, ...]
    stratum: Stratum = ()

    def before_and_after(self, encoding: Encoding, values: Array) -> tuple[Array, Array]:
        """Return copies of these rows of feature values, before and after the change.

        Features that a formula computes from the changed one are recomputed in both.
        """
        before, after = values.copy("F"), values.copy("F")
        dependent_features = encoding.dependent_features
        if self.between:
            before[:, self.feature], after[:, self.feature] = self.between
        else:
            column = values[:, self.feature]
            # Unless a formula needs to see it, a missing value is filled so that it can rise too.
            if not dependent_features.dependents_of([self.feature]):
                column = np.nan_to_num(column, nan=encoding.typical[self.feature])
            before[:, self.feature] = column
            after[:, self.feature] = column + self.increment
        return (
            dependent_features.recompute(before, [self.feature]),
            dependent_features.recompute(after, [self.feature]),
        )


@dataclass(frozen=True)
class Effect:
    """The estimated effect of a change in one feature, or the effect of one product term.

    Attributes:
        outcome: The index of the class whose odds against the first class change. It is 1 for two
            classes and for a linear model.
        change: The change in the feature, or None for a product term.
        product_name: The name of the product term, or "" for a change in a feature.
        increment: The rise in the feature or in the product term.
        features: The indices of the features involved.
        value: The change in the score: a log odds ratio, or a difference in the target's units.
        low: The lower end of the confidence interval of `value`.
        high: Its upper end.
        p_value: The p-value for the hypothesis of no effect.
        is_approximate: Whether the interval is Wald's where a profile interval was needed.
    """

    outcome: int
    change: FeatureChange | None
    product_name: str
    increment: float
    features: tuple[int, ...]
    value: float
    low: float
    high: float
    p_value: float
    is_approximate: bool


class _EffectSource(NamedTuple):
    """Where to find an effect: it is `multiplier` times one row of `estimates`."""

    change: FeatureChange | None
    features: tuple[int, ...]
    estimates: Estimates
    row: int
    multiplier: float


def find_strata(fit: FinalFit, dataset: Dataset, interactions: Pairs) -> Strata:
    """Return, for each feature, the combinations of levels of the features it interacts with.

    A numeric feature with only two values counts as having levels. An interacting feature is left
    out if it would make more than `MAX_STRATA` strata, or if a formula links it to the feature.
    """
    encoding = fit.model.encoding
    names = [feature.name for feature in encoding.features]
    features_of_terms = {term.feature_indices for term in encoding.terms}
    pairs = [(names.index(first), names.index(second)) for first, second in interactions]
    reversed_pairs = [(second, first) for first, second in pairs]
    strata: Strata = {}
    for feature, modifier in dict.fromkeys(pairs + reversed_pairs):
        level_count = len(encoding.features[modifier].levels)
        column = dataset.column(modifier)
        levels = np.arange(level_count) if level_count else distinct_values_if_few(column, 2)
        strata_so_far = strata.get(feature, [()])
        if levels is None or len(strata_so_far) * len(levels) > MAX_STRATA:
            continue
        if feature in encoding.formula_inputs(modifier):
            continue
        if modifier in encoding.formula_inputs(feature):
            continue
        if {feature, modifier} in features_of_terms:  # the fit may have dropped their product
            strata[feature] = [
                (*stratum, (modifier, float(level)))
                for stratum in strata_so_far
                for level in levels
            ]
    return strata


def list_changes(encoding: Encoding, units: EffectUnits, strata: Strata) -> list[FeatureChange]:
    """Return the changes to report for every feature in the model, in each of its strata."""
    main_effects = [term.factors[0] for term in encoding.terms if not term.is_product]
    changes = []
    for feature, factors in groupby(main_effects, lambda factor: factor.feature_index):
        depends_on = tuple(sorted(encoding.interacting_features[feature]))
        increment = units.increments[feature]
        low, high = encoding.lows[feature], encoding.highs[feature]
        comparisons: list[tuple[float, float] | None]
        if encoding.features[feature].levels:
            comparisons = [(0, factor.column_index + 1) for factor in factors]
        elif feature in units.compared_values:
            reference, *others = units.compared_values[feature]
            comparisons = [(reference, value) for value in others]
        elif feature in depends_on and high - low == increment:
            comparisons = [(low, high)]  # a rise from the median could leave the feature's range
        else:
            comparisons = [None]
        for between, stratum in product(comparisons, strata.get(feature, [()])):
            changes.append(FeatureChange(feature, between, increment, depends_on, stratum))
    return changes


def reference_row(encoding: Encoding, stratum: Stratum) -> Array:
    """Return the feature values at which an effect is measured, if it depends on them.

    Features that the stratum does not hold are at their medians or reference levels.
    """
    is_category = [bool(feature.levels) for feature in encoding.features]
    return move_to_stratum(encoding, np.where(is_category, 0, encoding.typical), stratum)


def move_to_stratum(encoding: Encoding, row: Array, stratum: Stratum) -> Array:
    """Return a copy of a row with the stratum's values, and with derived features to match."""
    row = row.copy()
    for feature, value in stratum:
        row[feature] = value
    return encoding.dependent_features.make_consistent(row, dict(stratum))


def rows_in_stratum(encoding: Encoding, values: Array, stratum: Stratum) -> Mask:
    """Return a mask of the stratum's rows, with missing values filled as the fit fills them."""
    is_in_stratum = np.ones(len(values), dtype=bool)
    for feature, value in stratum:
        is_in_stratum &= np.nan_to_num(values[:, feature], nan=encoding.typical[feature]) == value
    return is_in_stratum


def contrast_matrix(encoding: Encoding, changes: list[FeatureChange]) -> sparse.csr_array:
    """Return a row c for each change, such that c @ θ is its effect at the `reference_row`."""
    blocks = [sparse.csr_array((0, len(encoding.terms) + 1))]
    for start in range(0, len(changes), CONTRASTS_PER_BLOCK):
        row_pairs = [
            change.before_and_after(encoding, reference_row(encoding, change.stratum)[None])
            for change in changes[start : start + CONTRASTS_PER_BLOCK]
        ]
        rows_before, rows_after = np.concatenate(row_pairs, axis=1)
        X_before = encoding.design_matrix(rows_before).to_dense()
        X_after = encoding.design_matrix(rows_after).to_dense()
        blocks.append(sparse.csr_array(X_after - X_before))
    return sparse.csr_array(sparse.vstack(blocks))


def estimate_effects(
    fit: FinalFit, covariance: Array, coefficients: Estimates, units: EffectUnits, strata: Strata
) -> list[Effect]:
    """Return the effects of every feature and then of every product term, for each outcome in turn.

    `coefficients` is the result of `inference.estimate_coefficients` for the same fit.
    """
    encoding = fit.model.encoding
    changes = list_changes(encoding, units, strata)
    sources = [
        *_sources_of_changes(fit, covariance, coefficients, changes),
        *_sources_of_products(encoding, coefficients, units),
    ]
    columns = range(coefficients.value.shape[1])
    return [_read_effect(encoding, source, column) for column in columns for source in sources]


def _sources_of_changes(
    fit: FinalFit, covariance: Array, coefficients: Estimates, changes: list[FeatureChange]
) -> Iterator[_EffectSource]:
    """Estimate the effects of these changes, and yield where each one's estimate is.

    An effect that is a multiple of one coefficient reuses that coefficient's interval, because a
    profile interval is slow to compute.
    """
    contrasts = contrast_matrix(fit.model.encoding, changes)
    unscaling = fit.model.encoding.unscaling_matrix
    # Such an effect involves only one weight, whose coefficient involves no other weight.
    # The differences of `indptr` count the non-zero entries in each row.
    is_multiple = np.diff(contrasts.indptr) == 1
    is_multiple[is_multiple] = np.diff(unscaling.indptr)[contrasts[is_multiple].indices] == 1
    other_estimates = estimate_contrasts(fit, covariance, contrasts[~is_multiple])
    row_among_others = np.cumsum(~is_multiple) - 1
    coefficient_per_weight = unscaling.diagonal()
    for index, change in enumerate(changes):
        features = (change.feature,)
        if is_multiple[index]:
            only_entry = contrasts.indptr[index]
            row = contrasts.indices[only_entry]
            multiplier = contrasts.data[only_entry] / coefficient_per_weight[row]
            yield _EffectSource(change, features, coefficients, row, multiplier)
        else:
            yield _EffectSource(change, features, other_estimates, row_among_others[index], 1.0)


def _sources_of_products(
    encoding: Encoding, coefficients: Estimates, units: EffectUnits
) -> Iterator[_EffectSource]:
    """Yield where each product term's effect is, among the coefficients."""
    if encoding.degree != 2:  # beside higher powers, a product's coefficient has no meaning
        return
    for row, term in enumerate(encoding.terms, start=1):
        if term.is_product:
            increment = encoding.term_increment(term, units.increments)
            if not np.isnan(increment):
                yield _EffectSource(None, tuple(term.feature_indices), coefficients, row, increment)


def _read_effect(encoding: Encoding, source: _EffectSource, column: int) -> Effect:
    """Return the effect that `source` points to, for the outcome in this column of estimates."""
    change, multiplier = source.change, source.multiplier
    estimate = source.estimates.entry(source.row, column)
    low, high = sorted([float(multiplier * estimate.low), float(multiplier * estimate.high)])
    interval_method = source.estimates.interval_methods[source.row]
    return Effect(
        outcome=column + 1,
        change=change,
        product_name="" if change else encoding.term_names[source.row],
        increment=change.increment if change else multiplier,
        features=source.features,
        value=float(multiplier * estimate.value),
        low=low,
        high=high,
        p_value=estimate.p_value,
        is_approximate=interval_method is IntervalMethod.WALD_FALLBACK,
    )
