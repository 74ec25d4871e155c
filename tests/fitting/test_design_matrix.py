"""Tests that coded categories behave exactly like the indicator columns that they represent."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from logreg.common.errors import UserError
from logreg.common.limits import HOSTED
from logreg.common.workspace import Workspace
from logreg.encoding.collinearity import find_collinear_columns
from logreg.fitting.design_matrix import CodedCategory, DesignMatrix
from logreg.fitting.families import FAMILIES
from logreg.fitting.optimum import solve
from logreg.fitting.solver_registry import SOLVERS
from logreg.views.explain.checks import ChecksView
from logreg.views.explain.explanation import ExplanationView
from logreg.views.summary import summary_as_json
from tests.problems import PENALTIES, coded_and_dense_problems, run_solver
from tests.tables import coefficients, experiment_on_table, towns


def test_every_product_is_that_of_the_scaled_indicators():
    coded, dense = coded_and_dense_problems()
    rng = np.random.default_rng(0)
    is_level = ~coded.X.is_number & (coded.X.raw_columns > 0)
    scales, offsets = 1 + is_level * rng.random((2, len(is_level)))
    X = replace(coded.X, scales=coded.X.scales * scales, offsets=coded.X.offsets + offsets - 1)
    A = np.column_stack([np.ones(len(X)), dense.X.numbers]) * scales + offsets - 1
    thetas = rng.normal(size=(5, A.shape[1], 3))
    errors = rng.normal(size=(5, len(A), 3))
    w = -abs(errors[0, :, :1])
    square_matrix = rng.normal(size=(A.shape[1], A.shape[1]))
    columns = np.r_[0, 3, 13, 15]
    for ours, expected in [
        (X.to_dense(), A),
        (X @ thetas, A @ thetas),
        (X.multiply_row_by_row(thetas[0]), A @ thetas[0]),
        (X.T @ errors, A.T @ errors),
        (X.T @ (w * X), A.T @ (w * A)),
        (X.quadratic_forms(square_matrix), np.diag(A @ square_matrix @ A.T)),
        ((X**2).to_dense(), A**2),
        (X[5:50:3].to_dense(), A[5:50:3]),
        (X.subtract_row(A[7]).to_dense(), A - A[7]),
        (X.select_columns(columns).to_dense(), A[:, columns]),
    ]:
        assert_allclose(ours, expected, atol=1e-10)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_codes_and_indicators_give_the_same_optimum(family, penalty):
    coded, dense = coded_and_dense_problems(family, **PENALTIES[penalty])
    assert_allclose(solve(coded).theta, solve(dense).theta, atol=1e-8)


@pytest.mark.parametrize("solver", SOLVERS)
def test_codes_and_indicators_give_the_same_run(solver):
    ours, expected = (
        run_solver(problem, solver, iterations=4) for problem in coded_and_dense_problems(l2=1)
    )
    assert ours.learning_rate == expected.learning_rate
    assert_allclose(ours.path, expected.path, atol=1e-10)


def test_a_long_table_with_rare_levels_is_solved_from_a_sample():
    coded, dense = coded_and_dense_problems(m=60_000, levels=(12, 40), l2=1)
    assert_allclose(solve(coded).theta, solve(dense).theta, atol=1e-8)


def test_levels_that_repeat_others_or_never_occur_are_collinear():
    town = np.random.default_rng(0).integers(1, 12, 300)  # the first never occurs
    categories = [CodedCategory(town, 13), CodedCategory(town // 6, 2)]
    terms = [*((0, level) for level in range(1, 13)), (1, 1)]
    X = DesignMatrix.from_columns(np.empty((300, 0)), categories=categories, terms=terms)
    assert find_collinear_columns(X) == [11, 12, 13]


@pytest.mark.parametrize("scaling", ["standard", "minmax", "none"])
def test_a_file_of_many_levels_agrees_with_statsmodels(scaling):
    table = towns(3_000, 35)
    experiment = experiment_on_table(table, scaling=scaling, solver="newton")
    X = sm.add_constant(pd.get_dummies(table[["x", "town"]], drop_first=True, dtype=float))
    theirs = sm.GLM(table.y, X, sm.families.Binomial()).fit(tol=1e-13)
    assert experiment.final_model.fit.problem.X.stored_width == 2
    assert list(coefficients(experiment.final_model.fit.model).values()) == pytest.approx(
        list(theirs.params)
    )
    assert ExplanationView(experiment).standard_errors[:, 0] == pytest.approx(list(theirs.bse))
    leverages = ChecksView(experiment).influence_table()
    expected = theirs.get_influence().hat_matrix_diag[leverages["Line in file"] - 2]
    assert list(leverages.Leverage) == pytest.approx(expected, rel=1e-5)
    assert_allclose(experiment.evaluation.baseline.theta, experiment.training.run.theta, atol=1e-4)


def test_indicators_are_never_built():
    experiment = experiment_on_table(towns(40_000, 250), iterations=5)
    _ = experiment.data.dataset
    tracemalloc.start()
    summary_as_json(experiment)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000 * 250 * 8 / 4


def test_the_size_limit_counts_codes_and_not_indicators():
    experiment = replace(experiment_on_table(towns(20_000, 200)), workspace=Workspace(HOSTED))
    assert experiment.training.encoded.train_X.term_count == 200
    with pytest.raises(UserError, match="cells"):
        _ = experiment.with_settings(intercept=False).training.encoded


def test_the_baseline_gets_a_sparse_matrix(monkeypatch):
    fitted_matrices = []
    original_fit = LogisticRegression.fit

    def record_fit(model, X, *arguments):
        fitted_matrices.append(X)
        return original_fit(model, X, *arguments)

    monkeypatch.setattr(LogisticRegression, "fit", record_fit)
    assert not experiment_on_table(towns(3_000, 15)).evaluation.baseline.missed_optimum
    assert sparse.issparse(fitted_matrices[0])
