"""Tests the cost and the solvers of every family, against the cost as a textbook writes it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from statsmodels.tools.numdiff import approx_fprime

from logreg.fitting.families import FAMILIES
from logreg.fitting.optimum import solve
from logreg.fitting.records import RunStatus
from logreg.fitting.solver_registry import SOLVERS
from tests.problems import (
    PENALTIES,
    random_problem,
    random_theta,
    run_solver,
    textbook_cost,
    with_numbers,
)

pytestmark = pytest.mark.parametrize("family", FAMILIES)


def as_theta(problem, entries):
    return entries.reshape(problem.zero_theta().shape, order="F")


def test_the_cost_and_gradient_of_one_theta_and_of_a_stack(family):
    problem = random_problem(family, l2=3)
    thetas = np.stack([random_theta(problem, seed) / 2 for seed in range(3)])
    for theta, *stacked in zip(thetas, *problem.cost_and_gradient(thetas), strict=True):
        expected = approx_fprime(
            theta.T.ravel(),
            lambda point: textbook_cost(problem, as_theta(problem, point)),
            1e-5,
            centered=True,
        )
        for cost, gradient in (stacked, problem.cost_and_gradient(theta)):
            assert cost == pytest.approx(textbook_cost(problem, theta))
            assert_allclose(gradient.T.ravel(), expected, atol=1e-7)


def test_the_hessian_at_the_optimum(family):
    problem = random_problem(family, l2=3)
    theta = solve(problem).theta

    def gradient(entries):
        return problem.cost_and_gradient(as_theta(problem, entries))[1].T.ravel()

    expected = approx_fprime(theta.T.ravel(), gradient, 1e-5, centered=True)
    assert_allclose(problem.hessian(theta), expected, atol=1e-7)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_a_general_optimiser_finds_no_lower_cost(family, penalty):
    problem = random_problem(family, **PENALTIES[penalty])
    run = solve(problem)
    search = optimize.minimize(
        lambda point: textbook_cost(problem, as_theta(problem, point)),
        run.theta.T.ravel(),
        method="Powell",
    )
    assert run.status is RunStatus.CONVERGED
    assert search.fun == pytest.approx(run.cost, rel=1e-12)


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_reaches_the_optimum_at_its_default_rate(family, solver):
    problem = random_problem(family, **PENALTIES["elastic" if SOLVERS[solver].l1_step else "l2"])
    run = run_solver(problem, solver)
    if SOLVERS[solver].uses_batches:
        assert run.cost == pytest.approx(solve(problem).cost, rel=0.01)
    else:
        assert run.status is RunStatus.CONVERGED


def test_the_null_model_predicts_the_mean_and_is_best_without_terms(family):
    problem = random_problem(family, n=0)
    assert_allclose(problem.predict(problem.null_theta())[0], problem.y.mean(axis=0))
    assert_allclose(problem.cost_and_gradient(problem.null_theta())[1], 0, atol=1e-12)


@pytest.mark.parametrize("penalty", ["l2", "elastic"])
def test_more_terms_than_rows(family, penalty):
    problem = random_problem(family, m=40, n=120, **PENALTIES[penalty])
    descent = run_solver(problem, "gd", iterations=20_000)
    assert descent.status is RunStatus.CONVERGED
    assert_allclose(solve(problem).theta[1:], descent.theta[1:], atol=1e-3)


def test_a_repeated_column_changes_no_prediction(family):
    problem = random_problem(family)
    repeated = with_numbers(problem, problem.X.numbers[:, [0, 1, 2, 3, 0]])
    assert_allclose(
        repeated.predict(solve(repeated).theta), problem.predict(solve(problem).theta), atol=1e-8
    )
