"""An experiment's results match those of other libraries, and only what changed is repeated."""

import gc
import re
import weakref
from dataclasses import replace
from pathlib import Path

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
from logreg.common.workspace import Workspace
from logreg.fitting.optimum import solve
from logreg.fitting.records import RunStatus
from logreg.model.fitted import FitMethod
from logreg.views.evaluate.cross_validation import cross_validation_table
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
def test_the_final_fit_matches_statsmodels_in_the_units_of_the_file(scaling):
    table = customers()
    reference = sm.Logit(table.churn == "yes", customers_design_matrix(table)).fit(
        disp=0, tol=1e-12
    )
    model = experiment_on_customers(scaling=scaling).final_model.fit.model
    assert coefficients(model) == pytest.approx(dict(reference.params))


def test_a_user_can_repeat_the_split_and_the_run_with_scikit_learn():
    table = customers()
    X = customers_design_matrix(table).iloc[:, 1:]
    y = table.churn == "yes"
    train_X, test_X, train_y, test_y = train_test_split(
        X, y, test_size=0.25, random_state=7, stratify=y
    )
    scaler = StandardScaler().fit(train_X)
    reference = LogisticRegression(tol=1e-10).fit(scaler.transform(train_X), train_y)
    experiment = experiment_on_customers(l2=1, test_size=0.25, seed=7)
    for theta in (experiment.training.run.theta, experiment.evaluation.baseline.theta):
        assert theta[1:, 0] == pytest.approx(reference.coef_[0], abs=1e-4)
    test_accuracy = reference.score(scaler.transform(test_X), test_y)
    assert experiment.evaluation.run_score.test == pytest.approx(test_accuracy)


def test_linear_regression_with_a_penalty_is_ridge():
    table = customers()
    ridge = Ridge(alpha=5).fit(customers_design_matrix(table).iloc[:, 1:], table.spend)
    model = experiment_on_customers("spend", l2=5, scaling="none").final_model.fit.model
    assert list(coefficients(model).values()) == pytest.approx([ridge.intercept_, *ridge.coef_])


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
@pytest.mark.parametrize("penalty", [{}, {"l2": 3}, {"l1": 3}, {"l1": 2, "l2": 2}])
def test_the_baseline_solves_the_same_problem(target, penalty):
    experiment = experiment_on_customers(target, solver="newton", **penalty)
    baseline = experiment.evaluation.baseline
    assert experiment.training.run.cost == pytest.approx(baseline.cost, rel=1e-7)


def test_the_numbers_in_test_rows_cannot_change_the_run():
    def run_coefficients(experiment):
        return coefficients(experiment.training.model_with(experiment.training.run.theta))

    table = customers()
    table.loc[::7, "income"] = np.nan
    settings = {"target": "churn", "features": ("age", "income", "city"), "fill": True, "degree": 2}
    before = experiment_on_table(table, **settings, threshold_rule="youden")
    test_rows = before.data.split.test.cases.rows
    noise = np.random.default_rng(0).integers(1, 99_999, (len(test_rows), 2))
    table.loc[test_rows, ["age", "income"]] = noise
    after = experiment_on_table(table, **settings, threshold_rule="youden")
    assert np.array_equal(before.training.run.path, after.training.run.path)
    assert run_coefficients(before) == run_coefficients(after)
    assert before.evaluation.run_score.threshold == after.evaluation.run_score.threshold
    assert before.evaluation.run_score.test != after.evaluation.run_score.test


def test_a_new_learning_rate_repeats_only_the_run():
    first = experiment_on_customers()
    second = first.with_settings(learning_rate=0.01)
    assert second.data.table is first.data.table
    assert second.data.dataset is first.data.dataset
    assert second.training.encoded is first.training.encoded
    assert second.evaluation.baseline is first.evaluation.baseline
    assert second.training.optimum is first.training.optimum
    assert second.final_model.fit is first.final_model.fit
    assert second.training.run.cost > first.training.run.cost


def test_results_are_freed_with_their_experiment_without_a_garbage_collection():
    experiment = experiment_on_customers()
    groups = (experiment.rendering, experiment.tuning, experiment.explanation)
    table = weakref.ref(experiment.data.table)
    run = weakref.ref(experiment.training.run)
    gc.disable()
    try:
        del experiment, groups
        assert table() is None
        assert run() is None
    finally:
        gc.enable()


def test_a_threshold_rule_is_applied_again_to_the_final_fit():
    half_held_out = experiment_on_customers(threshold_rule="f1", test_size=0.5)
    none_held_out = experiment_on_customers(threshold_rule="f1", test_size=0)
    threshold = half_held_out.final_model.threshold
    assert threshold == pytest.approx(none_held_out.evaluation.run_score.threshold, abs=1e-4)
    assert threshold != pytest.approx(half_held_out.evaluation.run_score.threshold, abs=1e-3)


