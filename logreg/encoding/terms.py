from dataclasses import dataclass
from typing import NamedTuple


class Factor(NamedTuple):
    feature_index: int
    column_index: int  # among the columns of that feature's basis
    centre: float
    spread: float


@dataclass(frozen=True)
class Term:
    factors: tuple[Factor, ...]  # in order, with a power's repeated; the intercept has none
    centre: float = 0.0
    spread: float = 1.0

    @property
    def feature_indices(self) -> frozenset[int]:
        return frozenset(factor.feature_index for factor in self.factors)

    @property
    def is_product(self) -> bool:
        return len(self.factors) > 1

    @property
    def scaling(self) -> tuple[float, float]:
        """The last centre and spread that it is given."""
        own = self if self.is_product else self.factors[0]
        return own.centre, own.spread
