"""Computes the cost over a plane of weights, on which the solver's path is drawn."""

from dataclasses import dataclass

import numpy as np

from logreg.common import progress
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.information import free_parameter_indices
from logreg.fitting.records import Run
from logreg.fitting.separation import Optimum

GRID_POINTS = 45  # along each axis
# A diverging path widens the view to at most this many times the optimum's distance from zero.
MAX_VIEW_DISTANCE = 3
# A zigzag path that has covered less than this share of the way to the optimum gets a close-up.
CLOSE_UP_PROGRESS = 0.03
# The space on each side of the path, as a share of the path's extent.
MARGIN = 0.3
CLOSE_UP_MARGIN = 0.15
RANDOM_SHARE = 1e-9  # of a random direction in the second axis; too little to tilt it visibly


@dataclass(frozen=True, eq=False)
class CostLandscape:
    """The cost on a grid that lies in a plane through the problem's initial θ.

    Attributes:
        origin: The θ at the point (0, 0) of the plane.
        axes: Two perpendicular unit vectors that span the plane, each with the shape of θ.
        weight_indices: If the model has only two weights, their rows in θ, and the axes are those
            weights. Otherwise it is empty.
        x: The grid's coordinates along the first axis.
        y: Its coordinates along the second axis.
        costs: The cost at each grid point, with shape (len(y), len(x)).
    """

    origin: Array
    axes: Array
    weight_indices: tuple[int, ...]
    x: Array
    y: Array
    costs: Array

    def theta_at(self, x: float, y: float) -> Array:
        """Return the θ at this point of the plane."""
        return np.asarray(self.origin + x * self.axes[0] + y * self.axes[1])

    def project(self, thetas: Array) -> Array:
        """Project a stack of θs onto the plane, and return a row of x and a row of y."""
        return np.asarray(np.einsum("aij,pij->ap", self.axes, thetas - self.origin))


def compute_landscape(problem: BlockedProblem, optimum: Optimum, run: Run) -> CostLandscape:
    """Compute the cost on a grid around the run's path and the optimum.

    With more than two weights, the grid lies in the plane that holds the initial θ, the first
    gradient step from there, and the optimum. With no optimum, the run's last θ takes its place.
    """
    goal = run.theta if optimum.theta is None else optimum.theta
    free_weights = free_parameter_indices(problem)
    has_two_weights = len(free_weights) == 2 and problem.output_count == 1
    if has_two_weights:
        weight_indices = tuple(free_weights.tolist())
        origin = problem.zero_theta()
        axes = np.eye(len(goal))[free_weights, :, None]
    else:
        weight_indices = ()
        origin = problem.initial_theta()
        axes = _plane_through(problem, origin, goal)
    x, y = _choose_grid(problem, origin, axes, goal, run.path, allow_close_up=not has_two_weights)
    first_row = origin + x[:, None, None] * axes[0]
    costs = [problem.costs(first_row + height * axes[1]) for height in progress.track(y)]
    return CostLandscape(origin, axes, weight_indices, x, y, np.array(costs))


def _choose_grid(
    problem: BlockedProblem,
    origin: Array,
    axes: Array,
    goal: Array,
    path: Array,
    allow_close_up: bool,
) -> tuple[Array, Array]:
    """Return grid coordinates along each axis that cover the initial θ, the path and the goal."""
    path = np.concatenate([problem.initial_theta()[None], path]) - origin
    path_points = np.einsum("aij,pij->pa", axes, path)
    goal_point = np.einsum("aij,pij->pa", axes, (goal - origin)[None])[0]
    goal_distance = float(np.linalg.norm(goal_point)) or 1.0
    start_point = path_points[1]  # it is always in view
    view_limit = max(MAX_VIEW_DISTANCE * goal_distance, np.abs(start_point).max())
    path_points = np.clip(path_points, -view_limit, view_limit)

    low = np.minimum(path_points.min(axis=0), goal_point)
    high = np.maximum(path_points.max(axis=0), goal_point)
    margins = MARGIN * (high - low)
    for index, direction in enumerate(axes):
        margins[index] = max(margins[index], _valley_width(problem, goal, direction, goal_distance))

    # Beside the distant optimum, a zigzag that has hardly advanced would look like a single line.
    advance, swing = np.ptp(path_points, axis=0)
    if allow_close_up and 0 < advance < CLOSE_UP_PROGRESS * goal_distance and swing > margins[1]:
        low[0], high[0] = path_points[:, 0].min(), path_points[:, 0].max()
        margins[0] = CLOSE_UP_MARGIN * advance
    x = np.linspace(low[0] - margins[0], high[0] + margins[0], GRID_POINTS)
    y = np.linspace(low[1] - margins[1], high[1] + margins[1], GRID_POINTS)
    return x, y


def _plane_through(problem: BlockedProblem, origin: Array, goal: Array) -> Array:
    """Return two orthonormal axes: one toward `goal`, and one across it toward steepest descent."""
    downhill = -problem.cost_and_gradient(origin)[1]
    # A random direction completes the plane if the goal is the origin or lies straight downhill.
    random_direction = np.random.default_rng(0).normal(size=goal.shape)
    if not problem.has_intercept:
        random_direction[0] = 0
    first = goal - origin if (goal != origin).any() else random_direction[::-1]
    second = downhill + RANDOM_SHARE * (np.linalg.norm(downhill) or 1.0) * random_direction
    Q, R = np.linalg.qr(np.column_stack([first.ravel(), second.ravel()]))
    signs = np.where(np.diag(R) < 0, -1, 1)  # QR may have reversed either direction
    return np.asarray((Q * signs).T.reshape(2, *goal.shape))


def _valley_width(
    problem: BlockedProblem, goal: Array, direction: Array, goal_distance: float
) -> float:
    """Return about how far θ can go from `goal` in `direction` before it costs more than at first.

    The result is at most half of `goal_distance`.
    """
    distances = goal_distance / 2 * 0.7 ** np.arange(40)  # a falling geometric series
    costs = problem.costs(goal + distances[:, None, None] * direction)
    inside_valley = distances[costs <= problem.cost(problem.initial_theta())]
    return float(inside_valley[0] if len(inside_valley) else distances[-1])
