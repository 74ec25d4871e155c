"""Rotates nearly collinear numeric columns into orthogonal ones, without changing the fit.

XᵀX has the square of X's condition number, so Newton's method on it loses twice as many digits. The
new columns are the principal components, computed from X itself by QR and SVD. There are never more
of them than rows. They need a copy of X, so this is the last resort.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import DesignMatrix

# A component this small, relative to the values that it combines, is only rounding and is dropped.
MIN_COMPONENT_SIZE = 2e-15
MIN_QR_BLOCK_ROWS = 4_096
QR_BLOCK_ROWS_PER_COLUMN = 4  # so that a block is much larger than the factor that it is added to


@dataclass(frozen=True)
class Rotation:
    """A rotated problem, with the conversions between its theta and the original theta."""

    problem: BlockedProblem  # its numeric columns are (numbers − centre) / scales @ axes
    is_number: NDArray[np.bool_]  # for each column of the original X
    centre: Array
    scales: Array
    axes: Array

    @classmethod
    def from_problem(cls, problem: BlockedProblem) -> Self:
        """Replace the problem's numeric columns by their principal components."""
        X, numbers = problem.X, problem.X.numbers
        m, n = numbers.shape
        block_size = max(MIN_QR_BLOCK_ROWS, QR_BLOCK_ROWS_PER_COLUMN * n)
        centre = _accurate_means(X, block_size) if problem.has_intercept else np.zeros(n)
        if problem.penalty.l2:
            scales = np.ones(n)  # only a pure rotation keeps ‖θ‖, and so the l2 penalty, the same
        else:
            scales = np.maximum(numbers.max(axis=0), -numbers.min(axis=0))
            scales[scales == 0] = 1

        # The R factor of a QR decomposition is small, and has the same principal axes as the rows.
        r_factor = np.empty((0, n))
        for rows in X.row_blocks(block_size):
            r_factor = np.vstack([r_factor, (numbers[rows] - centre) / scales])
            if len(r_factor) > n:
                r_factor = np.asarray(np.linalg.qr(r_factor, mode="r"))
        _, singular_values, axes = np.linalg.svd(r_factor, full_matrices=False)
        if not problem.penalty.l2:
            axes = axes[singular_values > MIN_COMPONENT_SIZE * np.sqrt(m * n)]

        components = np.empty((m, len(axes)))
        for rows in X.row_blocks(block_size):
            components[rows] = (numbers[rows] - centre) / scales @ axes.T
        return cls(
            problem=replace(problem, X=X.with_numbers(components)),
            is_number=X.is_number,
            centre=centre,
            scales=scales[:, None],
            axes=axes.T,
        )

    def rotate(self, theta: Array) -> Array:
        """Convert a theta of the original problem to one of the rotated problem."""
        theta, ancillary = np.split(theta, [len(self.is_number)])
        number_theta = theta[self.is_number]
        component_theta = self.axes.T @ (number_theta * self.scales)
        rotated = np.vstack([theta[~self.is_number], component_theta, ancillary])
        rotated[0] += self.centre @ number_theta
        return rotated

    def restore(self, rotated: Array) -> Array:
        """Convert a theta of the rotated problem to one of the original problem."""
        ends = [int(np.count_nonzero(~self.is_number)), self.problem.column_count]
        other_theta, component_theta, ancillary = np.split(rotated, ends)
        theta = np.empty((len(self.is_number), rotated.shape[1]))
        theta[~self.is_number] = other_theta
        theta[self.is_number] = self.axes @ component_theta / self.scales
        theta[0] -= self.centre @ theta[self.is_number]
        return np.vstack([theta, ancillary])


def _accurate_means(X: DesignMatrix, block_size: int) -> Array:
    """Return the means of the numeric columns, with a second pass to correct their rounding.

    Without that pass, the rounding error would look like variation in a constant column.
    """
    means: Array = X.numbers.mean(axis=0)
    residual_sums = sum((X.numbers[rows] - means).sum(axis=0) for rows in X.row_blocks(block_size))
    means += residual_sums / len(X)
    return means
