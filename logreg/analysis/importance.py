"""Which features a first slice should show."""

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


def rank_features(train: Dataset, settings: ColumnSettings, limits: Limits) -> list[str]:
    """By how far each moves the scores, in a fit of its own: no slider may swap the axes."""
    encoded = encode(train, None, TermSettings(**vars(settings)), True, limits)
    problem, encoding = make_problem(train, encoded.train_X, Penalty(1.0)), encoded.encoding
    problem = make_preview_problem(problem) if is_large(train) else problem
    theta = solve(problem, tol=1e-6).theta
    owners = np.array([-1, *(min(term.feature_indices) for term in encoding.terms)])
    spreads = {
        feature.name: problem.weights @ (problem.X @ (theta * (owners == at)[:, None])) ** 2
        for at, feature in enumerate(encoding.features)
    }
    return sorted(spreads, key=lambda name: -spreads[name].sum())


def feature_importances(fit: FinalFit) -> Array:
    """Per feature, the standard deviation of its push on the score over the rows fitted.

    A product's part is shared equally among its features. Several classes give their mean square.
    """
    problem, encoding, theta = fit.problem, fit.model.encoding, fit.model.theta
    theta = theta - theta.mean(axis=1, keepdims=True) * (problem.output_count > 1)
    shares = np.zeros((len(encoding.features), len(theta)))
    for at, term in enumerate(encoding.terms, start=1):
        own = list(term.feature_indices)
        shares[own, at] = 1 / len(own)
    spread, variances = term_covariance(problem), np.zeros(len(shares))
    for at, share in enumerate(shares):
        own_terms = np.flatnonzero(share)
        weights = (share[:, None] * theta)[own_terms]
        variances[at] = np.sum(weights * (spread[np.ix_(own_terms - 1, own_terms - 1)] @ weights))
    return np.sqrt(np.maximum(variances, 0) / problem.output_count)
