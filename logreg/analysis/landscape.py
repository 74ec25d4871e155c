"""The cost over a plane of weights, to draw the solver's path on."""

from dataclasses import dataclass

import numpy as np

from logreg.common import progress
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.information import free_parameter_indices
from logreg.fitting.records import Run
from logreg.fitting.separation import Optimum

GRID_POINTS = 45
CRAWL = 0.03  # of the way to the optimum
FARTHEST = 3  # a runaway path widens the view to at most this many times the optimum's distance


@dataclass(frozen=True, eq=False)
class CostLandscape:
    axes: Array  # (2, n + 1, k): two perpendicular unit directions in θ
    weight_indices: tuple[
        int, ...
    ]  # the rows of θ along the axes, if the plane is the whole surface
    x: Array
    y: Array
    costs: Array  # (len(y), len(x))

    def theta_at(self, x: float, y: float) -> Array:
        return np.asarray(x * self.axes[0] + y * self.axes[1])

    def project(self, thetas: Array) -> Array:
        """(p, n + 1, k) -> (2, p)."""
        return np.asarray(np.einsum("aij,pij->ap", self.axes, thetas))


def compute_landscape(problem: BlockedProblem, optimum: Optimum, run: Run) -> CostLandscape:
    """With more than two weights, the plane holds zero, the first step from it and the optimum."""
    goal = run.theta if optimum.theta is None else optimum.theta
    path = np.concatenate([problem.zero_theta()[None], run.path])
    free = free_parameter_indices(problem)
    is_whole = len(free) == 2 and problem.output_count == 1
    axes = np.eye(len(goal))[free, :, None] if is_whole else _plane(problem, goal)
    (target,), trail = (np.einsum("aij,pij->pa", axes, each) for each in (goal[None], path))
    reach = float(np.linalg.norm(target)) or 1.0
    farthest = max(FARTHEST * reach, np.abs(trail[1]).max())  # the start is always in view
    trail = np.clip(trail, -farthest, farthest)
    low, high = np.minimum(trail.min(axis=0), target), np.maximum(trail.max(axis=0), target)
    margins = 0.3 * (high - low)
    for at in (0, 1):
        margins[at] = max(margins[at], _valley_width(problem, goal, axes[at], reach))
    # A zigzag that has hardly advanced would be one line beside the optimum: look at it closely.
    advance, swing = np.ptp(trail, axis=0)
    if not is_whole and 0 < advance < CRAWL * reach and swing > margins[1]:
        low[0], high[0], margins[0] = trail[:, 0].min(), trail[:, 0].max(), 0.15 * advance
    x, y = (np.linspace(low[a] - margins[a], high[a] + margins[a], GRID_POINTS) for a in (0, 1))
    costs = [problem.costs(x[:, None, None] * axes[0] + up * axes[1]) for up in progress.track(y)]
    return CostLandscape(axes, tuple(free.tolist()) if is_whole else (), x, y, np.array(costs))


def _plane(problem: BlockedProblem, goal: Array) -> Array:
    downhill = -problem.cost_and_gradient(problem.zero_theta())[1]
    spare = np.random.default_rng(0).normal(size=goal.shape)  # for when the two are in line
    spare[0] *= problem.has_intercept
    first = goal if goal.any() else spare[::-1]
    second = downhill + 1e-9 * (np.linalg.norm(downhill) or 1.0) * spare
    basis, triangle = np.linalg.qr(np.column_stack([first.ravel(), second.ravel()]))
    signs = np.where(np.diag(triangle) < 0, -1, 1)
    return np.asarray((basis * signs).T.reshape(2, *goal.shape))


def _valley_width(problem: BlockedProblem, goal: Array, direction: Array, reach: float) -> float:
    """How far from the optimum the cost is back up to its start, up to half of `reach`."""
    distances = reach / 2 * 0.7 ** np.arange(40)
    costs = problem.costs(goal + distances[:, None, None] * direction)
    below = distances[costs <= problem.cost(problem.zero_theta())]
    return float(below[0] if len(below) else distances[-1])
