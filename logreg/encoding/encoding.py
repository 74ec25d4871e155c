"""The `Encoding`: it turns feature values into a design matrix, and θ back into the file's units.

Features and terms are referred to by their indices. The module `terms` defines factors and terms.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from logreg.common.notes import Note
from logreg.common.progress import tick
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.dependent_features import DependentFeatures
from logreg.data.feature import Feature
from logreg.encoding.adjustments import Adjustment, FitKind
from logreg.encoding.bases import Basis, IndicatorBasis, SplineBasis
from logreg.encoding.levels import recode_levels
from logreg.encoding.terms import Factor, Term, TermExpansion, expand_terms
from logreg.fitting.design_matrix import CodedCategory, DesignMatrix
from logreg.formulas.derived_columns import Formulas
from logreg.reading.categories import find_missing_level

# Our matrix products are faster in column-major order ("F"), but scikit-learn needs row-major.
MemoryOrder = Literal["C", "F"]

# The design matrix is built in blocks of rows, which keeps the temporary arrays small.
BLOCK_CELLS = 100_000
MIN_BLOCK_ROWS = 1_000
MAX_DENSE_LEVELS = 10  # multiplying by so few indicators is as fast as looking codes up


@dataclass(frozen=True, eq=False)
class Encoding:
    """The transformation from features to terms, as learned from the cases fitted.

    Attributes:
        bases: The basis of each feature.
        lows: Each feature's minimum over those cases.
        highs: Each feature's maximum.
        typical: Each feature's median, or the code of its commonest level.
        fill: Whether a missing number is replaced by the typical value.
        factors: Every column of every basis, with its scaling.
        terms: The columns of the design matrix after the intercept. Products come last.
        formulas: The formulas that relate the features, for effects. Predictions do not use them.
    """

    bases: tuple[Basis, ...]
    lows: Array
    highs: Array
    typical: Array
    fill: bool
    factors: tuple[Factor, ...]
    terms: tuple[Term, ...]
    formulas: Formulas = field(default_factory=Formulas)

    # The structure of the model

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """The features, each with only the levels that this encoding retains."""
        return tuple(basis.feature for basis in self.bases)

    @cached_property
    def dependent_features(self) -> DependentFeatures:
        """Which features are computed from others by formulas."""
        return DependentFeatures(self.features, self.formulas, self.fill)

    @cached_property
    def used_features(self) -> dict[int, Feature]:
        """The features that some term depends on, by index."""
        used = {index for term in self.terms for index in term.feature_indices}
        return {index: feature for index, feature in enumerate(self.features) if index in used}

    @cached_property
    def degree(self) -> int:
        """The largest number of factors in any term."""
        return max(len(term.factors) for term in self.terms)

    @property
    def is_centred(self) -> bool:
        """Whether the scaling shifts any column."""
        return any(factor.centre for factor in self.factors)

    @cached_property
    def splines(self) -> dict[int, SplineBasis]:
        """The bases that are splines, by the feature's index."""
        return {
            index: basis for index, basis in enumerate(self.bases) if isinstance(basis, SplineBasis)
        }

    @cached_property
    def interacting_features(self) -> list[set[int]]:
        """For each feature, the features whose values its effect depends on.

        These share a product or a formula with it. A feature with a power depends on itself.
        """
        interacting: list[set[int]] = [set() for _ in self.bases]
        for term in self.terms:
            indices = [factor.feature_index for factor in term.factors]
            for position, index in enumerate(indices):
                interacting[index].update(indices[:position] + indices[position + 1 :])
        all_inputs = self.dependent_features.inputs
        for dependent, inputs in all_inputs.items():
            independent_inputs = inputs - all_inputs.keys()
            for index in inputs:
                via_dependent = interacting[dependent] - {dependent}
                interacting[index] |= independent_inputs | {index} | via_dependent
        return interacting

    @cached_property
    def collinear_factors(self) -> list[Factor]:
        """The factors of varying features that were dropped as combinations of earlier terms."""
        fitted = {term.factors for term in self.terms}
        varies = self.lows < self.highs
        return [
            factor
            for factor in self.factors
            if (factor,) not in fitted and varies[factor.feature_index]
        ]

    def formula_inputs(self, feature_index: int) -> list[int]:
        """Return the features in the model that a formula computes this feature from."""
        inputs = self.dependent_features.inputs.get(feature_index, set())
        return sorted(inputs & self.used_features.keys())

    def nonlinear_terms(self, feature_index: int) -> list[int]:
        """Return the indices of the terms without which this feature's spline would be linear."""
        return [
            index
            for index, term in enumerate(self.terms)
            if any(
                factor.feature_index == feature_index and factor.column_index > 0
                for factor in term.factors
            )
        ]

    def term_increment(self, term: Term, increments: Sequence[float]) -> float:
        """Return the product of the increments of a term's features, given every feature's.

        It is NaN for the intercept and for a spline's terms, which cannot increase by themselves.
        """
        if not term.factors or term.feature_indices & self.splines.keys():
            return math.nan
        return math.prod(increments[factor.feature_index] for factor in term.factors)

    # From feature values to the design matrix

    def fill_value(self, feature_index: int) -> float | None:
        """Return what replaces a missing value: the code of "missing", or else the typical value.

        The result is None if missing values are not filled.
        """
        if not self.fill:
            return None
        missing_code = find_missing_level(self.features[feature_index].levels)
        return self.typical[feature_index] if missing_code is None else missing_code

    def feature_values(self, dataset: Dataset) -> Array:
        """Return the dataset's values, with categories recoded to this encoding's levels."""
        return recode_levels(dataset, self.features, self.typical if self.fill else None)

    def unscaled_column(self, values: Array, factor: Factor) -> Array:
        """Return a factor's column before scaling, for `values` of shape (rows, features)."""
        index = factor.feature_index
        column = values[:, index]
        if self.fill:
            column = np.where(np.isnan(column), self.typical[index], column)
        return self.bases[index].column(column, factor.column_index)

    def design_matrix(
        self, values: Array, intercept: bool = True, order: MemoryOrder = "F"
    ) -> DesignMatrix:
        """Return the design matrix for `values` of shape (rows, features).

        A category with many levels is stored as one column of codes, and not as its indicators.
        """
        coded = features_stored_as_codes(self.features, intercept or not self.is_centred)
        # For each term that is an indicator of such a category: which category, and which level.
        coded_levels: list[tuple[int, int] | None] = []
        dense_terms = []
        for term in self.terms:
            factor = term.factors[0]
            if factor.feature_index in coded and not term.is_product:
                coded_levels.append((coded.index(factor.feature_index), factor.column_index + 1))
            else:
                coded_levels.append(None)
                dense_terms.append(term)

        numbers = np.empty((len(values), len(dense_terms)), order=order)
        block_rows = BLOCK_CELLS // (len(dense_terms) + 1) + MIN_BLOCK_ROWS
        for start in range(0, len(values), block_rows):
            tick()
            rows = slice(start, start + block_rows)
            numbers[rows] = self._compute_terms(values[rows], dense_terms).T
        categories = [
            CodedCategory(
                np.nan_to_num(values[:, index]).astype(np.intp), len(self.features[index].levels)
            )
            for index in coded
        ]
        X = DesignMatrix.from_columns(numbers, intercept, categories, coded_levels)
        # Codes cannot be scaled, so the matrix scales their indicators whenever it uses them.
        for column in np.flatnonzero(~X.is_number)[1:]:  # column 0 is the intercept
            factor = self.terms[column - 1].factors[0]
            X.scales[column] = 1 / factor.spread
            X.offsets[column] = -factor.centre * X.scales[column]
        return X

    def design_matrix_along(self, features: tuple[int, ...], positions: Array) -> DesignMatrix:
        """Return the design matrix of hypothetical rows that are typical except in `features`.

        `positions` has a row for each, and a column for each of `features`. A category's position
        is rounded to the nearest level.
        """
        typical_row = self.dependent_features.make_consistent(self.typical.copy())
        values = np.tile(typical_row, (len(positions), 1))
        for index, column in zip(features, positions.T, strict=True):
            level_count = len(self.features[index].levels)
            if level_count:
                values[:, index] = np.clip(np.rint(column), 0, level_count - 1)
            else:
                values[:, index] = column
        return self.design_matrix(self.dependent_features.recompute(values, features))

    @np.errstate(over="ignore", invalid="ignore")
    def _compute_terms(self, values: Array, terms: list[Term]) -> Array:
        """Return these terms, scaled, as a matrix of shape (terms, rows)."""
        scaled = {
            factor: (self.unscaled_column(values, factor) - factor.centre) / factor.spread
            for factor in {factor for term in terms for factor in term.factors}
        }
        result = np.empty((len(terms), len(values)))
        for index, term in enumerate(terms):
            first, *others = (scaled[factor] for factor in term.factors)
            if others:
                result[index] = (math.prod(others, start=first) - term.centre) / term.spread
            else:
                result[index] = first
        return result

    # From θ to the equation in the file's units

    @cached_property
    def _expansion(self) -> TermExpansion:
        """The scaled terms, multiplied out into products of unscaled columns."""
        return expand_terms(self.terms)

    @cached_property
    def unscaled_terms(self) -> tuple[Term, ...]:
        """The terms of the equation in the file's units, starting with the intercept."""
        return tuple(map(Term, self._expansion.products))

    @np.errstate(over="ignore", invalid="ignore")
    def unscaled_design_matrix(self, values: Array) -> Array:
        """Return a dense matrix with a column for each of `unscaled_terms`."""
        columns = {factor: self.unscaled_column(values, factor) for factor in self.factors}
        ones = np.ones(len(values))
        return np.column_stack(
            [
                math.prod((columns[factor] for factor in term.factors), start=ones)
                for term in self.unscaled_terms
            ]
        )

    @cached_property
    def unscaling_matrix(self) -> sparse.csr_array:
        """The matrix T for which Tθ are the coefficients of `unscaled_terms`.

        If Σ is the covariance of θ, then TΣTᵀ is the covariance of those coefficients.
        """
        products, weights = self._expansion
        rows, columns = zip(*weights, strict=True)
        shape = (len(products), len(self.terms) + 1)
        return sparse.csr_array((list(weights.values()), (rows, columns)), shape=shape)

    @cached_property
    def term_names(self) -> tuple[str, ...]:
        """A unique name for each of `unscaled_terms`.

        A user's column always keeps its name. A generated name that would clash is put in
        brackets, so beside a column called "intercept" the intercept is "(intercept)".
        """
        taken = {
            basis.feature.name for basis in self.bases if not isinstance(basis, IndicatorBasis)
        }
        names = []
        for term in self.unscaled_terms:
            name = self.format_term(*term.factors)
            feature_names = {self.features[index].name for index in term.feature_indices}
            is_generated = term.is_product or name not in feature_names
            while is_generated and name in taken:
                name = f"({name})"
            taken.add(name)
            names.append(name)
        return tuple(names)

    def format_term(self, *factors: Factor) -> str:
        """Name the product of these factors: "intercept", "age", "city=Oslo" or "x1^2*x2"."""
        parts = []
        for factor, power in Counter(factors).items():
            name = self.bases[factor.feature_index].column_names[factor.column_index]
            parts.append(f"{name}^{power}" if power > 1 else name)
        return "*".join(parts) or "intercept"


@dataclass(frozen=True, eq=False)
class EncodedSplit:
    """The design matrices of the training and test sets, under the training set's encoding."""

    encoding: Encoding
    train_X: DesignMatrix
    test_X: DesignMatrix
    adjustments: tuple[Adjustment, ...]

    def describe_adjustments(self, fit: FitKind) -> tuple[Note, ...]:
        """Return a note on each thing that the encoding pooled, filled or dropped for this fit."""
        return tuple(adjustment.describe(fit) for adjustment in self.adjustments)


def features_stored_as_codes(features: Sequence[Feature], may_use_codes: bool) -> list[int]:
    """Return the indices of the categories with so many levels that they are stored as codes.

    Pass False for `may_use_codes` if the indicators are centred and the model has no intercept,
    because centred indicators can be treated as sparse only beside an intercept.
    """
    if not may_use_codes:
        return []
    return [
        index for index, feature in enumerate(features) if len(feature.levels) > MAX_DENSE_LEVELS
    ]
