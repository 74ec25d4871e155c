"""Generate synthetic data to draw on: two classes in a plane, or a number along one feature.

Links and projects hold only the settings, so the same settings must always give the same rows.
NumPy promises that of `RandomState`, and not of its newer generators.
"""

from collections.abc import Callable

import numpy as np

from logreg.common.source import Source
from logreg.core import Array
from logreg.settings import ShapeSettings

# This takes the place of a file in a project, and marks its data as synthetic.
SYNTHETIC_SOURCE = Source("drawing.csv", b"# logreg makes these rows from the settings.\n")
# The shapes that start with no points, each with the shape whose columns it has.
EMPTY_SHAPES = {"empty": "blobs", "empty_line": "line"}
# The shapes whose target is a number, each with its function from x to y.
REGRESSION_SHAPES: dict[str, Callable[[Array], Array]] = {
    "line": lambda x: 0.1 + 0.6 * x,
    "curve": lambda x: 0.6 * np.sin(3.5 * x),
}
MIN_POINTS_PER_CLASS = 2
SPIRAL_NOISE_DIVISOR = 3  # its arms lie close together


def generate_synthetic_csv(settings: ShapeSettings) -> Source:
    """Return a CSV file with the points of the chosen shape.

    An empty shape gives the points of the shape whose columns it has. The caller discards them.
    """
    if settings.shape in EMPTY_SHAPES:
        settings = ShapeSettings(EMPTY_SHAPES[settings.shape])
    # A row's random numbers are drawn together, so a larger size keeps the smaller one's rows.
    along, across = np.random.RandomState(0).uniform(-1, 1, (settings.size, 2)).T
    noise = settings.noise / 2 * np.random.RandomState(1).normal(size=(settings.size, 2)).T
    if settings.shape in REGRESSION_SHAPES:
        heights = REGRESSION_SHAPES[settings.shape](along) + noise[0]
        lines = ["x,y", *(f"{x:.3f},{y:.3f}" for x, y in zip(along, heights, strict=True))]
    else:
        if settings.shape == "spiral":
            noise /= SPIRAL_NOISE_DIVISOR
        labels = _interleave_classes(settings.size, settings.balance)
        points = _place_points(settings.shape, along, across, sign=2 * labels - 1)
        points = points + noise[0] + 1j * noise[1]
        lines = ["x1,x2,y"]
        for point, label in zip(points, labels, strict=True):
            lines.append(f"{point.real:.3f},{point.imag:.3f},{label:.0f}")
    return Source(SYNTHETIC_SOURCE.name, "\n".join(lines).encode())


def _interleave_classes(size: int, positive_share: float) -> Array:
    """Return `size` labels of 0 and 1, with the ones spread evenly among the rows."""
    min_share = MIN_POINTS_PER_CLASS / size
    share = np.clip(positive_share, min_share, 1 - min_share)
    positives_so_far: Array = np.floor(np.arange(size + 1) * share + 0.5)
    return np.diff(positives_so_far)


def _place_points(shape: str, along: Array, across: Array, sign: Array) -> np.ndarray:
    """Return the points of a two-class shape, without noise, as complex numbers x1 + i·x2.

    `along` and `across` are uniform from -1 to 1, and `sign` is -1 or 1 by the point's class. The
    constants size each shape to fit the square from -1 to 1.
    """
    fraction = (along + 1) / 2
    points_by_shape: dict[str, np.ndarray] = {
        "blobs": sign * (0.3 + 0.22j) + 0.35 * np.sqrt(fraction) * np.exp(np.pi * 1j * across),
        "xor": 0.9 * (along + 1j * sign * np.sign(along) * np.abs(across)),
        "moons": sign * (0.3 + 0.15j - 0.6 * np.exp(np.pi * 1j * fraction)),
        "rings": (0.55 - 0.25 * sign) * np.exp(np.pi * 1j * along),
        "spiral": sign * (0.15 + 0.8 * fraction) * np.exp(2 * np.pi * 1j * fraction),
    }
    return points_by_shape[shape]
