"""The core's `Problem`, evaluated on one block of rows at a time.

A block stays in the processor's cache between computing its scores and computing its gradient, so
each iteration reads X from memory only once.
"""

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

# Up to this size a plain array is faster, as `DesignMatrix`'s overhead outweighs the product.
MAX_DENSE_CELLS = 5_000


@dataclass(frozen=True, eq=False)
class BlockedProblem(Problem):
    """The problem that all code outside the core fits. Its `loss` is the whole `Family`."""

    X: DesignMatrix
    loss: Family
    clusters: Clusters | None = None  # given if rows are grouped or have sampling weights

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
        """Build a problem from one label for each row: a number, or the index of a class.

        By default there is no penalty, and every row has the weight 1.
        """
        return cls(
            X=X,
            y=family.labels_to_y(labels, output_count),
            weights=np.broadcast_to(1.0, len(labels)) if weights is None else weights,
            loss=family,
            penalty=penalty or Penalty(),
            clusters=clusters,
        )

    def total_loss(self, theta: Array) -> tuple[Any, Array]:
        """Return the weighted sum of the rows' losses and its gradient, added up over blocks."""
        scores_per_row = theta.size // theta.shape[-2]
        blocks = self._blocks(self.X.rows_per_block(scores_per_row))
        total, gradient = next(blocks).total_loss(theta)
        for block in blocks:
            block_total, block_gradient = block.total_loss(theta)
            total = total + block_total
            gradient = gradient + block_gradient
        return total, gradient

    def total_hessian(self, theta: Array) -> Array:
        """Return the Hessian of `total_loss`, added up over blocks."""
        blocks = self._blocks(self.X.rows_per_gram_block(self.output_count**2))
        total = next(blocks).total_hessian(theta)
        for block in blocks:
            total += block.total_hessian(theta)
        return total

    def column_sums_of_squares(self) -> Any:
        """Return Σ weight·x² for each column of X, added up over blocks."""
        blocks = self._blocks(self.X.rows_per_block())
        return sum(block.column_sums_of_squares() for block in blocks)

    def take(self, rows: Any) -> Problem:
        """Return these rows as a plain `Problem`, for use as a mini-batch, and report progress."""
        tick()
        return self._unblocked.take(rows)

    def select_rows(self, rows: Any, weights: Array) -> Self:
        """Return the problem on only these rows, with new weights and without clusters."""
        return replace(self, X=self.X[rows], y=self.y[rows], weights=weights, clusters=None)

    def without_zero_weights(self) -> Self:
        """Drop the rows of weight 0, which could otherwise hide a separation of the classes."""
        has_weight = self.weights > 0
        return self if has_weight.all() else self.select_rows(has_weight, self.weights[has_weight])

    def select_columns(self, columns: IntArray) -> Self:
        """Return the problem with only these columns of X, of which the first must be column 0."""
        return replace(self, X=self.X.select_columns(columns))

    @property
    def output_count(self) -> int:
        """The number k of columns in y and in theta."""
        return int(self.y.shape[1])

    @property
    def has_intercept(self) -> bool:
        return bool(self.X.offsets[0])

    @property
    def first_used_column(self) -> int:
        """The first column of X that the model uses: 0, or 1 if it has no intercept."""
        return 0 if self.has_intercept else 1

    @property
    def can_separate(self) -> bool:
        """Whether separation could leave no finite optimum, which needs classes and no penalty."""
        return self.loss.has_classes and self.penalty == Penalty()

    @cached_property
    def labels(self) -> Array:
        """Each row's target value, shaped (m,): a number, or the index of a class."""
        return self.loss.y_to_labels(self.y)

    @property
    def mean_y(self) -> Array:
        """The weighted mean of each column of y, which is what the null model predicts."""
        return np.asarray(self.weights @ self.y / self.m)

    def zero_theta(self) -> Array:
        """Return a new theta of the right shape, filled with zeros."""
        return np.zeros((self.X.term_count + 1, self.output_count))

    def scores(self, theta: Array) -> Array:
        """Return the scores z = X·θ of all rows."""
        return compute_scores(self.X, theta)

    def predict(self, theta: Array) -> Array:
        """Return the predictions h of all rows: probabilities, or numbers."""
        return np.asarray(self.loss.predict(self.scores(theta)))

    @np.errstate(all="ignore")
    def costs(self, thetas: Array) -> Any:
        """Return the cost J of each theta in a stack."""
        return self.cost_and_gradient(thetas)[0]

    def cost(self, theta: Array) -> float:
        """Return the cost J of one theta."""
        return float(self.costs(theta))

    @cached_property
    def column_scales(self) -> Array:
        """The root mean square of each column of X, shaped (n + 1, 1). A zero becomes 1."""
        with np.errstate(all="ignore"):
            mean_squares = self.column_sums_of_squares() / self.m
        if not np.isfinite(mean_squares).all():
            raise UserError("A feature’s values are too large to work with. Turn scaling on.")
        return np.sqrt(np.where(mean_squares > 0, mean_squares, 1))

    @cached_property
    def score_scale(self) -> float:
        """The rough size of the fitted scores: 1 for classes, or the root mean square of y."""
        return self.loss.score_scale(self.y)

    def check_overflow(self) -> None:
        """Raise a `UserError` if the squares of a feature or of the target overflow."""
        if not np.isfinite(self.column_scales * self.score_scale).all():
            raise UserError("The target’s values are too large to work with. Use a larger unit.")

    @cached_property
    def _unblocked(self) -> Problem:
        """All rows as the core's plain `Problem`, with X as an ordinary array if it is tiny."""
        is_tiny = len(self.y) * self.X.term_count <= MAX_DENSE_CELLS and self.output_count == 1
        X = self.X.to_dense() if is_tiny and not self.X.categories else self.X
        return Problem(X, self.y, self.weights, self.loss, self.penalty)

    def _blocks(self, size: int) -> Iterator[Problem]:
        """Return an iterator over plain problems of at most `size` rows, which cover all rows."""
        if size >= len(self.y):
            tick()
            return iter([self._unblocked])
        return map(self._unblocked.take, self.X.row_blocks(size))
