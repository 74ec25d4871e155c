from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from logreg.analysis.baseline import fit_baseline
from logreg.errors import UserError
from logreg.fitting import progress
from logreg.fitting.optimum import solve
from logreg.jobs import Workspace
from logreg.limits import HOSTED
from logreg.views.evaluation import Evaluation
from logreg.views.readouts import SAME_FIT, verdict
from logreg.views.run_notes import run_notes
from tests.tables import coefficients, customers, design, on_customers, on_sample, on_table, towns


@pytest.mark.parametrize("scaling", ["standard", "minmax", "none"])
def test_the_final_fit_is_statsmodels_in_the_files_units(scaling):
    table = customers()
    expected = sm.Logit(table.churn == "yes", design(table)).fit(disp=0, tol=1e-12).params
    assert coefficients(on_customers(scaling=scaling).final.model) == pytest.approx(dict(expected))


def test_a_user_can_repeat_the_split_and_the_run_with_scikit_learn():
    table = customers()
    X, y = design(table).iloc[:, 1:], table.churn == "yes"
    train_X, test_X, train_y, test_y = train_test_split(
        X, y, test_size=0.25, random_state=7, stratify=y
    )
    scaler = StandardScaler().fit(train_X)
    theirs = LogisticRegression(tol=1e-10).fit(scaler.transform(train_X), train_y)
    experiment = on_customers(l2=1, test_size=0.25, seed=7)
    for theta in (experiment.run.theta, experiment.baseline.theta):
        assert theta[1:, 0] == pytest.approx(theirs.coef_[0], abs=1e-4)
    assert experiment.run_entry.test == pytest.approx(
        theirs.score(scaler.transform(test_X), test_y)
    )


def test_linear_regression_with_a_penalty_is_ridge():
    table = customers()
    theirs = Ridge(alpha=5).fit(design(table).iloc[:, 1:], table.spend)
    ours = coefficients(on_customers("spend", l2=5, scaling="none").final.model)
    assert list(ours.values()) == pytest.approx([theirs.intercept_, *theirs.coef_])


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
@pytest.mark.parametrize("penalty", [{}, {"l2": 3}, {"l1": 3}, {"l1": 2, "l2": 2}])
def test_the_baseline_solves_the_same_problem(target, penalty):
    experiment = on_customers(target, solver="newton", **penalty)
    assert experiment.run.cost == pytest.approx(experiment.baseline.cost, rel=1e-7)


def test_the_numbers_in_test_rows_cannot_change_the_run():
    table = customers()
    table.loc[::7, "income"] = np.nan
    settings = {"target": "churn", "features": ("age", "income", "city"), "fill": True, "degree": 2}
    before = on_table(table, **settings, threshold_rule="youden")
    test_rows = before.halves[1].cases.rows
    table.loc[test_rows, ["age", "income"]] = np.random.default_rng(0).integers(
        1, 99_999, (len(test_rows), 2)
    )
    after = on_table(table, **settings, threshold_rule="youden")
    assert np.array_equal(before.run.path, after.run.path)
    assert coefficients(before.model(before.run.theta)) == coefficients(
        after.model(after.run.theta)
    )
    assert before.run_entry.threshold == after.run_entry.threshold
    assert before.run_entry.test != after.run_entry.test


def test_a_new_rate_repeats_only_the_run():
    first = on_customers()
    second = first.changed(learning_rate=0.01)
    assert second.data.table is first.data.table
    assert second.data.dataset is first.data.dataset
    assert second.training.encoded is first.training.encoded
    assert second.evaluation.baseline is first.evaluation.baseline
    assert second.training.optimum is first.training.optimum
    assert second.final_model.fit is first.final_model.fit
    assert second.run.cost > first.run.cost


def test_a_threshold_rule_is_worked_out_again_for_the_final_fit():
    held_out, whole = (on_customers(threshold_rule="f1", test_size=size) for size in (0.5, 0))
    assert held_out.final_threshold == pytest.approx(whole.run_entry.threshold, abs=1e-4)
    assert held_out.final_threshold != pytest.approx(held_out.run_entry.threshold, abs=1e-3)


def test_the_time_budget_ends_a_run_and_refuses_other_long_work(monkeypatch):
    slow = on_customers(learning_rate=1e-9, iterations=1_000_000)
    experiment = replace(slow, workspace=Workspace(replace(HOSTED, seconds=0)))
    monkeypatch.setattr(progress, "INTERVAL", np.inf)  # the limit is not checked while it prepares
    _ = experiment.optimum, experiment.run_settings
    monkeypatch.setattr(progress, "INTERVAL", 0)
    assert experiment.run.status == "unfinished"
    assert experiment.run.iterations < 1_000_000
    with pytest.raises(UserError, match="limit of 0 seconds"):
        _ = experiment.changed(l2=1).optimum


def test_a_preview_its_run_and_what_follows_keep_to_one_time_limit(monkeypatch):
    class Counting(Workspace):
        seconds = 0

        def progress(self, doing, fraction):
            self.seconds += fraction is not None and doing == "Training"

    monkeypatch.setattr(progress, "INTERVAL", 0)
    slow = on_customers(learning_rate=1e-9, iterations=1_000_000)
    experiment = replace(slow, workspace=(workspace := Counting(HOSTED)))
    assert experiment.preview(1e-8).iterations > experiment.run.iterations > 0
    assert workspace.seconds < HOSTED.seconds
    workspace.seconds = HOSTED.seconds + 1
    with pytest.raises(UserError, match="limit of 60 seconds"):
        _ = experiment.changed().final
    workspace.cache.drop_refusals()
    again = replace(experiment, workspace=Workspace(HOSTED, workspace.cache))
    assert (again.run is experiment.run, again.final.method) == (True, "mle")


def test_a_preview_estimates_the_same_cost():
    experiment = on_table(customers(20_000), target="churn", features=("age", "income"), l2=500)
    whole, small = experiment.problems[0], experiment.small_problems[0]
    assert 5000 <= len(small.y) < 5010
    assert small.cost(experiment.run.theta) == pytest.approx(
        whole.cost(experiment.run.theta), rel=0.02
    )


def test_scikit_learn_is_judged_by_its_cost():
    experiment = on_sample("exams", degree=4, scaling="none", l2=1)
    theirs, lowest = experiment.baseline.cost, experiment.optimum.cost
    assert experiment.baseline.is_short == (theirs > lowest * (1 + 1e-8))
    assert ("stopped short" in " ".join(run_notes(experiment))) == experiment.baseline.is_short
    problem = on_customers().problems[0]
    assert fit_baseline(problem, 0.99 * solve(problem).cost).is_short
    assert not fit_baseline(problem, solve(problem).cost).is_short


def test_only_different_fits_get_a_verdict_and_a_second_curve():
    for iterations, differ in ((1000, False), (2, True)):
        experiment = on_customers(iterations=iterations)
        assert (verdict(experiment, experiment.run_entry) != SAME_FIT) == differ
        curves = [trace["uid"] for trace in Evaluation(experiment).figures()["roc"]["data"]]
        assert ("theirs" in curves) == differ


def test_least_squares_on_unscaled_powers_is_not_cut_short():
    experiment = on_customers("spend", features=("income",), degree=3, scaling="none")
    assert not experiment.baseline.is_short


def test_stopping_sooner_on_separated_rows_wins_nothing():
    experiment = on_table(towns(600, 12, 1))
    assert verdict(experiment, experiment.run_entry).startswith("No verdict")
    assert "Firth's method was used" in Evaluation(experiment).cross_validation()[1]
