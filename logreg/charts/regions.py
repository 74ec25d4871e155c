"""Turns the scores on a grid into a decision boundary and bands shaded by probability.

Both are outlines and not images, so they stay sharp when the user zooms in, and an update needs
only a few dozen points.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from contourpy import FillType, LineType, contour_generator
from scipy.special import logit

from logreg.charts.figure import Patch, Trace, area_trace, coordinates, with_opacity
from logreg.core import Array
from logreg.fitting.families import Family
from logreg.fitting.linear_algebra import MIN_DIVISOR

# A band covers the region where a class's probability is above one of these. The bands overlap, so
# the shade deepens with the probability.
TWO_CLASS_BANDS = (0.5, 0.75, 0.9, 0.99)
# With more classes, one band covers where a class is predicted, and one where it is this likely.
CONFIDENT_PROBABILITY = 0.9
MAX_SCORE = 1e30  # stands for the infinite log-odds of a threshold of 0 or 1

# A simplified outline keeps a point each time it has turned through this angle.
BAND_ANGLE = np.radians(6)
BOUNDARY_ANGLE = np.radians(1.5)
CURVE_POINT_SPACING = 8  # it also keeps one in this many points of any curved part
MAX_UNSIMPLIFIED_POINTS = 6
MIN_SEGMENT_LENGTH = 1e-9  # in grid cells; closer points are the same point
MIN_TURN = 1e-6  # in radians; a smaller turn is rounding on a straight line


@dataclass(frozen=True, eq=False)
class ScoreGrid:
    """An evenly spaced grid over the chart. Its methods take a family's scores at its `points`."""

    x: Array
    y: Array

    @classmethod
    def covering(cls, x_range: list[float], y_range: list[float], size: int) -> Self:
        """Return a grid of `size` × `size` points over these two axis ranges."""
        return cls(
            np.linspace(x_range[0], x_range[1], size), np.linspace(y_range[0], y_range[1], size)
        )

    @property
    def points(self) -> Array:
        """The (x, y) of every grid point, with x changing fastest."""
        x, y = np.meshgrid(self.x, self.y)
        return np.column_stack([x.ravel(), y.ravel()])

    def shading_patch(self, family: Family, z: Array) -> Patch:
        """Return the patch that gives each of the `shading_traces` its outline."""
        # Each band is a pair: some values on the grid, and the level that they must be above.
        if family.is_binary:
            bands_by_class = [
                [(log_odds, float(logit(probability))) for probability in TWO_CLASS_BANDS]
                for log_odds in (-z[:, 0], z[:, 0])
            ]
        else:
            all_margins = class_margins(_class_scores(family, z))
            bands_by_class = [
                [(margins, 0.0), (probabilities, CONFIDENT_PROBABILITY)]
                for margins, probabilities in zip(all_margins.T, family.predict(z).T, strict=True)
            ]
        return {
            f"band{label}_{depth}": self._region_above(values, level)
            for label, bands in enumerate(bands_by_class)
            for depth, (values, level) in enumerate(bands)
        }

    def boundary(self, family: Family, z: Array, threshold: float) -> dict[str, object]:
        """Return the coordinates of the decision boundary. `threshold` applies to two classes."""
        if family.is_binary:
            margins = [z[:, 0] - np.clip(logit(threshold), -MAX_SCORE, MAX_SCORE)]
        elif family.has_ordered_classes:
            margins = list(_cutpoint_margins(_class_scores(family, z)).T)
        else:
            margins = list(class_margins(z).T[1:])  # these outlines include the first class's
        return self.zero_contours(margins)

    def zero_contours(self, margins: Sequence[Array]) -> dict[str, object]:
        """Return the coordinates of the lines along which any of these values is zero."""
        lines = [line for values in margins for line in self._contour_generator(values).lines(0.0)]
        return self._to_coordinates(lines, BOUNDARY_ANGLE)

    def _region_above(self, values: Array, level: float) -> dict[str, object]:
        """Return the coordinates of the outline of the region where `values` exceed `level`."""
        (points,), (offsets,) = self._contour_generator(values).filled(level, np.inf)
        polygons = [] if points is None else np.split(points, offsets[1:-1])
        return self._to_coordinates(polygons, BAND_ANGLE)

    def _contour_generator(self, values: Array) -> Any:
        """Return a contourpy generator for these values, whose lines are measured in grid cells.

        In those units, both axes count equally when a line is simplified.
        """
        return contour_generator(
            z=values.reshape(len(self.y), len(self.x)),
            line_type=LineType.Separate,
            fill_type=FillType.ChunkCombinedOffset,
        )

    def _to_coordinates(self, paths: list[Array], angle: float) -> dict[str, object]:
        """Simplify paths measured in grid cells, and join them as one trace's coordinates."""
        if not paths:
            return coordinates((), ())
        separator = np.full((1, 2), np.nan)
        parts = [part for path in paths for part in (separator, _simplify_path(path, angle))]
        columns, rows = np.concatenate(parts[1:]).T
        x = self.x[0] + columns * (self.x[1] - self.x[0])
        y = self.y[0] + rows * (self.y[1] - self.y[0])
        return coordinates(x, y)


