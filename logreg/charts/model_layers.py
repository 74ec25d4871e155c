"""The ways of drawing a model over the scatter plot's points.

`scatter.make_scatter_plot` chooses one layer for the axes and the kind of target. The layer then
draws any weights quickly, because it has already built everything that does not depend on them.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from logreg.charts.figure import Patch, coordinates
from logreg.charts.points import ScatterPoints, axis_range
from logreg.charts.regions import ScoreGrid, class_margins
from logreg.core import Array
from logreg.fitting.design_matrix import DesignMatrix, compute_scores
from logreg.fitting.families import Family

CURVED_GRID_SIZE = 81  # points along each axis
STRAIGHT_GRID_SIZE = 2  # the four corners are enough to place a straight line
MIN_SCORE_RANGE = (-2, 2)  # an axis of scores covers at least this, so the boundary is in view

ThetaAndThreshold = tuple[Array, float]
Positions = tuple[Array, Array]  # the x and the y of every point


class ModelLayer(ABC):
    """Draws our model, and perhaps scikit-learn's, on one kind of scatter plot."""

    @abstractmethod
    def locate_points(self, z: Array) -> Positions:
        """Return the points' positions, given their scores under our model."""

    @abstractmethod
    def draw(
        self, ours: ThetaAndThreshold, baseline: ThetaAndThreshold | None, positions: Positions
    ) -> Patch:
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

    def draw(
        self, ours: ThetaAndThreshold, baseline: ThetaAndThreshold | None, positions: Positions
    ) -> Patch:
        theta, threshold = ours
        z = compute_scores(self.grid_X, theta)
        patch = self.grid.shading_patch(z)
        patch["ours"] = self.grid.boundary(z, threshold)
        if baseline:
            theta, threshold = baseline
            patch["theirs"] = self.grid.boundary(compute_scores(self.grid_X, theta), threshold)
        return patch


@dataclass(frozen=True, eq=False)
class RegressionCurve(FeatureAxesLayer):
    """A linear model's prediction along one feature."""

    x: Array
    curve_X: DesignMatrix  # for the values in `x`

    def draw(
        self, ours: ThetaAndThreshold, baseline: ThetaAndThreshold | None, positions: Positions
    ) -> Patch:
        theta, _threshold = ours
        patch = {"ours": self._curve(theta)}
        if baseline:
            theta, _threshold = baseline
            patch["theirs"] = self._curve(theta)
        return patch

    def _curve(self, theta: Array) -> dict[str, object]:
        """Return the coordinates of the prediction curve for these weights."""
        return coordinates(self.x, compute_scores(self.curve_X, theta)[:, 0])


@dataclass(frozen=True, eq=False)
class ProbabilityCurves(FeatureAxesLayer):
    """Each class's probability along one feature, with vertical boundaries and shading."""

    family: Family
    grid: ScoreGrid  # it has two rows: the bottom and the top of the chart
    curve_X: DesignMatrix  # for one of those rows

    def draw(
        self, ours: ThetaAndThreshold, baseline: ThetaAndThreshold | None, positions: Positions
    ) -> Patch:
        theta, threshold = ours
        z = compute_scores(self.curve_X, theta)
        grid_z = np.tile(z, (2, 1))
        patch = self.grid.shading_patch(grid_z)
        for label, probabilities in enumerate(self.family.predict(z).T):
            patch[f"curve{label}"] = coordinates(self.grid.x, probabilities)
        patch["ours"] = self.grid.boundary(grid_z, threshold)
        if baseline:
            theta, threshold = baseline
            grid_z = np.tile(compute_scores(self.curve_X, theta), (2, 1))
            patch["theirs"] = self.grid.boundary(grid_z, threshold)
        return patch


@dataclass(frozen=True, eq=False)
class ScorePlane(ModelLayer):
    """Classes with many features, on axes made from our model's scores. The boundary is exact.

    With two classes, x is the score. With three, the axes are the log-odds of the second and the
    third against the first. With more, x is the margin of the row's true class over the others.
    """

    points: ScatterPoints
    X: DesignMatrix  # for the points
    heights: Array  # the points' y positions, unless there are three classes

    def locate_points(self, z: Array) -> Positions:
        outputs = self.points.target.outputs
        if outputs == 1:
            return z[:, 0], self.heights
        if outputs == 3:
            return z[:, 1] - z[:, 0], z[:, 2] - z[:, 0]
        true_classes = self.points.y.astype(np.intp)
        return class_margins(z)[np.arange(len(z)), true_classes], self.heights

    def draw(
        self, ours: ThetaAndThreshold, baseline: ThetaAndThreshold | None, positions: Positions
    ) -> Patch:
        outputs = self.points.target.outputs
        x_range, y_range = (axis_range(np.r_[values, MIN_SCORE_RANGE]) for values in positions)
        if outputs == 3:
            grid = ScoreGrid.covering(x_range, y_range, CURVED_GRID_SIZE)
            z = np.column_stack([np.zeros(CURVED_GRID_SIZE**2), grid.points])
        else:
            grid = ScoreGrid.covering(x_range, y_range, STRAIGHT_GRID_SIZE)
            z = grid.points[:, :1]
        patch = self.points.positions_patch(*positions)
        if outputs > 3:  # only the line where the margin is zero can be drawn
            patch["ours"] = grid.boundary(z, threshold=0.5)
            return patch
        _, threshold = ours
        patch["ours"] = grid.boundary(z, threshold)
        patch |= grid.shading_patch(z)
        if baseline:
            # Its scores are not exactly a function of our axes, so use their least-squares fit.
            theta, threshold = baseline
            axes = np.column_stack([np.ones(len(self.heights)), *positions])
            fit = np.linalg.lstsq(axes, compute_scores(self.X, theta))[0]
            patch["theirs"] = grid.boundary(fit[0] + grid.points @ fit[1:], threshold)
        return patch


@dataclass(frozen=True, eq=False)
class PredictedAgainstActual(ModelLayer):
    """A linear model with many features. Only the points move: each to its predicted height."""

    points: ScatterPoints

    def locate_points(self, z: Array) -> Positions:
        return self.points.y, z[:, 0]

    def draw(
        self, ours: ThetaAndThreshold, baseline: ThetaAndThreshold | None, positions: Positions
    ) -> Patch:
        return self.points.positions_patch(*positions)
