"""Reasons to doubt a fit: terms that repeat each other, and rows that decide too much."""

from dataclasses import dataclass

import numpy as np

from logreg.analysis.inference import dispersion
from logreg.analysis.information import free_weights, inverse, inverse_information, with_ones
from logreg.core import Array, scores
from logreg.model.fitted import FinalFit

BLOCK_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Influence:
    leverage: Array
    cooks_distance: Array


def variance_inflation(X: Array) -> Array:
    """Per column, 1 / (1 − R²) of its regression on the others. NaN for a constant."""
    means = X.mean(axis=0)
    step = max(BLOCK_CELLS // X.shape[1], 1)
    blocks = (X[start : start + step] - means for start in range(0, len(X), step))
    gram = sum((block.T @ block for block in blocks), start=np.zeros((X.shape[1],) * 2))
    varies = np.ptp(X, axis=0) > 0
    gram = gram[np.ix_(varies, varies)]
    factors = np.full(X.shape[1], np.nan)
    factors[varies] = np.diag(inverse(gram)) * np.diag(gram)
    return factors


def influence(fit: FinalFit) -> Influence:
    """Leverage, and how far one Newton step without each row would move the weights.

    With M the covariance of a row's scores and W that of its outcome, leverage is tr(MW), and
    Cook's distance is uᵀMu / parameters for u = (I − WM)⁻¹(h − y).
    """
    problem, theta = fit.problem, fit.model.theta
    size, outputs = fit.model.differences.shape
    covariance = inverse_information(problem, theta).reshape(outputs, size, outputs, size)
    by_term = covariance.transpose(1, 0, 2, 3).reshape(size, -1)
    leverage, distance = np.empty(len(problem.y)), np.empty(len(problem.y))
    step = max(BLOCK_CELLS // by_term.shape[1], 1)
    for start in range(0, len(problem.y), step):
        rows = slice(start, start + step)
        A, z = with_ones(problem.X[rows]), scores(problem.X[rows], theta)
        M = np.einsum("iabj,ij->iab", (A @ by_term).reshape(-1, outputs, outputs, size), A)
        if problem.loss.name == "linear":
            W = np.ones((len(A), 1, 1))
        else:
            p = problem.loss.predict(z)[:, -outputs:, None]
            W = p * (np.eye(outputs) - p.mT)
        leverage[rows] = np.einsum("iab,iba->i", M, W)
        errors = problem.loss.errors(z, problem.y[rows])[:, -outputs:, None]
        # A row that alone decides a weight has leverage 1: keep its matrix invertible.
        u = np.linalg.solve(np.eye(outputs) * (1 + 1e-12) - W @ M, errors)
        distance[rows] = (u.mT @ M @ u)[:, 0, 0]
    distance[np.isclose(leverage, 1, rtol=0, atol=1e-9)] = np.nan
    return Influence(leverage, distance / (len(free_weights(problem)) * dispersion(fit) or np.nan))


def events_per_term(fit: FinalFit) -> float:
    """Rows of the rarest class, or all rows for a linear model, for each term."""
    y = fit.problem.y
    rows = np.bincount(y.astype(np.intp)).min() if fit.model.target.classes else len(y)
    return float(rows / fit.problem.X.shape[1])
