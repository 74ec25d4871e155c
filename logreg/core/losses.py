"""The three models. Each predicts from the scores z, and says what a row's prediction costs."""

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
    max_curvature: float  # at any z; safe learning rates follow from it

    def predict(self, z: Array) -> Any:
        """The hypothesis h, (m, k)."""

    def value(self, z: Array, h: Array, y: Array) -> Any:
        """Each row's loss, (m, 1)."""

    def gradient(self, h: Array, y: Array) -> Any:
        """Its derivative with respect to z, (m, k). For all three, it comes to h − y."""

    def hessian(self, z: Array) -> Any:
        """Its second derivatives, (m, k, k)."""


class LogLoss:
    max_curvature = 1 / 4

    def predict(self, z: Array) -> Any:
        return sigmoid(z)

    def value(self, z: Array, h: Array, y: Array) -> Any:
        """−y·log h − (1 − y)·log(1 − h). The two logs differ by z, so log 0 is never needed."""
        return np.maximum(z, 0) - y * z - np.log(np.maximum(h, 1 - h))

    def gradient(self, h: Array, y: Array) -> Any:
        return h - y

    def hessian(self, z: Array) -> Any:
        h = sigmoid(-np.abs(z))  # the smaller of h and 1 − h, which keeps all its digits
        return (h * (1 - h))[:, :, None]


class CrossEntropy:
    max_curvature = 1 / 2

    def predict(self, z: Array) -> Any:
        return softmax(z)

    def value(self, z: Array, h: Array, y: Array) -> Any:
        """−log h of the right class: that of the likeliest, plus the gap in their scores."""
        gap = z.max(axis=-1, keepdims=True) - (y * z).sum(axis=-1, keepdims=True)
        return gap - np.log(h.max(axis=-1, keepdims=True))

    def gradient(self, h: Array, y: Array) -> Any:
        return h - y

    def hessian(self, z: Array) -> Any:
        """−hᵢ·hⱼ between two classes. A class's own hᵢ·(1 − hᵢ) is the sum of its hᵢ·hⱼ."""
        h, own = softmax(z), np.eye(z.shape[1])
        pairs = h[:, :, None] * h[:, None, :] * (1 - own)
        return own * pairs.sum(axis=2, keepdims=True) - pairs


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
