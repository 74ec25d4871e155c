"""Seeded problems, their costs written out without logreg, and scikit-learn's optima."""

import warnings
from dataclasses import replace

import numpy as np
from scipy import special
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge

from logreg.core.problem import Penalty
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import CodedCategory, DesignMatrix
from logreg.fitting.families import FAMILIES
from logreg.fitting.optimum import solve
from logreg.fitting.training import train

PENALTIES = {
    "none": {},
    "l2": {"l2": 2.0},
    "l1": {"l1": 6.0},
    "elastic": {"l1": 6.0, "l2": 2.0},
}


def problem_from_arrays(X, labels, family="logistic", intercept=True, weights=None, **penalty):
    design = X if isinstance(X, DesignMatrix) else DesignMatrix.from_columns(X, intercept)
    outputs = int(labels.max()) + 1 if family == "multinomial" else 1
    return BlockedProblem.from_labels(
        design, 1.0 * labels, FAMILIES[family], outputs, Penalty(**penalty), weights
    )


def with_numbers(problem, numbers):
    return replace(problem, X=DesignMatrix.from_columns(numbers, problem.has_intercept))


def draw_labels(z, task, rng):
    if task == "linear":
        return z[:, 0] + rng.standard_normal(len(z))
    if task == "logistic":
        return (z[:, 0] + rng.logistic(size=len(z)) > 0).astype(float)
    return (z + rng.gumbel(size=z.shape)).argmax(axis=1).astype(float)


def random_problem(family="logistic", m=128, n=4, seed=0, **settings):
    """Only the first two columns matter, so that l1 has weights to remove."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((m, n))
    w = np.array([[1.0, -1.0, 0.0], [-0.7, 0.0, 0.7]])[:n, : 3 if family == "multinomial" else 1]
    return problem_from_arrays(X, draw_labels(0.3 + X[:, :2] @ w, family, rng), family, **settings)


def coded_and_dense_problems(task="logistic", m=600, levels=(12, 5), **settings):
    """Two numbers between categories as codes; and the same matrix built from indicators."""
    rng = np.random.default_rng(0)
    numbers, codes = rng.standard_normal((m, 2)), [rng.integers(0, size, m) for size in levels]
    terms = [(at, level) for at, size in enumerate(levels) for level in range(1, size)]
    terms = [*terms[: levels[0] - 1], None, None, *terms[levels[0] - 1 :]]
    design = DesignMatrix.from_columns(
        numbers, True, list(map(CodedCategory, codes, levels)), terms
    )
    first, *others = (np.eye(size)[own][:, 1:] for own, size in zip(codes, levels, strict=True))
    dense = np.hstack([first, numbers, *others])
    labels = draw_labels(dense @ rng.normal(0, 0.4, (dense.shape[1], 3)), task, rng)
    return problem_from_arrays(design, labels, task, **settings), problem_from_arrays(
        dense, labels, task, **settings
    )


def run_solver(problem, solver, **options):
    """With the optimum's cost handed in, as the dashboard does."""
    best = solve(problem)
    return train(problem, solver, best.cost if best.status == "converged" else None, **options)


def random_theta(problem, seed=1):
    return np.random.default_rng(seed).standard_normal(problem.zero_theta().shape)


def textbook_scores(X, theta):
    return theta[0] + X @ theta[1:]


def textbook_cost(problem, theta):
    z, y, w = textbook_scores(problem.X.numbers, theta), problem.y, theta[1:]
    losses = {
        "logistic": lambda: np.logaddexp(0, (1 - 2 * y) * z),
        "multinomial": lambda: -y * special.log_softmax(z, axis=1),
        "linear": lambda: (z - y) ** 2 / 2,
    }[problem.loss.name]()
    penalty = problem.penalty.l2 / 2 * np.sum(w**2) + problem.penalty.l1 * np.abs(w).sum()
    return (losses.sum() + penalty) / len(y)


def textbook_gradient(problem, theta):
    """Without the l1 penalty."""
    X, z = problem.X.numbers, textbook_scores(problem.X.numbers, theta)
    h = {"logistic": special.expit(z), "multinomial": special.softmax(z, axis=1), "linear": z}
    errors = h[problem.loss.name] - problem.y
    pull = X.T @ errors + problem.penalty.l2 * theta[1:]
    return np.vstack([errors.sum(axis=0) * problem.has_intercept, pull]) / len(X)


def optimality_violation(problem, theta):
    """The largest breach of the conditions for an optimum."""
    w, gradient, force = (
        theta[1:],
        textbook_gradient(problem, theta),
        problem.penalty.l1 / problem.m,
    )
    excess = np.abs(gradient[1:] + force * np.sign(w)) - (w == 0) * force
    return max(excess.max(initial=0), np.abs(gradient[0]).max())


def sklearn_optimum(problem):
    l1, strength = problem.penalty.l1, problem.penalty.l1 + problem.penalty.l2
    shared = {"fit_intercept": problem.has_intercept, "tol": 1e-13, "max_iter": 100_000}
    if problem.loss.has_classes:
        model = LogisticRegression(
            C=1 / strength if strength else np.inf,
            l1_ratio=l1 / (strength or 1),
            solver="saga" if l1 else "newton-cg",
            random_state=0,
            **shared,
        )
    elif l1:
        model = ElasticNet(strength / len(problem.y), l1_ratio=l1 / strength, **shared)
    else:
        model = Ridge(strength, solver="svd", **shared)
    with warnings.catch_warnings(action="ignore"):
        model.fit(problem.X.numbers, problem.labels)
    w = np.atleast_2d(model.coef_).T
    theta = np.vstack([np.zeros(problem.output_count) + model.intercept_, w])
    # With no penalty, any shift common to all classes is as good, and releases differ in it.
    return (
        theta - theta.mean(axis=1, keepdims=True)
        if problem.output_count > 1 and not strength
        else theta
    )
