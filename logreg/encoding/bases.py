"""The bases that expand one feature into columns: the identity, indicators, or a spline."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from logreg.core import Array
from logreg.data.feature import Feature

KNOT_QUANTILES = (0.05, 0.35, 0.65, 0.95)  # Harrell's default for four knots
MIN_KNOTS = 3
MIN_KNOT_GAP = 1e-90  # closer knots count as one, because the cube of their gap would underflow


@dataclass(frozen=True)
class Basis:
    """The identity basis, whose one column is the number or date itself. Other bases extend it."""

    feature: Feature

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        """The name of each column that this basis makes."""
        return (self.feature.name,)

    def column(self, values: Array, column_index: int) -> Array:
        """Compute one of this basis's columns from the feature's values."""
        return values

    def to_json(self) -> dict[str, Any]:
        """Return what a model file stores of this basis, from which `make_basis` can rebuild it."""
        return dict(vars(self.feature))

    @property
    def is_identity(self) -> bool:
        """Whether this is a number or a date as it is, and not a category or a spline."""
        return type(self) is Basis


@dataclass(frozen=True)
class IndicatorBasis(Basis):
    """Dummy coding: a column of 0 and 1 for each level except the first, which is the reference."""

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        """A name such as city=Oslo for each level after the reference."""
        return tuple(f"{self.feature.name}={level}" for level in self.feature.levels[1:])

    def column(self, values: Array, column_index: int) -> Array:
        """Return 1 where the codes in `values` are this column's level, and 0 elsewhere."""
        return np.asarray(values == column_index + 1, dtype=np.float64)


@dataclass(frozen=True)
class SplineBasis(Basis):
    """Harrell's restricted (natural) cubic spline: x itself, then the non-linear x′ and x″."""

    knots: tuple[float, ...]

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        """The feature's name, and then that name with one more prime for each further column."""
        return tuple(self.feature.name + "'" * index for index in range(len(self.knots) - 1))

    def cubic_pieces(self, column_index: int) -> list[tuple[float, float]]:
        """Return the (knot, weight) pairs of a non-linear column, Σ weight × max(x − knot, 0)³.

        The last two pieces cancel the first one's curvature, so the sum is linear past the last
        knot.
        """
        knot = self.knots[column_index - 1]
        second_last, last = self.knots[-2:]
        scale = (last - self.knots[0]) ** 2  # dividing by this leaves the column in the units of x
        return [
            (knot, 1 / scale),
            (second_last, (knot - last) / (last - second_last) / scale),
            (last, (second_last - knot) / (last - second_last) / scale),
        ]

    def column(self, values: Array, column_index: int) -> Array:
        """Return the values themselves for column 0, and a sum of cubic pieces for the others."""
        if column_index == 0:
            return values
        pieces = self.cubic_pieces(column_index)
        return np.asarray(
            sum(weight * np.maximum(values - knot, 0) ** 3 for knot, weight in pieces)
        )

    def to_json(self) -> dict[str, Any]:
        """Return the feature's fields and the knots, for a model file."""
        return super().to_json() | {"knots": self.knots}


def make_basis(feature: Feature, knots: tuple[float, ...] = ()) -> Basis:
    """Return indicators for a category, a spline if there are enough knots, or the identity."""
    if feature.kind == "category":
        return IndicatorBasis(feature)
    if len(knots) >= MIN_KNOTS:
        return SplineBasis(feature, knots)
    return Basis(feature)
