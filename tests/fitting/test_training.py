from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logreg.common import progress
from logreg.common.errors import UserError
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.families import FAMILIES
from logreg.fitting.optimum import solve
from logreg.fitting.records import RunRecorder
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
def eager(monkeypatch):
    """Progress is reported at every chance."""
    monkeypatch.setattr(progress, "INTERVAL", 0)


def test_a_small_gradient_on_tiny_features_is_not_convergence():
    problem = random_problem()
    assert run_solver(with_numbers(problem, problem.X.numbers * 1e-9), "gd").status == "unfinished"


def test_the_floor_of_a_long_valley_is_not_convergence():
    problem = random_problem(n=2)
    X = np.column_stack(
        [problem.X.numbers[:, 0], problem.X.numbers[:, 0] + 1e-7 * problem.X.numbers[:, 1]]
    )
    valley = with_numbers(problem, X)
    found = run_solver(valley, "gd")
    assert np.abs(valley.cost_and_gradient(found.theta)[1]).max() < 1e-6
    assert found.status == "unfinished"


@pytest.mark.parametrize("solver", ["gd", "momentum", "adam", "newton", "lbfgs"])
@pytest.mark.parametrize("size", [1e-6, 1e6])
def test_the_size_of_the_target_does_not_matter(solver, size):
    problem = random_problem("linear")
    found = run_solver(replace(problem, y=problem.y * size), solver)
    assert found.status == "converged"
    assert_allclose(found.theta / size, sklearn_optimum(problem), atol=1e-4)


@pytest.mark.parametrize("line", [(1, 2), (3, 0), (0, 0)])
@pytest.mark.parametrize("solver", ["gd", "newton", "lbfgs"])
def test_a_perfect_line_converges(line, solver):
    X = random_problem(n=1).X.numbers
    found = run_solver(problem_from_arrays(X, line[0] + line[1] * X[:, 0], "linear"), solver)
    assert found.status == "converged"
    assert_allclose(found.theta[:, 0], line, atol=1e-5)


@pytest.mark.parametrize("solver", SOLVERS)
def test_separable_classes_never_converge(solver):
    problem = random_problem(m=40)
    found = run_solver(
        replace(problem, y=(problem.X.numbers[:, :1] > 0) * 1.0), solver, iterations=200
    )
    assert found.status == "unfinished"
    assert np.isfinite(found.path).all()
    assert (found.iterations == 200) == SOLVERS[solver].uses_learning_rate


@pytest.mark.parametrize("rate", [5, 1e300])
def test_a_diverged_run_stops_early_and_keeps_its_finite_part(rate):
    found = run_solver(random_problem("linear"), "gd", learning_rate=rate)
    assert found.status == "diverged"
    assert found.iterations < 10
    assert np.isfinite(found.costs).all()
    assert np.isfinite(found.path).all()


def test_a_bouncing_run_goes_on_and_its_records_show_the_bounce():
    problem = random_problem()
    found = run_solver(
        problem, "gd", learning_rate=5 * safe_learning_rate(problem), iterations=25_000
    )
    assert (found.status, found.iterations, found.is_oscillating) == ("unfinished", 25_000, True)
    assert len(found.cost_iterations) <= 400
    assert len(found.path) <= 200
    assert_array_equal(found.path_iterations[:30], range(30))
    assert (found.cost_iterations[-1], found.path_iterations[-1]) == (25_000, 25_000)
    assert (np.diff(found.path_iterations[:-1]) % 2 == 1).all()
    assert_allclose(problem.costs(found.path[:30]), found.costs[:30])
    assert found.cost == pytest.approx(problem.cost(found.theta))


def test_a_swing_between_two_equal_costs_is_oscillation():
    problem = problem_from_arrays(np.array([[-1.0], [1.0]]), np.array([1.0, 4.0]), "linear")
    assert run_solver(problem, "gd", learning_rate=2).is_oscillating
    assert not run_solver(problem, "gd", learning_rate=1e-3).is_oscillating


def test_thinning_keeps_every_spike_and_dip():
    costs = np.linspace(2, 1, 100_000)
    marked = [77, 4_000, 19_990, 50_001, 99_000]
    costs[marked] = [9, 0.1, 8, 0.2, 7]
    recorder = RunRecorder(1, ())
    for cost in costs:
        recorder.add(cost, np.zeros((1, 1)))
    found = recorder.to_run()
    assert set(marked) <= set(found.cost_iterations)
    assert_array_equal(found.costs, costs[found.cost_iterations])


@pytest.mark.usefixtures("eager")
def test_progress_shows_the_run_so_far_and_can_stop_it():
    found = run_solver(
        random_problem(),
        "gd",
        learning_rate=0.1,
        on_progress=lambda so_far, *_: so_far().iterations == 7,
    )
    assert (found.status, found.iterations) == ("unfinished", 7)
    assert_array_equal(
        found.path, run_solver(random_problem(), "gd", learning_rate=0.1, iterations=7).path
    )


def test_a_run_does_not_look_for_the_optimum_itself(monkeypatch):
    problem = random_problem()
    lowest = solve(problem).cost
    monkeypatch.setattr(BlockedProblem, "hessian", pytest.fail)
    assert train(problem, "gd", lowest).status == "converged"
    assert train(problem, "gd", 0.99 * lowest).status == "unfinished"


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


@pytest.mark.usefixtures("eager")
def test_a_pass_of_mini_batches_can_be_cancelled():
    seen = []

    def cancel(so_far, *_):
        seen.append(so_far().iterations)
        if len(seen) == 20:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        run_solver(random_problem(), "sgd", batch_size=1, on_progress=cancel)
    assert set(seen) == {0}


@pytest.mark.usefixtures("eager")
def test_many_rates_can_be_cancelled():
    with pytest.raises(ZeroDivisionError), progress.report_to(lambda _: 1 / 0):
        train_many(random_problem(), "gd", None, [0.1], iterations=10)


@pytest.mark.parametrize("loss", FAMILIES)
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
def test_many_rates_at_once_equal_one_at_a_time(loss, solver, penalty, m, iterations):
    problem = random_problem(loss, m, **PENALTIES[penalty])
    rates = [0.3, 1e-3, 1e308, 0.05, 1e9]
    runs = train_many(problem, solver, solve(problem).cost, rates, iterations=iterations)
    for rate, found in zip(rates, runs, strict=True):
        alone = run_solver(problem, solver, learning_rate=rate, iterations=iterations)
        for field in ("status", "iterations", "learning_rate", "is_oscillating"):
            assert getattr(found, field) == getattr(alone, field)
        assert_array_equal(found.path_iterations, alone.path_iterations)
        assert_allclose(found.path, alone.path, rtol=1e-6, atol=1e-9)
        assert_allclose(found.costs[[0, -1]], alone.costs[[0, -1]], rtol=1e-9)


@pytest.mark.parametrize("tol", [0, 1e-8])
def test_before_the_optimum_is_known_any_cost_is_low_enough(tol):
    assert train(random_problem(), "newton", np.inf, tol=tol).status == "converged"
