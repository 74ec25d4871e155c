"""The weights of a line that has been dragged.

A shift, a turn or a tilt takes a polynomial to another of the same degree. So some θ gives exactly
the dragged line, and least squares finds it; for levels or a spline, it finds the nearest.
"""

import numpy as np

from logreg.core import Array
from logreg.encoding.encoding import Encoding
from logreg.model.fitted import Model

GRID_POINTS = 24
ROUNDING = 1e-12


def move_boundary(model: Model, shown: tuple[int, ...], motion: Array, intercept: bool) -> Array:
    """A boundary. `motion` is (2, 3), and takes a place (x, y, 1) to its new (x, y)."""
    places = _grid(model.encoding, shown)
    turn, shift = motion[: len(shown), : len(shown)], motion[: len(shown), 2]
    origins = np.asarray(np.linalg.solve(turn, (places - shift).T).T, np.float64)
    before, after = (
        model.encoding.design_matrix_along(shown, each) @ model.theta for each in (places, origins)
    )
    return _raised(model, shown, places, after - before, intercept)


def move_curve(
    model: Model, across: int, x: float, rise: float, slope: float, intercept: bool
) -> Array:
    """A curve, whose score gains `rise` at `x`, and `slope` more for each unit beyond.

    Among levels, only the one at `x` rises.
    """
    places = _grid(model.encoding, (across,))
    gains = rise + slope * (places - x)
    if model.encoding.features[across].levels:
        gains = rise * (places == np.rint(x))
    return _raised(model, (across,), places, gains, intercept)


def _raised(
    model: Model, shown: tuple[int, ...], places: Array, gains: Array, intercept: bool
) -> Array:
    """θ with these gains in score at these places. A slice's other features keep their weights."""
    encoding, change = model.encoding, np.zeros_like(model.theta)
    free = np.array([intercept, *(term.feature_indices <= {*shown} for term in encoding.terms)])
    G = encoding.design_matrix_along(shown, places).to_dense()[:, free]
    sizes = np.abs(G).max(axis=0).clip(1e-300)
    found = np.linalg.lstsq(G / sizes, gains)[0]
    change[free] = (
        found * (np.abs(found) > ROUNDING * np.abs(found).max(initial=0)) / sizes[:, None]
    )
    return model.theta + change


def _grid(encoding: Encoding, shown: tuple[int, ...]) -> Array:
    lines = [
        np.arange(float(levels))
        if (levels := len(encoding.features[at].levels))
        else np.linspace(encoding.lows[at], encoding.highs[at], GRID_POINTS)
        for at in shown
    ]
    return np.column_stack([each.ravel() for each in np.meshgrid(*lines)])
