"""The textbook, and the code that runs. Read `losses`, `problem`, `solvers` and `descent`.

With m rows, n terms and k outputs (one, or one for each of several classes):

    X       (m, n + 1)   the terms, after a column of ones for the intercept
    theta   (n + 1, k)   the weights; the first row is the intercept
    z       (m, k)       the scores, X @ theta
    y       (m, k)       the right answers: 0 or 1 for a class, or a number

Axes are counted from the end, so theta may also be a stack of thetas, one for each learning rate.
"""

from logreg.core.losses import Array

__all__ = ["Array"]
