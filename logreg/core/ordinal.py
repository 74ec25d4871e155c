"""Ordinal logistic regression (proportional odds). Read the other core modules first.

K ordered classes have K − 1 cutpoints between them. A row has one score for each cutpoint: the
log-odds of being above it. These scores share the same terms, and differ only by a constant:

    z[j] = x @ theta[: n + 1] − cutpoint[j]

The first cutpoint is 0, as the intercept does its work. Each later one lies log(1 + eᵗ) above the
one before, where t is one of K − 2 *gap parameters*. That distance is positive for any t, so no
step can put the cutpoints out of order. The gap parameters are the last rows of theta, which is
shaped (n + K − 1, 1). y is shaped (m, K), with a 1 for the row's class.

The probability of class k is then a product of three sigmoids, so its loss is three log losses:

    h[k] = σ(z[k − 1]) · σ(−z[k]) · σ(t[k])

The lowest class has only the second factor, and the highest class only the first.
"""

from functools import cached_property
from typing import Any

import numpy as np

from logreg.core.losses import Array, LogLoss, sigmoid
from logreg.core.problem import Problem


def cutpoints(gaps: Array) -> Any:
    """Return the cutpoints, shaped (K − 1, 1), for gap parameters shaped (K − 2, 1)."""
    first = np.zeros_like(gaps[..., :1, :])
    return np.concatenate([first, np.logaddexp(0, gaps).cumsum(axis=-2)], axis=-2)


def cutpoint_derivatives(gaps: Array) -> Any:
    """Return each cutpoint's derivative with respect to each gap parameter, (K − 1, K − 2)."""
    count = gaps.shape[-2]
    return np.tri(count + 1, count, -1) * sigmoid(gaps).mT  # a gap moves every cutpoint above it


def cumulative_log_odds(linear_predictor: Array, gaps: Array) -> Any:
    """Return the scores z, shaped (m, K − 1), stored column by column for speed."""
    return (linear_predictor.mT - cutpoints(gaps)).mT


def class_probabilities(z: Array) -> Any:
    """Return h, shaped (m, K). It equals σ(z[k − 1]) − σ(z[k]), but keeps all its digits."""
    above, below = sigmoid(z), sigmoid(-z)
    middle = above[..., :-1] * below[..., 1:] * -np.expm1(np.diff(z))
    return np.concatenate([below[..., :1], middle, above[..., -1:]], axis=-1)


class OrdinalLoss:
    """The loss itself depends on the gap parameters too, so `OrdinalProblem` computes it."""

    max_curvature = 1 / 2  # two log losses depend on X·θ

    def predict(self, z: Array) -> Any:
        return class_probabilities(z)


class OrdinalProblem(Problem):
    @cached_property
    def penalty_mask(self) -> Array:
        """A column with 1 for each term, and 0 for the intercept and the gap parameters."""
        gap_count = self.y.shape[1] - 2
        return np.concatenate([[0.0], np.ones(self.X.shape[1] - 1), np.zeros(gap_count)])[:, None]

    def split(self, theta: Array) -> tuple[Array, Array]:
        """Return the rows of theta that multiply X, and the gap parameters."""
        return theta[..., : self.X.shape[1], :], theta[..., self.X.shape[1] :, :]

    def scores(self, theta: Array) -> Any:
        coefficients, gaps = self.split(theta)
        return cumulative_log_odds(self.X @ coefficients, gaps)

    def adjacent_weights(self) -> Any:
        """Return each row's weight at the cutpoints next to its class, and 0 at the others."""
        return self.weights[:, None] * (self.y[:, :-1] + self.y[:, 1:])

    def middle_class_weights(self) -> Any:
        """Return the total weight of each class that has a gap parameter, shaped (K − 2, 1)."""
        return self.y[:, 1:-1].T @ self.weights[:, None]

    def total_loss(self, theta: Array) -> tuple[Any, Array]:
        """Return the weighted sum of the rows' losses −log h, and the gradient of that sum."""
        z, gaps = self.scores(theta), self.split(theta)[1]
        weights, class_weights = self.adjacent_weights(), self.middle_class_weights()
        # At a cutpoint next to its class, a row is a case of logistic regression: above it or not.
        h, is_above = sigmoid(z), self.y[:, 1:]
        total = (weights * LogLoss().value(z, h, is_above)).sum(axis=(-2, -1))
        total = total + (class_weights * np.logaddexp(0, -gaps)).sum(axis=(-2, -1))

        errors = weights * (h - is_above)
        coefficient_gradient = self.X.T @ errors.sum(axis=-1, keepdims=True)
        gap_gradient = -cutpoint_derivatives(gaps).mT @ errors.sum(axis=-2)[..., None]
        gap_gradient = gap_gradient - class_weights * sigmoid(-gaps)
        return total, np.concatenate([coefficient_gradient, gap_gradient], axis=-2)

    def total_hessian(self, theta: Array) -> Array:
        """Return the Gauss-Newton Hessian of `total_loss`, which is exact at the optimum.

        The loss is convex in the cutpoints but not in the gap parameters. Leaving out the second
        derivatives of the cutpoints makes every Newton step point downhill.
        """
        z, gaps = self.scores(theta), self.split(theta)[1]
        W = self.adjacent_weights() * sigmoid(z) * sigmoid(-z)
        D = cutpoint_derivatives(gaps)
        coefficient_block = self.X.T @ (W.sum(axis=1, keepdims=True) * self.X)
        mixed_block = -(self.X.T @ W) @ D
        gap_block = D.T * W.sum(axis=0) @ D
        gap_block += np.diagflat(self.middle_class_weights() * sigmoid(-gaps))
        return np.block([[coefficient_block, mixed_block], [mixed_block.T, gap_block]])

    def total_curvatures(self) -> Any:
        """Return Σ weight·x² / 2 for each column, and the intercept's value for each gap."""
        columns = (self.X**2).T @ self.weights[:, None] * self.loss.max_curvature
        return np.vstack([columns, columns[:1].repeat(self.y.shape[1] - 2, axis=0)])
