"""The ways of drawing a model over the scatter plot's points.

`scatter.make_scatter_plot` chooses one layer for the axes and the kind of target. The layer then
draws any weights quickly, because it has already built everything that does not depend on them.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logreg.charts.figure import Patch, coordinates
from logreg.charts.points import ScatterPoints, axis_range
from logreg.charts.regions import ScoreGrid, class_margins
from logreg.core import Array
from logreg.core.ordinal import cutpoints
from logreg.fitting.design_matrix import DesignMatrix
from logreg.fitting.families import Family

CURVED_GRID_SIZE = 81  # points along each axis
STRAIGHT_GRID_SIZE = 2  # the four corners are enough to place a straight line
MIN_SCORE_RANGE = (-2, 2)  # an axis of scores covers at least this, so the boundary is in view

Positions = tuple[Array, Array]  # the x and the y of every point


class DrawnModel(NamedTuple):
    """A model to draw. scikit-learn's may be of another family than ours."""

    label: str  # for the legend
    family: Family
    theta: Array
    threshold: float

    def scores(self, X: DesignMatrix) -> Array:
        """Return the scores z of these rows. For counts, they are the logarithms of rates."""
        return self.family.scores(X, self.theta)

    def boundary(self, grid: ScoreGrid, z: Array) -> dict[str, object]:
        """Return the coordinates of the decision boundary, given this model's scores on a grid."""
        return grid.boundary(self.family, z, self.threshold)


class ModelLayer(ABC):
    """Draws our model, and perhaps scikit-learn's, on one kind of scatter plot."""

    @abstractmethod
    def locate_points(self, z: Array) -> Positions:
        """Return the points' positions, given their scores under our model."""

    @abstractmethod
    def draw(self, ours: DrawnModel, baseline: DrawnModel | None, positions: Positions) -> Patch:
        """Return the patch that draws the models, and moves the points if they depend on ours."""


@dataclass(frozen=True, eq=False)
class FeatureAxesLayer(ModelLayer):
    """A layer on a plot whose axes are features, so that the points do not move with the model."""

    positions: Positions

    def locate_points(self, z: Array) -> Positions:
        return self.positions


@dataclass(frozen=True, eq=False)
class DecisionRegions(FeatureAxesLayer):
    """The decision boundary and the shaded class regions, over two features."""

    grid: ScoreGrid
    grid_X: DesignMatrix  # for the grid's points

    def draw(self, ours: DrawnModel, baseline: DrawnModel | None, positions: Positions) -> Patch:
        z = ours.scores(self.grid_X)
        patch = self.grid.shading_patch(ours.family, z)
        patch["ours"] = ours.boundary(self.grid, z)
        if baseline:
            patch["theirs"] = baseline.boundary(self.grid, baseline.scores(self.grid_X))
        return patch


@dataclass(frozen=True, eq=False)
class RegressionCurve(FeatureAxesLayer):
    """The predicted number or rate along one feature."""

    x: Array
    curve_X: DesignMatrix  # for the values in `x`

    def draw(self, ours: DrawnModel, baseline: DrawnModel | None, positions: Positions) -> Patch:
        patch = {"ours": self._curve(ours)}
        if baseline:
            patch["theirs"] = self._curve(baseline)
        return patch

    def _curve(self, model: DrawnModel) -> dict[str, object]:
        """Return the coordinates of a model's prediction curve."""
        return coordinates(self.x, model.family.predict(model.scores(self.curve_X))[:, 0])


@dataclass(frozen=True, eq=False)
class ProbabilityCurves(FeatureAxesLayer):
    """Each class's probability along one feature, with vertical boundaries and shading."""

    grid: ScoreGrid  # it has two rows: the bottom and the top of the chart
    curve_X: DesignMatrix  # for one of those rows

    def draw(self, ours: DrawnModel, baseline: DrawnModel | None, positions: Positions) -> Patch:
        z = ours.scores(self.curve_X)
        grid_z = np.tile(z, (2, 1))
        patch = self.grid.shading_patch(ours.family, grid_z)
        for label, probabilities in enumerate(ours.family.predict(z).T):
            patch[f"curve{label}"] = coordinates(self.grid.x, probabilities)
        patch["ours"] = ours.boundary(self.grid, grid_z)
        if baseline:
            grid_z = np.tile(baseline.scores(self.curve_X), (2, 1))
            patch["theirs"] = baseline.boundary(self.grid, grid_z)
        return patch


@dataclass(frozen=True, eq=False)
class ScorePlane(ModelLayer):
    """Classes with many features, on axes made from our model's scores. The boundary is exact.

    With two classes or with ordered ones, x is the score θ·x. With three other classes, the axes
    are the log-odds of the second and the third against the first. With more, x is the margin of
    the row's true class over the others.
    """

    points: ScatterPoints
    X: DesignMatrix  # for the points
    heights: Array  # the points' y positions, unless θ has three columns

    def locate_points(self, z: Array) -> Positions:
        outputs = self.points.target.outputs
        if outputs == 1:
            return z[:, 0], self.heights
        if outputs == 3:
            return z[:, 1] - z[:, 0], z[:, 2] - z[:, 0]
        true_classes = self.points.y.astype(np.intp)
        return class_margins(z)[np.arange(len(z)), true_classes], self.heights

    def draw(self, ours: DrawnModel, baseline: DrawnModel | None, positions: Positions) -> Patch:
        outputs = self.points.target.outputs
        ancillary = ours.theta[self.X.shape[1] :]
        # Ordered classes have their boundaries near their cutpoints, and the others near zero.
        x_landmarks = cutpoints(ancillary)[:, 0] if len(ancillary) else MIN_SCORE_RANGE
        x_range = axis_range(np.r_[positions[0], x_landmarks])
        y_range = axis_range(np.r_[positions[1], MIN_SCORE_RANGE])
        is_straight = ours.family.is_binary or outputs > 3
        grid_size = STRAIGHT_GRID_SIZE if is_straight else CURVED_GRID_SIZE
        grid = ScoreGrid.covering(x_range, y_range, grid_size)
        patch = self.points.positions_patch(*positions)
        if outputs > 3:  # only the line where the margin is zero can be drawn
            patch["ours"] = grid.zero_contours([grid.points[:, 0]])
            return patch
        if outputs == 3:
            z = np.column_stack([np.zeros(grid_size**2), grid.points])
        else:
            z = ours.family.to_scores(grid.points[:, :1], ancillary)
        patch["ours"] = ours.boundary(grid, z)
        patch |= grid.shading_patch(ours.family, z)
        if baseline:
            # Its scores are not exactly a function of our axes, so use their least-squares fit.
            axes = np.column_stack([np.ones(len(self.heights)), *positions])
            fit = np.linalg.lstsq(axes, baseline.scores(self.X))[0]
            patch["theirs"] = baseline.boundary(grid, fit[0] + grid.points @ fit[1:])
        return patch


@dataclass(frozen=True, eq=False)
class PredictedAgainstActual(ModelLayer):
    """A number or a rate with many features. Only the points move: each to its predicted height."""

    points: ScatterPoints

    def locate_points(self, z: Array) -> Positions:
        return self.points.rates, self.points.target.family.predict(z)[:, 0]

    def draw(self, ours: DrawnModel, baseline: DrawnModel | None, positions: Positions) -> Patch:
        return self.points.positions_patch(*positions)
