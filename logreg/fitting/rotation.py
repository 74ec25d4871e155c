"""The same problem on perpendicular combinations of the numbers, for when they nearly coincide.

XᵀX has the square of X's condition number, and so loses twice the digits. The combinations come
from X itself, by QR and SVD. There are never more of them than rows. They take a copy of X, so
this is the last resort.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem

DEPENDENT = 2e-15  # a combination this small, beside the values that it combines, is rounding


@dataclass(frozen=True)
class Rotation:
    problem: BlockedProblem  # whose numbers are (numbers − centre) / sizes @ axes
    is_number: NDArray[np.bool_]  # of each term before
    centre: Array
    sizes: Array
    axes: Array

    @classmethod
    def of(cls, problem: BlockedProblem) -> Self:
        X, l2 = problem.X.numbers, problem.penalty.l2
        m, n = X.shape
        size = max(4_096, 4 * n)
        centre = np.zeros(n)
        if problem.has_intercept:
            centre = X.mean(axis=0)
            # The first mean's own rounding would pass for variation in a constant column.
            centre += sum((X[rows] - centre).sum(axis=0) for rows in problem.X.row_blocks(size)) / m
        # A pure rotation keeps ‖w‖, and so the l2 penalty. With none, columns may be scaled too.
        sizes = np.ones(n) if l2 else np.maximum(X.max(axis=0), -X.min(axis=0))
        sizes[sizes == 0] = 1
        factor = np.empty((0, n))
        for rows in problem.X.row_blocks(size):
            factor = np.vstack([factor, (X[rows] - centre) / sizes])
            if len(factor) > n:
                factor = np.asarray(np.linalg.qr(factor, mode="r"))
        _, spreads, axes = np.linalg.svd(factor, full_matrices=False)
        if not l2:
            axes = axes[spreads > DEPENDENT * np.sqrt(m * n)]
        rotated = np.empty((m, len(axes)))
        for rows in problem.X.row_blocks(size):
            rotated[rows] = (X[rows] - centre) / sizes @ axes.T
        turned = replace(problem, X=problem.X.with_numbers(rotated))
        return cls(turned, problem.X.is_number, centre, sizes[:, None], axes.T)

    def rotate(self, theta: Array) -> Array:
        w = theta[self.is_number]
        rotated = np.vstack([theta[~self.is_number], self.axes.T @ (w * self.sizes)])
        rotated[0] += self.centre @ w
        return rotated

    def restore(self, rotated: Array) -> Array:
        others, w = np.split(rotated, [np.count_nonzero(~self.is_number)])
        theta = np.empty((len(self.is_number), rotated.shape[1]))
        theta[~self.is_number], theta[self.is_number] = others, self.axes @ w / self.sizes
        theta[0] -= self.centre @ theta[self.is_number]
        return theta
