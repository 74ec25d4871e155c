"""Seeded problems, and their optima according to scikit-learn."""

import warnings

import numpy as np
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge

from logreg.core import LOSSES, Problem, scores

PENALTIES = {
    "none": {},
    "l2": {"l2": 2.0},
    "l1": {"l1": 6.0},
    "elastic": {"l1": 6.0, "l2": 2.0},
}


def outcomes(z, loss, rng):
    if loss == "linear":
        return z[:, 0] + rng.standard_normal(len(z))
    if loss == "logistic":
        return (z[:, 0] + rng.logistic(size=len(z)) > 0).astype(float)
    return (z + rng.gumbel(size=z.shape)).argmax(axis=1).astype(float)


def make(loss="logistic", m=128, n=4, seed=0, **settings):
    """Only the first two columns matter, so that l1 has weights to remove."""
    rng = np.random.default_rng(seed)
    classes = 3 if loss == "multinomial" else 1
    X = rng.standard_normal((m, n))
    w = np.array([[1.0, -1.0, 0.0], [-0.7, 0.0, 0.7]])[:n, :classes]
    y = outcomes(0.3 + X[:, :2] @ w, loss, rng)
    return Problem(X, y, LOSSES[loss], classes=classes, **settings)


def random_theta(problem, seed=1):
    return np.random.default_rng(seed).standard_normal(problem.zeros().shape)


def textbook_cost(problem, theta):
    w = theta[1:]
    penalty = problem.l2 / 2 * np.sum(w**2) + problem.l1 * np.abs(w).sum()
    return problem.loss.value(scores(problem.X, theta), problem.y) + penalty / len(problem.y)


def imbalance(problem, theta):
    """The largest breach of the conditions for an optimum, by the textbook gradient."""
    m, w = len(problem.y), theta[1:]
    gradient = problem.loss.gradient(problem.X, problem.y, theta)
    pull = gradient[1:] + (problem.l2 * w + problem.l1 * np.sign(w)) / m
    excess = np.abs(pull) - (w == 0) * problem.l1 / m
    return max(excess.max(initial=0), np.abs(gradient[0]).max() * problem.intercept)


def reference(problem):
    strength = problem.l1 + problem.l2
    shared = {"fit_intercept": problem.intercept, "tol": 1e-13, "max_iter": 100_000}
    if problem.loss.name != "linear":
        model = LogisticRegression(
            C=1 / strength if strength else np.inf,
            l1_ratio=problem.l1 / (strength or 1),
            solver="saga" if problem.l1 else "newton-cg",
            random_state=0,
            **shared,
        )
    elif problem.l1:
        model = ElasticNet(strength / len(problem.y), l1_ratio=problem.l1 / strength, **shared)
    else:
        model = Ridge(problem.l2, solver="svd", **shared)
    with warnings.catch_warnings(action="ignore"):
        model.fit(problem.X, problem.y)
    w = np.atleast_2d(model.coef_).T
    theta = np.vstack([np.zeros(problem.classes) + model.intercept_, w])
    # With no penalty, any shift common to all classes is as good, and releases differ in it.
    return (
        theta - theta.mean(axis=1, keepdims=True) if problem.classes > 1 and not strength else theta
    )
