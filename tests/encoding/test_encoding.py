from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler
from statsmodels.datasets import longley

from logreg.common.errors import UserError
from logreg.common.limits import HOSTED
from logreg.experiment.workspace import Workspace
from tests.tables import coefficients, customers, experiment_on_customers, experiment_on_table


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
    table, X = customers(), experiment.training.encoded.train_X
    theta = np.random.default_rng(seed).normal(size=(X.term_count + 1, 1))
    theta[0] *= intercept

    def value(factor):
        name, _, power = factor.partition("^")
        column, _, level = name.partition("=")
        return (
            1.0
            if name == "intercept"
            else (table[column] == level if level else 1.0 * table[column] ** int(power or 1))
        )

    total = sum(
        weight
        * np.prod([np.broadcast_to(value(factor), len(X)) for factor in term.split("*")], axis=0)
        for term, weight in coefficients(experiment.training.model_with(theta)).items()
    )
    assert total == pytest.approx((X @ theta)[:, 0], rel=1e-7, abs=1e-7)


def test_constant_and_repeated_terms_go_only_from_an_unpenalised_fit():
    table = customers().assign(months=lambda t: 12 * t.age + 3, version=0.1, place=lambda t: t.city)
    features = ("age", "version", "months", "city", "place", "income")
    experiment = experiment_on_table(table, target="churn", features=features)
    assert list(coefficients(experiment.final_model.fit.model)) == [
        "intercept",
        "age",
        "city=Oslo",
        "city=Rome",
        "income",
    ]
    assert (
        "“version”, “months”, “place=Oslo” and “place=Rome”" in experiment.final_model.fit.notes[0]
    )
    penalised = coefficients(experiment.with_settings(l2=1).final_model.fit.model)
    assert penalised["age"] == pytest.approx(12 * penalised["months"])


def test_longley_keeps_every_term_and_digit():
    table = longley.load_pandas().data
    expected = sm.OLS(table.TOTEMP, sm.add_constant(table.drop(columns="TOTEMP"))).fit(method="qr")
    ours = coefficients(experiment_on_table(table, target="TOTEMP").final_model.fit.model)
    assert list(ours.values()) == pytest.approx(list(expected.params), rel=1e-9)


def test_users_columns_keep_their_names_and_ours_give_way():
    table = customers().rename(columns={"age": "intercept", "income": "city=Oslo"})
    named = coefficients(
        experiment_on_table(
            table, target="churn", features=("intercept", "city=Oslo", "city")
        ).final_model.fit.model
    )
    assert list(named) == ["(intercept)", "intercept", "city=Oslo", "(city=Oslo)", "city=Rome"]
    assert list(named.values()) == pytest.approx(
        list(coefficients(experiment_on_customers().final_model.fit.model).values())
    )


def test_too_many_terms_are_refused_before_they_are_built():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 101))).add_prefix("v")
    with pytest.raises(UserError, match="46,897,636,623,980 terms, and the limit is 5,000"):
        _ = experiment_on_table(table, degree=10).training.encoded
    with pytest.raises(UserError, match="limit of 1,000 cells"):
        _ = (
            replace(
                experiment_on_customers(degree=3), workspace=Workspace(replace(HOSTED, cells=1000))
            )
            .with_settings()
            .training.encoded
        )
