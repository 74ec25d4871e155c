"""The Evaluate page: mistakes, warnings, the confusion matrix and cross-validation."""

import re

import numpy as np
import pytest
from sklearn.datasets import load_iris

from logreg.views.evaluate.cross_validation import cross_validation_table
from logreg.views.evaluate.evaluation import EvaluationView
from tests.tables import customers, experiment_on_customers, experiment_on_table


def test_the_worst_mistake_is_given_by_its_line_in_the_file():
    table = customers()
    settings = {"target": "spend", "features": ("age", "income", "city")}
    row = experiment_on_table(table, **settings).data.split.test.cases.rows[5]
    table.loc[row, "spend"] += 500
    worst = EvaluationView(experiment_on_table(table, **settings)).mistake_table().iloc[0]
    assert worst["Line in file"] == row + 2
    assert (worst.age, worst.city) == (table.age[row], table.city[row])


def test_only_wrong_rows_count_as_mistakes():
    mistakes = EvaluationView(experiment_on_customers("tier")).mistake_table()
    assert (mistakes.Actual != mistakes.Predicted).all()
    assert mistakes["Probability of actual"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, []),
        ({"iterations": 2}, ["unfinished"]),
        ({"test_size": 0.05}, ["too small"]),
        ({"test_size": 0}, ["There are no test rows"]),
    ],
)
def test_a_poor_run_or_a_poor_test_set_gets_a_warning(settings, expected):
    warnings = EvaluationView(experiment_on_customers(**settings)).warnings
    assert len(warnings) == len(expected)
    assert all(word in str(warning) for word, warning in zip(expected, warnings, strict=True))


def test_a_threshold_frame_is_the_scene_at_that_threshold():
    (frame,) = EvaluationView(experiment_on_customers()).threshold_frames([0.27])
    real = experiment_on_customers(threshold=0.27)
    assert frame.readouts == EvaluationView(real).scene().readouts
    assert f"{real.evaluation.run_score.test:.1%}" in frame.readouts["shares"]


def test_the_confusion_table_agrees_with_the_accuracy():
    experiment = experiment_on_customers("tier")
    counts = EvaluationView(experiment).confusion_table().iloc[:, 1:].to_numpy()
    assert np.trace(counts) / counts.sum() == pytest.approx(experiment.evaluation.run_score.test)


def test_the_confusion_table_has_the_positive_class_first_as_the_screen_does():
    evaluation = EvaluationView(experiment_on_customers())
    on_screen = re.findall(r"<td>(\d+)", evaluation.scene().readouts["matrix"])
    in_table = evaluation.confusion_table().iloc[:, 1:].to_numpy().ravel().tolist()
    assert in_table == list(map(int, on_screen))
    assert list(evaluation.confusion_table().Actual) == ["yes", "no"]


def test_only_the_separated_class_is_named_and_divergence_is_reported_before_separation():
    iris = load_iris(as_frame=True)
    table = iris.data.assign(species=iris.target_names[iris.target])
    short = experiment_on_table(table, test_size=0.1, iterations=5)
    note = str(short.final_model.fit.notes[0])
    assert note.count("“setosa” is separated from the other classes") == 1
    assert "stopping after 5 steps" in str(EvaluationView(short).warnings[0])
    diverged = short.with_settings(scaling="none", learning_rate=1e9)
    assert "The run diverged" in str(EvaluationView(diverged).warnings[0])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({"threshold": 0.3}, "is 0.3."), ({"threshold_rule": "youden"}, "each fold's own")],
)
def test_cross_validation_states_its_threshold_where_there_is_one(settings, expected):
    assert expected in cross_validation_table(experiment_on_customers(**settings)).caption
    linear = experiment_on_customers("spend", **settings)
    assert "threshold" not in cross_validation_table(linear).caption
