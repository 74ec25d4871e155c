"""The cost to minimise is J(θ) = (Σ weight·loss + penalty) / m, where m is the total weight."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from logreg.core.losses import Array, Loss


@dataclass(frozen=True)
class Penalty:
    """The elastic net penalty, l2/2·Σθ² + l1·Σ|θ|."""

    l2: float = 0.0
    l1: float = 0.0

    def value(self, theta: Array) -> Any:
        return (self.l2 / 2 * theta**2 + self.l1 * np.abs(theta)).sum(axis=(-2, -1))

    def soft_threshold(self, theta: Array, rate: Any) -> Any:
        """Take the proximal step for l1: move each coefficient towards 0 by at most rate·l1."""
        return theta - np.clip(theta, -rate * self.l1, rate * self.l1)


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
    def penalty_mask(self) -> Array:
        """The column (0, 1, 1, …), because the penalty applies to all but the intercept."""
        return np.append(0.0, np.ones(self.X.shape[1] - 1))[:, None]

    @cached_property
    def rough_hessian_diagonal(self) -> Any:
        """An estimate of H's diagonal that needs no theta. A zero becomes 1."""
        diagonal = (self.total_curvatures() + self.penalty.l2) / self.m
        return np.where(diagonal > 0, diagonal, 1)

    def total_curvatures(self) -> Any:
        """Return Σ weight·x² for each column of X, times the loss's greatest curvature."""
        return (self.X**2).T @ self.weights[:, None] * self.loss.max_curvature

    def take(self, rows: Any) -> "Problem":
        """Return the same problem on only these rows."""
        return type(self)(self.X[rows], self.y[rows], self.weights[rows], self.loss, self.penalty)

    def scores(self, theta: Array) -> Any:
        return self.X @ theta

    def total_loss(self, theta: Array) -> tuple[Any, Array]:
        """Return the weighted sum of the rows' losses, and the gradient of that sum: Xᵀ(h − y)."""
        z, weights = self.scores(theta), self.weights[:, None]
        h = self.loss.predict(z)
        total = (weights * self.loss.value(z, h, self.y)).sum(axis=(-2, -1))
        return total, self.X.T @ (weights * self.loss.gradient(h, self.y))

    def cost_and_gradient(self, theta: Array) -> tuple[Any, Array]:
        """Return J and ∇J. ∇J leaves out the l1 penalty, because |θ| has no derivative at 0."""
        total, gradient = self.total_loss(theta)
        if self.penalty.l2 or self.penalty.l1:
            penalised = self.penalty_mask * theta
            total = total + self.penalty.value(penalised)
            gradient = gradient + self.penalty.l2 * penalised
        return total / self.m, gradient / self.m

    def total_hessian(self, theta: Array) -> Array:
        """Return the Hessian of `total_loss`, with one block XᵀWX for each pair of outputs."""
        W = self.weights[:, None, None] * self.loss.hessian(self.scores(theta))
        H = np.empty(theta.T.shape * 2)  # (k, n + 1, k, n + 1)
        for i, j in combinations_with_replacement(range(theta.shape[1]), 2):
            H[i, :, j] = H[j, :, i] = self.X.T @ (W[:, i, j, None] * self.X)
        return H.reshape(theta.size, theta.size)

    def hessian(self, theta: Array) -> Array:
        """Return J's second derivatives, with rows and columns in the order of theta.T.ravel()."""
        H = self.total_hessian(theta)
        l2_diagonal = self.penalty.l2 * self.penalty_mask[:, 0]
        H[np.diag_indices_from(H)] += np.tile(l2_diagonal, theta.shape[1])
        H /= self.m
        return H
