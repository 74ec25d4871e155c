"""Tests how a training run ends, what it records, and how it reports progress."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logreg.common import progress
from logreg.common.errors import UserError
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.families import FAMILIES
from logreg.fitting.optimum import solve
from logreg.fitting.records import RunRecorder, RunStatus
from logreg.fitting.solver_registry import SOLVERS, safe_learning_rate
from logreg.fitting.training import train, train_many
from tests.problems import (
    PENALTIES,
    problem_from_arrays,
    random_problem,
    run_solver,
    sklearn_optimum,
    with_numbers,
)


@pytest.fixture
def report_at_every_tick(monkeypatch):
    """Make every `tick` call the progress listener."""
    monkeypatch.setattr(progress, "INTERVAL", 0)


def test_a_small_gradient_on_tiny_features_is_not_convergence():
    problem = random_problem()
    assert (
        run_solver(with_numbers(problem, problem.X.numbers * 1e-9), "gd").status
        is RunStatus.UNFINISHED
    )


def test_the_floor_of_a_long_valley_is_not_convergence():
    problem = random_problem(n=2)
    X = np.column_stack(
        [problem.X.numbers[:, 0], problem.X.numbers[:, 0] + 1e-7 * problem.X.numbers[:, 1]]
    )
    valley = with_numbers(problem, X)
    run = run_solver(valley, "gd")
    assert np.abs(valley.cost_and_gradient(run.theta)[1]).max() < 1e-6
    assert run.status is RunStatus.UNFINISHED


@pytest.mark.parametrize("solver", ["gd", "momentum", "adam", "newton", "lbfgs"])
@pytest.mark.parametrize("size", [1e-6, 1e6])
def test_the_size_of_the_target_does_not_matter(solver, size):
    problem = random_problem("linear")
    run = run_solver(replace(problem, y=problem.y * size), solver)
    assert run.status is RunStatus.CONVERGED
    assert_allclose(run.theta / size, sklearn_optimum(problem), atol=1e-4)


@pytest.mark.parametrize("coefficients", [(1, 2), (3, 0), (0, 0)])
@pytest.mark.parametrize("solver", ["gd", "newton", "lbfgs"])
def test_a_perfect_linear_fit_converges(coefficients, solver):
    X = random_problem(n=1).X.numbers
    run = run_solver(
        problem_from_arrays(X, coefficients[0] + coefficients[1] * X[:, 0], "linear"), solver
    )
    assert run.status is RunStatus.CONVERGED
    assert_allclose(run.theta[:, 0], coefficients, atol=1e-5)


@pytest.mark.parametrize("solver", SOLVERS)
def test_separable_classes_never_converge(solver):
    problem = random_problem(m=40)
    run = run_solver(
        replace(problem, y=(problem.X.numbers[:, :1] > 0) * 1.0), solver, iterations=200
    )
    assert run.status is RunStatus.UNFINISHED
    assert np.isfinite(run.path).all()
    assert (run.iterations == 200) == SOLVERS[solver].uses_learning_rate


@pytest.mark.parametrize("learning_rate", [5, 1e300])
def test_a_diverged_run_stops_early_and_keeps_its_finite_part(learning_rate):
    run = run_solver(random_problem("linear"), "gd", learning_rate=learning_rate)
    assert run.status is RunStatus.DIVERGED
    assert run.iterations < 10
    assert np.isfinite(run.costs).all()
    assert np.isfinite(run.path).all()


def test_an_oscillating_run_continues_and_its_records_show_the_oscillation():
    problem = random_problem()
    run = run_solver(
        problem, "gd", learning_rate=5 * safe_learning_rate(problem), iterations=25_000
    )
    assert (run.status, run.iterations, run.is_oscillating) == (RunStatus.UNFINISHED, 25_000, True)
    assert len(run.cost_iterations) <= 400
    assert len(run.path) <= 200
    assert_array_equal(run.path_iterations[:30], range(30))
    assert (run.cost_iterations[-1], run.path_iterations[-1]) == (25_000, 25_000)
    assert (np.diff(run.path_iterations[:-1]) % 2 == 1).all()
    assert_allclose(problem.costs(run.path[:30]), run.costs[:30])
    assert run.cost == pytest.approx(problem.cost(run.theta))


def test_a_swing_between_two_equal_costs_is_oscillation():
    problem = problem_from_arrays(np.array([[-1.0], [1.0]]), np.array([1.0, 4.0]), "linear")
    assert run_solver(problem, "gd", learning_rate=2).is_oscillating
    assert not run_solver(problem, "gd", learning_rate=1e-3).is_oscillating


def test_downsampling_keeps_every_spike_and_dip():
    costs = np.linspace(2, 1, 100_000)
    extremes = [77, 4_000, 19_990, 50_001, 99_000]
    costs[extremes] = [9, 0.1, 8, 0.2, 7]
    recorder = RunRecorder(learning_rate=1, schedule=())
    for cost in costs:
        recorder.add(cost, np.zeros((1, 1)))
    run = recorder.to_run()
    assert set(extremes) <= set(run.cost_iterations)
    assert_array_equal(run.costs, costs[run.cost_iterations])


@pytest.mark.usefixtures("report_at_every_tick")
def test_progress_shows_the_run_so_far_and_can_stop_it():
    run = run_solver(
        random_problem(),
        "gd",
        learning_rate=0.1,
        on_progress=lambda run_so_far, *_: run_so_far().iterations == 7,
    )
    assert (run.status, run.iterations) == (RunStatus.UNFINISHED, 7)
    assert_array_equal(
        run.path, run_solver(random_problem(), "gd", learning_rate=0.1, iterations=7).path
    )


def test_a_run_does_not_look_for_the_optimum_itself(monkeypatch):
    problem = random_problem()
    min_cost = solve(problem).cost
    monkeypatch.setattr(BlockedProblem, "hessian", pytest.fail)
    assert train(problem, "gd", min_cost).status is RunStatus.CONVERGED
    assert train(problem, "gd", 0.99 * min_cost).status is RunStatus.UNFINISHED


def test_a_large_run_repeats_exactly():
    first, again = (
        run_solver(random_problem(m=130_000, n=50), "gd", iterations=5) for _ in range(2)
    )
    assert_array_equal(first.path, again.path)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_target_whose_squares_overflow_is_refused(solver):
    problem = random_problem("linear")
    with pytest.raises(UserError, match="target"):
        run_solver(replace(problem, y=problem.y * 1e200), solver)


@pytest.mark.usefixtures("report_at_every_tick")
def test_a_pass_of_mini_batches_can_be_cancelled():
    iterations_seen = []

    def cancel(run_so_far, *_):
        iterations_seen.append(run_so_far().iterations)
        if len(iterations_seen) == 20:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        run_solver(random_problem(), "sgd", batch_size=1, on_progress=cancel)
    assert set(iterations_seen) == {0}


@pytest.mark.usefixtures("report_at_every_tick")
def test_many_rates_can_be_cancelled():
    with pytest.raises(ZeroDivisionError), progress.report_to(lambda _: 1 / 0):
        train_many(random_problem(), "gd", None, [0.1], iterations=10)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("solver", "penalty", "m", "iterations"),
    [
        ("gd", "none", 128, 2_100),
        ("gd", "elastic", 128, 200),
        ("gd", "l2", 9_000, 20),
        ("momentum", "l2", 128, 400),
        ("adam", "none", 128, 400),
    ],
)
def test_many_rates_at_once_equal_one_at_a_time(family, solver, penalty, m, iterations):
    problem = random_problem(family, m, **PENALTIES[penalty])
    learning_rates = [0.3, 1e-3, 1e308, 0.05, 1e9]
    runs = train_many(problem, solver, solve(problem).cost, learning_rates, iterations=iterations)
    for learning_rate, run in zip(learning_rates, runs, strict=True):
        single_run = run_solver(problem, solver, learning_rate=learning_rate, iterations=iterations)
        for field in ("status", "iterations", "learning_rate", "is_oscillating"):
            assert getattr(run, field) == getattr(single_run, field)
        assert_array_equal(run.path_iterations, single_run.path_iterations)
        assert_allclose(run.path, single_run.path, rtol=1e-6, atol=1e-9)
        assert_allclose(run.costs[[0, -1]], single_run.costs[[0, -1]], rtol=1e-9)


@pytest.mark.parametrize("tol", [0, 1e-8])
def test_an_infinite_min_cost_lets_the_gradient_alone_decide(tol):
    assert train(random_problem(), "newton", np.inf, tol=tol).status is RunStatus.CONVERGED
