"""Statistics computed from data and fitted models: metrics, inference, effects and comparisons.

Its results are numbers and enums, and its only sentences are those of errors. `logreg.views` puts
the results into words, `logreg.charts` draws them, and `logreg.experiment` caches them.

All its modules use the notation of `logreg.core`:

    X       the design matrix, with a column for the intercept and one for each term
    theta   the weights θ, with a row for each column of X and a column for each output
    z       the scores Xθ, also called the linear predictor
    y       the actual outcomes
    m       the number of cases, which is the sum of the row weights

The *weights* in θ belong to the scaled terms, and the *coefficients* are the same model in the
file's units. An array called `weights` beside `y` holds the row weights instead.

A model has one output, except that a multinomial model has one for each class. All confidence
intervals are at the 95% level, and NaN stands for a figure that cannot be computed.
"""
