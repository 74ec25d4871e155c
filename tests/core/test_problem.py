"""Tests the cost, its gradient and its Hessian, on plain arrays and in blocks of rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from logreg.common.errors import UserError
from logreg.core.descent import descend
from logreg.core.problem import Problem
from logreg.core.solvers import newton
from logreg.fitting.solver_registry import safe_learning_rate
from tests.problems import (
    SKLEARN_FAMILIES,
    random_problem,
    random_theta,
    sklearn_optimum,
    textbook_cost,
    textbook_gradient,
    with_numbers,
)

every_family = pytest.mark.parametrize("family", SKLEARN_FAMILIES)


def central_differences(function, theta, h=1e-5):
    """Estimate the derivative of `function` for each entry of theta.T.ravel()."""
    offsets = np.eye(theta.size).reshape(theta.size, *theta.T.shape).mT * h
    return np.array(
        [(function(theta + offset) - function(theta - offset)) / (2 * h) for offset in offsets]
    )


@every_family
def test_gradient_and_hessian_match_finite_differences(family):
    problem = random_problem(family, l2=3)
    theta = random_theta(problem)

    def gradient(point):
        return problem.cost_and_gradient(point)[1].ravel(order="F")

    expected_gradient = central_differences(lambda point: textbook_cost(problem, point), theta)
    assert_allclose(gradient(theta), expected_gradient, atol=1e-8)
    assert_allclose(problem.hessian(theta), central_differences(gradient, theta), atol=1e-8)


@every_family
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("m", "n"), [(7, 1), (50, 0), (30_000, 0), (50, 3), (330_001, 3)])
@pytest.mark.parametrize("size", [1, 1000])
def test_blocks_add_up_to_the_textbook(family, order, m, n, size):
    problem = random_problem(family, m, n, l2=3, l1=2)
    problem = with_numbers(problem, np.asarray(problem.X.numbers, order=order))
    problem.X.numbers.flags.writeable = problem.y.flags.writeable = False
    theta = size * random_theta(problem)
    cost, gradient = problem.cost_and_gradient(theta)
    assert cost == pytest.approx(textbook_cost(problem, theta), rel=1e-12)
    assert_allclose(gradient, textbook_gradient(problem, theta), rtol=1e-10, atol=1e-13)


@every_family
def test_the_core_works_on_plain_arrays(family):
    blocked = random_problem(family, l2=2)
    X = np.column_stack([np.ones(128), blocked.X.numbers])
    problem = Problem(X, blocked.y, np.ones(128), blocked.loss, blocked.penalty)
    *_, last_state = descend(problem, newton, blocked.zero_theta())
    assert last_state.cost == pytest.approx(
        textbook_cost(blocked, sklearn_optimum(blocked)), rel=1e-12
    )


@every_family
def test_the_hessian_adds_up_over_blocks(family):
    small = random_problem(family)
    large = small.select_rows(np.tile(np.arange(128), 700), np.ones(128 * 700))
    theta = random_theta(small)
    assert_allclose(large.hessian(theta), small.hessian(theta), atol=1e-12)


@every_family
def test_a_stack_of_thetas_gives_the_cost_of_each(family):
    problem = random_problem(family, m=500, l2=1, l1=2)
    thetas = np.array([random_theta(problem, seed) for seed in range(300)])
    assert_allclose(problem.costs(thetas), [textbook_cost(problem, theta) for theta in thetas])


@every_family
@pytest.mark.parametrize(("m", "n"), [(200, 5), (60, 600)])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_safe_rate_is_two_over_the_lipschitz_constant(family, m, n, intercept):
    problem = random_problem(family, m, n, l2=5, intercept=intercept)
    design = np.column_stack([np.full(m, intercept), problem.X.numbers])
    max_curvature = {"logistic": 1 / 4, "multinomial": 1 / 2, "linear": 1}[family]
    exact = 2 * m / (max_curvature * np.linalg.norm(design, 2) ** 2 + 5)
    assert 0.95 * exact < safe_learning_rate(problem) <= exact * (1 + 1e-12)


def test_values_whose_squares_overflow_are_refused():
    problem = random_problem()
    with pytest.raises(UserError, match="too large"):
        safe_learning_rate(with_numbers(problem, problem.X.numbers * 1e200))
