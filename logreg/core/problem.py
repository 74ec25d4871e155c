"""What is minimised: J(θ) = mean loss + (l2 / 2m)·‖w‖² + (l1 / m)·‖w‖₁, the intercept free."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logreg.core.kernels import KERNELS
from logreg.core.losses import Array, Loss, scores


@dataclass(frozen=True, eq=False)
class Problem:
    X: Array
    y: Array
    loss: Loss
    l2: float = 0.0
    l1: float = 0.0
    intercept: bool = True
    classes: int = 1

    def zeros(self) -> Array:
        return np.zeros((self.X.shape[1] + 1, self.classes))

    def cost(self, theta: Array) -> float:
        return float(self.evaluate(theta)[0])

    def costs(self, thetas: Array) -> Array:
        return np.array([self.cost(theta) for theta in thetas])

    def cost_and_gradient(self, theta: Array) -> tuple[float, Array]:
        cost, gradient = self.evaluate(theta)
        return float(cost), gradient

    def evaluate(self, theta: Array) -> tuple[Array, Array]:
        m, w = len(self.y), theta[..., 1:, :]
        z = w.mT @ self.X.T + theta[..., :1, :].mT
        total, errors = KERNELS[self.loss.name](z, self.y)
        gradient = np.empty_like(theta)
        gradient[..., 0, :] = errors.sum(axis=-1) * self.intercept
        gradient[..., 1:, :] = (errors @ self.X).mT + self.l2 * w
        total = total + (self.l2 / 2 * w**2 + self.l1 * np.abs(w)).sum(axis=(-2, -1))
        return total / m, gradient / m

    def hessian(self, theta: Array) -> Array:
        m, k = len(self.y), self.classes
        A = np.column_stack([np.ones(m), self.X])
        h = self.loss.predict(scores(self.X, theta))
        if self.loss.name == "linear":
            H = A.T @ A
        else:
            H = np.block(
                [[(A.T * (h[:, a] * ((a == b) - h[:, b]))) @ A for b in range(k)] for a in range(k)]
            )
        return (H + np.diag(np.tile(np.r_[0, np.full(A.shape[1] - 1, self.l2)], k))) / m

    @cached_property
    def max_curvature(self) -> float:
        A = np.column_stack([np.ones(len(self.y)) * self.intercept, self.X])
        top = np.linalg.eigvalsh(A.T @ A)[-1]
        return float(self.loss.max_curvature * top + self.l2) / len(self.y)

    def batch_gradient(self, theta: Array, rows: Array) -> Array:
        gradient = self.loss.gradient(self.X[rows], self.y[rows], theta)
        gradient[0] *= self.intercept
        gradient[1:] += self.l2 / len(self.y) * theta[1:]
        return gradient

    @cached_property
    def column_sizes(self) -> Array:
        sizes = np.sqrt(np.r_[1, np.einsum("ij,ij->j", self.X, self.X) / len(self.y)])
        return np.where(sizes > 0, sizes, 1)

    @cached_property
    def column_curvatures(self) -> Array:
        return self.loss.max_curvature * self.column_sizes**2 + self.l2 / len(self.y)

    @cached_property
    def score_size(self) -> float:
        return (float(np.sqrt(np.mean(self.y**2))) or 1.0) if self.loss.name == "linear" else 1.0
