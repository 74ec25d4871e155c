import numpy as np
import pytest
from numpy.testing import assert_allclose

from logreg.common.errors import UserError
from logreg.core.descent import descend
from logreg.core.problem import Problem
from logreg.core.solvers import newton
from logreg.fitting.families import FAMILIES
from logreg.fitting.solver_registry import safe_learning_rate
from tests.problems import (
    random_problem,
    random_theta,
    sklearn_optimum,
    textbook_cost,
    textbook_gradient,
    with_numbers,
)

every_loss = pytest.mark.parametrize("loss", FAMILIES)


def differences(function, theta, h=1e-5):
    nudges = np.eye(theta.size).reshape(theta.size, *theta.T.shape).mT * h
    return np.array([(function(theta + d) - function(theta - d)) / (2 * h) for d in nudges])


@every_loss
def test_gradient_and_hessian_match_finite_differences(loss):
    problem = random_problem(loss, l2=3)
    theta = random_theta(problem)

    def gradient(at):
        return problem.cost_and_gradient(at)[1].ravel(order="F")

    slopes = differences(lambda at: textbook_cost(problem, at), theta)
    assert_allclose(gradient(theta), slopes, atol=1e-8)
    assert_allclose(problem.hessian(theta), differences(gradient, theta), atol=1e-8)


@every_loss
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("m", "n"), [(7, 1), (50, 0), (30_000, 0), (50, 3), (330_001, 3)])
@pytest.mark.parametrize("size", [1, 1000])
def test_blocks_add_up_to_the_textbook(loss, order, m, n, size):
    problem = random_problem(loss, m, n, l2=3, l1=2)
    problem = with_numbers(problem, np.asarray(problem.X.numbers, order=order))
    problem.X.numbers.flags.writeable = problem.y.flags.writeable = False
    theta = size * random_theta(problem)
    cost, gradient = problem.cost_and_gradient(theta)
    assert cost == pytest.approx(textbook_cost(problem, theta), rel=1e-12)
    assert_allclose(gradient, textbook_gradient(problem, theta), rtol=1e-10, atol=1e-13)


@every_loss
def test_the_core_works_on_plain_arrays(loss):
    given = random_problem(loss, l2=2)
    X = np.column_stack([np.ones(128), given.X.numbers])
    problem = Problem(X, given.y, np.ones(128), given.loss, given.penalty)
    *_, last = descend(problem, newton, given.zero_theta())
    assert last.cost == pytest.approx(textbook_cost(given, sklearn_optimum(given)), rel=1e-12)


@every_loss
def test_the_hessian_adds_up_over_blocks(loss):
    small = random_problem(loss)
    large = small.select_rows(np.tile(np.arange(128), 700), np.ones(128 * 700))
    theta = random_theta(small)
    assert_allclose(large.hessian(theta), small.hessian(theta), atol=1e-12)


@every_loss
def test_costs_of_a_stack(loss):
    problem = random_problem(loss, m=500, l2=1, l1=2)
    thetas = np.array([random_theta(problem, seed) for seed in range(300)])
    assert_allclose(problem.costs(thetas), [textbook_cost(problem, theta) for theta in thetas])


@every_loss
@pytest.mark.parametrize(("m", "n"), [(200, 5), (60, 600)])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_safe_rate_is_two_over_the_greatest_curvature(loss, m, n, intercept):
    problem = random_problem(loss, m, n, l2=5, intercept=intercept)
    design = np.column_stack([np.full(m, intercept), problem.X.numbers])
    bound = {"logistic": 1 / 4, "multinomial": 1 / 2, "linear": 1}[loss]
    exact = 2 * m / (bound * np.linalg.norm(design, 2) ** 2 + 5)
    assert 0.95 * exact < safe_learning_rate(problem) <= exact * (1 + 1e-12)


def test_values_whose_squares_overflow_are_refused():
    problem = random_problem()
    with pytest.raises(UserError, match="too large"):
        safe_learning_rate(with_numbers(problem, problem.X.numbers * 1e200))
