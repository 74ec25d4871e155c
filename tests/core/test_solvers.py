import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logreg.common.errors import UserError
from logreg.fitting.families import FAMILIES
from logreg.fitting.solver_registry import SOLVERS, safe_learning_rate
from tests.problems import (
    PENALTIES,
    random_problem,
    run_solver,
    sklearn_optimum,
    textbook_cost,
    textbook_gradient,
    with_numbers,
)

COMBINATIONS = [
    (solver, penalty)
    for solver in SOLVERS
    for penalty in PENALTIES
    if SOLVERS[solver].l1_step or "l1" not in PENALTIES[penalty]
]


@pytest.mark.parametrize("loss", FAMILIES)
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("solver", "penalty"), COMBINATIONS)
def test_every_solver_reaches_the_optimum_at_its_default_rate(solver, penalty, loss, intercept):
    problem = random_problem(loss, intercept=intercept, **PENALTIES[penalty])
    optimum, noisy = sklearn_optimum(problem), SOLVERS[solver].uses_batches
    found = run_solver(problem, solver, iterations=300 if noisy else 1000)
    assert found.cost == pytest.approx(textbook_cost(problem, optimum), rel=5e-3 if noisy else 1e-8)
    assert not found.is_oscillating
    assert intercept or not found.path[:, 0].any()
    if not noisy:
        assert found.status == "converged"
        # Softmax fixes only the differences between classes.
        contrast = np.diff if loss == "multinomial" else np.asarray
        assert_allclose(contrast(found.theta), contrast(optimum), atol=1e-3)
        assert_array_equal(found.theta[1:] == 0, optimum[1:] == 0)


@pytest.mark.parametrize("solver", ["gd", "momentum", "adam"])
def test_steps_follow_the_published_rules(solver):
    problem = random_problem()
    theta, mean, square = problem.zero_theta(), 0, 0
    for t in range(1, 6):
        g = textbook_gradient(problem, theta)
        mean, square = 0.9 * mean + 0.1 * g, 0.999 * square + 0.001 * g**2
        adam = mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
        theta = theta - 0.3 * {"gd": g, "momentum": 10 * mean, "adam": adam}[solver]
    assert_allclose(
        run_solver(problem, solver, learning_rate=0.3, iterations=5).theta, theta, rtol=1e-12
    )


def test_one_batch_of_all_rows_is_batch_descent():
    problem = random_problem(l2=2)
    whole = run_solver(problem, "sgd", learning_rate=0.5, iterations=10, batch_size=10_000)
    assert_allclose(
        whole.path, run_solver(problem, "gd", learning_rate=0.5, iterations=10).path, atol=1e-14
    )


def test_the_seed_decides_the_batches():
    first, again, other = (
        run_solver(random_problem(), "sgd", iterations=3, seed=s).theta for s in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_single_rows_are_stable_at_the_default_rate():
    found = run_solver(random_problem("linear", n=40), "sgd", batch_size=1, iterations=5)
    assert found.cost < found.costs[0]


@pytest.mark.parametrize("loss", FAMILIES)
@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_the_default_rate_is_round_safe_and_not_timid(loss, scale):
    problem = random_problem(loss)
    problem = with_numbers(problem, (problem.X.numbers + 2) * scale)
    found = run_solver(problem, "gd", iterations=100)
    assert (
        (0.45 if loss == "linear" else 0.8) * safe_learning_rate(problem)
        < found.learning_rate
        < safe_learning_rate(problem)
    )
    assert found.learning_rate == float(f"{found.learning_rate:.1e}")
    assert (np.diff(found.costs) < 1e-15).all()


@pytest.mark.parametrize("solver", ["newton", "lbfgs"])
def test_line_searches_cope_with_unscaled_columns(solver):
    problem = random_problem()
    found = run_solver(
        with_numbers(problem, (problem.X.numbers + 5) * [1e-4, 1, 1e3, 1e6]),
        solver,
        learning_rate=7,
    )
    assert (found.status, found.learning_rate) == ("converged", None)
    assert found.cost == pytest.approx(textbook_cost(problem, sklearn_optimum(problem)), rel=1e-8)


def test_a_solver_that_cannot_take_l1_names_those_that_can():
    with pytest.raises(UserError, match=r"Adam cannot .*Batch gradient descent or Newton"):
        run_solver(random_problem(l1=1), "adam")
