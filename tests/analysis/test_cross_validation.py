import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.stats.proportion import proportion_confint

from logreg.analysis import cross_validation
from logreg.analysis.metrics import compute_metrics
from logreg.common.errors import UserError
from logreg.common.limits import LOCAL
from tests.tables import (
    customers,
    customers_design_matrix,
    experiment_on_customers,
    experiment_on_table,
)


def folds_of(experiment):
    given = experiment.settings
    return cross_validation.cross_validate(
        experiment.data.dataset, given, given, given.folds, given.seed, LOCAL
    )


def test_each_fold_matches_a_pipeline_that_relearns_filling_and_scaling():
    table = customers()
    table.loc[::5, "income"] = np.nan
    pipeline = make_pipeline(
        SimpleImputer(strategy="median"), StandardScaler(), LogisticRegression(tol=1e-10)
    )
    theirs = cross_validate(
        pipeline,
        customers_design_matrix(table).iloc[:, 1:],
        table.churn == "yes",
        cv=StratifiedKFold(4, shuffle=True, random_state=3),
        scoring=["accuracy", "roc_auc", "neg_log_loss"],
    )
    features = ("age", "income", "city")
    ours = folds_of(
        experiment_on_table(
            table, target="churn", features=features, fill=True, l2=1, folds=4, seed=3
        )
    ).model_metrics
    assert ours["Accuracy"] == pytest.approx(theirs["test_accuracy"])
    assert ours["AUC"] == pytest.approx(theirs["test_roc_auc"])
    assert ours["Log loss"] == pytest.approx(-theirs["test_neg_log_loss"], rel=1e-5)


def test_the_intervals_are_near_those_of_one_test_on_as_many_rows():
    ours = folds_of(experiment_on_customers())
    experiment = experiment_on_customers(test_size=0)
    problem = experiment.training.problems[0]
    whole = compute_metrics(problem, problem.scores(experiment.training.run.theta), 0.5)
    for name, (low, high) in ours.intervals.items():
        assert low < ours.model_metrics[name].mean() < high
        assert high - low == pytest.approx(whole[name].high - whole[name].low, rel=0.1)
    assert list(ours.intervals) == ["Accuracy", "AUC"]


def test_the_chosen_penalty_is_a_grid_search_on_the_training_rows():
    experiment, table = experiment_on_customers("spend", test_size=0.5), customers()
    rows = experiment.data.split[0].cases.rows
    ours = cross_validation.search_l2(experiment.data.split[0], experiment.settings, 0, 5, 0, LOCAL)
    theirs = GridSearchCV(
        make_pipeline(StandardScaler(), Ridge()),
        {"ridge__alpha": cross_validation.L2_CANDIDATES},
        cv=KFold(5, shuffle=True, random_state=0),
        scoring="neg_mean_squared_error",
    ).fit(customers_design_matrix(table).iloc[rows, 1:], table.spend.iloc[rows])
    assert 2 * ours.losses == pytest.approx(-theirs.cv_results_["mean_test_score"])
    assert ours.best == theirs.best_params_["ridge__alpha"]


def test_a_class_too_rare_for_the_folds_is_named():
    table = customers()
    table.loc[:2, "tier"] = "rare"
    with pytest.raises(UserError, match="“rare” has 3 rows"):
        folds_of(experiment_on_table(table, target="tier", features=("age",)))


def test_judging_the_same_customers_in_every_period_adds_no_precision():
    one = customers(150)[["age", "income", "churn"]].rename_axis("id").reset_index()
    panel = pd.concat(one.assign(month=month) for month in range(6))
    found = folds_of(experiment_on_table(panel, target="churn", time="month", group="id"))
    expected = proportion_confint(
        found.model_metrics["Accuracy"].mean() * 150, 150, method="wilson"
    )
    assert found.intervals["Accuracy"] == pytest.approx(expected, abs=0.002)
