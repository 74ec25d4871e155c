"""The weights of a line that has been dragged.

A shift, a turn or a tilt takes a polynomial to another of the same degree. So some θ gives exactly
the dragged line, and least squares finds it; between a category's levels, it finds the nearest.
"""

import numpy as np

from logreg.core import Array
from logreg.data.encoding import Encoding
from logreg.model.fitted import Model

GRID_POINTS = 24


def dragged(model: Model, shown: tuple[int, ...], motion: Array, intercept: bool) -> Array:
    """`motion` is (2, 3), and takes a place (x, y, 1) on the picture to its new (x, y)."""
    encoding, theta = model.encoding, model.theta
    places = _grid(encoding, shown)
    G = encoding.design_along(shown, places).dense()
    if model.target.classes:  # a place takes the score of the place that was moved onto it
        turn, shift = motion[: len(shown), : len(shown)], motion[: len(shown), 2]
        origins = np.asarray(np.linalg.solve(turn, (places - shift).T).T, np.float64)
        wanted = encoding.design_along(shown, origins) @ theta
    else:
        wanted = np.column_stack([places, G @ theta, np.ones(len(G))]) @ motion[1:].T
    # The other features of a slice keep their weights.
    free = np.array(
        [intercept, *(encoding.features_of(term) <= {*shown} for term in encoding.terms)]
    )
    sizes = np.abs(G[:, free]).max(axis=0).clip(1e-300)
    change = np.zeros_like(theta)
    change[free] = np.linalg.lstsq(G[:, free] / sizes, wanted - G @ theta)[0] / sizes[:, None]
    return theta + change


def _grid(encoding: Encoding, shown: tuple[int, ...]) -> Array:
    lines = [np.linspace(encoding.lows[at], encoding.highs[at], GRID_POINTS) for at in shown]
    return np.column_stack([each.ravel() for each in np.meshgrid(*lines)])
