"""Tests that `solve` finds the exact optimum, even of badly conditioned problems."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from logreg.core.problem import Penalty
from logreg.fitting.optimum import regularization_path, solve
from logreg.fitting.records import RunStatus
from tests.problems import (
    PENALTIES,
    SKLEARN_FAMILIES,
    optimality_violation,
    problem_from_arrays,
    random_problem,
    random_theta,
    sklearn_optimum,
    textbook_cost,
    textbook_scores,
    with_numbers,
)

every_family = pytest.mark.parametrize("family", SKLEARN_FAMILIES)
every_classifier = pytest.mark.parametrize("family", ["logistic", "multinomial"])


def converged_theta(problem, **options):
    """Solve the problem, assert that it converged, and return the optimal theta."""
    run = solve(problem, **options)
    assert run.status is RunStatus.CONVERGED
    return run.theta


def exact_least_squares(X, y):
    """Solve the normal equations with no rounding, by Gauss–Jordan elimination on fractions."""
    rows = np.vectorize(Fraction, otypes=[object])(np.column_stack([np.ones(len(y)), X, y]))
    system = rows[:, :-1].T @ rows
    for i in range(len(system)):
        pivot = system[i] / system[i, i]
        system -= np.outer(system[:, i], pivot)
        system[i] = pivot
    return system[:, -1].astype(float)


@every_family
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("intercept", [True, False])
def test_matches_scikit_learn_with_exact_zeros(family, penalty, intercept):
    problem = random_problem(family, intercept=intercept, **PENALTIES[penalty])
    theta, expected = converged_theta(problem), sklearn_optimum(problem)
    assert_allclose(theta, expected, atol=1e-7)
    assert_array_equal(theta == 0, expected == 0)
    assert optimality_violation(problem, theta) < 1e-10


def test_matches_statsmodels():
    problem = random_problem()
    expected = (
        sm.Logit(problem.labels, sm.add_constant(problem.X.numbers))
        .fit(disp=False, tol=1e-14)
        .params
    )
    assert_allclose(converged_theta(problem)[:, 0], expected, atol=1e-10)


def test_the_intercept_alone_is_the_log_odds():
    problem = problem_from_arrays(np.empty((4, 0)), np.array([1, 1, 1, 0]))
    assert converged_theta(problem)[0, 0] == pytest.approx(np.log(3), rel=1e-10)


@pytest.mark.parametrize("scaled", [False, True])
def test_the_ill_conditioned_longley_data_give_the_exact_coefficients(scaled):
    data = sm.datasets.longley.load()
    X, y = data.exog.to_numpy(), data.endog.to_numpy()
    X = (X - X.mean(axis=0)) / X.std(axis=0) if scaled else X
    theta = converged_theta(problem_from_arrays(X, y, "linear"))
    assert_allclose(theta[:, 0], exact_least_squares(X, y), rtol=1e-10)


def test_high_powers_keep_their_digits_where_the_normal_equations_would_not():
    x = np.linspace(-9, -3, 60)
    X, y = x[:, None] ** np.arange(1, 11), np.sin(3 * x)
    theta = converged_theta(problem_from_arrays(X, y, "linear"))
    assert_allclose(theta[:, 0], exact_least_squares(X, y), rtol=1e-5)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    family=st.sampled_from(list(SKLEARN_FAMILIES)),
    powers=st.lists(st.sampled_from([-200, -9, -3, 0, 3, 9, 200]), min_size=4, max_size=4),
    offsets=st.lists(st.sampled_from([0, 10, -2_000, 1e6]), min_size=4, max_size=4),
)
def test_units_and_origins_do_not_change_the_fit(family, powers, offsets):
    problem = random_problem(family)
    units = 10.0 ** np.array(powers)
    theta = converged_theta(with_numbers(problem, (problem.X.numbers + offsets) * units))
    assert_allclose(theta[1:] * units[:, None], converged_theta(problem)[1:], atol=1e-8)


@every_family
def test_nearly_equal_columns_give_the_same_scores(family):
    problem = random_problem(family, n=2)
    nearly_collinear = with_numbers(problem, problem.X.numbers @ [[1, 1], [0, 1e-8]])
    assert_allclose(
        textbook_scores(nearly_collinear.X.numbers, converged_theta(nearly_collinear)),
        textbook_scores(problem.X.numbers, converged_theta(problem)),
        atol=1e-6,
    )


@every_family
@pytest.mark.parametrize("penalty", ["none", "l1"])
def test_repeated_and_constant_columns_change_nothing(family, penalty):
    problem = random_problem(family, **PENALTIES[penalty])
    X = np.column_stack(
        [problem.X.numbers, problem.X.numbers[:, 0], np.full(128, 0.1), np.zeros(128)]
    )
    theta = converged_theta(with_numbers(problem, X))
    predict = problem.loss.predict
    expected = predict(textbook_scores(problem.X.numbers, converged_theta(problem)))
    assert_allclose(predict(textbook_scores(X, theta)), expected, atol=1e-8)
    assert np.abs(theta).max() < 2


@every_family
@pytest.mark.parametrize("penalty", [{"l2": 1}, {"l1": 0.3}, {"l1": 1, "l2": 1}])
def test_a_penalised_fit_with_more_terms_than_rows_is_optimal(family, penalty):
    problem = random_problem(family, m=40, n=400, **penalty)
    assert optimality_violation(problem, converged_theta(problem)) < 1e-10


def test_a_linear_fit_with_more_terms_than_rows_is_exact():
    problem = random_problem("linear", m=10, n=30)
    assert_allclose(
        textbook_scores(problem.X.numbers, converged_theta(problem))[:, 0],
        problem.labels,
        atol=1e-12,
    )


@every_classifier
@pytest.mark.parametrize("tol", [1e-8, 1e-22])
@pytest.mark.parametrize("standardised", [False, True])
def test_an_outlier_does_not_hide_the_other_rows(family, tol, standardised):
    problem = random_problem(family)
    X = np.vstack([problem.X.numbers, [1e10, 0, 0, 0]])
    y = np.append(problem.labels, 1 if family == "logistic" else 0)  # the outlier's likeliest class
    X = (X - X.mean(axis=0)) / X.std(axis=0) if standardised else X
    run = solve(problem_from_arrays(X, y, family), tol=tol)
    assert run.status is RunStatus.CONVERGED
    assert run.cost * 129 == pytest.approx(textbook_cost(problem, sklearn_optimum(problem)) * 128)


@every_classifier
@pytest.mark.parametrize("kind", ["complete", "one level", "first level", "wide"])
def test_separation_ends_soon_and_unfinished(family, kind):
    problem = random_problem(family, n=200 if kind == "wide" else 4)
    X, y = problem.X.numbers.copy(), problem.labels
    is_in_level = (y == 1) & (np.arange(len(y)) < 20)
    X[:, 3] = {
        "complete": y,
        "one level": is_in_level,
        "first level": ~is_in_level,
        "wide": X[:, 3],
    }[kind]
    run = solve(with_numbers(problem, X))
    assert run.status is RunStatus.UNFINISHED
    assert run.iterations < 60
    assert np.isfinite(run.theta).all()
    assert solve(problem_from_arrays(X, y, family, l2=1e-6)).status is RunStatus.CONVERGED


@every_family
@pytest.mark.parametrize("penalty", ["none", "l2", "l1"])
@pytest.mark.parametrize("size", [3, 100])
def test_a_poor_start_leads_to_the_same_optimum(family, penalty, size):
    problem = random_problem(family, **PENALTIES[penalty])
    theta = converged_theta(problem, start=size * random_theta(problem))
    assert optimality_violation(problem, theta) < 1e-10


@every_family
@pytest.mark.parametrize("n", [4, 60])
@pytest.mark.parametrize(("l2", "l1"), [(0, 0), (0, 2), (3, 1)])
def test_the_regularization_path_holds_each_optimum_in_the_order_asked(family, n, l2, l1):
    problem = random_problem(family, m=40, n=n, l2=l2, l1=l1)
    strengths = [1, 300, 0.05, 8]
    l1_share = l1 / (l1 + l2 or 1)
    for strength, theta in zip(strengths, regularization_path(problem, strengths), strict=True):
        penalised = replace(
            problem, penalty=Penalty((1 - l1_share) * strength, l1_share * strength)
        )
        assert optimality_violation(penalised, theta) < 1e-6
