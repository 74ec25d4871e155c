"""Seeded problems for the tests of fitting, and independent answers to compare with.

The `textbook_*` functions write out the formulas without using logreg. They ignore row weights.
"""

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
from logreg.fitting.records import RunStatus
from logreg.fitting.training import train

# The families that scikit-learn can fit with every penalty. tests/families covers the others.
SKLEARN_FAMILIES = ("logistic", "multinomial", "linear")
PENALTIES = {
    "none": {},
    "l2": {"l2": 2.0},
    "l1": {"l1": 6.0},
    "elastic": {"l1": 6.0, "l2": 2.0},
}


def problem_from_arrays(
    X, labels, family="logistic", intercept=True, weights=None, exposures=None, **penalty
):
    """Build a problem from an array or a `DesignMatrix`. `penalty` may give `l1` and `l2`."""
    design = X if isinstance(X, DesignMatrix) else DesignMatrix.from_columns(X, intercept)
    class_count = int(labels.max()) + 1 if FAMILIES[family].has_classes else 0
    return BlockedProblem.from_labels(
        design,
        labels.astype(float),
        FAMILIES[family],
        class_count,
        Penalty(**penalty),
        weights,
        exposures=exposures,
    )


def with_numbers(problem, numbers):
    """Return the problem with these numeric columns in place of its features."""
    return replace(problem, X=DesignMatrix.from_columns(numbers, problem.has_intercept))


def draw_labels(z, family, rng):
    """Draw a random label for each row from the family's model, given the true scores z."""
    if family == "linear":
        return z[:, 0] + rng.standard_normal(len(z))
    if family == "logistic":
        return (z[:, 0] + rng.logistic(size=len(z)) > 0).astype(float)
    if family == "poisson":
        return rng.poisson(np.exp(z[:, 0] / 2)).astype(float)
    if family == "ordinal":
        return np.digitize(z[:, 0] + rng.logistic(size=len(z)), [-1, 0.3, 1.5]).astype(float)
    return (z + rng.gumbel(size=z.shape)).argmax(axis=1).astype(float)


def random_problem(family="logistic", m=128, n=4, seed=0, **options):
    """Return a problem with m rows and n normal features. `options` go to `problem_from_arrays`.

    Only the first two features affect the target, so that l1 has coefficients to remove.
    """
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((m, n))
    output_count = 3 if family == "multinomial" else 1
    w = np.array([[1.0, -1.0, 0.0], [-0.7, 0.0, 0.7]])[:n, :output_count]
    return problem_from_arrays(X, draw_labels(0.3 + X[:, :2] @ w, family, rng), family, **options)


def coded_and_dense_problems(family="logistic", m=600, levels=(12, 5), **options):
    """Return one problem twice: with its categories as codes, and as ordinary indicator columns.

    `levels` gives each category's number of levels. Two numeric columns follow the first category.
    """
    rng = np.random.default_rng(0)
    numbers = rng.standard_normal((m, 2))
    categories = [CodedCategory(rng.integers(0, count, m), count) for count in levels]
    terms = [(index, level) for index, count in enumerate(levels) for level in range(1, count)]
    terms = [*terms[: levels[0] - 1], None, None, *terms[levels[0] - 1 :]]
    coded = DesignMatrix.from_columns(numbers, categories=categories, terms=terms)
    first, *others = (np.eye(count)[codes][:, 1:] for codes, count in categories)
    dense = np.hstack([first, numbers, *others])
    labels = draw_labels(dense @ rng.normal(0, 0.4, (dense.shape[1], 3)), family, rng)
    return tuple(problem_from_arrays(X, labels, family, **options) for X in (coded, dense))


def run_solver(problem, solver, **options):
    """Find the optimum and then train the solver against its cost, as the dashboard does."""
    optimum = solve(problem)
    min_cost = optimum.cost if optimum.status is RunStatus.CONVERGED else None
    return train(problem, solver, min_cost, **options)


def random_theta(problem, seed=1):
    return np.random.default_rng(seed).standard_normal(problem.zero_theta().shape)


def textbook_scores(X, theta):
    """Return the scores z for an array X that has no column for the intercept."""
    return theta[0] + X @ theta[1:]


def textbook_cost(problem, theta):
    """Return the cost J, including both penalties."""
    theta, gaps = np.split(theta, [problem.X.numbers.shape[1] + 1])
    z, y, w = textbook_scores(problem.X.numbers, theta), problem.y, theta[1:]
    if problem.loss.name == "poisson":
        losses = special.kl_div(y, np.exp(z))
    elif problem.loss.name == "ordinal":
        cutpoints = np.r_[-np.inf, 0, np.log1p(np.exp(gaps)).cumsum(), np.inf]
        losses = -np.log((y * np.diff(special.expit(cutpoints - z))).sum(axis=1))
    elif problem.loss.name == "logistic":
        losses = np.logaddexp(0, (1 - 2 * y) * z)
    elif problem.loss.name == "multinomial":
        losses = -y * special.log_softmax(z, axis=1)
    else:
        losses = (z - y) ** 2 / 2
    penalty = problem.penalty.l2 / 2 * np.sum(w**2) + problem.penalty.l1 * np.abs(w).sum()
    return (losses.sum() + penalty) / len(y)


def textbook_gradient(problem, theta):
    """Return the gradient of the cost, without the l1 penalty."""
    X = problem.X.numbers
    z = textbook_scores(X, theta)
    h = {"logistic": special.expit(z), "multinomial": special.softmax(z, axis=1), "linear": z}
    errors = h[problem.loss.name] - problem.y
    intercept_gradient = errors.sum(axis=0) if problem.has_intercept else np.zeros(theta.shape[1])
    term_gradients = X.T @ errors + problem.penalty.l2 * theta[1:]
    return np.vstack([intercept_gradient, term_gradients]) / len(X)


def optimality_violation(problem, theta):
    """Return the largest violation of the optimality (KKT) conditions. It is 0 at the optimum."""
    w = theta[1:]
    gradient = textbook_gradient(problem, theta)
    l1 = problem.penalty.l1 / problem.m
    excess = np.abs(gradient[1:] + l1 * np.sign(w)) - np.where(w == 0, l1, 0)
    return max(excess.max(initial=0), np.abs(gradient[0]).max())


def sklearn_optimum(problem):
    """Return the optimal theta according to scikit-learn."""
    l1 = problem.penalty.l1
    strength = l1 + problem.penalty.l2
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
    if problem.output_count > 1 and not strength:
        # Any shift common to all classes fits as well, and scikit-learn's releases differ in it.
        return theta - theta.mean(axis=1, keepdims=True)
    return theta
