from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from logreg.analysis.baseline import fit_baseline
from logreg.common import progress
from logreg.common.errors import UserError
from logreg.common.limits import HOSTED
from logreg.experiment.workspace import Workspace
from logreg.fitting.optimum import solve
from logreg.views.evaluate.evaluation import EvaluationView
from logreg.views.train.readouts import SAME_FIT, baseline_verdict
from logreg.views.train.run_notes import run_notes
from tests.tables import (
    coefficients,
    customers,
    customers_design_matrix,
    experiment_on_customers,
    experiment_on_sample,
    experiment_on_table,
    towns,
)


@pytest.mark.parametrize("scaling", ["standard", "minmax", "none"])
def test_the_final_fit_is_statsmodels_in_the_files_units(scaling):
    table = customers()
    expected = (
        sm.Logit(table.churn == "yes", customers_design_matrix(table)).fit(disp=0, tol=1e-12).params
    )
    assert coefficients(
        experiment_on_customers(scaling=scaling).final_model.fit.model
    ) == pytest.approx(dict(expected))


def test_a_user_can_repeat_the_split_and_the_run_with_scikit_learn():
    table = customers()
    X, y = customers_design_matrix(table).iloc[:, 1:], table.churn == "yes"
    train_X, test_X, train_y, test_y = train_test_split(
        X, y, test_size=0.25, random_state=7, stratify=y
    )
    scaler = StandardScaler().fit(train_X)
    theirs = LogisticRegression(tol=1e-10).fit(scaler.transform(train_X), train_y)
    experiment = experiment_on_customers(l2=1, test_size=0.25, seed=7)
    for theta in (experiment.training.run.theta, experiment.evaluation.baseline.theta):
        assert theta[1:, 0] == pytest.approx(theirs.coef_[0], abs=1e-4)
    assert experiment.evaluation.run_score.test == pytest.approx(
        theirs.score(scaler.transform(test_X), test_y)
    )


def test_linear_regression_with_a_penalty_is_ridge():
    table = customers()
    theirs = Ridge(alpha=5).fit(customers_design_matrix(table).iloc[:, 1:], table.spend)
    ours = coefficients(
        experiment_on_customers("spend", l2=5, scaling="none").final_model.fit.model
    )
    assert list(ours.values()) == pytest.approx([theirs.intercept_, *theirs.coef_])


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
@pytest.mark.parametrize("penalty", [{}, {"l2": 3}, {"l1": 3}, {"l1": 2, "l2": 2}])
def test_the_baseline_solves_the_same_problem(target, penalty):
    experiment = experiment_on_customers(target, solver="newton", **penalty)
    assert experiment.training.run.cost == pytest.approx(
        experiment.evaluation.baseline.cost, rel=1e-7
    )


def test_the_numbers_in_test_rows_cannot_change_the_run():
    table = customers()
    table.loc[::7, "income"] = np.nan
    settings = {"target": "churn", "features": ("age", "income", "city"), "fill": True, "degree": 2}
    before = experiment_on_table(table, **settings, threshold_rule="youden")
    test_rows = before.data.split[1].cases.rows
    table.loc[test_rows, ["age", "income"]] = np.random.default_rng(0).integers(
        1, 99_999, (len(test_rows), 2)
    )
    after = experiment_on_table(table, **settings, threshold_rule="youden")
    assert np.array_equal(before.training.run.path, after.training.run.path)
    assert coefficients(before.training.model_with(before.training.run.theta)) == coefficients(
        after.training.model_with(after.training.run.theta)
    )
    assert before.evaluation.run_score.threshold == after.evaluation.run_score.threshold
    assert before.evaluation.run_score.test != after.evaluation.run_score.test


def test_a_new_rate_repeats_only_the_run():
    first = experiment_on_customers()
    second = first.with_settings(learning_rate=0.01)
    assert second.data.table is first.data.table
    assert second.data.dataset is first.data.dataset
    assert second.training.encoded is first.training.encoded
    assert second.evaluation.baseline is first.evaluation.baseline
    assert second.training.optimum is first.training.optimum
    assert second.final_model.fit is first.final_model.fit
    assert second.training.run.cost > first.training.run.cost


