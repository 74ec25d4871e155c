"""Tests the estimators against scikit-learn's own, and their handling of bad input."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from logreg import LinearRegression, LogisticRegression
from logreg.core.problem import Problem
from tests.problems import random_problem
from tests.tables import customers


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model",
    [LogisticRegression(), LinearRegression(), LogisticRegression(solver="lbfgs", l2=1)],
    ids=repr,
)
def test_passes_scikit_learns_estimator_checks(model):
    results = check_estimator(model, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("load", [load_breast_cancer, load_iris])
def test_classifies_as_scikit_learn_does_on_unscaled_data(load):
    data = load()
    X, y = data.data, data.target_names[data.target]
    ours = LogisticRegression(l2=1, tol=1e-16).fit(X, y)
    theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("solver", ["auto", "gd", "newton"])
def test_regresses_as_ridge_does(solver):
    X, y = load_diabetes(return_X_y=True)
    X *= 20
    ours = LinearRegression(solver=solver, l2=30).fit(X, y)
    theirs = linear_model.Ridge(30).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
    assert ours.intercept_ == pytest.approx(theirs.intercept_)
    assert ours.costs_[0] == pytest.approx(np.mean(y**2) / 2)


def test_works_in_a_pipeline_with_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__l1": [1, 1e4]}, cv=3)
    search.fit(*load_breast_cancer(return_X_y=True))
    assert search.best_params_ == {"logisticregression__l1": 1}
    assert search.best_score_ > 0.95


@pytest.mark.parametrize("solver", ["auto", "gd"])
@pytest.mark.parametrize("model", [LogisticRegression, LinearRegression])
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize(("m", "row"), [(3, 1), (30_000, 0), (30_000, 12_345)])
@pytest.mark.parametrize("l1", [0, 1])
def test_one_bad_value_is_refused_wherever_it_is(solver, model, value, m, row, l1):
    X = random_problem(m=m).X.numbers
    X[row, 2] = value
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        model(solver=solver, l1=l1).fit(X, np.arange(m) % 2)


def test_a_class_seen_once_among_many_rows_is_found():
    problem = random_problem(m=10_000)
    problem.y[4_321] = -7
    model = LogisticRegression(l2=1).fit(problem.X.numbers, problem.labels)
    assert model.classes_.tolist() == [-7, 0, 1]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"solver": "saga"}, "solver"),
        ({"l2": -1}, "l2"),
        ({"l1": np.nan}, "l1"),
        ({"iterations": 2.5}, "iterations"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"solver": "adam", "l1": 1}, "L1"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(**parameters).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        (LogisticRegression(), "separate"),
        (LinearRegression(solver="gd", learning_rate=50), "lower"),
        (LinearRegression(solver="gd", iterations=2), "more"),
    ],
)
def test_a_fit_short_of_the_optimum_says_what_to_try(model, advice):
    with pytest.warns(ConvergenceWarning, match=advice):
        model.fit([[0], [1], [2], [3]], [0, 0, 1, 1])


def test_the_estimators_do_not_load_streamlit():
    code = "import sys; from logreg import LogisticRegression; sys.exit('streamlit' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3, 2: 0.5}])
def test_sample_and_class_weights_act_as_in_scikit_learn(class_weight):
    X, y = load_iris(return_X_y=True)
    X, y = X[20:], y[20:]
    weights = np.random.default_rng(0).uniform(0, 3, 130)
    ours = LogisticRegression(l2=1, tol=1e-16, class_weight=class_weight).fit(X, y, weights)
    theirs = linear_model.LogisticRegression(
        solver="newton-cholesky", tol=1e-12, class_weight=class_weight
    ).fit(X, y, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)


@pytest.mark.parametrize("weights", [[1, -1, 1], [1, np.nan, 1], [1, np.inf, 1], [1, 1]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weight"):
        LinearRegression().fit([[0], [1], [2]], [0, 1, 3], weights)


@pytest.mark.parametrize("columns", [["age", "city", "income", "tier"], ["tier", "city"]])
def test_categories_get_a_coefficient_for_each_level_but_the_first(columns):
    table = customers().assign(
        city=lambda table: pd.Categorical(table.city, ["Rome", "Lyon", "Oslo"])
    )
    X = table.astype({"tier": "category"})[columns]
    indicator_matrix = np.hstack(
        [
            pd.get_dummies(X[[name]], drop_first=True).to_numpy(float)  # in the columns' order
            for name in columns
        ]
    )
    ours = LinearRegression().fit(X, table.spend)
    theirs = linear_model.LinearRegression(tol=0)
    assert_allclose(ours.coef_, theirs.fit(indicator_matrix, table.spend).coef_)
    assert ours.feature_names_in_.tolist() == columns
    assert_allclose(ours.predict(X.astype({"city": str})[:2]), theirs.predict(indicator_matrix[:2]))


@pytest.mark.parametrize("value", ["Bern", None])
def test_a_new_or_missing_level_is_named(value):
    X = pd.DataFrame({"city": pd.Categorical(["Oslo", "Rome"] * 2)})
    model = LogisticRegression().fit(X, [0, 0, 1, 1])
    with pytest.raises(ValueError, match="'city' holds"):
        model.predict(pd.DataFrame({"city": ["Oslo", value]}))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_short_run_needs_no_hessian(monkeypatch):
    monkeypatch.setattr(Problem, "hessian", pytest.fail)
    model = LogisticRegression(solver="adam", iterations=5).fit(*load_iris(return_X_y=True))
    assert model.n_iter_ == 5


def test_the_floor_of_a_long_valley_is_not_taken_for_the_optimum():
    problem = random_problem(n=2)
    with pytest.warns(ConvergenceWarning, match="after 1000"):
        LogisticRegression(solver="gd").fit(problem.X.numbers @ [[1, 1], [0, 1e-7]], problem.labels)
