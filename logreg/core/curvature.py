"""The Hessian, made ready for Newton steps."""

from dataclasses import dataclass

import numpy as np

from logreg.core.lasso import lasso_minimum
from logreg.core.losses import Array
from logreg.core.problem import Problem


@dataclass(frozen=True)
class Curvature:
    problem: Problem
    hessian: Array

    @staticmethod
    def at(problem: Problem, theta: Array) -> "Curvature":
        return Curvature(problem, problem.hessian(theta))

    def direction(self, theta: Array, gradient: Array) -> Array:
        problem = self.problem
        weight = np.ones_like(theta, dtype=bool)
        weight[0] = False
        weight = weight.ravel("F")
        used = weight | problem.intercept
        H = self.hessian[np.ix_(used, used)]
        size = np.sqrt(H.diagonal()) + 1e-100
        H = H / size / size[:, None] + 1e-12 * np.eye(len(H))
        g, x = gradient.ravel("F")[used] / size, theta.ravel("F")[used]
        step = np.zeros(theta.size)
        if problem.l1:
            end = lasso_minimum(H, g, x * size, weight[used] * problem.l1 / len(problem.y) / size)
            step[used] = end / size - x
        else:
            step[used] = -np.linalg.solve(H, g) / size
        return step.reshape(theta.shape, order="F")