def test_a_threshold_rule_is_worked_out_again_for_the_final_fit():
    held_out, whole = (
        experiment_on_customers(threshold_rule="f1", test_size=size) for size in (0.5, 0)
    )
    assert held_out.final_model.threshold == pytest.approx(
        whole.evaluation.run_score.threshold, abs=1e-4
    )
    assert held_out.final_model.threshold != pytest.approx(
        held_out.evaluation.run_score.threshold, abs=1e-3
    )


def test_the_time_budget_ends_a_run_and_refuses_other_long_work(monkeypatch):
    slow = experiment_on_customers(learning_rate=1e-9, iterations=1_000_000)
    experiment = replace(slow, workspace=Workspace(replace(HOSTED, seconds=0)))
    monkeypatch.setattr(progress, "INTERVAL", np.inf)  # the limit is not checked while it prepares
    _ = experiment.training.optimum, experiment.training.run_settings
    monkeypatch.setattr(progress, "INTERVAL", 0)
    assert experiment.training.run.status == "unfinished"
    assert experiment.training.run.iterations < 1_000_000
    with pytest.raises(UserError, match="limit of 0 seconds"):
        _ = experiment.with_settings(l2=1).training.optimum


def test_a_preview_its_run_and_what_follows_keep_to_one_time_limit(monkeypatch):
    class Counting(Workspace):
        seconds_worked = 0

        def report_progress(self, doing, fraction):
            self.seconds_worked += fraction is not None and doing == "Training"

    monkeypatch.setattr(progress, "INTERVAL", 0)
    slow = experiment_on_customers(learning_rate=1e-9, iterations=1_000_000)
    experiment = replace(slow, workspace=(workspace := Counting(HOSTED)))
    assert experiment.training.preview_run(1e-8).iterations > experiment.training.run.iterations > 0
    assert workspace.seconds_worked < HOSTED.seconds
    workspace.seconds_worked = HOSTED.seconds + 1
    with pytest.raises(UserError, match="limit of 60 seconds"):
        _ = experiment.with_settings().final_model.fit
    workspace.cache.drop_errors()
    again = replace(experiment, workspace=Workspace(HOSTED, workspace.cache))
    assert (again.training.run is experiment.training.run, again.final_model.fit.method) == (
        True,
        "mle",
    )


def test_a_preview_estimates_the_same_cost():
    experiment = experiment_on_table(
        customers(20_000), target="churn", features=("age", "income"), l2=500
    )
    whole, small = experiment.training.problems[0], experiment.training.preview_problems[0]
    assert 5000 <= len(small.y) < 5010
    assert small.cost(experiment.training.run.theta) == pytest.approx(
        whole.cost(experiment.training.run.theta), rel=0.02
    )


def test_scikit_learn_is_judged_by_its_cost():
    experiment = experiment_on_sample("exams", degree=4, scaling="none", l2=1)
    theirs, lowest = experiment.evaluation.baseline.cost, experiment.training.optimum.cost
    assert experiment.evaluation.baseline.missed_optimum == (theirs > lowest * (1 + 1e-8))
    assert (
        "stopped short" in " ".join(run_notes(experiment))
    ) == experiment.evaluation.baseline.missed_optimum
    problem = experiment_on_customers().training.problems[0]
    assert fit_baseline(problem, 0.99 * solve(problem).cost).missed_optimum
    assert not fit_baseline(problem, solve(problem).cost).missed_optimum


def test_only_different_fits_get_a_verdict_and_a_second_curve():
    for iterations, differ in ((1000, False), (2, True)):
        experiment = experiment_on_customers(iterations=iterations)
        assert (baseline_verdict(experiment, experiment.evaluation.run_score) != SAME_FIT) == differ
        curves = [trace["uid"] for trace in EvaluationView(experiment).figures()["roc"]["data"]]
        assert ("theirs" in curves) == differ


def test_least_squares_on_unscaled_powers_is_not_cut_short():
    experiment = experiment_on_customers("spend", features=("income",), degree=3, scaling="none")
    assert not experiment.evaluation.baseline.missed_optimum


def test_stopping_sooner_on_separated_rows_wins_nothing():
    experiment = experiment_on_table(towns(600, 12, 1))
    assert baseline_verdict(experiment, experiment.evaluation.run_score).startswith("No verdict")
    assert "Firth's method was used" in EvaluationView(experiment).cross_validation()[1]
