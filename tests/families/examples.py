"""For each family, a table that suits it and statsmodels' fit to that table.

A new family needs an entry in `EXAMPLES`. `test_contract` then takes it through the whole product.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
from statsmodels.miscmodels.ordinal_model import OrderedModel

from tests.tables import CUSTOMER_FEATURES, RATING_LEVELS, accidents, customers, ratings


class Answer(NamedTuple):
    """An independent fit. The coefficients leave out any intercept, and go class by class."""

    coefficients: np.ndarray
    standard_errors: np.ndarray
    predictions: np.ndarray  # for each row of the table, shaped (rows, columns of h)


class Example(NamedTuple):
    """A table whose first feature is a number and whose last is a category, with its settings."""

    table: pd.DataFrame
    settings: dict
    fit: Callable[[pd.DataFrame, pd.DataFrame], Answer]  # takes the table and its terms

    def answer(self):
        features = self.table[list(self.settings["features"])]
        return self.fit(self.table, pd.get_dummies(features, drop_first=True, dtype=float))


def answer_without_intercept(fit):
    def terms_by_class(values):
        return np.asarray(values)[1:].T.ravel()

    predictions = np.reshape(fit.predict(), (int(fit.nobs), -1))
    return Answer(terms_by_class(fit.params), terms_by_class(fit.bse), predictions)


def fit_logistic(table, X):
    model = sm.Logit(table.churn == "yes", sm.add_constant(X))
    return answer_without_intercept(model.fit(disp=False))


def fit_multinomial(table, X):
    return answer_without_intercept(sm.MNLogit(table.tier, sm.add_constant(X)).fit(disp=False))


def fit_ordinal(table, X):
    model = OrderedModel(table.rating.map(RATING_LEVELS.index), X, distr="logit")
    fit = model.fit(method="newton", disp=False)
    return Answer(fit.params[X.columns].to_numpy(), fit.bse[X.columns].to_numpy(), fit.predict())


def fit_linear(table, X):
    return answer_without_intercept(sm.OLS(table.spend, sm.add_constant(X)).fit())


def fit_poisson(table, X):
    model = sm.GLM(table.crashes, sm.add_constant(X), sm.families.Poisson(), exposure=table.years)
    return answer_without_intercept(model.fit(scale="X2", tol=1e-12))


def customer_example(target, fit):
    table = customers()[[*CUSTOMER_FEATURES, target]]
    return Example(table, {"target": target, "features": CUSTOMER_FEATURES}, fit)


EXAMPLES = {
    "logistic": customer_example("churn", fit_logistic),
    "multinomial": customer_example("tier", fit_multinomial),
    "ordinal": Example(
        ratings(),
        {"target": "rating", "features": ("price", "wait", "venue"), "order": RATING_LEVELS},
        fit_ordinal,
    ),
    "linear": customer_example("spend", fit_linear),
    "poisson": Example(
        accidents(),
        {"target": "crashes", "features": ("speed", "road"), "exposure": "years"},
        fit_poisson,
    ),
}
