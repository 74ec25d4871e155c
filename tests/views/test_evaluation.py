import numpy as np
import pytest

from logreg.views.evaluation import Evaluation
from tests.tables import customers, on_customers, on_table


def test_the_worst_mistake_is_given_by_its_line_in_the_file():
    table = customers()
    settings = {"target": "spend", "features": ("age", "income", "city")}
    row = on_table(table, **settings).halves[1].cases.rows[5]
    table.loc[row, "spend"] += 500
    worst = Evaluation(on_table(table, **settings)).mistake_table().iloc[0]
    assert (worst["Line in file"], worst.age, worst.city) == (
        row + 2,
        table.age[row],
        table.city[row],
    )


def test_only_wrong_rows_count_as_mistakes():
    mistakes = Evaluation(on_customers("tier")).mistake_table()
    assert (mistakes.Actual != mistakes.Predicted).all()
    assert mistakes["Probability of actual"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, []),
        ({"iterations": 2}, ["unfinished"]),
        ({"test_size": 0.05}, ["too small"]),
        ({"test_size": 0}, ["No rows are held out"]),
    ],
)
def test_warnings(settings, expected):
    warnings = Evaluation(on_customers(**settings)).warnings
    assert len(warnings) == len(expected)
    assert all(word in warning for word, warning in zip(expected, warnings, strict=True))


def test_a_threshold_frame_is_the_scene_at_that_threshold():
    (frame,) = Evaluation(on_customers()).threshold_frames([0.27])
    real = on_customers(threshold=0.27)
    assert frame.readouts == Evaluation(real).scene().readouts
    assert f"{real.run_entry.test:.1%}" in frame.readouts["shares"]


def test_the_confusion_table_agrees_with_the_accuracy():
    experiment = on_customers("tier")
    counts = Evaluation(experiment).confusion_table().iloc[:, 1:].to_numpy()
    assert np.trace(counts) / counts.sum() == pytest.approx(experiment.run_entry.test)
