"""Rows of another file are tested on, or are compared with a saved model's predictions."""

import numpy as np
import pandas as pd
import pytest

from logreg.common.errors import UserError
from logreg.model import known_outcomes
from logreg.views.evaluate.evaluation import EvaluationView
from logreg.views.train.run_notes import all_notes, run_notes
from tests.tables import (
    CUSTOMER_FEATURES,
    RATING_LEVELS,
    accidents,
    customers,
    doses,
    experiment_on_customers,
    experiment_on_table,
    experiment_with_test_file,
    frequency_table,
    notes_text,
    ratings,
    reloaded_model,
    score_file,
    villages,
    visits,
)

every_target = pytest.mark.parametrize("target", ["churn", "tier", "spend"])


@every_target
def test_a_test_file_is_tested_on_and_never_fitted(target):
    table = customers()
    settings = {"target": target, "features": CUSTOMER_FEATURES}
    by_time = experiment_on_table(
        table.assign(day=range(300)), time="day", test_size=0.3, **settings
    )
    experiment = experiment_with_test_file(table[:210], table[210:].iloc[:, ::-1], **settings)
    assert experiment.evaluation.run_score.test == pytest.approx(by_time.evaluation.run_score.test)
    assert experiment.final_model.fit.model.theta == pytest.approx(
        experiment.training.optimum.theta
    )


def test_a_test_file_is_read_like_the_training_file_and_notes_say_what_is_left_out():
    rows = (
        b"age,income,city,churn\n30,4000,OSLO,Yes\n40,x,Rome,no\n50,3000,Bern,no\n60,1,Rome,maybe\n"
    )
    experiment = experiment_with_test_file(
        customers(), rows, target="churn", features=CUSTOMER_FEATURES
    )
    assert (list(experiment.data.split.test.lines), list(experiment.data.split.test.y)) == (
        [2],
        [1],
    )
    for phrase in ("“x” on line 3", "“Bern”", "2 of 4"):
        assert phrase in notes_text(all_notes(experiment))
    pooled = experiment_with_test_file(villages(), b"x,town,y\n1,Atlantis,1\n1,v03,0\n")
    assert np.ptp(pooled.evaluation.run_score.predictions) == 0
    no_target = experiment_with_test_file(
        customers(), customers()[["age"]], target="churn", features=["age"]
    )
    with pytest.raises(UserError, match=r"test file.*“churn”.*Predict"):
        _ = no_target.training.run


def test_a_test_file_that_shares_groups_or_rows_with_training_gets_a_note():
    table = visits()
    overlapping = experiment_with_test_file(table[:200], table[160:])
    assert "40 of the test file's 80" in str(run_notes(overlapping)[0])
    assert not run_notes(experiment_with_test_file(table[:200], table[200:].drop(columns="id")))
    copied = experiment_with_test_file(
        pd.concat([customers(100)] * 2), customers(100)[:30], target="churn"
    )
    assert "30 of the test file's 30" in str(run_notes(copied)[0])


def test_rows_of_a_test_file_that_equal_training_rows_by_chance_get_no_note():
    table = customers()
    twice = pd.concat([table[:200]] * 2)
    assert not run_notes(
        experiment_with_test_file(twice, table[200:], target="churn", features=["city"])
    )


def test_unknown_classes_in_a_test_file_are_named_and_never_scored():
    table = customers().assign(
        churn=lambda rows: rows.churn.map({"yes": "fraud", "no": "not fraud"})
    )
    later = table[:50].copy()
    settings = {"target": "churn", "features": CUSTOMER_FEATURES}
    later.loc[:9, "churn"] = "pending"
    experiment = experiment_with_test_file(table, later, **settings)
    assert experiment.data.split.test.cases.case_count == 40
    assert "Training has no “pending”" in str(run_notes(experiment)[0])
    with pytest.raises(UserError, match="no “pending” in “churn”, only “not fraud” and “fraud”"):
        _ = experiment_with_test_file(table, later[:10], **settings).data.split


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        (customers(), {"target": target, "features": CUSTOMER_FEATURES})
        for target in ("churn", "tier", "spend")
    ]
    + [(customers(), {"target": "tier", "positive": "b"}), (frequency_table(), {}), (doses(), {})],
)
def test_new_rows_with_known_outcomes_get_the_same_metrics_as_evaluate(table, settings):
    experiment = experiment_on_table(table, test_size=0, solver="newton", **settings)
    saved = reloaded_model(experiment)
    summary = score_file(table.to_csv(index=False), saved).prediction_metrics
    expected = EvaluationView(experiment).metric_table()["Ours"]
    assert [value for _, value, _ in summary.metrics] == [cell.split()[0] for cell in expected]
    assert str(experiment.data.dataset.cases.describe_size()) in str(summary.introduction)
    without_target = table.drop(columns=experiment.data.roles.target).to_csv(index=False)
    assert score_file(without_target, saved).prediction_metrics is None


def test_the_metrics_of_a_long_file_come_from_a_sample(monkeypatch):
    monkeypatch.setattr(known_outcomes, "MAX_SAMPLED_ROWS", 1000)
    saved = experiment_on_customers().prediction.saved_model
    short = score_file(customers().to_csv(), saved).prediction_metrics
    long = score_file(pd.concat([customers()] * 20).to_csv(), saved).prediction_metrics
    assert "random sample" in str(long.introduction)
    assert float(long.metrics[1][1]) == pytest.approx(float(short.metrics[1][1]), abs=0.04)


def test_a_test_file_of_counts_uses_its_exposures_and_leaves_out_invalid_counts():
    test = accidents(50, seed=1).astype({"crashes": float})
    test.loc[:1, "crashes"] = [-1, 2.5]
    test.loc[2:3, "years"] = [0, np.nan]
    experiment = experiment_with_test_file(accidents(), test, target="crashes", exposure="years")
    dataset = experiment.data.split.test
    assert dataset.cases.exposures.tolist() == test.years[4:].tolist()
    assert "“crashes” has -1 and 2.5. It is taken as missing in 2 rows" in notes_text(dataset.notes)


def test_a_test_file_of_ordered_levels_follows_the_order_of_training():
    test = ratings(50, seed=1).query("rating != 'fair'").reset_index(drop=True)
    test.loc[0, "rating"] = "superb"
    experiment = experiment_with_test_file(ratings(), test, target="rating", order=RATING_LEVELS)
    dataset = experiment.data.split.test
    assert dataset.y.tolist() == test.rating[1:].map(RATING_LEVELS.index).tolist()
    assert "Training has no “superb”" in notes_text(dataset.notes)
