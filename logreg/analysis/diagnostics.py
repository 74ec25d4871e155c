"""Reasons to doubt a fit: terms that repeat each other, and rows that decide too much."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy import special

from logreg.analysis.inference import dispersion
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.stats import distinct_values_if_few
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.information import free_parameter_indices, inverse_information
from logreg.fitting.linear_algebra import invert_symmetric
from logreg.model.fitted import FinalFit


@dataclass(frozen=True, eq=False)
class RowInfluence:
    leverage: Array
    cooks_distance: Array


def term_covariance(problem: BlockedProblem) -> Array:
    """The covariance of the terms, without the intercept."""
    origin = problem.X[:1].to_dense()[0]  # from which a constant is exactly zero
    origin[0] -= 1
    gram = problem.X.centred_gram(origin, problem.weights)
    return np.asarray((gram - np.outer(gram[0], gram[0]) / problem.m)[1:, 1:] / problem.m)


def variance_inflation_factors(fit: FinalFit) -> Array:
    """Per term, 1 / (1 − R²) of its regression on the others. NaN for a constant."""
    gram = term_covariance(fit.problem)
    varies = gram.diagonal() > 0
    gram = gram[np.ix_(varies, varies)]
    factors = np.full(len(varies), np.nan)
    factors[varies] = np.diag(invert_symmetric(gram)) * np.diag(gram)
    return factors


def row_influence(fit: FinalFit) -> RowInfluence:
    """Leverage, and how far one Newton step without one case of each row would move the weights.

    With M the covariance of a row's scores and W that of its outcome, leverage is tr(MW), and
    Cook's distance is uᵀMu / parameters for u = (I − WM)⁻¹(h − y).
    """
    problem, theta = fit.problem, fit.model.theta
    size, outputs = fit.model.relative_theta.shape
    covariance = inverse_information(problem, theta).reshape(outputs, size, outputs, size)
    leverage, distance = np.empty(len(problem.y)), np.empty(len(problem.y))
    for rows in problem.X.row_blocks(problem.X.rows_per_gram_block(outputs**2)):
        X = problem.X[rows]
        z, M = X @ theta, np.empty((len(X), outputs, outputs))
        for a, b in combinations_with_replacement(range(outputs), 2):
            M[:, a, b] = M[:, b, a] = X.quadratic_forms(covariance[a, :, b])
        W = problem.loss.hessian(z)[:, -outputs:, -outputs:]
        leverage[rows] = np.einsum("iab,iba->i", M, W)
        errors = problem.loss.gradient(problem.loss.predict(z), problem.y[rows])[:, -outputs:, None]
        # A row that alone decides a weight has leverage 1: keep its matrix invertible.
        u = np.linalg.solve(np.eye(outputs) * (1 + 1e-12) - W @ M, errors)
        distance[rows] = (u.mT @ M @ u)[:, 0, 0]
    distance[np.isclose(leverage, 1, rtol=0, atol=1e-9)] = np.nan
    return RowInfluence(
        leverage, distance / (len(free_parameter_indices(problem)) * dispersion(fit) or np.nan)
    )


def events_per_term(fit: FinalFit) -> float:
    """Cases of the rarest class, or all cases for a linear model, for each term."""
    problem, cases = fit.problem, fit.problem.m
    if problem.loss.has_classes:
        cases = np.bincount(problem.labels.astype(np.intp), problem.weights).min()
    return float(cases / problem.X.term_count)


def levels_in_few_clusters(fit: FinalFit, dataset: Dataset, fewest: int) -> list[tuple[int, float]]:
    """The features' values that fewer clusters hold. A number with two values has levels too."""
    encoding, clusters, found = fit.model.encoding, fit.problem.clusters, []
    assert clusters is not None
    for at, column in enumerate(encoding.feature_values(dataset).T):
        if not encoding.features[at].levels and distinct_values_if_few(column, 2) is None:
            continue
        values, level = np.unique(column, return_inverse=True)
        _, first = np.unique(clusters.cluster_of_row * len(values) + level, return_index=True)
        holders = np.bincount(level[first], clusters.row_scales[first] ** -2)
        found += [(at, value) for value in values[(holders.round() < fewest) & ~np.isnan(values)]]
    return found


def overdispersion(fit: FinalFit, dataset: Dataset) -> float:
    """Pearson's χ² of the file's rows, for each degree of freedom. 0 if chance may explain it."""
    rows, sizes = dataset.cases.rows, dataset.cases.entry_counts
    p = np.clip(fit.problem.predict(fit.model.theta)[:, 0], 1e-9, 1 - 1e-9)
    misses, variances = (np.bincount(rows, sizes * each) for each in (dataset.y - p, p * (1 - p)))
    statistic, freedom = (misses**2 / variances).sum(), len(misses) - len(fit.model.theta)
    is_clear = freedom > 0 and special.chdtrc(freedom, statistic) < 0.01
    return float(statistic / freedom) if is_clear else 0.0
