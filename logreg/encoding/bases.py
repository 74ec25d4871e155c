"""How one feature becomes columns: a number as it is, a category's indicators, or a spline."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from logreg.core import Array
from logreg.data.feature import Feature

KNOT_QUANTILES = (0.05, 0.35, 0.65, 0.95)
MIN_KNOTS = 3
MIN_KNOT_GAP = 1e-90  # closer ones count as one, as their cubes would vanish


@dataclass(frozen=True)
class Basis:
    """A number or a date as it is. A column's `place` is its position among the feature's own."""

    feature: Feature

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        return (self.feature.name,)

    def column(self, values: Array, place: int) -> Array:
        return values

    def to_json(self) -> dict[str, Any]:
        """For JSON. `basis_of` is the inverse."""
        return dict(vars(self.feature))

    @property
    def is_identity(self) -> bool:
        return type(self) is Basis


@dataclass(frozen=True)
class IndicatorBasis(Basis):
    """One for each level but the first, which is the reference."""

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        return tuple(f"{self.feature.name}={level}" for level in self.feature.levels[1:])

    def column(self, values: Array, place: int) -> Array:
        return np.asarray(values == place + 1, dtype=np.float64)


@dataclass(frozen=True)
class SplineBasis(Basis):
    """A natural cubic spline in Harrell's form: x itself, and then the bends x′ and x″."""

    knots: tuple[float, ...]

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        return tuple(self.feature.name + "'" * place for place in range(len(self.knots) - 1))

    def cubic_pieces(self, place: int) -> list[tuple[float, float]]:
        """A bend is the sum of weight × max(x − knot, 0)³ over these knots and weights.

        The last two cancel the first's curvature, so that it is straight past the last knot.
        """
        own, (before, last) = self.knots[place - 1], self.knots[-2:]
        weights = 1, (own - last) / (last - before), (before - own) / (last - before)
        scale = (last - self.knots[0]) ** 2  # which leaves it in the units of x
        return [(k, w / scale) for k, w in zip((own, before, last), weights, strict=True)]

    def column(self, values: Array, place: int) -> Array:
        if not place:
            return values
        return np.asarray(
            sum(w * np.maximum(values - k, 0) ** 3 for k, w in self.cubic_pieces(place))
        )

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"knots": self.knots}


def make_basis(feature: Feature, knots: tuple[float, ...] = ()) -> Basis:
    if feature.kind == "category":
        return IndicatorBasis(feature)
    return SplineBasis(feature, knots) if len(knots) >= MIN_KNOTS else Basis(feature)
