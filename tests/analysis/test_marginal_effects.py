"""Average marginal effects agree with statsmodels and with simple proportions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from tests.tables import (
    customers,
    experiment_on_table,
    nonlinear_table,
)


def marginal_effects_of(table, **settings):
    return experiment_on_table(table, **settings).explanation.marginal_effects.effects


def test_a_difference_in_probability_is_the_mean_over_the_rows():
    table = nonlinear_table()
    table = table.assign(old=(table.age > 50).astype(int), x=table.x.round())
    x, old = marginal_effects_of(table, target="y", features=["x", "old"], odds_steps=[("x", "2")])
    fit = smf.logit("y ~ x + old", table).fit(disp=0)
    differences = fit.predict(table.assign(x=table.x + 2)) - fit.predict()
    assert (x.after - x.before)[0] == pytest.approx(differences.mean())
    reference = fit.get_margeff(dummy=True)
    expected = [reference.margeff[1], reference.margeff_se[1] * stats.norm.ppf(0.975)]
    assert [(old.after - old.before)[0], old.half_width[0]] == pytest.approx(expected)


def test_with_one_category_the_differences_are_between_simple_proportions():
    table = customers()
    oslo, _ = marginal_effects_of(table, target="tier", features=["city"])
    counts = pd.crosstab(table.city, table.tier).loc[["Lyon", "Oslo"]].to_numpy()
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / totals
    standard_errors = np.sqrt((shares * (1 - shares) / totals).sum(axis=0))
    assert [*oslo.before, *oslo.after] == pytest.approx(shares.ravel())
    assert oslo.half_width == pytest.approx(stats.norm.ppf(0.975) * standard_errors)
