from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logreg.core import LOSSES, SOLVERS, Problem, progress, safe_rate, solve, train, train_many
from logreg.core.run import Recorder
from logreg.errors import UserError
from tests.core.problems import PENALTIES, make, reference


@pytest.fixture
def eager(monkeypatch):
    """Progress is reported at every chance."""
    monkeypatch.setattr(progress, "INTERVAL", 0)


def test_a_small_gradient_on_tiny_features_is_not_convergence():
    problem = make()
    assert train(replace(problem, X=problem.X * 1e-9), "gd").status == "unfinished"


def test_the_floor_of_a_long_valley_is_not_convergence():
    problem = make(n=2)
    X = np.column_stack([problem.X[:, 0], problem.X[:, 0] + 1e-7 * problem.X[:, 1]])
    valley = replace(problem, X=X)
    run = train(valley, "gd")
    assert np.abs(valley.cost_and_gradient(run.theta)[1]).max() < 1e-6
    assert run.status == "unfinished"


@pytest.mark.parametrize("solver", ["gd", "momentum", "adam", "newton", "lbfgs"])
@pytest.mark.parametrize("size", [1e-6, 1e6])
def test_the_size_of_the_target_does_not_matter(solver, size):
    problem = make("linear")
    run = train(replace(problem, y=problem.y * size), solver)
    assert run.status == "converged"
    assert_allclose(run.theta / size, reference(problem), atol=1e-4)


@pytest.mark.parametrize("line", [(1, 2), (3, 0), (0, 0)])
@pytest.mark.parametrize("solver", ["gd", "newton", "lbfgs"])
def test_a_perfect_line_converges(line, solver):
    X = make(n=1).X
    run = train(Problem(X, line[0] + line[1] * X[:, 0], LOSSES["linear"]), solver)
    assert run.status == "converged"
    assert_allclose(run.theta[:, 0], line, atol=1e-5)


@pytest.mark.parametrize("solver", SOLVERS)
def test_separable_classes_never_converge(solver):
    problem = make(m=40)
    run = train(replace(problem, y=(problem.X[:, 0] > 0) * 1.0), solver, iterations=200)
    assert run.status == "unfinished"
    assert np.isfinite(run.path).all()
    assert (run.iterations == 200) == SOLVERS[solver].uses_rate


@pytest.mark.parametrize("rate", [5, 1e300])
def test_a_diverged_run_stops_early_and_keeps_its_finite_part(rate):
    run = train(make("linear"), "gd", rate=rate)
    assert run.status == "diverged"
    assert run.iterations < 10
    assert np.isfinite(run.costs).all()
    assert np.isfinite(run.path).all()


def test_a_bouncing_run_goes_on_and_its_records_show_the_bounce():
    problem = make()
    run = train(problem, "gd", rate=5 * safe_rate(problem), iterations=25_000)
    assert (run.status, run.iterations, run.oscillating) == ("unfinished", 25_000, True)
    assert len(run.steps) <= 400
    assert len(run.path) <= 200
    assert_array_equal(run.path_steps[:30], range(30))
    assert (run.steps[-1], run.path_steps[-1]) == (25_000, 25_000)
    assert (np.diff(run.path_steps[:-1]) % 2 == 1).all()
    assert_allclose(problem.costs(run.path[:30]), run.costs[:30])
    assert run.cost == pytest.approx(problem.cost(run.theta))


def test_a_swing_between_two_equal_costs_is_oscillation():
    problem = Problem(np.array([[-1.0], [1.0]]), np.array([1.0, 4.0]), LOSSES["linear"])
    assert train(problem, "gd", rate=2).oscillating
    assert not train(problem, "gd", rate=1e-3).oscillating


def test_thinning_keeps_every_spike_and_dip():
    costs = np.linspace(2, 1, 100_000)
    marked = [77, 4_000, 19_990, 50_001, 99_000]
    costs[marked] = [9, 0.1, 8, 0.2, 7]
    recorder = Recorder(rate=1)
    for cost in costs:
        recorder.add(cost)
    run = recorder.run(np.zeros((1, 1)), "unfinished", 0)
    assert set(marked) <= set(run.steps)
    assert_array_equal(run.costs, costs[run.steps])


@pytest.mark.usefixtures("eager")
def test_progress_shows_the_run_so_far_and_can_stop_it():
    run = train(make(), "gd", rate=0.1, on_progress=lambda so_far: so_far().iterations == 7)
    assert (run.status, run.iterations) == ("unfinished", 7)
    assert_array_equal(run.path, train(make(), "gd", rate=0.1, iterations=7).path)
    stopped = solve(make(), on_progress=lambda so_far: so_far().iterations == 1)
    assert (stopped.status, stopped.iterations) == ("unfinished", 1)


@pytest.mark.usefixtures("eager")
def test_one_request_to_stop_is_enough_while_convergence_is_being_confirmed():
    last = train(make(), "gd").iterations
    run = train(make(), "gd", on_progress=lambda so_far: so_far().iterations == last)
    assert (run.status, run.iterations) == ("unfinished", last)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_target_whose_squares_overflow_is_refused(solver):
    problem = make("linear")
    with pytest.raises(UserError, match="target"):
        train(replace(problem, y=problem.y * 1e200), solver)


@pytest.mark.usefixtures("eager")
def test_a_pass_of_mini_batches_can_be_cancelled():
    seen = []

    def cancel(so_far):
        seen.append(so_far().iterations)
        if len(seen) == 20:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        train(make(), "sgd", batch_size=1, on_progress=cancel)
    assert set(seen) == {0}


@pytest.mark.usefixtures("eager")
def test_many_rates_can_be_cancelled():
    with pytest.raises(ZeroDivisionError):
        train_many(make(), "gd", [0.1], iterations=10, on_progress=lambda: 1 / 0)


@pytest.mark.parametrize("loss", LOSSES)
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
    problem = make(loss, m, **PENALTIES[penalty])
    rates = [0.3, 1e-3, 1e308, 0.05, 1e9]
    runs = train_many(problem, solver, rates, iterations=iterations)
    for rate, run in zip(rates, runs, strict=True):
        alone = train(problem, solver, rate=rate, iterations=iterations)
        for field in ("status", "iterations", "rate", "oscillating"):
            assert getattr(run, field) == getattr(alone, field)
        assert_array_equal(run.path_steps, alone.path_steps)
        assert_allclose(run.path, alone.path, rtol=1e-6, atol=1e-9)
        assert_allclose(run.costs[[0, -1]], alone.costs[[0, -1]], rtol=1e-9)
