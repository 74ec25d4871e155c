"""What is minimised: J(θ) = (Σ weight·loss + penalty) / m, where m is the sum of the weights."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from logreg.core.losses import Array, Loss


@dataclass(frozen=True)
class Penalty:
    """l2/2·Σθ² + l1·Σ|θ|. The intercept goes free."""

    l2: float = 0.0
    l1: float = 0.0

    def value(self, theta: Array) -> Any:
        w = theta[..., 1:, :]
        return (self.l2 / 2 * w**2 + self.l1 * np.abs(w)).sum(axis=(-2, -1))

    def hessian_diagonal(self, theta: Array) -> Array:
        """The curvature of the l2 part. Times theta, it is that part's slope."""
        return self.l2 * np.sign(np.arange(theta.shape[-2]))[:, None]

    def soft_threshold(self, theta: Array, rate: Any) -> Any:
        """|θ| has no slope at 0. Instead each weight moves towards zero, and stops there."""
        pull = np.clip(theta, -rate * self.l1, rate * self.l1)
        pull[..., 0, :] = 0
        return theta - pull


@dataclass(frozen=True, eq=False)
class Problem:
    X: Any  # an array, or whatever multiplies like one
    y: Array
    weights: Array  # (m,): a row of weight 3 counts as three rows
    loss: Loss
    penalty: Penalty

    @cached_property
    def m(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def max_hessian_diagonal(self) -> Any:
        """The most that J can bend along each weight, (n + 1, 1). A column of zeros counts as 1."""
        most = (self.loss.max_curvature * self.column_sums_of_squares() + self.penalty.l2) / self.m
        return np.where(most > 0, most, 1)

    def column_sums_of_squares(self) -> Any:
        return (self.X**2).T @ self.weights[:, None]

    def take(self, rows: Any) -> "Problem":
        return Problem(self.X[rows], self.y[rows], self.weights[rows], self.loss, self.penalty)

    def total_loss(self, theta: Array) -> tuple[Any, Array]:
        """The rows' losses added up, and the gradient of that sum: Xᵀ(h − y)."""
        z, weights = self.X @ theta, self.weights[:, None]
        h = self.loss.predict(z)
        total = (weights * self.loss.value(z, h, self.y)).sum(axis=(-2, -1))
        return total, self.X.T @ (weights * self.loss.gradient(h, self.y))

    def cost_and_gradient(self, theta: Array) -> tuple[Any, Array]:
        """J and ∇J. The gradient leaves out the l1 penalty: see `Penalty.shrink`."""
        total, gradient = self.total_loss(theta)
        if self.penalty.l2 or self.penalty.l1:
            total = total + self.penalty.value(theta)
            gradient = gradient + self.penalty.hessian_diagonal(theta) * theta
        return total / self.m, gradient / self.m

    def total_hessian(self, theta: Array) -> Array:
        """XᵀWX for each pair of outputs, where W holds the rows' curvatures."""
        W = self.weights[:, None, None] * self.loss.hessian(self.X @ theta)
        H = np.empty(theta.T.shape * 2)
        for i, j in combinations_with_replacement(range(theta.shape[1]), 2):
            H[i, :, j] = H[j, :, i] = self.X.T @ (W[:, i, j, None] * self.X)
        return H.reshape(theta.size, theta.size)

    def hessian(self, theta: Array) -> Array:
        """J's second derivatives, over theta's columns laid end to end."""
        H = self.total_hessian(theta)
        H[np.diag_indices_from(H)] += np.tile(
            self.penalty.hessian_diagonal(theta)[:, 0], theta.shape[1]
        )
        H /= self.m
        return H
