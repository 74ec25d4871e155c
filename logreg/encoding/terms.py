"""The terms of a model, and the factors that they are products of.

Each feature's basis makes some columns. A *factor* is one of those columns, scaled. A *term* is a
single factor, or a product of several which is scaled in turn. Each term is one column of the
design matrix.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np


class Factor(NamedTuple):
    """One column of one feature's basis, scaled as (column − centre) / spread."""

    feature_index: int
    column_index: int  # among the columns of that feature's basis
    centre: float
    spread: float


@dataclass(frozen=True)
class Term:
    """A product of factors, scaled as (product − centre) / spread if there are several."""

    factors: tuple[Factor, ...]  # in order, and repeated for a power; the intercept has none
    centre: float = 0.0
    spread: float = 1.0

    @property
    def feature_indices(self) -> frozenset[int]:
        """The features that this term depends on."""
        return frozenset(factor.feature_index for factor in self.factors)

    @property
    def is_product(self) -> bool:
        """Whether this is a power or an interaction."""
        return len(self.factors) > 1

    @property
    def scaling(self) -> tuple[float, float]:
        """The centre and the spread that are applied last: a product's own, or its factor's."""
        if self.is_product:
            return self.centre, self.spread
        return self.factors[0].centre, self.factors[0].spread


class TermExpansion(NamedTuple):
    """Scaled terms, written as sums of products of unscaled columns."""

    # The distinct products: the intercept, then one for each term, then any others that arise.
    products: list[tuple[Factor, ...]]
    # The weight of a product in a scaled term, by (product's index, term's index in θ).
    weights: dict[tuple[int, int], float]


def expand_terms(terms: Sequence[Term]) -> TermExpansion:
    """Multiply out the centring and scaling of every term, so that it is in the file's units."""
    product_indices: dict[tuple[Factor, ...], int] = {(): 0}
    product_indices |= {term.factors: index for index, term in enumerate(terms, start=1)}
    weights: dict[tuple[int, int], float] = defaultdict(float, {(0, 0): 1.0})
    for term_index, term in enumerate(terms, start=1):
        for factors, weight in _binomial_expansion(term):
            if weight:
                product_index = product_indices.setdefault(factors, len(product_indices))
                weights[product_index, term_index] += weight
        weights[0, term_index] -= term.centre / term.spread
    return TermExpansion(list(product_indices), weights)


def _binomial_expansion(term: Term) -> Iterator[tuple[tuple[Factor, ...], float]]:
    """Expand Π ((x − centre) / spread)ⁿ / term.spread, and yield each monomial with its weight."""
    powers = Counter(term.factors)
    for exponents in product(*(range(power + 1) for power in powers.values())):
        # NumPy's floats overflow to infinity, where Python's would raise an error.
        weight = 1 / np.float64(term.spread)
        monomial: list[Factor] = []
        for (factor, power), exponent in zip(powers.items(), exponents, strict=True):
            centre = np.float64(factor.centre)
            spread = np.float64(factor.spread)
            weight *= math.comb(power, exponent) * (-centre / spread) ** (power - exponent)
            weight /= spread**exponent
            monomial += [factor] * exponent
        yield tuple(monomial), weight
