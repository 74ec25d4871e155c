"""The Train page's scene and frames: the scatter plot, the cost chart and the readouts."""

import json

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from sklearn.metrics import roc_auc_score

from logreg.session.samples import find_samples
from logreg.views.train.learning_rates import LearningRateView
from logreg.views.train.training import TrainingView
from tests.tables import (
    customers,
    decode_chart_array,
    experiment_on_customers,
    experiment_on_sample,
    experiment_on_table,
    villages,
)
from tests.views.scenes import final_scene, is_inside, points_of, traces_by_uid


@pytest.mark.parametrize(
    "experiment",
    [
        experiment_on_sample("exams"),
        experiment_on_sample("rings", degree=4, l2=0.5),
        experiment_on_sample("penguins", iterations=3),
        experiment_on_customers(features=("age",)),
        experiment_on_customers(features=("age", "city")),
        experiment_on_customers("tier"),
        experiment_on_customers("tier", features=("age", "income"), degree=2),
    ],
)
def test_each_point_lies_in_the_region_of_its_predicted_class(experiment):
    dataset = experiment.data.dataset
    traces = traces_by_uid(final_scene(experiment).figures["scatter"])
    X = experiment.training.encoded.encoding.design_matrix(dataset.values)
    scores = X @ experiment.training.run.theta
    if scores.shape[1] == 1:
        scores = np.column_stack([np.zeros_like(scores), scores])
    predicted = scores.argmax(axis=1)
    is_clear_of_boundary = np.diff(np.sort(scores), axis=1)[:, -1] > 0.05
    point_traces = [trace for uid, trace in traces.items() if uid.startswith(("train", "test"))]
    for trace in point_traces:
        rows = np.searchsorted(dataset.lines, decode_chart_array(trace["customdata"]))
        is_checked = is_clear_of_boundary[rows]
        for label in range(scores.shape[1]):
            in_region = is_inside(points_of(traces[f"band{label}_0"]), points_of(trace))
            assert np.array_equal(in_region[is_checked], (predicted[rows] == label)[is_checked])
    assert len(points_of(traces["mistakes"])) == np.sum(predicted != dataset.y)


def test_the_boundary_follows_the_threshold():
    experiment = experiment_on_sample("exams", threshold=0.8)
    model = experiment.training.model_with(experiment.training.run.theta)
    traces = traces_by_uid(final_scene(experiment).figures["scatter"])
    for uid in ("ours", "theirs"):
        assert model.predict(points_of(traces[uid])) == pytest.approx(0.8, abs=1e-3)


def test_a_precomputed_frame_agrees_with_the_real_run_at_its_rate():
    experiment = experiment_on_sample("exams", iterations=60)
    frames = {frame.value: frame for frame in TrainingView(experiment).learning_rate_frames("cost")}
    assert list(frames) == LearningRateView(experiment).slider_values
    for rate in (0.001, 0.3, 20):
        real = experiment.with_settings(learning_rate=rate)
        scene = final_scene(real)
        assert frames[rate].readouts["status"] == scene.readouts["status"]
        assert frames[rate].readouts["coefficients"] == scene.readouts["coefficients"]
        costs = decode_chart_array(frames[rate].patches["cost"]["train"]["y"])
        assert costs == pytest.approx(real.training.run.costs)


def test_the_replay_runs_from_zero_to_the_end():
    experiment = experiment_on_sample("exams", learning_rate=1)
    frames = list(TrainingView(experiment).replay_frames("cost"))
    iterations = [frame.value for frame in frames]
    assert iterations[:5] == [0, 1, 2, 3, 4]
    assert iterations == sorted(set(iterations))
    assert iterations[-1] == experiment.training.run.iterations
    assert "J = 0.6931" in frames[0].readouts["step"]
    assert frames[0].readouts["theta"] == "0.0,0.0,0.0"


@pytest.mark.parametrize("sample", ["food_spending", "exams"])
def test_the_landscape_holds_the_start_and_the_optimum(sample):
    training = experiment_on_sample(sample).training
    landscape = training.landscape
    optimum = training.optimum.theta
    x, y = landscape.project(optimum[None])
    assert x * landscape.axes[0] + y * landscape.axes[1] == pytest.approx(optimum)
    assert landscape.x[0] < min(0, x) <= max(0, x) < landscape.x[-1]
    grid_theta = landscape.x[3] * landscape.axes[0] + landscape.y[7] * landscape.axes[1]
    assert landscape.costs[7, 3] == pytest.approx(training.problems.train.cost(grid_theta))
    assert bool(landscape.weight_indices) == (sample == "food_spending")


def test_the_best_rate_has_the_lowest_training_cost():
    experiment = experiment_on_sample("exams", iterations=10)
    costs = {
        rate: experiment.with_settings(learning_rate=rate).training.run.cost
        for rate in LearningRateView(experiment).slider_values
    }
    assert LearningRateView(experiment).best_run.learning_rate == min(costs, key=costs.get)


def test_a_large_file_is_drawn_from_a_labelled_sample_and_gets_no_precomputed_frames():
    experiment = experiment_on_table(customers(20_000), target="churn", features=("age", "income"))
    assert "of 20,000 rows is drawn" in TrainingView(experiment).caption
    assert not LearningRateView(experiment).is_cheap_to_precompute
    preview = TrainingView(experiment, is_preview=True, has_baseline=False)
    scene = preview.scene(experiment.training.preview_run(None))
    assert "Preview on 5,0" in scene.readouts["status"]


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
@pytest.mark.parametrize(
    ("side", "settings"),
    [
        ("cost", {"learning_rate": 1e12, "features": ("age",)}),
        ("landscape", {"slice": True, "across": "city", "test_size": 0}),
        ("landscape", {"surface": True, "intercept": False, "features": ("age",)}),
        ("rates", {"iterations": 5, "solver": "sgd"}),
    ],
)
def test_every_figure_is_valid_plotly_and_strict_json(target, side, settings):
    figures = final_scene(experiment_on_customers(target, **settings), side).figures
    assert set(figures) == {"scatter", side}
    for figure in figures.values():
        go.Figure(json.loads(json.dumps(figure, allow_nan=False)))


