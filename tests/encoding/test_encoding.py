"""Terms are built, scaled, named and dropped correctly, and convert to the file's units."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler, scale
from statsmodels.datasets import longley

from logreg.common.errors import UserError
from logreg.common.limits import HOSTED
from logreg.common.workspace import Workspace
from logreg.model.fitted import FitMethod
from logreg.views.train.run_notes import all_notes
from tests.tables import (
    coefficients,
    customers,
    experiment_on_customers,
    experiment_on_table,
    final_coefficients,
)


@pytest.mark.parametrize(
    ("scaling", "scaler"), [("standard", StandardScaler()), ("minmax", MinMaxScaler((-1, 1)))]
)
def test_polynomial_terms_are_built_from_scaled_columns_and_scaled_in_turn(scaling, scaler):
    raw = customers()[["age", "income"]].to_numpy()
    products = PolynomialFeatures(4, include_bias=False).fit_transform(scaler.fit_transform(raw))
    encoded = experiment_on_customers(
        features=("age", "income"), degree=4, scaling=scaling, test_size=0
    ).training.encoded
    assert encoded.train_X.numbers == pytest.approx(scaler.fit_transform(products), abs=1e-10)
    assert encoded.encoding.term_names[:6] == (
        "intercept",
        "age",
        "income",
        "age^2",
        "age*income",
        "income^2",
    )


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.integers(1, 4),
    st.sampled_from(["standard", "minmax", "none"]),
    st.booleans(),
    st.integers(0, 99),
)
def test_coefficients_give_the_scores_from_the_files_own_values(degree, scaling, intercept, seed):
    experiment = experiment_on_customers(
        degree=degree,
        scaling=scaling,
        intercept=intercept,
        interactions=[("city", "age")],
        test_size=0,
    )
    table = customers()
    X = experiment.training.encoded.train_X
    theta = np.random.default_rng(seed).normal(size=(X.term_count + 1, 1))
    if not intercept:
        theta[0] = 0

    def factor_values(factor):
        """Compute a factor such as "age^2" or "city=Oslo" from its name."""
        name, _, power = factor.partition("^")
        column, _, level = name.partition("=")
        if name == "intercept":
            return np.ones(len(table))
        if level:
            return 1.0 * (table[column] == level)
        return 1.0 * table[column] ** int(power or 1)

    total = sum(
        weight * np.prod([factor_values(factor) for factor in term.split("*")], axis=0)
        for term, weight in coefficients(experiment.training.model_with(theta)).items()
    )
    assert total == pytest.approx((X @ theta)[:, 0], rel=1e-7, abs=1e-7)


def test_constant_and_collinear_terms_are_dropped_only_from_an_unpenalised_fit():
    table = customers().assign(
        months=lambda rows: 12 * rows.age + 3, version=0.1, place=lambda rows: rows.city
    )
    features = ("age", "version", "months", "city", "place", "income")
    experiment = experiment_on_table(table, target="churn", features=features)
    assert list(final_coefficients(experiment)) == [
        "intercept",
        "age",
        "city=Oslo",
        "city=Rome",
        "income",
    ]
    note = str(experiment.final_model.fit.notes[0])
    assert "“version”, “months”, “place=Oslo” and “place=Rome”" in note
    penalised = final_coefficients(experiment.with_settings(l2=1))
    assert penalised["age"] == pytest.approx(12 * penalised["months"])


def test_longley_keeps_every_term_and_digit():
    table = longley.load_pandas().data
    expected = sm.OLS(table.TOTEMP, sm.add_constant(table.drop(columns="TOTEMP"))).fit(method="qr")
    ours = final_coefficients(experiment_on_table(table, target="TOTEMP"))
    assert list(ours.values()) == pytest.approx(list(expected.params), rel=1e-9)


def test_columns_keep_their_names_and_generated_names_that_clash_get_brackets():
    table = customers().rename(columns={"age": "intercept", "income": "city=Oslo"})
    features = ("intercept", "city=Oslo", "city")
    named = final_coefficients(experiment_on_table(table, target="churn", features=features))
    assert list(named) == ["(intercept)", "intercept", "city=Oslo", "(city=Oslo)", "city=Rome"]
    assert list(named.values()) == pytest.approx(
        list(final_coefficients(experiment_on_customers()).values())
    )


def test_too_many_terms_are_refused_before_they_are_built():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 101))).add_prefix("v")
    with pytest.raises(UserError, match="46,897,636,623,980 terms, and the limit is 5,000"):
        _ = experiment_on_table(table, degree=10).training.encoded
    workspace = Workspace(replace(HOSTED, cells=1000))
    experiment = replace(experiment_on_customers(degree=3), workspace=workspace).with_settings()
    with pytest.raises(UserError, match="limit of 1,000 cells"):
        _ = experiment.training.encoded


def test_more_terms_than_rows_are_all_kept_under_a_penalty():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 40))).add_prefix("g")
    experiment = experiment_on_table(table.assign(y=3 * table.g35))
    expected = Ridge(alpha=1).fit(scale(table), 3 * table.g35).coef_
    assert experiment.final_model.fit.model.theta[1:, 0] == pytest.approx(expected)
    assert (experiment.training.l2, len(experiment.training.run.theta)) == (1, 41)
    texts = [text for text in map(str, all_notes(experiment)) if "more terms" in text]
    assert [text[:13] for text in texts] == ["The run has m", "The final fit"]
    assert len(experiment.with_settings(l2=0).final_model.fit.model.theta) == 20


def test_each_fit_counts_its_own_rows():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 16))).add_prefix("g")
    experiment = experiment_on_table(table)
    assert (experiment.training.l2, experiment.final_model.fit.method) == (1, FitMethod.MLE)


def test_repeating_the_rows_does_not_hide_that_they_are_few():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 40))).add_prefix("g")
    experiment = experiment_on_table(table.assign(k=5, y=table.g35), count="k")
    assert (experiment.final_model.fit.method, len(experiment.final_model.fit.model.theta)) == (
        FitMethod.PENALISED,
        41,
    )


def test_a_full_set_of_indicators_loses_one_and_needs_no_penalty():
    months = pd.get_dummies(np.arange(300) % 12, prefix="month", dtype=int)
    fit = experiment_on_table(months.assign(y=customers().spend)).final_model.fit
    assert (fit.method, len(fit.model.theta)) == (FitMethod.MLE, 12)
