"""What is minimised: J(θ) = mean loss + (l2 / 2m)·‖w‖² + (l1 / m)·‖w‖₁, the intercept free."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from logreg.core.hessians import loss_hessian
from logreg.core.losses import Array, Loss
from logreg.core.passes import Pass, make_pass, mean_losses
from logreg.core.spectrum import largest_eigenvalue
from logreg.errors import UserError


@dataclass(frozen=True, eq=False)
class Problem:
    """X is (m, n) with no column of ones, y is (m,), and theta is (n + 1, classes).

    Without an intercept, theta's first row has a gradient of zero and so stays at zero.
    """

    X: Array
    y: Array
    loss: Loss
    l2: float = 0.0
    l1: float = 0.0
    intercept: bool = True
    classes: int = 1

    def zeros(self) -> Array:
        return np.zeros((self.X.shape[1] + 1, self.classes))

    def with_columns(self, columns: NDArray[np.intp]) -> Self:
        return replace(self, X=self.X[:, columns])

    def cost(self, theta: Array) -> float:
        return float(self.costs(theta[None])[0])

    @np.errstate(all="ignore")
    def costs(self, thetas: Array) -> Array:
        """J for each theta of a stack (p, n + 1, k)."""
        return mean_losses(self.X, self.y, self.loss, thetas) + self.penalty(thetas)

    @np.errstate(all="ignore")
    def cost_and_gradient(self, theta: Array) -> tuple[float, Array]:
        """J and the gradient of its smooth part, which is all but the l1 penalty."""
        cost, gradient = self.evaluate(theta)
        return float(cost), gradient

    def evaluate(self, theta: Array) -> tuple[Array, Array]:
        """The same for one theta or a stack, for loops that silence overflow once for all steps."""
        cost, gradient = self._pass(theta)
        if self.l2:
            gradient += self._ridge * theta
        if self.l2 or self.l1:
            cost = cost + self.penalty(theta)
        return cost, gradient

    def penalty(self, theta: Array) -> Array | float:
        w = theta[..., 1:, :].reshape(*theta.shape[:-2], (theta.shape[-2] - 1) * self.classes)
        ridge = self.l2 / 2 * np.vecdot(w, w) if self.l2 else 0.0
        lasso = self.l1 * np.abs(w).sum(axis=-1) if self.l1 else 0.0
        return (ridge + lasso) / len(self.y)

    def batch_gradient(self, theta: Array, rows: NDArray[np.int64]) -> Array:
        """The gradient as some of the rows estimate it."""
        gradient = self.loss.gradient(self.X[rows], self.y[rows], theta)
        if not self.intercept:
            gradient[0] = 0
        return gradient + self._ridge * theta if self.l2 else gradient

    @np.errstate(all="ignore")
    def hessian(self, theta: Array, centre: Array | None = None) -> Array:
        """Of J's smooth part, over theta.ravel(order="F"), the intercept's row included.

        With a `centre`, the intercept stands for the score at that point instead of at zero.
        """
        hessian = loss_hessian(self.X, self.loss, theta, centre)
        if self.l2:
            hessian.flat[:: theta.size + 1] += self._ridge.ravel(order="F")
        return hessian

    def check_sizes(self) -> None:
        """Refuse values whose squares overflow."""
        if not np.isfinite(self.column_sizes).all():
            raise UserError("A feature’s values are too large to work with. Turn scaling on.")
        if not np.isfinite(self.score_size):
            raise UserError("The target’s values are too large to work with. Use a larger unit.")

    @cached_property
    def max_curvature(self) -> float:
        """L: no eigenvalue of the Hessian exceeds it, at any theta."""
        self.check_sizes()
        spread = largest_eigenvalue(self.X, self.intercept)
        return (self.loss.max_curvature * spread + self.l2 / len(self.y)) or 1.0

    @cached_property
    def column_sizes(self) -> Array:
        """The root mean square of each term, as (n + 1, 1). A column of zeros counts as 1."""
        squares = np.append(1, np.einsum("ij,ij->j", self.X, self.X) / len(self.y))
        return np.sqrt(np.where(squares > 0, squares, 1))[:, None]

    @cached_property
    def score_size(self) -> float:
        """How large the fitted scores will be, roughly: as y for a line, and about 1 for logits."""
        if self.loss.name != "linear":
            return 1.0
        return float(np.sqrt(np.einsum("i,i", self.y, self.y) / len(self.y))) or 1.0

    @cached_property
    def _ridge(self) -> Array:
        ridge = self.zeros()
        ridge[1:] = self.l2 / len(self.y)
        return ridge

    @cached_property
    def _pass(self) -> Pass:
        return make_pass(self.X, self.y, self.loss, self.intercept)
