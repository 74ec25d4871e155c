"""A row of weight k is k copies of that row, all the way from the cost to the metrics."""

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
from logreg.model.fitted import FinalFit, Model
from logreg.settings import Settings
from tests.problems import (
    coded_and_dense_problems,
    problem_from_arrays,
    random_problem,
    random_theta,
    run_solver,
)

every_task = pytest.mark.parametrize("task", FAMILIES)


def pair(problem, least=1):
    counts = np.random.default_rng(2).integers(least, 5, len(problem.y))
    copies = np.arange(len(counts)).repeat(counts)
    return replace(problem, weights=1.0 * counts), problem.select_rows(copies, np.ones(len(copies)))


def same(work, problems, tolerance=1e-8):
    weighted, copied = (np.hstack([np.ravel(part) for part in work(each)]) for each in problems)
    assert_allclose(weighted, copied, rtol=tolerance, atol=tolerance)


def fitted(problem, method="mle"):
    theta = fit_firth(problem)[0] if method == "firth" else solve(problem).theta
    model = Model(Target("y", problem.loss, ("a", "b", "c")), None, theta)
    return FinalFit(model, problem, method, problem.cost(theta), False, False, (), ())


@every_task
def test_cost_gradient_and_hessian(task):
    problem, _ = coded_and_dense_problems(task, l2=2, l1=1)
    theta = random_theta(problem)
    same(lambda each: (*each.cost_and_gradient(theta), each.hessian(theta)), pair(problem, 0))


@every_task
@pytest.mark.parametrize("solver", ["gd", "momentum", "newton", "lbfgs"])
def test_runs(task, solver):
    same(lambda each: run_solver(each, solver, iterations=4).path, pair(random_problem(task, l2=2)))


def test_mini_batches_head_for_the_weighted_optimum():
    weighted, copied = pair(random_problem(l2=2))
    assert run_solver(weighted, "sgd", iterations=300).cost == pytest.approx(
        solve(copied).cost, rel=1e-3
    )


@every_task
@pytest.mark.parametrize("m", [128, 30_000])
def test_the_optimum_and_the_baseline(task, m):
    problems = pair(random_problem(task, m, l2=2), 0)
    same(lambda each: find_optimum(each).theta, problems)
    same(lambda each: fit_baseline(each, solve(each).cost).theta, problems, 1e-4)


def test_a_row_of_weight_zero_cannot_end_a_separation():
    X, y = np.arange(6.0)[:, None], np.array([0, 0, 0, 1, 1, 0])
    assert find_optimum(
        problem_from_arrays(X, y, weights=np.array([1.0, 2, 3, 1, 2, 0]))
    ).separating_terms == (0,)
    assert (
        find_optimum(
            problem_from_arrays(X, y, weights=np.array([1.0, 2, 3, 1, 2, 1]))
        ).separating_terms
        == ()
    )


@pytest.mark.parametrize(
    ("task", "method"), [*((t, "mle") for t in FAMILIES), ("logistic", "firth")]
)
def test_errors_intervals_and_tests(task, method):
    def figures(problem):
        fit = fitted(problem, method)
        yield from astuple(
            inference.estimate_contrasts(fit, inference.covariance_matrix(fit), sparse.eye_array(5))
        )[:-1]
        yield astuple(inference.fit_statistics(fit))
        yield astuple(inference.drop_terms_test(fit, inference.covariance_matrix(fit), [1, 2]))
        yield diagnostics.variance_inflation_factors(fit)
        yield diagnostics.events_per_term(fit)

    same(figures, pair(random_problem(task, m=60)), 1e-5)


def test_firth_under_separation():
    problem = random_problem(m=40, n=1)
    same(
        lambda each: fit_firth(each)[0],
        pair(replace(problem, y=1.0 * (problem.X.numbers > 0), penalty=Penalty())),
        1e-6,
    )


@every_task
@pytest.mark.parametrize("rule", ["youden", "f1", "cost"])
def test_metrics(task, rule):
    problem, settings = random_problem(task), Settings(threshold_rule=rule)
    theta, poor = solve(problem).theta, random_theta(problem)

    def figures(each):
        z, y, weights = each.scores(theta), each.labels, each.weights
        threshold = choose_threshold(each, theta, settings)
        for found in (
            metrics.compute_metrics(each, z, threshold),
            metrics.compute_null_metrics(each, each),
        ):
            yield [astuple(figure) for figure in found.values()]
        yield from astuple(baseline_comparison.score_weights(theta, each, each, settings))[:5]
        yield from astuple(
            metrics.binned_means(z[:, 0], each.y[:, 0], weights, 7, task != "linear")
        )[1:]
        if task != "linear":
            answers = each.loss.predict_labels(each.predict(theta), threshold)
            yield metrics.confusion_matrix(y, answers, weights, 3)
        if task == "logistic":
            yield list(metrics.ranking_curves(y, z[:, 0], weights).values())

    def margin(each):
        entries = (
            baseline_comparison.score_weights(weights, each, each, settings)
            for weights in (theta, poor)
        )
        yield astuple(baseline_comparison.compare_scores(each, *entries))

    same(figures, pair(problem))
    same(margin, pair(problem))
