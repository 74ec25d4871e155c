"""Seeded datasets for the fitting benchmarks, scaled as the dashboard would scale them."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from statsmodels.datasets import randhie

from logreg.core.losses import Array, sigmoid

FeaturesAndTarget = tuple[Array | pd.DataFrame, Array]


def standardise_in_place(X: Array) -> Array:
    """Give each column of X a mean of 0 and a standard deviation of 1, and return X."""
    X -= X.mean(axis=0)
    X /= X.std(axis=0)
    return X


def normal_features(m: int, n: int, correlation: float, rng: np.random.Generator) -> Array:
    """Return m rows of n normal columns. Columns d apart have the correlation `correlation`ᵈ."""
    X = rng.standard_normal((m, n))
    if not correlation:
        return X
    distances = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    return X @ np.linalg.cholesky(correlation**distances).T


def true_scores(X: Array, output_count: int, rng: np.random.Generator) -> Array:
    """Return the scores of a random linear model, scaled to a standard deviation of 2.

    With two classes, that makes about 78% of the rows predictable.
    """
    z = X @ rng.standard_normal((X.shape[1], output_count))
    return 2 * z / z.std(axis=0)


def binary(m: int, n: int, correlation: float = 0.0) -> FeaturesAndTarget:
    """Return m rows of n normal features, with a 0/1 target from a logistic model."""
    rng = np.random.default_rng(0)
    X = normal_features(m, n, correlation, rng)
    return X, (rng.random(m) < sigmoid(true_scores(X, 1, rng)[:, 0] - 0.5)).astype(float)


def hard_to_sample(
    *, rare_levels: bool = False, few_positives: bool = False, sorted_by_class: bool = False
) -> FeaturesAndTarget:
    """Return 1,000,000 × 20 features and a 0/1 target that a small sample represents badly.

    `rare_levels` makes the last ten columns indicators of rare levels, and `few_positives` makes
    only 1% of the rows positive.
    """
    m = 1_000_000
    rng = np.random.default_rng(0)
    X = normal_features(m, 20, 0.0, rng)
    z = true_scores(X[:, :10] if rare_levels else X, 1, rng)[:, 0]
    if rare_levels:
        shares = np.geomspace(1e-2, 2e-5, 10)
        level = rng.choice(11, size=m, p=[*shares, 1 - shares.sum()])
        X[:, 10:] = level[:, None] == np.arange(10)
        z += X[:, 10:] @ rng.normal(0, 1.5, 10)
    z += rng.logistic(size=m)
    y = (z > np.quantile(z, 0.99 if few_positives else 0.5)).astype(float)
    order = np.argsort(y, kind="stable") if sorted_by_class else slice(None)
    return standardise_in_place(X[order]), y[order]


def five_classes(m: int, n: int) -> FeaturesAndTarget:
    """Return m rows of n normal features, with one of five classes from a softmax model."""
    rng = np.random.default_rng(0)
    X = normal_features(m, n, 0.0, rng)
    return X, (true_scores(X, 5, rng) + rng.gumbel(size=(m, 5))).argmax(axis=1).astype(float)


def linear(m: int, n: int) -> FeaturesAndTarget:
    """Return m rows of n normal features, with a numeric target from a linear model."""
    rng = np.random.default_rng(0)
    X = normal_features(m, n, 0.0, rng)
    return X, 3 + true_scores(X, 1, rng)[:, 0] + rng.standard_normal(m)


def counts(m: int, n: int, correlation: float) -> FeaturesAndTarget:
    """Return m rows of n normal features, with overdispersed counts whose mean is about 3."""
    rng = np.random.default_rng(0)
    X = normal_features(m, n, correlation, rng)
    means = np.exp(1 + true_scores(X, 1, rng)[:, 0] / 4) * rng.gamma(2, 1 / 2, m)
    return X, rng.poisson(means).astype(float)


def five_levels(m: int, n: int, correlation: float) -> FeaturesAndTarget:
    """Return m rows of n normal features, with five ordered classes of proportional odds."""
    rng = np.random.default_rng(0)
    X = normal_features(m, n, correlation, rng)
    latent = true_scores(X, 1, rng)[:, 0] + rng.logistic(size=m)
    return X, np.digitize(latent, [-3, -1, 0.5, 2.5]).astype(float)


def with_categories(m: int, n: int, level_counts: list[int]) -> FeaturesAndTarget:
    """Return n numeric columns, a `category` column for each of `level_counts`, and a 0/1 target.

    In each category, later levels are rarer.
    """
    rng = np.random.default_rng(0)
    X = pd.DataFrame(normal_features(m, n, 0.0, rng)).add_prefix("x")
    z = true_scores(X.to_numpy(), 1, rng)[:, 0] / 2
    for index, level_count in enumerate(level_counts):
        shares = np.arange(1, level_count + 1) ** -0.5
        codes = rng.choice(level_count, m, p=shares / shares.sum())
        X[f"c{index}"] = pd.Categorical(codes)
        z += rng.normal(0, 0.5, level_count)[codes]
    return X, (rng.random(m) < sigmoid(z)).astype(float)


def doctor_visit_counts() -> FeaturesAndTarget:
    """Return the RAND Health Insurance Experiment (public domain), with the visits as y."""
    data = randhie.load_pandas()
    X = standardise_in_place(data.exog.to_numpy(float, copy=True))
    return X, data.endog.to_numpy(float)


def doctor_visits() -> FeaturesAndTarget:
    """Return the same data with "saw a doctor" as y."""
    X, visits = doctor_visit_counts()
    return X, (visits > 0).astype(float)


def breast_cancer() -> FeaturesAndTarget:
    """Return scikit-learn's breast cancer data, standardised."""
    X, y = load_breast_cancer(return_X_y=True)
    return standardise_in_place(X), y.astype(float)
