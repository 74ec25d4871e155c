"""The three models, as the textbook writes them: a hypothesis and a loss on the scores θᵀx.

X is (m, n) with no column of ones. theta is (n + 1, k), and its first row is the intercept.
k is 1 except for softmax. y is (m,): 0 or 1, a number, or a class code from 0 to k − 1.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@np.errstate(over="ignore", invalid="ignore")
def scores(X: Array, theta: Array) -> Array:
    """z = θ₀ + Xw, of shape (m, k)."""
    z: Array = theta[0] + X @ theta[1:]
    return z


def sigmoid(z: Array) -> Array:
    """σ(z) = 1 / (1 + e⁻ᶻ), which is eᶻ / (1 + eᶻ): each is used where it cannot overflow."""
    e = np.exp(-np.abs(z))
    h: Array = np.where(z >= 0, 1, e) / (1 + e)
    return h


@np.errstate(over="ignore")
def softmax(z: Array) -> Array:
    """eᶻ / Σeᶻ along the last axis. Subtracting the largest score changes nothing but the range."""
    e = np.exp(z - z.max(axis=-1, keepdims=True))
    h: Array = e / e.sum(axis=-1, keepdims=True)
    return h


def identity(z: Array) -> Array:
    return z


def log_loss(z: Array, y: Array) -> float:
    """The mean of −y·log σ(z) − (1 − y)·log(1 − σ(z)), where −log σ(z) = log(1 + e⁻ᶻ)."""
    z = z[:, 0]
    return float(np.sum(np.logaddexp(0, np.where(y == 1, -z, z)) / len(y)))


@np.errstate(over="ignore")
def cross_entropy(z: Array, y: Array) -> float:
    """The mean of −log softmax(z)[y] = log Σeᶻ − z[y]."""
    z = z - z.max(axis=1, keepdims=True)
    true_class = z[np.arange(len(y)), y.astype(np.intp)]
    return float(np.mean(np.log(np.exp(z).sum(axis=1)) - true_class))


@np.errstate(over="ignore")
def half_squared_error(z: Array, y: Array) -> float:
    """The mean of ½(z − y)²."""
    return float(np.mean((z[:, 0] - y) ** 2) / 2)


@dataclass(frozen=True)
class Loss:
    name: str
    predict: Callable[[Array], Array]  # the hypothesis h: scores (m, k) -> (m, k)
    value: Callable[[Array, Array], float]  # scores and y -> the mean loss
    max_curvature: float  # the most that the loss of one row can bend, as its scores change

    def errors(self, z: Array, y: Array) -> Array:
        """h − y, of shape (m, k): the derivative of all three losses with respect to the scores."""
        classes = z.shape[1]
        wanted = y[:, None] if classes == 1 else y[:, None] == np.arange(classes)
        return self.predict(z) - wanted

    def gradient(self, X: Array, y: Array, theta: Array) -> Array:
        """Xᵀ(h − y) / m, under the intercept's entry, for which x is always 1."""
        errors = self.errors(scores(X, theta), y)
        return np.vstack([errors.sum(axis=0), X.T @ errors]) / len(y)


LOSSES = {
    loss.name: loss
    for loss in (
        Loss("logistic", sigmoid, log_loss, max_curvature=1 / 4),
        Loss("multinomial", softmax, cross_entropy, max_curvature=1 / 2),
        Loss("linear", identity, half_squared_error, max_curvature=1),
    )
}
