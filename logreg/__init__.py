"""Logistic and linear regression by gradient descent, in NumPy.

The top level offers the two scikit-learn estimators. The mathematics is in `logreg.core`, and
docs/architecture.md describes the other packages.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logreg.estimators import LinearRegression, LogisticRegression

__all__ = ["LinearRegression", "LogisticRegression"]


def __getattr__(name: str) -> object:
    """Import an estimator on first use, because it loads scikit-learn, which is slow to import."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from logreg import estimators

    return getattr(estimators, name)
