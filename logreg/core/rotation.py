"""The same problem on perpendicular combinations of the columns, for when they nearly coincide.

XᵀX has the square of X's condition number, and so loses twice the digits. The combinations come
from X itself, by QR and SVD. There are never more of them than rows. They take a copy of X, so
this is the last resort.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from logreg.core.blocks import row_blocks
from logreg.core.losses import Array
from logreg.core.problem import Problem

DEPENDENT = 2e-15  # a combination this small, beside the values that it combines, is rounding


@dataclass(frozen=True)
class Rotation:
    problem: Problem  # whose X is (X − centre) / sizes @ axes
    centre: Array
    sizes: Array
    axes: Array

    @classmethod
    def of(cls, problem: Problem) -> Self:
        X = problem.X
        m, n = X.shape
        blocks = row_blocks(m, max(4_096, 4 * n))
        centre = np.zeros(n)
        if problem.intercept:
            centre = X.mean(axis=0)
            # The first mean's own rounding would pass for variation in a constant column.
            centre += sum((X[rows] - centre).sum(axis=0) for rows in blocks) / m
        # A pure rotation keeps ‖w‖, and so the l2 penalty. With none, columns may be scaled too.
        sizes = np.ones(n) if problem.l2 else np.maximum(X.max(axis=0), -X.min(axis=0))
        sizes[sizes == 0] = 1
        factor = np.empty((0, n))
        for rows in blocks:
            factor = np.vstack([factor, (X[rows] - centre) / sizes])
            if len(factor) > n:
                factor = np.asarray(np.linalg.qr(factor, mode="r"))
        _, spreads, axes = np.linalg.svd(factor, full_matrices=False)
        if not problem.l2:
            axes = axes[spreads > DEPENDENT * np.sqrt(m * n)]
        rotated = np.empty((m, len(axes)))
        for rows in blocks:
            rotated[rows] = (X[rows] - centre) / sizes @ axes.T
        return cls(replace(problem, X=rotated), centre, sizes[:, None], axes.T)

    def rotate(self, theta: Array) -> Array:
        return np.vstack(
            [theta[0] + self.centre @ theta[1:], self.axes.T @ (theta[1:] * self.sizes)]
        )

    def restore(self, theta: Array) -> Array:
        w = self.axes @ theta[1:] / self.sizes
        return np.vstack([theta[0] - self.centre @ w, w])