def test_auc_is_shown_beside_accuracy_only_if_a_class_is_rare():
    table = customers(1000)
    table["y"] = (table.spend > table.spend.quantile(0.95)).astype(int)
    experiment = experiment_on_table(table, target="y", features=("age", "income"))
    scores_html = final_scene(experiment).readouts["scores"]
    eval_set = experiment.evaluation.eval_set
    auc = roc_auc_score(eval_set.labels, eval_set.scores(experiment.training.run.theta)[:, 0])
    assert all(part in scores_html for part in ("Accuracy (AUC)", f"({auc:.3f})", "only 5.1%"))
    assert "AUC" not in final_scene(experiment_on_customers()).readouts["scores"]


@pytest.mark.parametrize("sample", [name for name in find_samples() if name != "draw"])
def test_every_samples_cost_falls_slowly_enough_to_be_seen(sample):
    experiment = experiment_on_sample(sample)
    figure = final_scene(experiment).figures["cost"]
    iterations, costs = points_of(traces_by_uid(figure)["train"]).T
    is_log_axis = figure["layout"]["xaxis"]["type"] == "log"
    x = np.log10(iterations) if is_log_axis else iterations
    is_near_end_cost = costs < costs[-1] + 0.05 * (costs[0] - costs[-1])
    assert experiment.training.run.iterations > 20
    assert x[np.argmax(is_near_end_cost)] / x[-1] > 0.25


@pytest.mark.parametrize("iterations", [1, 2, 5, 30])
def test_the_cost_chart_has_ticks_only_at_whole_iterations(iterations):
    experiment = experiment_on_sample("food_spending", iterations=iterations)
    ticks = final_scene(experiment).figures["cost"]["layout"]["xaxis"]["tickvals"]
    assert len(ticks) >= 2
    assert not (np.array(ticks) % 1).any()


def test_the_default_slice_has_the_strongest_features_and_jitters_whole_numbers():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(400, 3)), columns=["a", "b", "c"])
    table["deck"] = random.integers(1, 4, 400)
    table["y"] = (3 * (table.deck - 2) + 1.2 * table.c + random.logistic(size=400) > 0).astype(int)
    figure = TrainingView(experiment_on_table(table, target="y", slice=True)).scatter_plot.base
    assert [figure["layout"][axis]["title"]["text"] for axis in ("xaxis", "yaxis")] == ["deck", "c"]
    trace = traces_by_uid(figure)["train1"]
    x = decode_chart_array(trace["x"])
    rows = decode_chart_array(trace["customdata"]).astype(int) - 2  # row 0 is on line 2
    assert len(set(x)) == len(x)
    assert np.array_equal(np.rint(x), table.deck[rows])


def test_with_weights_set_by_hand_each_row_shows_its_share_of_the_loss():
    table = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5], "y": [1.0, 2.0, 0.0, 5.0]})
    experiment = experiment_on_table(table, target="y", test_size=0, start=[0, 0], by_hand=True)
    scene = final_scene(experiment)
    traces = traces_by_uid(scene.figures["scatter"])
    assert traces["train0"]["hovertext"] == ["3.3%", "13.3%", "0.0%", "83.3%"]
    areas = np.square(traces["losses"]["marker"]["size"])
    assert areas / areas.sum() == pytest.approx(table.y**2 / 30, abs=1e-3)
    assert "J = 3.750" in scene.readouts["status"]


def plotted_lines_and_x_range(experiment):
    """Return the file's lines that the scatter plot shows, and the range of its x axis."""
    figure = TrainingView(experiment).scatter_plot.base
    lines = [
        decode_chart_array(trace["customdata"]) for trace in figure["data"] if "customdata" in trace
    ]
    return set(np.concatenate(lines)), figure["layout"]["xaxis"]["range"]


def test_an_edit_moves_no_axis_and_brings_no_other_row_into_the_plot():
    experiment = experiment_on_table(customers(3000), target="churn", features=("age", "income"))
    lines, x_range = plotted_lines_and_x_range(experiment)
    erased = int(min(lines))
    edits = [(str(erased), "", ""), ("-1", "age", f"{x_range[1] - 0.01}"), ("-1", "churn", "yes")]
    edited = experiment.with_settings(edits=edits)
    assert plotted_lines_and_x_range(edited) == (lines - {erased} | {-1}, x_range)


def test_a_point_drawn_among_the_pooled_levels_is_pooled():
    experiment = experiment_on_table(villages(), target="y")
    handles = TrainingView(experiment).scatter_plot.base["layout"]["meta"]["handles"]
    (last_level,) = (axis["levels"][-1] for axis in handles["axes"] if axis["name"] == "town")
    edited = experiment.with_settings(edits=[("-1", "town", last_level), ("-1", "y", "1")])
    encoding = edited.training.encoded.encoding
    town = [feature.name for feature in encoding.features].index("town")
    level = encoding.feature_values(edited.data.split.train)[-1, town]
    assert encoding.features[town].levels[int(level)] == "(other)"
