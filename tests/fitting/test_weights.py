"""Tests that a row of weight k acts like k copies of that row, from the cost to the metrics."""

from dataclasses import astuple, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from logreg.analysis import baseline_comparison, diagnostics, inference, metrics
from logreg.analysis.baseline import fit_baseline
from logreg.analysis.threshold import choose_threshold
from logreg.core.problem import Penalty
from logreg.data.target import Target
from logreg.fitting.families import FAMILIES
from logreg.fitting.firth import fit_firth
from logreg.fitting.optimum import solve
from logreg.fitting.separation import find_optimum
from logreg.model.fitted import FinalFit, FitMethod, Model
from logreg.settings import Settings
from tests.problems import (
    coded_and_dense_problems,
    problem_from_arrays,
    random_problem,
    random_theta,
    run_solver,
)

every_family = pytest.mark.parametrize("family", FAMILIES)


def weighted_and_copied(problem, min_count=1):
    """Give each row a random count, and return two versions: with weights and with copies."""
    counts = np.random.default_rng(2).integers(min_count, 5, len(problem.y))
    copies = np.arange(len(counts)).repeat(counts)
    return replace(problem, weights=1.0 * counts), problem.select_rows(copies, np.ones(len(copies)))


def assert_same_numbers(compute, problems, tolerance=1e-8):
    """Assert that `compute`, which returns or yields arrays, gives the same for both problems."""
    weighted, copied = (
        np.hstack([np.ravel(part) for part in compute(problem)]) for problem in problems
    )
    assert_allclose(weighted, copied, rtol=tolerance, atol=tolerance)


def make_final_fit(problem, method):
    """Fit the problem and wrap it in a `FinalFit`, which has no encoding and no notes."""
    theta = fit_firth(problem).theta if method is FitMethod.FIRTH else solve(problem).theta
    model = Model(Target("y", problem.loss, tuple("abcd"[: problem.y.shape[1]])), None, theta)
    return FinalFit(
        model=model,
        problem=problem,
        method=method,
        cost=problem.cost(theta),
        is_separated=False,
        has_more_terms_than_rows=False,
        term_notes=(),
        method_notes=(),
    )


@every_family
def test_cost_gradient_and_hessian(family):
    problem, _ = coded_and_dense_problems(family, l2=2, l1=1)
    theta = random_theta(problem)
    assert_same_numbers(
        lambda version: (*version.cost_and_gradient(theta), version.hessian(theta)),
        weighted_and_copied(problem, min_count=0),
    )


@every_family
@pytest.mark.parametrize("solver", ["gd", "momentum", "newton", "lbfgs"])
def test_solver_paths(family, solver):
    assert_same_numbers(
        lambda version: run_solver(version, solver, iterations=4).path,
        weighted_and_copied(random_problem(family, l2=2)),
    )


def test_mini_batches_head_for_the_weighted_optimum():
    weighted, copied = weighted_and_copied(random_problem(l2=2))
    assert run_solver(weighted, "sgd", iterations=300).cost == pytest.approx(
        solve(copied).cost, rel=1e-3
    )


@every_family
@pytest.mark.parametrize("m", [128, 30_000])
def test_the_optimum_and_the_baseline(family, m):
    problems = weighted_and_copied(random_problem(family, m, l2=2), min_count=0)
    assert_same_numbers(lambda version: find_optimum(version).theta, problems)
    assert_same_numbers(
        lambda version: fit_baseline(version, solve(version).cost).theta, problems, tolerance=1e-4
    )


def test_a_row_of_weight_zero_cannot_end_a_separation():
    X, y = np.arange(6.0)[:, None], np.array([0, 0, 0, 1, 1, 0])
    last_row_ignored = problem_from_arrays(X, y, weights=np.array([1.0, 2, 3, 1, 2, 0]))
    last_row_counted = problem_from_arrays(X, y, weights=np.array([1.0, 2, 3, 1, 2, 1]))
    assert find_optimum(last_row_ignored).separating_terms == (0,)
    assert find_optimum(last_row_counted).separating_terms == ()


@pytest.mark.parametrize(
    ("family", "method"),
    [*((family, FitMethod.MLE) for family in FAMILIES), ("logistic", FitMethod.FIRTH)],
)
def test_errors_intervals_and_tests(family, method):
    def compute_statistics(problem):
        fit = make_final_fit(problem, method)
        yield from astuple(
            inference.estimate_contrasts(fit, inference.covariance_matrix(fit), sparse.eye_array(5))
        )[:-1]
        yield astuple(inference.fit_statistics(fit))
        yield astuple(inference.drop_terms_test(fit, inference.covariance_matrix(fit), [1, 2]))
        yield diagnostics.variance_inflation_factors(fit)
        yield diagnostics.events_per_term(fit)

    assert_same_numbers(
        compute_statistics, weighted_and_copied(random_problem(family, m=60)), tolerance=1e-5
    )


def test_firth_under_separation():
    problem = random_problem(m=40, n=1)
    assert_same_numbers(
        lambda version: fit_firth(version).theta,
        weighted_and_copied(replace(problem, y=1.0 * (problem.X.numbers > 0), penalty=Penalty())),
        tolerance=1e-6,
    )


@every_family
@pytest.mark.parametrize("rule", ["youden", "f1", "cost"])
def test_metrics(family, rule):
    problem = random_problem(family)
    settings = Settings(threshold_rule=rule)
    theta = solve(problem).theta
    poor_theta = random_theta(problem)

    def compute_statistics(version):
        z, y, weights = version.scores(theta), version.labels, version.weights
        threshold = choose_threshold(version, theta, settings)
        for metric_values in (
            metrics.compute_metrics(version, z, threshold),
            metrics.compute_null_metrics(version, version),
        ):
            yield [astuple(metric) for metric in metric_values.values()]
        yield from astuple(baseline_comparison.score_weights(theta, version, version, settings))[:5]
        yield from astuple(
            metrics.binned_means(z[:, 0], version.y[:, 0], weights, 7, version.loss.has_classes)
        )[1:]
        if version.loss.has_classes:
            predicted_labels = version.loss.predict_labels(version.predict(theta), threshold)
            yield metrics.confusion_matrix(y, predicted_labels, weights, 4)
        if family == "logistic":
            yield list(metrics.ranking_curves(y, z[:, 0], weights).values())

    def compare_thetas(version):
        scores = (
            baseline_comparison.score_weights(candidate, version, version, settings)
            for candidate in (theta, poor_theta)
        )
        yield astuple(baseline_comparison.compare_scores(version, *scores))

    assert_same_numbers(compute_statistics, weighted_and_copied(problem))
    assert_same_numbers(compare_thetas, weighted_and_copied(problem))
