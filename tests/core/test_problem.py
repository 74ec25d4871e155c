from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from logreg.core import LOSSES, blocks, safe_rate
from logreg.errors import UserError
from tests.core.problems import make, random_theta, textbook_cost

every_loss = pytest.mark.parametrize("loss", LOSSES)


def differences(function, theta, h=1e-5):
    nudges = np.eye(theta.size).reshape(theta.size, *theta.T.shape).mT * h
    return np.array([(function(theta + d) - function(theta - d)) / (2 * h) for d in nudges])


@every_loss
def test_gradient_and_hessian_match_finite_differences(loss):
    problem = make(loss, l2=3)
    theta = random_theta(problem)

    def gradient(at):
        return problem.cost_and_gradient(at)[1].ravel(order="F")

    slopes = differences(lambda at: textbook_cost(problem, at), theta)
    assert_allclose(gradient(theta), slopes, atol=1e-8)
    assert_allclose(problem.hessian(theta), differences(gradient, theta), atol=1e-8)


@every_loss
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("m", "n"), [(1, 1), (50, 0), (30_000, 0), (50, 3), (330_001, 3)])
@pytest.mark.parametrize("size", [1, 1000])
def test_the_fast_path_equals_the_textbook(loss, order, m, n, size):
    problem = make(loss, m, n, l2=3, l1=2)
    problem = replace(problem, X=np.asarray(problem.X, order=order))
    problem.X.flags.writeable = problem.y.flags.writeable = False
    theta = size * random_theta(problem)
    expected = problem.loss.gradient(problem.X, problem.y, theta)
    expected[1:] += 3 / m * theta[1:]
    cost, gradient = problem.cost_and_gradient(theta)
    assert cost == pytest.approx(textbook_cost(problem, theta), rel=1e-12)
    assert problem.cost(theta) == pytest.approx(cost, rel=1e-12)
    assert_allclose(gradient, expected, rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize(("n", "stall"), [(10, 0), (50, 0), (50, np.inf)])
def test_threads_change_nothing(monkeypatch, n, stall):
    problem = make(m=1_500_000 // n, n=n)
    theta = random_theta(problem)
    cost, gradient = problem.cost_and_gradient(theta)
    for name, value in {"THREADED_FROM_CELLS": 0, "THREADS": 3, "STALL": stall}.items():
        monkeypatch.setattr(blocks, name, value)
    assert problem.cost_and_gradient(theta)[0] == pytest.approx(cost, rel=1e-13)
    assert_allclose(problem.cost_and_gradient(theta)[1], gradient, atol=1e-14)
    assert not np.isfinite(problem.cost_and_gradient(theta * 1e307)[0])  # and no thread warns


@every_loss
def test_the_hessian_adds_up_over_blocks(loss):
    small = make(loss)
    large = replace(small, X=np.tile(small.X, (700, 1)), y=np.tile(small.y, 700))
    theta = random_theta(small)
    assert_allclose(large.hessian(theta), small.hessian(theta), atol=1e-12)


@every_loss
def test_costs_of_a_stack(loss):
    problem = make(loss, m=500, l2=1, l1=2)
    thetas = np.array([random_theta(problem, seed) for seed in range(300)])
    assert_allclose(problem.costs(thetas), [textbook_cost(problem, theta) for theta in thetas])


@every_loss
@pytest.mark.parametrize(("m", "n"), [(200, 5), (60, 600)])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_safe_rate_is_two_over_the_greatest_curvature(loss, m, n, intercept):
    problem = make(loss, m, n, l2=5, intercept=intercept)
    design = np.column_stack([np.full(m, intercept), problem.X])
    bound = {"logistic": 1 / 4, "multinomial": 1 / 2, "linear": 1}[loss]
    exact = 2 * m / (bound * np.linalg.norm(design, 2) ** 2 + 5)
    assert 0.95 * exact < safe_rate(problem) <= exact * (1 + 1e-12)


def test_values_whose_squares_overflow_are_refused():
    problem = make()
    with pytest.raises(UserError, match="too large"):
        safe_rate(replace(problem, X=problem.X * 1e200))
