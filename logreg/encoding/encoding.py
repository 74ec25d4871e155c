"""The learned recipe from feature values to the design matrix, and back to the file's units.

Each feature's basis makes some columns. A *factor* is one of those, scaled. A *term* is a factor,
or a product of several, which is scaled in turn.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np
from scipy import sparse

from logreg.common.progress import tick
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.dependent_features import DependentFeatures
from logreg.data.feature import Feature
from logreg.encoding.bases import Basis, IndicatorBasis, SplineBasis
from logreg.encoding.levels import recode_levels
from logreg.encoding.terms import Factor, Term
from logreg.fitting.design_matrix import CodedCategory, DesignMatrix
from logreg.formulas.derived_columns import Formulas
from logreg.reading.categories import find_missing_level

MemoryOrder = Literal[
    "C", "F"
]  # in memory: our products are quicker on F, and scikit-learn needs C
BLOCK_CELLS = 100_000
MOST_DENSE_LEVELS = 10  # a product with so few indicators is as quick as looking codes up


@dataclass(frozen=True, eq=False)
class Encoding:
    bases: tuple[Basis, ...]
    # Per feature, over the rows it was learned from. Typical is the median or the commonest level.
    lows: Array
    highs: Array
    typical: Array
    fill: bool  # whether a missing number becomes the typical one
    factors: tuple[Factor, ...]
    terms: tuple[Term, ...]  # the products come last
    formulas: Formulas = field(default_factory=Formulas)  # for effects; new rows need no ties

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return tuple(basis.feature for basis in self.bases)

    @cached_property
    def dependent_features(self) -> DependentFeatures:
        return DependentFeatures(self.features, self.formulas, self.fill)

    @cached_property
    def used_features(self) -> dict[int, Feature]:
        """By position: those that some term depends on."""
        used = {at for term in self.terms for at in term.feature_indices}
        return {at: feature for at, feature in enumerate(self.features) if at in used}

    @cached_property
    def degree(self) -> int:
        """The most factors in a term."""
        return max(len(term.factors) for term in self.terms)

    @property
    def is_centred(self) -> bool:
        return any(factor.centre for factor in self.factors)

    @cached_property
    def splines(self) -> dict[int, SplineBasis]:
        return {at: basis for at, basis in enumerate(self.bases) if isinstance(basis, SplineBasis)}

    @cached_property
    def interacting_features(self) -> list[set[int]]:
        """For each feature, those that it shares a product or a formula with, perhaps itself."""
        partners = [set[int]() for _ in self.bases]
        for term in self.terms:
            own = [factor.feature_index for factor in term.factors]
            for place, at in enumerate(own):
                partners[at].update(own[:place] + own[place + 1 :])
        for follower, leaders in self.dependent_features.inputs.items():
            for at in leaders:
                partners[at] |= (
                    leaders - self.dependent_features.inputs.keys()
                    | {at}
                    | partners[follower] - {follower}
                )
        return partners

    @cached_property
    def collinear_factors(self) -> list[Factor]:
        """Those that vary, but have no term, as they are combinations of earlier terms."""
        fitted, varies = {term.factors for term in self.terms}, self.lows < self.highs
        return [
            each for each in self.factors if (each,) not in fitted and varies[each.feature_index]
        ]

    def formula_inputs(self, feature: int) -> list[int]:
        """The features in the model that it is made from."""
        return sorted(
            self.dependent_features.inputs.get(feature, set()) & self.used_features.keys()
        )

    def nonlinear_terms(self, feature: int) -> list[int]:
        """The terms without which its spline would be a straight line."""
        return [
            at
            for at, term in enumerate(self.terms)
            if any(each.feature_index == feature and each.column_index for each in term.factors)
        ]

    def term_increment(self, term: Term, steps: Sequence[float]) -> float:
        """Its rise for a step in each of its features. NaN where it cannot rise alone."""
        if not term.factors or term.feature_indices & self.splines.keys():
            return math.nan
        return math.prod(steps[factor.feature_index] for factor in term.factors)

    def fill_value(self, feature: int) -> float | None:
        """What a gap becomes, if they are filled: a level of its own, or what is typical."""
        gap = find_missing_level(self.features[feature].levels)
        return None if not self.fill else self.typical[feature] if gap is None else gap

    def feature_values(self, dataset: Dataset) -> Array:
        """Its values, in the levels that this encoding has kept."""
        return recode_levels(dataset, self.features, self.typical if self.fill else None)

    def unscaled_column(self, values: Array, factor: Factor) -> Array:
        """One column of a basis, for `values`, (rows, features)."""
        column = values[:, factor.feature_index]
        if self.fill:
            column = np.where(np.isnan(column), self.typical[factor.feature_index], column)
        return self.bases[factor.feature_index].column(column, factor.column_index)

    def design_matrix(
        self, values: Array, intercept: bool = True, order: MemoryOrder = "F"
    ) -> DesignMatrix:
        """The design matrix of `values`, (rows, features)."""
        coded = features_stored_as_codes(self.features, intercept or not self.is_centred)
        firsts = [term.factors[0] for term in self.terms]
        levels = [
            (coded.index(first.feature_index), first.column_index + 1)
            if first.feature_index in coded and not term.is_product
            else None
            for term, first in zip(self.terms, firsts, strict=True)
        ]
        dense = [term for term, level in zip(self.terms, levels, strict=True) if level is None]
        numbers = np.empty((len(values), len(dense)), order=order)
        step = BLOCK_CELLS // (len(dense) + 1) + 1_000
        for start in range(0, len(values), step):
            tick()
            numbers[start : start + step] = self._numbers(values[start : start + step], dense).T
        categories = [
            CodedCategory(
                np.nan_to_num(values[:, at]).astype(np.intp), len(self.features[at].levels)
            )
            for at in coded
        ]
        X = DesignMatrix.from_columns(numbers, intercept, categories, levels)
        for at in np.flatnonzero(~X.is_number)[1:]:
            X.scales[at] = 1 / firsts[at - 1].spread
            X.offsets[at] = -firsts[at - 1].centre * X.scales[at]
        return X

    def design_matrix_along(self, features: tuple[int, ...], positions: Array) -> DesignMatrix:
        """Of made-up rows: typical, but for these positions along these features."""
        values = np.tile(
            self.dependent_features.make_consistent(self.typical.copy()), (len(positions), 1)
        )
        for at, along in zip(features, positions.T, strict=True):
            levels = len(self.features[at].levels)
            values[:, at] = np.clip(np.rint(along), 0, levels - 1) if levels else along
        return self.design_matrix(self.dependent_features.recompute(values, features))

    @np.errstate(over="ignore", invalid="ignore")
    def _numbers(self, values: Array, terms: list[Term]) -> Array:
        """These terms, a row for each."""
        scaled = {
            factor: (self.unscaled_column(values, factor) - factor.centre) / factor.spread
            for factor in {factor for term in terms for factor in term.factors}
        }
        products = np.empty((len(terms), len(values)))
        for row, term in enumerate(terms):
            first, *others = (scaled[factor] for factor in term.factors)
            products[row] = (
                (math.prod(others, start=first) - term.centre) / term.spread if others else first
            )
        return products

    @cached_property
    def unscaled_terms(self) -> tuple[Term, ...]:
        """The terms of the equation in the file's units, starting with the intercept."""
        return tuple(map(Term, self._expansion[0]))

    @np.errstate(over="ignore", invalid="ignore")
    def unscaled_design_matrix(self, values: Array) -> Array:
        """A column for each of `file_terms`."""
        columns, ones = (
            {f: self.unscaled_column(values, f) for f in self.factors},
            np.ones(len(values)),
        )
        return np.column_stack(
            [
                math.prod((columns[f] for f in term.factors), start=ones)
                for term in self.unscaled_terms
            ]
        )

    @cached_property
    def unscaling_matrix(self) -> sparse.csr_array:
        """T, for which T @ θ are the coefficients of `file_terms`, and T Σ Tᵀ their covariance."""
        terms, entries = self._expansion
        rows, columns = zip(*entries, strict=True)
        shape = (len(terms), len(self.terms) + 1)
        return sparse.csr_array((list(entries.values()), (rows, columns)), shape=shape)

    @cached_property
    def term_names(self) -> tuple[str, ...]:
        """The names of `file_terms`. A user's column keeps its name; ours give way: (intercept)."""
        theirs = {b.feature.name for b in self.bases if not isinstance(b, IndicatorBasis)}
        taken, names = set(theirs), []
        for term in self.unscaled_terms:
            name = self.format_term(*term.factors)
            if term.is_product or name not in {
                self.features[at].name for at in term.feature_indices
            }:
                while name in taken:
                    name = f"({name})"
            taken.add(name)
            names.append(name)
        return tuple(names)

    def format_term(self, *factors: Factor) -> str:
        """intercept, age, city=Oslo, x1^2*x2."""
        names = (
            self.bases[factor.feature_index].column_names[factor.column_index]
            + f"^{power}" * (power > 1)
            for factor, power in Counter(factors).items()
        )
        return "*".join(names) or "intercept"

    @cached_property
    def _expansion(self) -> tuple[dict[tuple[Factor, ...], int], dict[tuple[int, int], float]]:
        """Multiplies out every product of (x − centre) / spread, by the binomial theorem."""
        positions = {each: at for at, each in enumerate([(), *(t.factors for t in self.terms)])}
        entries: dict[tuple[int, int], float] = defaultdict(float, {(0, 0): 1.0})
        for at, term in enumerate(self.terms):
            powers = Counter(term.factors)
            for kept in product(*(range(power + 1) for power in powers.values())):
                weight, part = 1 / np.float64(term.spread), list[Factor]()
                for (factor, power), left in zip(powers.items(), kept, strict=True):
                    centre, spread = np.float64(factor.centre), np.float64(factor.spread)
                    weight *= math.comb(power, left) * (-centre / spread) ** (power - left)
                    weight /= spread**left
                    part += [factor] * left
                if weight:
                    entries[positions.setdefault(tuple(part), len(positions)), at + 1] += weight
            entries[0, at + 1] -= term.centre / term.spread
        return positions, entries


@dataclass(frozen=True, eq=False)
class EncodedSplit:
    """Training and test rows, encoded by what the training rows alone say."""

    encoding: Encoding
    train_X: DesignMatrix
    test_X: DesignMatrix
    notes: tuple[str, ...]  # each without its subject, which is the run or the final fit


def features_stored_as_codes(features: Sequence[Feature], may_be_sparse: bool) -> list[int]:
    """Those kept as codes. Centred indicators are sparse only beside an intercept."""
    return [
        at
        for at, each in enumerate(features)
        if may_be_sparse and len(each.levels) > MOST_DENSE_LEVELS
    ]
