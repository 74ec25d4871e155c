"""The comparison of pinned runs, the learning curves, and the regularization path."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import PolynomialFeatures

from logreg.views.train import comparisons
from tests.tables import decode_chart_array, experiment_on_customers, experiment_on_sample


def pin_runs(*experiments):
    return [comparisons.pin_run(experiment, experiment.settings) for experiment in experiments]


def test_pinned_runs_are_compared_by_the_settings_that_differ_and_can_be_restored():
    first = experiment_on_sample("exams", learning_rate=0.1)
    pins = pin_runs(first, first.with_settings(learning_rate=2))
    figure, table = comparisons.compare_pinned_runs(pins)
    assert len(figure["data"]) == 2
    assert "Learning rate" in table
    assert "Degree" not in table
    changed = first.with_settings(degree=3, tab="x").settings
    restored = comparisons.restore_pinned_run(changed, pins[0].settings)
    assert restored == first.with_settings(tab="x").settings


def test_pinned_runs_are_compared_by_the_values_that_automatic_settings_took():
    first = experiment_on_sample("penguins")
    second = first.with_settings(positive="male", features=first.data.roles.features[1:])
    table = comparisons.compare_pinned_runs(pin_runs(first, second)).table_html
    assert "+ species" in table
    assert f"<td>{first.training.run.learning_rate:g}</td>" in table
    assert "Positive" not in table


def test_the_l1_path_ends_with_every_weight_at_zero():
    figure = comparisons.regularization_path_figure(experiment_on_customers(l1=1))
    weights = np.array(
        [decode_chart_array(trace["y"]) for trace in figure["data"] if "term" in trace["uid"]]
    )
    assert not weights[:, 0].any()
    assert weights[:, -1].all()


def test_the_errors_at_each_degree_agree_with_scikit_learn():
    experiment = experiment_on_sample("draw", shape="curve", degree=3, against="degree")
    test_trace, train_trace, marker = comparisons.learning_curve_chart(experiment).figure["data"]
    train, test = experiment.data.split
    for degree in (1, 3, 6):
        expand = PolynomialFeatures(degree).fit(train.values).transform
        model = LinearRegression().fit(expand(train.values), train.y)
        for trace, rows in ((train_trace, train), (test_trace, test)):
            rmse = np.sqrt(np.mean((model.predict(expand(rows.values)) - rows.y) ** 2))
            assert decode_chart_array(trace["y"])[degree - 1] == pytest.approx(rmse, rel=1e-5)
    assert list(decode_chart_array(marker["x"])) == [2, 2]


@pytest.mark.parametrize("against", ["train_rows", "degree", "l2"])
def test_a_click_on_an_error_leads_to_a_run_with_that_error(against):
    experiment = experiment_on_sample("exams", against=against, solver="newton", l2=0.5)
    figure = comparisons.learning_curve_chart(experiment).figure
    score = experiment.with_settings(**figure["layout"]["meta"]["picks"][4]).evaluation.run_score
    errors = [decode_chart_array(trace["y"])[4] for trace in figure["data"][:2]]
    assert errors == pytest.approx([1 - score.test, 1 - score.train])
