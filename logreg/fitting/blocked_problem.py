"""The core's problem, worked out a block of rows at a time so that X is read once for each step."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from logreg.common.errors import UserError
from logreg.common.progress import tick
from logreg.core import Array
from logreg.core.problem import Penalty, Problem
from logreg.fitting.clusters import Clusters
from logreg.fitting.design_matrix import DesignMatrix, IntArray, compute_scores
from logreg.fitting.families import Family

MAX_DENSE_CELLS = 5_000  # below this, the calls around a product take longer than the product


@dataclass(frozen=True, eq=False)
class BlockedProblem(Problem):
    X: DesignMatrix
    loss: Family
    clusters: Clusters | None = None  # where the rows are not independent cases

    @classmethod
    def from_labels(
        cls,
        X: DesignMatrix,
        labels: Array,
        family: Family,
        output_count: int = 1,
        penalty: Penalty | None = None,
        weights: Array | None = None,
        clusters: Clusters | None = None,
    ) -> Self:
        weights = np.broadcast_to(1.0, len(labels)) if weights is None else weights
        return cls(
            X,
            family.labels_to_y(labels, output_count),
            weights,
            family,
            penalty or Penalty(),
            clusters,
        )

    def total_loss(self, theta: Array) -> tuple[Any, Array]:
        first, *others = (
            block.total_loss(theta)
            for block in self._blocks(self.X.rows_per_block(theta.size // theta.shape[-2]))
        )
        total, gradient = first
        for more, steeper in others:
            total, gradient = total + more, gradient + steeper
        return total, gradient

    def total_hessian(self, theta: Array) -> Array:
        blocks = self._blocks(self.X.rows_per_gram_block(self.output_count**2))
        total = next(blocks).total_hessian(theta)
        for block in blocks:
            total += block.total_hessian(theta)
        return total

    def column_sums_of_squares(self) -> Any:
        return sum(
            block.column_sums_of_squares() for block in self._blocks(self.X.rows_per_block())
        )

    def take(self, rows: Any) -> Problem:
        """A mini-batch."""
        tick()
        return self._whole.take(rows)

    def select_rows(self, rows: Any, weights: Array) -> Self:
        """Some rows, with weights under which they stand for all."""
        return replace(self, X=self.X[rows], y=self.y[rows], weights=weights, clusters=None)

    def without_zero_weights(self) -> Self:
        """Without the rows of weight 0, which must not even decide that classes overlap."""
        rows = self.weights > 0
        return self if rows.all() else self.select_rows(rows, self.weights[rows])

    def select_columns(self, terms: IntArray) -> Self:
        return replace(self, X=self.X.select_columns(terms))

    @property
    def output_count(self) -> int:
        return int(self.y.shape[1])

    @property
    def has_intercept(self) -> bool:
        return bool(self.X.offsets[0])

    @property
    def can_separate(self) -> bool:
        return self.loss.has_classes and self.penalty == Penalty()

    @cached_property
    def labels(self) -> Array:
        return self.loss.y_to_labels(self.y)

    @property
    def mean_y(self) -> Array:
        return np.asarray(self.weights @ self.y / self.m)

    def zero_theta(self) -> Array:
        return np.zeros((self.X.term_count + 1, self.output_count))

    def scores(self, theta: Array) -> Array:
        return compute_scores(self.X, theta)

    def predict(self, theta: Array) -> Array:
        return np.asarray(self.loss.predict(self.scores(theta)))

    @np.errstate(all="ignore")
    def costs(self, thetas: Array) -> Any:
        return self.cost_and_gradient(thetas)[0]

    def cost(self, theta: Array) -> float:
        return float(self.costs(theta))

    @cached_property
    def column_scales(self) -> Array:
        """The root mean square of each term, (n + 1, 1). A column of zeros counts as 1."""
        with np.errstate(all="ignore"):
            squares = self.column_sums_of_squares() / self.m
        if not np.isfinite(squares).all():
            raise UserError("A feature’s values are too large to work with. Turn scaling on.")
        return np.sqrt(np.where(squares > 0, squares, 1))

    @cached_property
    def score_scale(self) -> float:
        return self.loss.score_scale(self.y)

    def check_overflow(self) -> None:
        """Refuses values whose squares overflow."""
        if not np.isfinite(self.column_scales * self.score_scale).all():
            raise UserError("The target’s values are too large to work with. Use a larger unit.")

    @cached_property
    def _whole(self) -> Problem:
        is_tiny = len(self.y) * self.X.term_count <= MAX_DENSE_CELLS and self.output_count == 1
        X = self.X.to_dense() if is_tiny and not self.X.categories else self.X
        return Problem(X, self.y, self.weights, self.loss, self.penalty)

    def _blocks(self, size: int) -> Iterator[Problem]:
        if size >= len(self.y):
            tick()
            return iter([self._whole])
        return map(self._whole.take, self.X.row_blocks(size))
