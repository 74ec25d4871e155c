"""The core's `Problem`, evaluated on one block of rows at a time.

A block stays in the processor's cache between computing its scores and computing its gradient, so
each iteration reads X from memory only once.
"""

import math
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
from logreg.fitting.design_matrix import DesignMatrix, IntArray
from logreg.fitting.families import Family

# Up to this size a plain array is faster, as `DesignMatrix`'s overhead outweighs the product.
MAX_DENSE_CELLS = 5_000


@dataclass(frozen=True, eq=False)
class BlockedProblem(Problem):
    """The problem that all code outside the core fits. Its `loss` is the whole `Family`."""

    X: DesignMatrix
    loss: Family
    clusters: Clusters | None = None  # given if rows are grouped or have sampling weights
    exposures: Array | None = None  # (m,), given if the target counts events in these amounts

    @classmethod
    def from_labels(
        cls,
        X: DesignMatrix,
        labels: Array,
        family: Family,
        class_count: int = 0,
        penalty: Penalty | None = None,
        weights: Array | None = None,
        clusters: Clusters | None = None,
        exposures: Array | None = None,
    ) -> Self:
        """Build a problem from one label for each row: a number, or the index of a class.

        By default there is no penalty, and every row has the weight 1.
        """
        return cls(
            X=X,
            y=family.labels_to_y(labels, class_count),
            weights=np.broadcast_to(1.0, len(labels)) if weights is None else weights,
            loss=family,
            penalty=penalty or Penalty(),
            clusters=clusters,
            exposures=exposures,
        )

    def total_loss(self, theta: Array) -> tuple[Any, Array]:
        """Return the weighted sum of the rows' losses and its gradient, added up over blocks."""
        scores_per_row = math.prod(theta.shape[:-2]) * self.y.shape[1]
        blocks = self._blocks(self.X.rows_per_block(scores_per_row))
        total, gradient = next(blocks).total_loss(theta)
        for block in blocks:
            block_total, block_gradient = block.total_loss(theta)
            total = total + block_total
            gradient = gradient + block_gradient
        return total, gradient

    def total_hessian(self, theta: Array) -> Array:
        """Return the Hessian of `total_loss`, added up over blocks."""
        blocks = self._blocks(self.X.rows_per_gram_block(self.output_count * self.y.shape[1]))
        total = next(blocks).total_hessian(theta)
        for block in blocks:
            total += block.total_hessian(theta)
        return total

    def total_curvatures(self) -> Any:
        """Return the core's estimate of `total_hessian`'s diagonal, added up over blocks."""
        return sum(block.total_curvatures() for block in self._blocks(self.X.rows_per_block()))

    @cached_property
    def penalty_mask(self) -> Array:
        """A column with 1 for each row of theta that the penalty applies to."""
        return self._unblocked.penalty_mask

    def take(self, rows: Any) -> Problem:
        """Return these rows as a plain `Problem`, for use as a mini-batch, and report progress."""
        tick()
        return self._unblocked.take(rows)

    def select_rows(self, rows: Any, weights: Array) -> Self:
        """Return the problem on only these rows, with new weights and without clusters."""
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            weights=weights,
            clusters=None,
            exposures=None if self.exposures is None else self.exposures[rows],
        )

    def without_zero_weights(self) -> Self:
        """Drop the rows of weight 0, which could otherwise hide a separation of the classes."""
        has_weight = self.weights > 0
        return self if has_weight.all() else self.select_rows(has_weight, self.weights[has_weight])

    def select_columns(self, columns: IntArray) -> Self:
        """Return the problem with only these columns of X, of which the first must be column 0."""
        return replace(self, X=self.X.select_columns(columns))

    @property
    def output_count(self) -> int:
        """The number k of columns in theta."""
        return self.loss.output_count(self.y.shape[1])

    @property
    def column_count(self) -> int:
        """The number of columns of X. Any later rows of theta are ancillary parameters."""
        return self.X.shape[1]

    @property
    def ancillary_count(self) -> int:
        return self.loss.ancillary_count(self.y.shape[1])

    @property
    def has_intercept(self) -> bool:
        return bool(self.X.offsets[0])

    @property
    def first_used_column(self) -> int:
        """The first column of X that the model uses: 0, or 1 if it has no intercept."""
        return 0 if self.has_intercept else 1

    @property
    def can_separate(self) -> bool:
        """Whether separation could leave no finite optimum, which any penalty prevents."""
        return self.loss.can_separate and self.penalty == Penalty()

    @cached_property
    def labels(self) -> Array:
        """Each row's target value, shaped (m,): a number, or the index of a class."""
        return self.loss.y_to_labels(self.y)

    @property
    def mean_y(self) -> Array:
        """The weighted mean of each column of y, per unit of exposure if the rows have one."""
        total = self.m if self.exposures is None else self.weights @ self.exposures
        return np.asarray(self.weights @ self.y / total)

    @cached_property
    def offset(self) -> Array | None:
        """The logarithms of any exposures, shaped (m, 1), which are added to the scores."""
        return None if self.exposures is None else np.log(self.exposures)[:, None]

    def zero_theta(self) -> Array:
        """Return a new theta of the right shape, filled with zeros."""
        return np.zeros((self.column_count + self.ancillary_count, self.output_count))

    def null_theta(self) -> Array:
        """Return the best theta that uses no terms, which is zero if there is no intercept."""
        theta = self.zero_theta()
        if self.has_intercept:
            theta[self.penalty_mask[:, 0] == 0] = self.loss.constant_theta(
                self.loss.link(self.mean_y)
            )
        return theta

    def initial_theta(self) -> Array:
        """Return the theta from which a solver starts, unless it is given another."""
        return self.null_theta() if self.loss.starts_from_null_model else self.zero_theta()

    def scores(self, theta: Array) -> Array:
        """Return the scores z of all rows."""
        z = self.loss.scores(self.X, theta)
        return z if self.offset is None else z + self.offset

    def null_scores(self, train: "BlockedProblem") -> Array:
        """Return the scores of the model that gives every row the `mean_y` of `train`."""
        z = self.loss.link(train.mean_y)
        return np.broadcast_to(z if self.offset is None else z + self.offset, (len(self.y), len(z)))

    @np.errstate(all="ignore")
    def max_score_change(self, step: Array) -> float:
        """Return the most that any row's score can change when `step` is added to theta."""
        coefficient_step, ancillary_step = np.split(step, [self.column_count])
        return float(np.abs(self.X @ coefficient_step).max() + np.abs(ancillary_step).sum())

    @np.errstate(over="ignore")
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
        """The root mean square of each column of X, with a row for each row of theta.

        A zero becomes 1, and so does the scale of an ancillary parameter.
        """
        with np.errstate(all="ignore"):
            blocks = self.X.row_blocks(self.X.rows_per_block())
            totals = sum((self.X[rows] ** 2).T @ self.weights[rows, None] for rows in blocks)
            mean_squares = np.pad(totals / self.m, ((0, self.ancillary_count), (0, 0)))
        if not np.isfinite(mean_squares).all():
            raise UserError("A feature’s values are too large to work with. Turn scaling on.")
        return np.sqrt(np.where(mean_squares > 0, mean_squares, 1))

    @cached_property
    def target_scale(self) -> float:
        """The rough size of y, and so of the errors h − y, to which tolerances are proportional."""
        if self.loss.has_classes:
            return 1.0
        return float(np.sqrt(np.einsum("ij,ij", self.y, self.y) / len(self.y))) or 1.0

    @property
    def score_scale(self) -> float:
        """The rough size of the fitted scores, which is 1 if they are logarithms."""
        return self.target_scale if self.loss.has_identity_link else 1.0

    def check_overflow(self) -> None:
        """Raise a `UserError` if the squares of a feature or of the target overflow."""
        if not np.isfinite(self.column_scales * self.target_scale).all():
            raise UserError("The target’s values are too large to work with. Use a larger unit.")

    @cached_property
    def _unblocked(self) -> Problem:
        """All rows as the core's plain `Problem`, with X as an ordinary array if it is tiny."""
        is_tiny = len(self.y) * self.X.term_count <= MAX_DENSE_CELLS and self.y.shape[1] == 1
        X = self.X.to_dense() if is_tiny and not self.X.categories else self.X
        return self.loss.make_problem(X, self.y, self.weights, self.penalty, self.offset)

    def _blocks(self, size: int) -> Iterator[Problem]:
        """Return an iterator over plain problems of at most `size` rows, which cover all rows."""
        if size >= len(self.y):
            tick()
            return iter([self._unblocked])
        return map(self._unblocked.take, self.X.row_blocks(size))