def test_the_time_limit_ends_a_run_early_and_makes_other_long_work_fail(monkeypatch):
    slow = experiment_on_customers(learning_rate=1e-9, iterations=1_000_000)
    experiment = replace(slow, workspace=Workspace(replace(HOSTED, seconds=0)))
    monkeypatch.setattr(progress, "INTERVAL", np.inf)  # the limit is not checked while it prepares
    _ = experiment.training.optimum, experiment.training.run_settings
    monkeypatch.setattr(progress, "INTERVAL", 0)
    assert experiment.training.run.status is RunStatus.UNFINISHED
    assert experiment.training.run.iterations < 1_000_000
    with pytest.raises(UserError, match="limit of 0 seconds"):
        _ = experiment.with_settings(l2=1).training.optimum


def test_a_preview_its_run_and_what_follows_share_one_time_limit(monkeypatch):
    class FakeClockWorkspace(Workspace):
        """Counts each progress report of a run as one second."""

        seconds_worked = 0

        def report_progress(self, doing, fraction):
            if fraction is not None and doing == "Training":
                self.seconds_worked += 1

    monkeypatch.setattr(progress, "INTERVAL", 0)
    workspace = FakeClockWorkspace(HOSTED)
    slow = experiment_on_customers(learning_rate=1e-9, iterations=1_000_000)
    experiment = replace(slow, workspace=workspace)
    assert experiment.training.preview_run(1e-8).iterations > experiment.training.run.iterations > 0
    assert workspace.seconds_worked < HOSTED.seconds
    workspace.seconds_worked = HOSTED.seconds + 1
    with pytest.raises(UserError, match="limit of 60 seconds"):
        _ = experiment.with_settings().final_model.fit
    workspace.cache.drop_errors()
    retried = replace(experiment, workspace=Workspace(HOSTED, workspace.cache))
    assert retried.training.run is experiment.training.run
    assert retried.final_model.fit.method is FitMethod.MLE


def test_a_preview_estimates_the_same_cost():
    table = customers(20_000)
    training = experiment_on_table(
        table, target="churn", features=("age", "income"), l2=500
    ).training
    preview = training.preview_problems.train
    theta = training.run.theta
    assert 5000 <= len(preview.y) < 5010
    assert preview.cost(theta) == pytest.approx(training.problems.train.cost(theta), rel=0.02)


def test_whether_scikit_learn_missed_the_optimum_is_decided_by_its_cost():
    experiment = experiment_on_sample("exams", degree=4, scaling="none", l2=1)
    baseline = experiment.evaluation.baseline
    min_cost = experiment.training.optimum.cost
    assert baseline.missed_optimum == (baseline.cost > min_cost * (1 + 1e-8))
    notes = " ".join(map(str, run_notes(experiment)))
    assert ("stopped short" in notes) == baseline.missed_optimum
    problem = experiment_on_customers().training.problems.train
    assert fit_baseline(problem, 0.99 * solve(problem).cost).missed_optimum
    assert not fit_baseline(problem, solve(problem).cost).missed_optimum


@pytest.mark.parametrize(("iterations", "fits_differ"), [(1000, False), (2, True)])
def test_only_different_fits_get_a_verdict_and_a_second_curve(iterations, fits_differ):
    experiment = experiment_on_customers(iterations=iterations)
    verdict = baseline_verdict(experiment, experiment.evaluation.run_score)
    assert (str(verdict) != str(SAME_FIT)) == fits_differ
    curves = [trace["uid"] for trace in EvaluationView(experiment).figures()["roc"]["data"]]
    assert ("theirs" in curves) == fits_differ


def test_least_squares_on_unscaled_powers_reaches_the_optimum():
    experiment = experiment_on_customers("spend", features=("income",), degree=3, scaling="none")
    assert not experiment.evaluation.baseline.missed_optimum


def test_separated_rows_give_no_verdict_and_are_cross_validated_with_firths_method():
    experiment = experiment_on_table(towns(600, 12, 1))
    verdict = baseline_verdict(experiment, experiment.evaluation.run_score)
    assert str(verdict).startswith("No verdict")
    assert "Firth's method was used" in cross_validation_table(experiment).caption


def test_no_other_package_computes_through_the_cache():
    root = Path(__file__).parents[2]
    allowed = (root / "logreg" / "experiment", root / "logreg" / "common")
    for path in (*root.glob("logreg/**/*.py"), *root.glob("pages/*.py")):
        if path.parent not in allowed:
            assert not re.search(r"\.(get_or_compute|_cached)\(", path.read_text("utf-8")), path
