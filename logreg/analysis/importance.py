"""Measures each feature's importance by how much its contribution to the score varies."""

import numpy as np

from logreg.analysis.diagnostics import term_covariance
from logreg.common.limits import Limits
from logreg.core import Array
from logreg.core.problem import Penalty
from logreg.data.dataset import Dataset
from logreg.encoding.problem import encode, is_large, make_preview_problem, make_problem
from logreg.fitting.optimum import solve
from logreg.model.fitted import FinalFit
from logreg.settings import ColumnSettings, TermSettings

RANKING_TOL = 1e-6  # a relative gap in cost; a rough fit is enough to put the features in order


def feature_importances(fit: FinalFit) -> Array:
    """Return the standard deviation of each feature's contribution to the score, over the rows.

    A product term's contribution is shared equally among its features. For a multinomial model, the
    result is the root mean square over the classes.
    """
    problem, encoding, theta = fit.problem, fit.model.encoding, fit.model.term_theta
    if problem.output_count > 1:  # only the differences between the classes matter
        theta = theta - theta.mean(axis=1, keepdims=True)
    # shares[feature, row] is the share of that row of θ which belongs to the feature.
    shares = np.zeros((len(encoding.features), len(theta)))
    for row, term in enumerate(encoding.terms, start=1):
        shares[list(term.feature_indices), row] = 1 / len(term.feature_indices)
    covariance = term_covariance(problem)
    variances = np.zeros(len(shares))
    for feature, feature_shares in enumerate(shares):
        rows = np.flatnonzero(feature_shares)
        weights = (feature_shares[:, None] * theta)[rows]
        terms = rows - 1  # the covariance has no row for the intercept
        variances[feature] = np.sum(weights * (covariance[np.ix_(terms, terms)] @ weights))
    return np.sqrt(np.maximum(variances, 0) / problem.output_count)


def rank_features(train: Dataset, settings: ColumnSettings, limits: Limits) -> list[str]:
    """Return the features' names, from the largest contribution to the score to the smallest.

    The scatter plot puts the first ones on its axes. The ranking comes from a separate ridge fit
    with fixed settings, so that moving a slider never changes the axes.
    """
    encoded = encode(train, None, TermSettings(**vars(settings)), is_penalised=True, limits=limits)
    encoding = encoded.encoding
    problem = make_problem(train, encoded.train_X, Penalty(l2=1.0))
    if is_large(train):
        problem = make_preview_problem(problem)
    theta = solve(problem, tol=RANKING_TOL).theta[: problem.column_count]
    # The intercept belongs to no feature.
    feature_of_weight = np.array([-1, *(min(term.feature_indices) for term in encoding.terms)])
    sums_of_squares = {}
    for index, feature in enumerate(encoding.features):
        contributions = problem.X @ (theta * (feature_of_weight == index)[:, None])
        sums_of_squares[feature.name] = (problem.weights @ contributions**2).sum()
    return sorted(sums_of_squares, key=lambda name: -sums_of_squares[name])
