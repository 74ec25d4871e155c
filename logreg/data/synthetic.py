"""Made-up tables to draw on: two classes in a plane, or a number along one feature.

Links and projects hold only the settings, so the same settings must give the same rows for good.
NumPy promises that of `RandomState`, and not of its newer generators.
"""

from collections.abc import Callable

import numpy as np

from logreg.common.source import Source
from logreg.core import Array
from logreg.settings import ShapeSettings

# It stands for the file, and tells made-up data from any other.
SYNTHETIC_SOURCE = Source("drawing.csv", b"# logreg makes these rows from the settings.\n")
EMPTY_SHAPES = {"empty": "blobs", "empty_line": "line"}  # each has the columns of that shape
REGRESSION_SHAPES: dict[str, Callable[[Array], Array]] = {
    "line": lambda x: 0.1 + 0.6 * x,
    "curve": lambda x: 0.6 * np.sin(3.5 * x),
}


def generate_synthetic_csv(settings: ShapeSettings) -> Source:
    settings = (
        ShapeSettings(EMPTY_SHAPES[settings.shape]) if settings.shape in EMPTY_SHAPES else settings
    )
    # A row's random numbers lie together, so that a larger size keeps the smaller one's rows.
    along, across = np.random.RandomState(0).uniform(-1, 1, (settings.size, 2)).T
    noise = settings.noise / 2 * np.random.RandomState(1).normal(size=(settings.size, 2)).T
    if settings.shape in REGRESSION_SHAPES:
        rows = np.column_stack([along, REGRESSION_SHAPES[settings.shape](along) + noise[0]])
        lines = ["x,y", *(f"{x:.3f},{y:.3f}" for x, y in rows)]
    else:
        noise /= 3 if settings.shape == "spiral" else 1  # its arms lie close together
        share = np.clip(settings.balance, 2 / settings.size, 1 - 2 / settings.size)
        y = np.diff(np.floor(np.arange(settings.size + 1) * share + 0.5))
        place = _places(settings.shape, along, across, 2 * y - 1) + noise[0] + 1j * noise[1]
        lines = ["x1,x2,y"]
        lines += [f"{p.real:.3f},{p.imag:.3f},{own:.0f}" for p, own in zip(place, y, strict=True)]
    return Source(SYNTHETIC_SOURCE.name, "\n".join(lines).encode())


def _places(shape: str, along: Array, across: Array, side: Array) -> np.ndarray:
    """Each point as x1 + i·x2. `side` is -1 or 1, by its class."""
    half = (along + 1) / 2
    places: dict[str, np.ndarray] = {
        "blobs": side * (0.3 + 0.22j) + 0.35 * np.sqrt(half) * np.exp(np.pi * 1j * across),
        "xor": 0.9 * (along + 1j * side * np.sign(along) * np.abs(across)),
        "moons": side * (0.3 + 0.15j - 0.6 * np.exp(np.pi * 1j * half)),
        "rings": (0.55 - 0.25 * side) * np.exp(np.pi * 1j * along),
        "spiral": side * (0.15 + 0.8 * half) * np.exp(2 * np.pi * 1j * half),
    }
    return places[shape]
