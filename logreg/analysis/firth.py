"""Firth's logistic regression: the maximum of ℓ*(θ) = ℓ(θ) + ½·log det I(θ), which is finite."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logreg.analysis.information import free_weights, inverse, with_ones
from logreg.core import Array, Problem, scores, sigmoid
from logreg.core.progress import Tick

BLOCK_ROWS = 8192
MOST_STEPS = 500
LEAST_CURVATURE = 1e-13
STRIDES = 4 * 1.5 ** np.arange(20)  # in standard errors, on the way to a profile's point
CHI_SQUARED_95 = 3.841458820694124


@dataclass(frozen=True, eq=False)
class Point:
    """ℓ* at the free weights `at`."""

    at: Array
    value: float
    gradient: Array
    information: Array


@dataclass(frozen=True, eq=False)
class PenalisedLikelihood:
    problem: Problem
    tick: Tick

    def theta(self, at: Array) -> Array:
        theta = self.problem.zeros()
        theta[free_weights(self.problem), 0] = at
        return theta

    def evaluate(self, at: Array) -> Point:
        """The gradient is Xᵀ(y − p + h·(½ − p)), where h are the leverages."""
        self.tick()
        problem, theta, free = self.problem, self.theta(at), free_weights(self.problem)
        rows = len(problem.y)
        information = rows * problem.hessian(theta)[np.ix_(free, free)]
        try:
            factor = np.linalg.cholesky(information)
        except np.linalg.LinAlgError:
            return Point(at, -np.inf, np.zeros(len(at)), information)
        whiten = np.linalg.inv(factor).T
        z = scores(problem.X, theta)
        p, q = sigmoid(z[:, 0]), sigmoid(-z[:, 0])
        gradient = np.zeros(len(at))
        for start in range(0, rows, BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            A = with_ones(problem.X[block]) if problem.intercept else problem.X[block]
            whitened = A @ whiten
            leverage = p[block] * q[block] * np.einsum("ij,ij->i", whitened, whitened)
            gradient += (problem.y[block] - p[block] + leverage * (0.5 - p[block])) @ A
        value = -rows * problem.loss.value(z, problem.y) + np.log(np.diag(factor)).sum()
        return Point(at, float(value), gradient, information)

    def maximise(self, point: Point, held: Array, tolerance: float = 1e-9) -> Point:
        """Climbs from `point` without changing `held @ at`.

        Fisher scoring leaves out the curvature of the penalty and so crawls near the top, where
        BFGS updates take over.
        """
        covariance = inverse(point.information)
        for _ in range(MOST_STEPS):
            step = covariance @ point.gradient
            step -= _shortest_move(covariance, held, held @ step)
            gain = float(step @ point.gradient)
            if gain <= tolerance or (higher := self._climb(point, step)) is None:
                break
            moved, change = higher.at - point.at, point.gradient - higher.gradient
            if gain > 0.1 or moved @ change <= 0:
                covariance = inverse(higher.information)
            else:
                keep = np.eye(len(step)) - np.outer(moved, change) / (moved @ change)
                covariance = keep @ covariance @ keep.T + np.outer(moved, moved) / (moved @ change)
            point = higher
        return point

    def profile(self, near: Point, held: Array, values: Array) -> Point:
        """The highest point at which `held @ at` equals `values`."""
        for longest in STRIDES:
            move = _shortest_move(inverse(near.information), held, values - held @ near.at)
            # One long jump can land where every probability is 0 or 1 and there is no way back.
            share = min(
                1.0, longest / max(float(np.sqrt(abs(move @ near.information @ move))), 1e-300)
            )
            while (start := self.evaluate(near.at + share * move)).value == -np.inf:
                share /= 2
                if not share > 1e-6:
                    return near
            near = self.maximise(start, held, 1e-9 if share == 1 else 1e-2)
            if share == 1:
                break
        return near

    def highest(self, found: Point, held: Array) -> Point:
        """`found`, unless a start from zero reaches a higher peak with the same `held @ at`."""
        flat = inverse(self.origin.information)
        start = self.evaluate(_shortest_move(flat, held, held @ found.at))
        other = start if start.value == -np.inf else self.maximise(start, held, 1e-6)
        return other if other.value > found.value + 1e-4 else found

    def ratio_statistic(self, top: Point, held: Array) -> float:
        """Twice the drop in ℓ* when `held @ at` must be zero: χ² with a degree per row of it."""
        point = self.highest(self.profile(top, held, np.zeros(len(held))), held)
        return max(2 * (top.value - point.value), 0.0)

    def bound(self, top: Point, contrast: Array, side: int) -> float:
        """An end of the 95% profile interval of `contrast @ at`, by Newton's method on √drop."""
        estimate, wanted = float(contrast @ top.at), np.sqrt(CHI_SQUARED_95)
        inside, outside = 0.0, np.inf
        distance = wanted * float(np.sqrt(contrast @ inverse(top.information) @ contrast))
        near = top
        for _ in range(50):
            point = self.profile(near, contrast[None], np.array([estimate + side * distance]))
            root = np.sqrt(max(2 * (top.value - point.value), 1e-12))
            if abs(root - wanted) < 1e-5 or outside - inside < 1e-6 * distance:
                if (other := self.highest(point, contrast[None])) is point:
                    break
                near, inside, outside = other, 0.0, np.inf
                continue
            if root < wanted:
                inside = distance
            else:
                outside = distance
            if root < 1.5 * wanted:
                near = point
            along = inverse(point.information) @ contrast
            slope = -side * float(along @ point.gradient / (along @ contrast)) / root
            distance += (wanted - root) / slope if slope > 0 else np.inf
            if not inside < distance < min(outside, 3 * inside or np.inf):
                distance = (inside + outside) / 2 if np.isfinite(outside) else 2 * inside
        return float(estimate + side * distance)

    @cached_property
    def origin(self) -> Point:
        return self.evaluate(np.zeros(len(free_weights(self.problem))))

    def _climb(self, point: Point, step: Array) -> Point | None:
        rounding = 1e-14 * (abs(point.value) + 1)
        for halvings in range(30):
            higher = self.evaluate(point.at + step / 2**halvings)
            if higher.value >= point.value - rounding:
                return higher
        return None


def fit_firth(problem: Problem, tick: Tick) -> Array | None:
    """θ at the maximum, or None if the terms are so alike that rounding hides det I.

    ℓ* can have several peaks, so the start is fixed, at zero.
    """
    likelihood = PenalisedLikelihood(problem, tick)
    start = likelihood.origin
    sizes = np.sqrt(np.diag(start.information))
    if np.linalg.eigvalsh(start.information / np.outer(sizes, sizes))[0] < LEAST_CURVATURE:
        return None
    return likelihood.theta(likelihood.maximise(start, np.empty((0, len(sizes))), 1e-18).at)


def _shortest_move(covariance: Array, held: Array, change: Array) -> Array:
    """The move that costs the least likelihood among those that add `change` to `held @ at`."""
    return np.asarray(covariance @ held.T @ np.linalg.solve(held @ covariance @ held.T, change))
