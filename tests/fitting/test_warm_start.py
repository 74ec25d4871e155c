"""Tests on tables long enough to sample, and on which a naive sample would mislead."""

import numpy as np
import pytest

from logreg.fitting.optimum import solve
from logreg.fitting.records import RunStatus
from logreg.fitting.warm_start import choose_start
from tests.problems import draw_labels, optimality_violation, problem_from_arrays, textbook_cost

KINDS = [
    "plain",
    "sorted",
    "rare levels",
    "rare first level",
    "few positives",
    "unscaled",
    "sampled outlier",
    "unsampled outlier",
    "in step with the sample",
]


def long_problem(kind, family="logistic", l2=1.0, l1=0.0, m=44_000):
    """Return a long problem with the difficulty that `kind` names, which is one of `KINDS`."""
    rng = np.random.default_rng(0)
    output_count = 3 if family == "multinomial" else 1
    X = rng.standard_normal((m, 4))
    if kind == "rare levels":
        X[:, 2:] = rng.random((m, 2)) < [3e-4, 3e-3]
    if kind == "rare first level":
        X[:, 2] = rng.random(m) < 0.5
        X[:, 3] = (1 - X[:, 2]) * (rng.random(m) > 2e-3)
    if kind == "in step with the sample":
        X[::11] *= 5
    z = X @ rng.uniform(0.3, 1, (4, output_count))
    if kind == "few positives":
        z[:, 0] -= 6
    y = draw_labels(z, family, rng)
    if kind == "unscaled":
        X = (X + np.array([0, 5, 2_000, 0])) * [1e-3, 1, 1, 1e3]
    if kind.endswith("outlier"):
        row = 1 if kind == "unsampled outlier" else 0  # the sample has rows 0, 11, 22, …
        X[row, 0], y[row] = 1e6, 1 - row
    order = np.argsort(y) if kind == "sorted" else slice(None)
    return problem_from_arrays(X[order], y[order], family, l2=l2, l1=l1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("family", "l2", "l1"),
    [("logistic", 0, 0), ("logistic", 1, 0), ("logistic", 0, 30), ("multinomial", 1, 0)],
)
def test_the_answer_is_that_of_all_rows(kind, family, l2, l1):
    problem = long_problem(kind, family, l2, l1)
    tight, loose = solve(problem), solve(problem, tol=1e-8)
    assert tight.status is loose.status is RunStatus.CONVERGED
    assert optimality_violation(problem, tight.theta) < 1e-10 * problem.column_scales.max()
    assert loose.cost == pytest.approx(textbook_cost(problem, loose.theta), rel=1e-12)
    assert loose.cost == pytest.approx(textbook_cost(problem, tight.theta), rel=1e-8)


@pytest.mark.parametrize("kind", ["plain", "sorted", "rare levels", "few positives", "unscaled"])
def test_common_difficulties_still_use_the_samples_hessian(kind):
    with np.errstate(all="ignore"):
        assert choose_start(long_problem(kind), start=None).is_sampled


def test_separation_in_a_few_rows_of_many_is_noticed():
    problem = long_problem("rare levels", l2=0)
    problem.y[problem.X.numbers[:, 2] == 1] = 1
    assert solve(problem).status is RunStatus.UNFINISHED


def test_l1_on_many_columns_with_a_rare_class_is_optimal_and_sparse():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((50_000, 70))
    problem = problem_from_arrays(X, draw_labels(X[:, :1] - 4.5, "logistic", rng), l1=60)
    theta = solve(problem).theta
    assert optimality_violation(problem, theta) < 1e-10
    assert 1 <= np.count_nonzero(theta[1:]) < 20
