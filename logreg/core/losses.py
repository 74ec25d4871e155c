"""The three loss functions. Each turns scores z into predictions h, and measures their error."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@np.errstate(over="ignore")  # e⁻ᶻ may be infinite, and then 0 is the right answer
def sigmoid(z: Array) -> Any:
    return 1 / (1 + np.exp(-z))


def softmax(z: Array) -> Any:
    e = np.exp(z - z.max(axis=-1, keepdims=True))  # the shift cancels, and prevents overflow
    return e / e.sum(axis=-1, keepdims=True)


class Loss(Protocol):
    """What a solver needs to know about the loss of a single row."""

    # No eigenvalue of a row's Hessian exceeds this, at any z. Safe learning rates follow from it.
    max_curvature: float

    def predict(self, z: Array) -> Any:
        """Return the predictions h for the scores z, shaped (m, k)."""

    def value(self, z: Array, h: Array, y: Array) -> Any:
        """Return each row's loss, shaped (m, 1)."""

    def gradient(self, h: Array, y: Array) -> Any:
        """Return the loss's derivative with respect to z, shaped (m, k). Here it is h − y."""

    def hessian(self, z: Array) -> Any:
        """Return the loss's second derivatives with respect to z, shaped (m, k, k)."""


# The loss of logistic regression, for two classes.
class LogLoss:
    max_curvature = 1 / 4  # h·(1 − h) is largest at h = ½

    def predict(self, z: Array) -> Any:
        return sigmoid(z)

    def value(self, z: Array, h: Array, y: Array) -> Any:
        """Return −y·log h − (1 − y)·log(1 − h), rearranged so that log 0 is never needed."""
        return np.maximum(z, 0) - y * z - np.log(np.maximum(h, 1 - h))

    def gradient(self, h: Array, y: Array) -> Any:
        return h - y

    def hessian(self, z: Array) -> Any:
        """Return h·(1 − h) for each row."""
        h = sigmoid(-np.abs(z))  # the smaller of h and 1 − h, which keeps all its digits
        return (h * (1 - h))[:, :, None]


# The loss of multinomial regression, for three or more classes.
class CrossEntropy:
    max_curvature = 1 / 2  # Böhning's bound

    def predict(self, z: Array) -> Any:
        return softmax(z)

    def value(self, z: Array, h: Array, y: Array) -> Any:
        """Return −log h of the observed class, rearranged so that log 0 is never needed."""
        gap_to_likeliest = z.max(axis=-1, keepdims=True) - (y * z).sum(axis=-1, keepdims=True)
        return gap_to_likeliest - np.log(h.max(axis=-1, keepdims=True))

    def gradient(self, h: Array, y: Array) -> Any:
        return h - y

    def hessian(self, z: Array) -> Any:
        """Return each row's matrix with hᵢ·(1 − hᵢ) on the diagonal and −hᵢ·hⱼ elsewhere."""
        h, identity = softmax(z), np.eye(z.shape[1])
        products = h[:, :, None] * h[:, None, :] * (1 - identity)
        # hᵢ·(1 − hᵢ) is the sum of hᵢ·hⱼ over the other classes, which keeps all its digits.
        return identity * products.sum(axis=2, keepdims=True) - products


# The loss of linear regression, for a numeric target.
class SquaredError:
    max_curvature = 1.0

    def predict(self, z: Array) -> Any:
        return z

    def value(self, z: Array, h: Array, y: Array) -> Any:
        return (h - y) ** 2 / 2

    def gradient(self, h: Array, y: Array) -> Any:
        return h - y

    def hessian(self, z: Array) -> Any:
        return np.ones((len(z), 1, 1))
