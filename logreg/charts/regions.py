"""Scores on a grid, as shaded probability and a decision boundary.

Both are outlines, not images: they stay sharp under zoom, and a frame is a few dozen points.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from contourpy import FillType, LineType, contour_generator
from scipy.special import logit

from logreg.charts.figure import Patch, Trace, area_trace, coordinates, palette_colour, with_opacity
from logreg.core.losses import Array, softmax

# Each band lies over the last, so the shade deepens with the probability.
TWO_CLASS_BANDS = (0.5, 0.75, 0.9, 0.99)
CONFIDENT = 0.9
BAND_TURN, BOUNDARY_TURN = np.radians(6), np.radians(1.5)  # how far an outline may bend unmarked
FARTHEST_SCORE = 1e30


@dataclass(frozen=True, eq=False)
class ScoreGrid:
    x: Array
    y: Array

    @property
    def points(self) -> Array:
        """(len(x) · len(y), 2), row by row."""
        return np.column_stack([each.ravel() for each in np.meshgrid(self.x, self.y)])

    def shading_patch(self, z: Array) -> Patch:
        """For the traces of `shading_traces`, from the scores at `points`."""
        if z.shape[1] == 1:
            fields = [-z[:, 0], z[:, 0]]
            bands = [[(field, float(logit(p))) for p in TWO_CLASS_BANDS] for field in fields]
        else:
            pairs = zip(class_margins(z).T, softmax(z).T, strict=True)
            bands = [[(lead, 0.0), (p, CONFIDENT)] for lead, p in pairs]
        return {
            f"band{label}_{depth}": self._above(field, level)
            for label, own in enumerate(bands)
            for depth, (field, level) in enumerate(own)
        }

    def boundary(self, z: Array, threshold: float) -> dict[str, object]:
        if z.shape[1] == 1:
            fields = [z[:, 0] - np.clip(logit(threshold), -FARTHEST_SCORE, FARTHEST_SCORE)]
        else:
            fields = list(class_margins(z).T[1:])
        lines = [each for field in fields for each in self._contours(field).lines(0.0)]
        return self._outline(lines, BOUNDARY_TURN)

    def _above(self, field: Array, level: float) -> dict[str, object]:
        (points,), (offsets,) = self._contours(field).filled(level, np.inf)
        return self._outline([] if points is None else np.split(points, offsets[1:-1]), BAND_TURN)

    def _contours(self, field: Array) -> Any:
        # In grid steps, so that both axes count the same when outlines are simplified.
        return contour_generator(
            z=field.reshape(len(self.y), len(self.x)),
            line_type=LineType.Separate,
            fill_type=FillType.ChunkCombinedOffset,
        )

    def _outline(self, paths: list[Array], turn: float) -> dict[str, object]:
        gap = np.full((1, 2), np.nan)
        parts = [part for path in paths for part in (_simplified(path, turn), gap)]
        steps = np.concatenate(parts[:-1]) if parts else gap[:0]
        x, y = (
            along[0] + at * (along[1] - along[0])
            for along, at in zip((self.x, self.y), steps.T, strict=True)
        )
        return coordinates(x, y)


def shading_traces(classes: int) -> list[Trace]:
    depths, opacity = (len(TWO_CLASS_BANDS), 0.07) if classes == 2 else (2, 0.12)
    return [
        area_trace(f"band{label}_{depth}", with_opacity(palette_colour(label), opacity))
        for label in range(classes)
        for depth in range(depths)
    ]


def class_margins(z: Array) -> Array:
    """How far each class's score is above the best of the others."""
    second, first = np.sort(z, axis=1)[:, -2:].T
    best_other: Array = np.where(z == first[:, None], second[:, None], first[:, None])
    return z - best_other


def _simplified(path: Array, turn: float) -> Array:
    """Keeps corners, and along a curve a point for every `turn` radians or few grid steps."""
    if len(path) <= 6:
        return path
    moves = np.diff(path[:, 0] + 1j * path[:, 1], prepend=np.nan)
    distinct = ~(np.abs(moves) < 1e-9)
    path, moves = path[distinct], moves[distinct][1:]
    turns = np.abs(np.angle(moves[1:] / moves[:-1]))
    bends = turns > 1e-6
    marked = np.diff(np.cumsum(turns) // turn, prepend=0) > 0
    keep = marked | (bends & (np.cumsum(bends) % 8 == 1))
    return path[np.r_[True, keep, True]] if len(path) > 2 else path
