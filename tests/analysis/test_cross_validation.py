"""Checks cross-validation and the search for λ against scikit-learn."""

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
from logreg.fitting.families import Metric
from tests.tables import (
    customers,
    customers_design_matrix,
    experiment_on_customers,
    experiment_on_table,
)


def cross_validate_experiment(experiment):
    settings = experiment.settings
    return cross_validation.cross_validate(
        experiment.data.dataset,
        settings,
        threshold_settings=settings,
        fold_count=settings.folds,
        seed=settings.seed,
        limits=LOCAL,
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
    experiment = experiment_on_table(
        table, target="churn", features=features, fill=True, l2=1, folds=4, seed=3
    )
    ours = cross_validate_experiment(experiment).model_metrics
    assert ours[Metric.ACCURACY] == pytest.approx(theirs["test_accuracy"])
    assert ours[Metric.AUC] == pytest.approx(theirs["test_roc_auc"])
    assert ours[Metric.LOG_LOSS] == pytest.approx(-theirs["test_neg_log_loss"], rel=1e-5)


def test_the_intervals_are_near_those_of_one_test_on_as_many_rows():
    ours = cross_validate_experiment(experiment_on_customers())
    experiment = experiment_on_customers(test_size=0)
    problem = experiment.training.problems.train
    one_test = compute_metrics(problem, problem.scores(experiment.training.run.theta), 0.5)
    for metric, (low, high) in ours.intervals.items():
        assert low < ours.model_metrics[metric].mean() < high
        assert high - low == pytest.approx(one_test[metric].high - one_test[metric].low, rel=0.1)
    assert list(ours.intervals) == [Metric.ACCURACY, Metric.AUC]


def test_the_search_for_l2_matches_a_grid_search_on_the_training_rows():
    table = customers()
    experiment = experiment_on_customers("spend", test_size=0.5)
    train = experiment.data.split.train
    rows = train.cases.rows
    ours = cross_validation.search_l2(
        train, experiment.settings, l1=0, fold_count=5, seed=0, limits=LOCAL
    )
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
        cross_validate_experiment(experiment_on_table(table, target="tier", features=("age",)))


def test_testing_the_same_customers_in_every_period_adds_no_precision():
    one_month = customers(150)[["age", "income", "churn"]].rename_axis("id").reset_index()
    panel = pd.concat(one_month.assign(month=month) for month in range(6))
    result = cross_validate_experiment(
        experiment_on_table(panel, target="churn", time="month", group="id")
    )
    expected = proportion_confint(
        result.model_metrics[Metric.ACCURACY].mean() * 150, 150, method="wilson"
    )
    assert result.intervals[Metric.ACCURACY] == pytest.approx(expected, abs=0.002)
