"""The fast path for one block of rows: each loss and its derivative, sharing one exponential.

Scores here are (..., k, rows), so that NumPy's inner loops run along the rows and a leading axis
can hold a stack of thetas. A kernel overwrites its scores with h − y, to stay in the cache, and
returns each row's loss as (..., 1, rows).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from logreg.core.losses import Array

# NumPy converts a Python number at every call, which on a hundred rows doubles the call's time.
ONE, HALF = np.array(1.0), np.array(0.5)
SATURATED = np.array(40.0)  # from here on, log(1 + eᵘ) is u and σ(u) is 1, to the last digit
WORTH_LOOKING = 4000  # scores, past which one look for large ones is quicker than guarding all


def logistic(z: Array, sign: Array) -> Array:
    """With sign = 1 − 2y and u = sign·z, the loss is log(1 + eᵘ) and h − y is sign·σ(u)."""
    z *= sign
    is_tame = z.size > WORTH_LOOKING and z.max() < SATURATED
    e = np.exp(z if is_tame else np.minimum(z, SATURATED))
    losses: Array = np.log1p(e)
    if not is_tame:
        np.maximum(losses, z, out=losses)
    np.add(e, ONE, out=z)
    np.divide(e, z, out=z)
    z *= sign
    return losses


def multinomial(z: Array, codes: Array) -> Array:
    """The wrong classes are summed apart from the true one, so a tiny loss keeps its digits."""
    wanted = (codes == np.arange(z.shape[-2], dtype=float)[:, None]).astype(float)
    z -= z.max(axis=-2, keepdims=True)
    true_score = np.einsum("...kr,kr->...r", z, wanted)[..., None, :]
    np.exp(z, out=z)
    z *= ONE - wanted
    wrong = z.sum(axis=-2, keepdims=True)
    excess = wrong + np.expm1(true_score)  # Σeᶻ − 1
    z -= wanted * wrong
    z *= ONE / (ONE + excess)
    losses: Array = np.log1p(excess) - true_score
    return losses


def linear(z: Array, y: Array) -> Array:
    z -= y
    losses = z * z
    losses *= HALF
    return losses


class Kernel(NamedTuple):
    apply: Callable[[Array, Array], Array]
    labels: Callable[[Array], Array] = lambda y: y  # y, in the form that `apply` takes


KERNELS = {
    "logistic": Kernel(logistic, labels=lambda y: 1 - 2 * y),
    "multinomial": Kernel(multinomial),
    "linear": Kernel(linear),
}
