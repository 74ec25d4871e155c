"""Seeded tables for the fitting benchmark, scaled as the dashboard would scale them."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from statsmodels.datasets import randhie

from logreg.core.losses import Array, sigmoid

Data = tuple[Array | pd.DataFrame, Array]


def standardise(X: Array) -> Array:
    X -= X.mean(axis=0)
    X /= X.std(axis=0)
    return X


def features(m: int, n: int, correlation: float, rng: np.random.Generator) -> Array:
    """Gaussian columns, where those d apart have the correlation `correlation` ** d."""
    X = rng.standard_normal((m, n))
    if not correlation:
        return X
    apart = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    return X @ np.linalg.cholesky(correlation**apart).T


def planted_scores(X: Array, classes: int, rng: np.random.Generator) -> Array:
    """Scores with a spread of 2, which for two classes makes about 78% of rows predictable."""
    z = X @ rng.standard_normal((X.shape[1], classes))
    return 2 * z / z.std(axis=0)


def binary(m: int, n: int, correlation: float = 0.0) -> Data:
    rng = np.random.default_rng(0)
    X = features(m, n, correlation, rng)
    return X, (rng.random(m) < sigmoid(planted_scores(X, 1, rng)[:, 0] - 0.5)).astype(float)


def awkward(*, rare: bool = False, few: bool = False, ordered: bool = False) -> Data:
    """1,000,000 × 20, with ten rare levels, 1% positives, rows sorted by class, or all three."""
    m, rng = 1_000_000, np.random.default_rng(0)
    X = features(m, 20, 0.0, rng)
    z = planted_scores(X[:, :10] if rare else X, 1, rng)[:, 0]
    if rare:
        shares = np.geomspace(1e-2, 2e-5, 10)
        level = rng.choice(11, size=m, p=[*shares, 1 - shares.sum()])
        X[:, 10:] = level[:, None] == np.arange(10)
        z += X[:, 10:] @ rng.normal(0, 1.5, 10)
    z += rng.logistic(size=m)
    y = (z > np.quantile(z, 0.99 if few else 0.5)).astype(float)
    order = np.argsort(y, kind="stable") if ordered else slice(None)
    return standardise(X[order]), y[order]


def five_classes(m: int, n: int) -> Data:
    rng = np.random.default_rng(0)
    X = features(m, n, 0.0, rng)
    return X, (planted_scores(X, 5, rng) + rng.gumbel(size=(m, 5))).argmax(axis=1).astype(float)


def linear(m: int, n: int) -> Data:
    rng = np.random.default_rng(0)
    X = features(m, n, 0.0, rng)
    return X, 3 + planted_scores(X, 1, rng)[:, 0] + rng.standard_normal(m)


def categories(m: int, n: int, levels: list[int]) -> Data:
    """`n` numbers, and a `category` column for each of `levels`. Later levels are rarer."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(features(m, n, 0.0, rng)).add_prefix("x")
    z = planted_scores(X.to_numpy(), 1, rng)[:, 0] / 2
    for at, size in enumerate(levels):
        shares = np.arange(1, size + 1) ** -0.5
        codes = rng.choice(size, m, p=shares / shares.sum())
        X[f"c{at}"] = pd.Categorical(codes)
        z += rng.normal(0, 0.5, size)[codes]
    return X, (rng.random(m) < sigmoid(z)).astype(float)


def doctor_visits() -> Data:
    """Whether a person saw a doctor, in the RAND Health Insurance Experiment (public domain)."""
    data = randhie.load_pandas()
    return standardise(data.exog.to_numpy(float, copy=True)), (data.endog > 0).to_numpy(float)


def breast_cancer() -> Data:
    X, y = load_breast_cancer(return_X_y=True)
    return standardise(X), y.astype(float)
