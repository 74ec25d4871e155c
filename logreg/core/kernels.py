"""The fast path for one block of rows: each loss and its derivative, sharing one exponential.

Scores here are (..., k, rows), so that NumPy's inner loops run along the rows and any leading
axis holds a stack of thetas. A kernel returns the summed loss and h − y, and may overwrite z.
Callers silence overflow, which each kernel detects or avoids.
"""

from collections.abc import Callable

import numpy as np

from logreg.core.losses import Array, sigmoid

Kernel = Callable[[Array, Array], tuple[Array, Array]]


def logistic(z: Array, y: Array) -> tuple[Array, Array]:
    sign = 1 - 2 * y
    z *= sign
    return np.logaddexp(0, z).sum(axis=(-2, -1)), sigmoid(z) * sign


def multinomial(z: Array, y: Array) -> tuple[Array, Array]:
    wanted = y == np.arange(z.shape[-2])[:, None]
    z -= z.max(axis=-2, keepdims=True)
    e = np.exp(z)
    total = e.sum(axis=-2, keepdims=True)
    return np.log(total).sum(axis=(-2, -1)) - (z * wanted).sum(axis=(-2, -1)), e / total - wanted


def linear(z: Array, y: Array) -> tuple[Array, Array]:
    z -= y
    return np.vecdot(z, z)[..., 0] / 2, z


KERNELS: dict[str, Kernel] = {"logistic": logistic, "multinomial": multinomial, "linear": linear}
