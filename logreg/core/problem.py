"""The cost to minimise is J(θ) = (Σ weight·loss + penalty) / m, where m is the total weight."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from logreg.core.losses import Array, Loss


@dataclass(frozen=True)
class Penalty:
    """The elastic net penalty, l2/2·Σθ² + l1·Σ|θ|. The intercept is not penalised."""

    l2: float = 0.0
    l1: float = 0.0

    def value(self, theta: Array) -> Any:
        w = theta[..., 1:, :]  # all but the intercept
        return (self.l2 / 2 * w**2 + self.l1 * np.abs(w)).sum(axis=(-2, -1))

    def hessian_diagonal(self, theta: Array) -> Array:
        """Return the column (0, l2, l2, …). Multiplied by theta, it is the l2 part's gradient."""
        return self.l2 * np.sign(np.arange(theta.shape[-2]))[:, None]

    def soft_threshold(self, theta: Array, rate: Any) -> Any:
        """Take the proximal step for l1: move each coefficient towards 0 by at most rate·l1."""
        shrinkage = np.clip(theta, -rate * self.l1, rate * self.l1)
        shrinkage[..., 0, :] = 0
        return theta - shrinkage


@dataclass(frozen=True, eq=False)
class Problem:
    X: Any  # an array, or any object that multiplies like one
    y: Array
    weights: Array  # (m,): a row of weight 3 counts as three rows
    loss: Loss
    penalty: Penalty

    @cached_property
    def m(self) -> float:
        """The total weight, which is the number of rows if every weight is 1."""
        return float(self.weights.sum())

    @cached_property
    def max_hessian_diagonal(self) -> Any:
        """An upper bound on H's diagonal at any theta, shaped (n + 1, 1). A zero becomes 1."""
        bound = (self.loss.max_curvature * self.column_sums_of_squares() + self.penalty.l2) / self.m
        return np.where(bound > 0, bound, 1)

    def column_sums_of_squares(self) -> Any:
        """Return Σ weight·x² for each column of X, shaped (n + 1, 1)."""
        return (self.X**2).T @ self.weights[:, None]

    def take(self, rows: Any) -> "Problem":
        """Return the same problem on only these rows."""
        return Problem(self.X[rows], self.y[rows], self.weights[rows], self.loss, self.penalty)

    def total_loss(self, theta: Array) -> tuple[Any, Array]:
        """Return the weighted sum of the rows' losses, and the gradient of that sum: Xᵀ(h − y)."""
        z, weights = self.X @ theta, self.weights[:, None]
        h = self.loss.predict(z)
        total = (weights * self.loss.value(z, h, self.y)).sum(axis=(-2, -1))
        return total, self.X.T @ (weights * self.loss.gradient(h, self.y))

    def cost_and_gradient(self, theta: Array) -> tuple[Any, Array]:
        """Return J and ∇J. ∇J leaves out the l1 penalty, because |θ| has no derivative at 0."""
        total, gradient = self.total_loss(theta)
        if self.penalty.l2 or self.penalty.l1:
            total = total + self.penalty.value(theta)
            gradient = gradient + self.penalty.hessian_diagonal(theta) * theta
        return total / self.m, gradient / self.m

    def total_hessian(self, theta: Array) -> Array:
        """Return the Hessian of `total_loss`, with one block XᵀWX for each pair of outputs."""
        W = self.weights[:, None, None] * self.loss.hessian(self.X @ theta)
        H = np.empty(theta.T.shape * 2)  # (k, n + 1, k, n + 1)
        for i, j in combinations_with_replacement(range(theta.shape[1]), 2):
            H[i, :, j] = H[j, :, i] = self.X.T @ (W[:, i, j, None] * self.X)
        return H.reshape(theta.size, theta.size)

    def hessian(self, theta: Array) -> Array:
        """Return J's second derivatives, with rows and columns in the order of theta.T.ravel()."""
        H = self.total_hessian(theta)
        l2_diagonal = self.penalty.hessian_diagonal(theta)[:, 0]
        H[np.diag_indices_from(H)] += np.tile(l2_diagonal, theta.shape[1])
        H /= self.m
        return H
