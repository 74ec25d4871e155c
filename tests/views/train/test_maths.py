"""The Maths panel shows the same numbers as the run, and as gradient descent in plain NumPy."""

import numpy as np
import pytest

from logreg.fitting.solver_registry import SOLVERS
from logreg.views.train.maths import MathsView
from tests.tables import experiment_on_customers
from tests.views.descent_by_hand import LEARNING_RATE, X, student_descent, textbook_experiment


def test_the_panel_shows_an_iterations_numbers_and_the_code_that_ran():
    maths = MathsView(textbook_experiment())
    theta, _ = student_descent(iterations=3)
    next_theta, costs = student_descent(iterations=4)
    gradient = (theta - next_theta) / LEARNING_RATE
    readouts = maths.readouts(3)
    for value in (costs[3], *theta, *next_theta, *gradient):
        assert f"{value:#.6g}" in readouts["maths"]
    assert f"h = {1 / (1 + np.exp(-X[0] @ theta)):#.6g}" in readouts["worked"]
    assert "state.theta - rate * state.gradient" in maths.source_code


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
@pytest.mark.parametrize("solver", SOLVERS)
def test_the_table_of_iterations_agrees_with_the_run(solver, target):
    experiment = experiment_on_customers(target, solver=solver, iterations=40, degree=2)
    run = experiment.training.run
    maths = MathsView(experiment)
    build_table = maths.iteration_table_builder()
    table = build_table()
    assert list(table.step) == list(range(run.iterations + 1))
    assert table.J.to_numpy() == pytest.approx(run.costs)
    assert table.filter(like="theta").iloc[-1].to_numpy() == pytest.approx(run.theta.T.ravel())
    coefficient = experiment.training.model_with(run.theta).coefficients[1, 0]
    assert f"{coefficient:#.6g}" in maths.readouts(run.iterations)["units"]
