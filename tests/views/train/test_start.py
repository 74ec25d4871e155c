"""A run can start from any weights, which the user types or sets by dragging the model."""

import json

import numpy as np
import pytest

from logreg.analysis.dragging import move_boundary, move_curve
from logreg.cli import main
from logreg.session.samples import SAMPLE_FOLDER
from tests.tables import experiment_on_customers, experiment_on_sample
from tests.views.descent_by_hand import LEARNING_RATE, TABLE, student_descent


def trained_model(experiment):
    return experiment.training.model_with(experiment.training.run.theta)


def test_the_command_starts_from_the_given_weights(tmp_path, capsys):
    path = tmp_path / "table.csv"
    TABLE[["a", "b", "churn"]].to_csv(path, index=False)
    options = (
        "--target churn --scaling none --test-size 0 --learning-rate 0.05 --json --start=-1,2,0.5"
    )

    def run_after(iterations):
        assert main(["fit", str(path), *options.split(), "--iterations", str(iterations)]) == 0
        return json.loads(capsys.readouterr().out)["run"]

    start = np.array([-1, 2, 0.5])
    next_theta, (start_cost,) = student_descent(start=start, iterations=1)
    at_start = run_after(0)
    assert at_start["theta"] == list(start)
    assert at_start["cost"] == pytest.approx(start_cost)
    assert at_start["gradient"] == pytest.approx((start - next_theta) / LEARNING_RATE)
    assert run_after(7)["theta"] == pytest.approx(student_descent(start=start, iterations=7)[0])


@pytest.mark.parametrize(
    ("start", "message"), [("1,2", "θ needs 3"), ("1,x,2", "“x” is not"), ("1,nan,2", "must list")]
)
def test_a_bad_start_is_refused(start, message, capsys):
    assert main(["fit", str(SAMPLE_FOLDER / "exams.csv"), f"--start={start}"]) == 2
    assert message in capsys.readouterr().err


def test_a_start_is_reset_when_the_terms_change_and_is_ignored_if_its_size_is_wrong():
    by_hand = experiment_on_sample("exams", start=[1, 2, 3], by_hand=True)
    assert by_hand.settings.with_changes(degree=2).start is None
    assert by_hand.settings.with_changes(learning_rate=2, l2=1).by_hand
    assert by_hand.with_settings(degree=2).without_invalid_settings().training.run.iterations > 0


@pytest.mark.parametrize(
    "experiment",
    [
        experiment_on_sample("exams", scaling="none", solver="newton"),
        experiment_on_sample("rings", degree=4, l2=1),
        experiment_on_customers("tier", features=("age", "income", "city"), degree=2),
    ],
)
def test_a_dragged_boundary_takes_its_probabilities_with_it(experiment):
    model = trained_model(experiment)
    values = experiment.data.dataset.values
    affine_map = np.array([[0.9, 0.002, 0.3], [-0.2, 1.1, 0.1]])
    theta = move_boundary(model, (0, 1), affine_map, intercept=True)
    dragged = experiment.training.model_with(theta)
    moved_values = values.copy()
    moved_values[:, :2] = np.column_stack([values[:, :2], np.ones(len(values))]) @ affine_map.T
    assert dragged.predict(moved_values) == pytest.approx(model.predict(values), abs=1e-6)


def test_a_dragged_curve_tilts():
    experiment = experiment_on_customers("spend", features=("age",), degree=3)
    model = trained_model(experiment)
    ages = experiment.data.dataset.values
    theta = move_curve(model, 0, x=20, rise=10, slope=2, intercept=True)
    dragged = experiment.training.model_with(theta)
    assert dragged.predict(ages) == pytest.approx(model.predict(ages) + 2 * ages - 30)


def test_dragging_one_level_of_a_category_raises_only_that_level():
    experiment = experiment_on_customers("spend", features=("city",))
    model = trained_model(experiment)
    levels = np.arange(3.0)[:, None]
    theta = move_curve(model, 0, x=0.2, rise=10, slope=0, intercept=True)
    rises = experiment.training.model_with(theta).predict(levels) - model.predict(levels)
    assert rises.ravel() == pytest.approx([10, 0, 0], abs=1e-9)
