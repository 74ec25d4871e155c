"""The mathematics of regression, written to be read like a textbook. It is also the code that runs.

Read the modules in this order: `losses`, `problem`, `solvers`, `descent`. They share one notation.
With m rows, n terms and k outputs (k is 1, or the number of classes if there are more than two):

    X       (m, n + 1)   the terms, after a column of ones for the intercept
    theta   (n + 1, k)   the coefficients θ; the first row is the intercept
    z       (m, k)       the scores, X @ theta (also called the linear predictor)
    h       (m, k)       the predictions (the hypothesis): probabilities or numbers
    y       (m, k)       the observed values: 0 or 1 for a class, or a number
    J                    the cost to minimise, with the gradient ∇J and the Hessian H

Axes are counted from the end, so theta may also be a stack of thetas, one for each learning rate.

`poisson` and `ordinal` add models for counts and for ordered classes. A first read can skip them.

This source is shown on the Maths tab and copied into the exported script, so it uses only NumPy.
"""

from logreg.core.losses import Array

__all__ = ["Array"]