def shading_traces(colours: Sequence[str]) -> list[Trace]:
    """Return an empty trace for each band of each class, which `ScoreGrid.shading_patch` fills."""
    band_count, opacity = (len(TWO_CLASS_BANDS), 0.07) if len(colours) == 2 else (2, 0.12)
    return [
        area_trace(f"band{label}_{depth}", with_opacity(colour, opacity))
        for label, colour in enumerate(colours)
        for depth in range(band_count)
    ]


def class_margins(z: Array) -> Array:
    """Return how far each class's score is above the highest score of the other classes."""
    second_highest, highest = np.sort(z, axis=1)[:, -2:].T
    highest_other: Array = np.where(
        z == highest[:, None], second_highest[:, None], highest[:, None]
    )
    return z - highest_other


def _class_scores(family: Family, z: Array) -> Array:
    """Return the log-probability of each of three or more classes, apart from a row's constant."""
    if family.has_ordered_classes:  # z is then for the cutpoints
        return np.asarray(np.log(np.maximum(family.predict(z), MIN_DIVISOR)))
    return z


def _cutpoint_margins(class_scores: Array) -> Array:
    """Return how far the best class above each cutpoint scores above the best class below it.

    Unlike the outline of a class, the line where this is zero stays whole beside a class whose
    region is narrower than a cell of the grid.
    """
    best_below = np.maximum.accumulate(class_scores[:, :-1], axis=1)
    best_above = np.maximum.accumulate(class_scores[:, :0:-1], axis=1)[:, ::-1]
    return np.asarray(best_above - best_below)


def _simplify_path(path: Array, angle: float) -> Array:
    """Return the path without the points that its shape does not need.

    It keeps its ends, its corners, and along a curve one point for each turn through `angle`.
    """
    if len(path) <= MAX_UNSIMPLIFIED_POINTS:
        return path
    # With segments as complex numbers, the angle between two is the angle of their quotient.
    segments = np.diff(path[:, 0] + 1j * path[:, 1], prepend=np.nan)
    is_new_point = ~(
        np.abs(segments) < MIN_SEGMENT_LENGTH
    )  # also true for the first point, which has NaN
    path = path[is_new_point]
    if len(path) <= 2:
        return path
    segments = segments[is_new_point][1:]
    turns = np.abs(np.angle(segments[1:] / segments[:-1]))
    completes_angle = np.diff(np.cumsum(turns) // angle, prepend=0) > 0
    is_curved = turns > MIN_TURN
    is_curve_sample = is_curved & (np.cumsum(is_curved) % CURVE_POINT_SPACING == 1)
    return path[np.r_[True, completes_angle | is_curve_sample, True]]
