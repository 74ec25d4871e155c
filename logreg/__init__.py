"""Logistic and linear regression by gradient descent, in NumPy."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logreg.estimators import LinearRegression, LogisticRegression

__all__ = ["LinearRegression", "LogisticRegression"]


def __getattr__(name: str) -> object:
    """The estimators load scikit-learn, which is slow to import and which the core does without."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from logreg import estimators

    return getattr(estimators, name)
