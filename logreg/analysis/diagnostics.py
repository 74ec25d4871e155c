"""Regression diagnostics: collinearity, influential rows, sparse data and overdispersion."""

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

OVERDISPERSION_SIGNIFICANCE = 0.01
MIN_PROBABILITY = 1e-9  # keeps a binomial variance above zero
FULL_LEVERAGE_TOLERANCE = 1e-9  # a leverage this close to 1 counts as 1


@dataclass(frozen=True, eq=False)
class RowInfluence:
    """Each row's leverage and Cook's distance. The distance is NaN where the leverage is 1."""

    leverage: Array
    cooks_distance: Array


def term_covariance(problem: BlockedProblem) -> Array:
    """Return the weighted covariance matrix of the terms, without the intercept."""
    # Measured from the first row, a constant term is exactly zero, and so is its variance.
    origin = problem.X[:1].to_dense()[0]
    origin[0] -= 1  # the intercept's column stays at 1, so that gram[0] holds the terms' sums
    gram = problem.X.centred_gram(origin, problem.weights)
    about_means = gram - np.outer(gram[0], gram[0]) / problem.m
    return np.asarray(about_means[1:, 1:] / problem.m)


def variance_inflation_factors(fit: FinalFit) -> Array:
    """Return each term's VIF: 1 / (1 − R²) of its regression on the other terms.

    A constant term has NaN.
    """
    covariance = term_covariance(fit.problem)
    varies = covariance.diagonal() > 0
    covariance = covariance[np.ix_(varies, varies)]
    factors = np.full(len(varies), np.nan)
    factors[varies] = np.diag(invert_symmetric(covariance)) * np.diag(covariance)
    return factors


def row_influence(fit: FinalFit) -> RowInfluence:
    """Return each row's leverage and Cook's distance.

    Cook's distance measures how far the weights would move if one case of the row were removed. It
    is approximated by one Newton step. With M the covariance of the row's scores, W the covariance
    of its outcome and h its prediction, the leverage is tr(MW), and Cook's distance is
    uᵀMu / (parameters × dispersion) for u = (I − WM)⁻¹(h − y). Any ancillary parameters, such as
    the gaps between cutpoints, are held fixed.
    """
    problem, theta = fit.problem, fit.model.theta
    family = problem.loss
    size, outputs = fit.model.relative_theta.shape  # a multinomial's first class is left out
    covariance = _given_later_parameters(inverse_information(problem, theta), size * outputs)
    covariance = covariance.reshape(outputs, size, outputs, size)
    scores = problem.scores(theta)
    leverage = np.empty(len(problem.y))
    distance = np.empty(len(problem.y))
    for rows in problem.X.row_blocks(problem.X.rows_per_gram_block(outputs**2)):
        X = problem.X[rows]
        z = scores[rows]
        M = np.empty((len(X), outputs, outputs))
        for i, j in combinations_with_replacement(range(outputs), 2):
            M[:, i, j] = M[:, j, i] = X.quadratic_forms(covariance[i, :, j])
        W = family.hessian(z)[:, -outputs:, -outputs:]
        leverage[rows] = np.einsum("iab,iba->i", M, W)
        errors = family.gradient(family.predict(z), problem.y[rows])[:, -outputs:, None]
        # A row that alone decides a weight has leverage 1. The 1e-12 keeps its matrix invertible.
        u = np.linalg.solve(np.eye(outputs) * (1 + 1e-12) - W @ M, errors)
        distance[rows] = (u.mT @ M @ u)[:, 0, 0]
    distance[np.isclose(leverage, 1, rtol=0, atol=FULL_LEVERAGE_TOLERANCE)] = np.nan
    scale = len(free_parameter_indices(problem)) * dispersion(fit)
    return RowInfluence(leverage, distance / (scale or np.nan))


def _given_later_parameters(covariance: Array, count: int) -> Array:
    """Return the covariance of the first `count` parameters, if all the later ones are known."""
    if count == len(covariance):
        return covariance
    cross = covariance[:count, count:]
    explained = cross @ invert_symmetric(covariance[count:, count:]) @ cross.T
    return np.asarray(covariance[:count, :count] - explained)


def events_per_term(fit: FinalFit) -> float:
    """Return the events per term, or the cases per term if the target has no events.

    The events are the total of the counts, or the cases of the rarest class. Ordered classes share
    their coefficients, so theirs are the cases on the smaller side of the most even cutpoint.
    """
    problem, family = fit.problem, fit.problem.loss
    if family.predicts_counts:
        events = float(problem.weights @ problem.labels)
    elif family.has_ordered_classes:
        below = (problem.weights @ problem.y).cumsum()
        events = np.minimum(below, problem.m - below).max()
    elif family.has_classes:
        events = np.bincount(problem.labels.astype(np.intp), problem.weights).min()
    else:
        events = problem.m
    return float(events / problem.X.term_count)


def levels_in_few_clusters(
    fit: FinalFit, dataset: Dataset, min_clusters: int
) -> list[tuple[int, float]]:
    """Return (feature index, level) for each level that occurs in fewer than `min_clusters`.

    Cluster-robust standard errors are unreliable for such levels. A numeric feature with only two
    values counts as having levels.
    """
    encoding, clusters = fit.model.encoding, fit.problem.clusters
    assert clusters is not None
    rare_levels = []
    for feature, column in enumerate(encoding.feature_values(dataset).T):
        if not encoding.features[feature].levels and distinct_values_if_few(column, 2) is None:
            continue
        levels, level_of_row = np.unique(column, return_inverse=True)
        cluster_and_level = clusters.cluster_of_row * len(levels) + level_of_row
        _, first_rows = np.unique(cluster_and_level, return_index=True)
        # A row that counts n independent cases has a scale of 1/√n, and stands for n clusters.
        clusters_in_row = clusters.row_scales[first_rows] ** -2
        cluster_counts = np.bincount(level_of_row[first_rows], clusters_in_row)
        is_rare = (cluster_counts.round() < min_clusters) & ~np.isnan(levels)
        rare_levels += [(feature, level) for level in levels[is_rare]]
    return rare_levels


def overdispersion(fit: FinalFit, dataset: Dataset) -> float:
    """Return Pearson's χ² per degree of freedom, or 0 if it is not significantly above 1.

    This is for binomial counts, where each row of the file holds several cases.
    """
    file_rows, counts = dataset.cases.rows, dataset.cases.entry_counts
    p = np.clip(fit.problem.predict(fit.model.theta)[:, 0], MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    residuals = np.bincount(file_rows, counts * (dataset.y - p))
    variances = np.bincount(file_rows, counts * (p * (1 - p)))
    chi_squared = (residuals**2 / variances).sum()
    degrees_of_freedom = len(residuals) - len(fit.model.theta)
    is_significant = (
        degrees_of_freedom > 0
        and special.chdtrc(degrees_of_freedom, chi_squared) < OVERDISPERSION_SIGNIFICANCE
    )
    return float(chi_squared / degrees_of_freedom) if is_significant else 0.0
