"""Tests each solver against scikit-learn's optimum and against its published update rule."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logreg.common.errors import UserError
from logreg.fitting.records import RunStatus
from logreg.fitting.solver_registry import SOLVERS, safe_learning_rate
from tests.problems import (
    PENALTIES,
    SKLEARN_FAMILIES,
    random_problem,
    run_solver,
    sklearn_optimum,
    textbook_cost,
    textbook_gradient,
    with_numbers,
)

SUPPORTED_SOLVERS_AND_PENALTIES = [
    (solver, penalty)
    for solver in SOLVERS
    for penalty in PENALTIES
    if SOLVERS[solver].l1_step or "l1" not in PENALTIES[penalty]
]


@pytest.mark.parametrize("family", SKLEARN_FAMILIES)
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("solver", "penalty"), SUPPORTED_SOLVERS_AND_PENALTIES)
def test_every_solver_reaches_the_optimum_at_its_default_rate(solver, penalty, family, intercept):
    problem = random_problem(family, intercept=intercept, **PENALTIES[penalty])
    optimum = sklearn_optimum(problem)
    is_noisy = SOLVERS[solver].uses_batches
    run = run_solver(problem, solver, iterations=300 if is_noisy else 1000)
    assert run.cost == pytest.approx(
        textbook_cost(problem, optimum), rel=5e-3 if is_noisy else 1e-8
    )
    assert not run.is_oscillating
    assert intercept or not run.path[:, 0].any()
    if not is_noisy:
        assert run.status is RunStatus.CONVERGED
        # Softmax fixes only the differences between classes.
        contrast = np.diff if family == "multinomial" else np.asarray
        assert_allclose(contrast(run.theta), contrast(optimum), atol=1e-3)
        assert_array_equal(run.theta[1:] == 0, optimum[1:] == 0)


@pytest.mark.parametrize("solver", ["gd", "momentum", "adam"])
def test_steps_follow_the_published_rules(solver):
    problem = random_problem()
    theta = problem.zero_theta()
    mean, mean_square = 0, 0
    for t in range(1, 6):
        g = textbook_gradient(problem, theta)
        mean = 0.9 * mean + 0.1 * g
        mean_square = 0.999 * mean_square + 0.001 * g**2
        adam = mean / (1 - 0.9**t) / (np.sqrt(mean_square / (1 - 0.999**t)) + 1e-8)
        theta = theta - 0.3 * {"gd": g, "momentum": 10 * mean, "adam": adam}[solver]
    assert_allclose(
        run_solver(problem, solver, learning_rate=0.3, iterations=5).theta, theta, rtol=1e-12
    )


def test_one_batch_of_all_rows_is_batch_descent():
    problem = random_problem(l2=2)
    single_batch = run_solver(problem, "sgd", learning_rate=0.5, iterations=10, batch_size=10_000)
    assert_allclose(
        single_batch.path,
        run_solver(problem, "gd", learning_rate=0.5, iterations=10).path,
        atol=1e-14,
    )


def test_the_seed_decides_the_batches():
    first, again, other = (
        run_solver(random_problem(), "sgd", iterations=3, seed=seed).theta for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_single_rows_are_stable_at_the_default_rate():
    run = run_solver(random_problem("linear", n=40), "sgd", batch_size=1, iterations=5)
    assert run.cost < run.costs[0]


@pytest.mark.parametrize("family", SKLEARN_FAMILIES)
@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_the_default_rate_is_round_and_close_below_the_safe_rate(family, scale):
    problem = random_problem(family)
    problem = with_numbers(problem, (problem.X.numbers + 2) * scale)
    run = run_solver(problem, "gd", iterations=100)
    safe_rate = safe_learning_rate(problem)
    min_share = 0.45 if family == "linear" else 0.8
    assert min_share * safe_rate < run.learning_rate < safe_rate
    assert run.learning_rate == float(f"{run.learning_rate:.1e}")
    assert (np.diff(run.costs) < 1e-15).all()


@pytest.mark.parametrize("solver", ["newton", "lbfgs"])
def test_line_searches_cope_with_unscaled_columns(solver):
    problem = random_problem()
    run = run_solver(
        with_numbers(problem, (problem.X.numbers + 5) * [1e-4, 1, 1e3, 1e6]),
        solver,
        learning_rate=7,
    )
    assert (run.status, run.learning_rate) == (RunStatus.CONVERGED, None)
    assert run.cost == pytest.approx(textbook_cost(problem, sklearn_optimum(problem)), rel=1e-8)


def test_a_solver_that_cannot_take_l1_names_those_that_can():
    with pytest.raises(UserError, match=r"Adam cannot .*Batch gradient descent or Newton"):
        run_solver(random_problem(l1=1), "adam")
